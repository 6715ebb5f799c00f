"""Adds what a batch has seen to each page's history of changes, by which `revisit` plans its visits."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.state import HISTORY, LASTMODS
from crawlhouse.stages.revisit.history import LastmodHistory, VisitHistory, after_new_lastmod, after_visit
from crawlhouse.stages.revisit.rates import RATES, typical_rate
from crawlhouse.stages.revisit.stored import CHUNK, array_of, arrays_of


def record_observations(engine: Engine, *, is_crawl: bool) -> None:
    """Gives `observations`, new_lastmods, and `learned`: the new estimates for the URLs that were visited before."""
    engine.run("stages/merge/observations", is_crawl=is_crawl)
    if engine.count("observations WHERE kind IN ('sitemap', 'feed')"):
        engine.run("stages/merge/listings")
        engine.load("dated", pa.concat_tables(map(_dated, _chunks(engine.db.table("redated").to_arrow_table()))))
        engine.db.execute("CREATE VIEW new_lastmods AS FROM dropped_lastmods UNION ALL BY NAME FROM dated")
    else:
        engine.view("new_lastmods", [], LASTMODS.schema)
    if engine.count("observations WHERE observed_before IS NOT NULL"):
        compared = engine.select("stages/merge/compared").to_arrow_table()
        engine.load("learned", pa.concat_tables(map(_learned, _chunks(compared))))
    else:
        engine.view("learned", [], HISTORY.schema)


def _chunks(rows: pa.Table) -> Iterator[pa.Table]:
    """At least one, so that an empty result has its columns."""
    return (rows.slice(start, CHUNK) for start in range(0, max(1, len(rows)), CHUNK))


def _dated(rows: pa.Table) -> pa.Table:
    said = (array_of(rows, name) for name in ("lastmod", "began", "listed_before"))
    dates = after_new_lastmod(arrays_of(LastmodHistory, rows), *said)
    kept = {name: rows[name] for name in ("host_key", "url_key", "url", "listing_key", "lastmod")}
    return pa.table(kept | vars(dates))


def _learned(rows: pa.Table) -> pa.Table:
    seen = (array_of(rows, name) for name in ("began", "changed", "modified_at", "listed_at"))
    record = after_visit(arrays_of(VisitHistory, rows), *seen)
    evidence = pa.FixedSizeListArray.from_arrays(record.evidence.ravel(), len(RATES))
    derived = {"url_key": rows["url_key"], "evidence": evidence, "change_rate": typical_rate(record.evidence)}
    return pa.table(vars(record) | derived)
