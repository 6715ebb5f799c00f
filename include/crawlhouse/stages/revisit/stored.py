"""Converts a crawl's state in DuckDB to the arrays that the history and the scheduler work on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crawlhouse.lake.engine import Engine
from crawlhouse.stages.revisit.history import LastmodHistory, VisitHistory
from crawlhouse.stages.revisit.pages import Pages
from crawlhouse.stages.revisit.rates import RATES

CHUNK = 65_536
SAMPLE = 20_000

Arrays = TypeVar("Arrays", Pages, VisitHistory, LastmodHistory)


def sample_of_pages(engine: Engine) -> Pages:
    return arrays_of(Pages, engine.select("stages/revisit/sample", limit=SAMPLE).to_arrow_table())


def chunks_of_pages(engine: Engine) -> Iterator[Pages]:
    for rows in engine.db.sql("FROM revisitable ORDER BY is_listing, host_key, is_hub").to_arrow_reader(CHUNK):
        yield arrays_of(Pages, rows)


def arrays_of(kind: type[Arrays], rows: pa.Table | pa.RecordBatch) -> Arrays:
    return kind(*(array_of(rows, field.name) for field in fields(kind)))


def array_of(rows: pa.Table | pa.RecordBatch, name: str) -> NDArray[Any]:
    """A null number is NaN, and null evidence favours no rate."""
    column = rows[name].combine_chunks() if isinstance(rows, pa.Table) else rows[name]
    if name != "evidence":
        return np.asarray(column.to_numpy(zero_copy_only=False))
    evidence = np.zeros((len(column), len(RATES)), np.float32)
    evidence[column.is_valid().to_numpy(zero_copy_only=False)] = column.flatten().to_numpy().reshape(-1, len(RATES))
    return evidence
