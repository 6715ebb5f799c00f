"""Between a crawl's state in DuckDB and the arrays that the history and the scheduler work on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crawlhouse.lake.engine import Engine
from crawlhouse.stages.revisit.history import LastmodHistory, VisitHistory, after_new_lastmod, after_visit
from crawlhouse.stages.revisit.pages import Pages
from crawlhouse.stages.revisit.rates import RATES, typical_rate

CHUNK = 65_536
SAMPLE = 20_000

Arrays = TypeVar("Arrays", Pages, VisitHistory, LastmodHistory)


def record_visits(engine: Engine, *, is_crawl: bool) -> None:
    """Add what a batch has seen to new_history, and make new_lastmods."""
    engine.run("stages/revisit/observations", is_crawl=is_crawl)
    for rows in engine.db.table("redated").to_arrow_table().to_batches(CHUNK):
        said = (_array(rows, name) for name in ("lastmod", "began", "listed_before"))
        dates = after_new_lastmod(_arrays(LastmodHistory, rows), *said)
        kept = {name: rows[name] for name in ("host_key", "url_key", "url", "listing_key", "lastmod")}
        engine.load("dated", pa.table(kept | vars(dates)))
        engine.db.execute("INSERT INTO new_lastmods BY NAME FROM dated")
    compared = engine.select("stages/revisit/compared").to_arrow_table()
    chunks = (compared.slice(start, CHUNK) for start in range(0, max(1, len(compared)), CHUNK))
    engine.load("learned", pa.concat_tables(map(_learned, chunks)))
    engine.run("stages/revisit/record")


def sample_of_pages(engine: Engine) -> Pages:
    return _arrays(Pages, engine.select("stages/revisit/sample", most=SAMPLE).to_arrow_table())


def chunks_of_pages(engine: Engine) -> Iterator[Pages]:
    for rows in engine.db.sql("FROM revisitable ORDER BY is_listing, host_key, is_hub").to_arrow_reader(CHUNK):
        yield _arrays(Pages, rows)


def _learned(rows: pa.Table) -> pa.Table:
    seen = (_array(rows, name) for name in ("began", "changed", "modified_at", "listed_at"))
    record = after_visit(_arrays(VisitHistory, rows), *seen)
    evidence = pa.FixedSizeListArray.from_arrays(record.evidence.ravel(), len(RATES))
    derived = {"url_key": rows["url_key"], "evidence": evidence, "change_rate": typical_rate(record.evidence)}
    return pa.table(vars(record) | derived)


def _arrays(kind: type[Arrays], rows: pa.Table | pa.RecordBatch) -> Arrays:
    return kind(*(_array(rows, field.name) for field in fields(kind)))


def _array(rows: pa.Table | pa.RecordBatch, name: str) -> NDArray[Any]:
    """A null number is NaN, and null evidence favours no rate."""
    column = rows[name].combine_chunks() if isinstance(rows, pa.Table) else rows[name]
    if name != "evidence":
        return np.asarray(column.to_numpy(zero_copy_only=False))
    evidence = np.zeros((len(column), len(RATES)), np.float32)
    evidence[column.is_valid().to_numpy(zero_copy_only=False)] = column.flatten().to_numpy().reshape(-1, len(RATES))
    return evidence
