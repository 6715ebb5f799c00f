"""Opens one crawl's published tables one at a time, with only the batches that a query needs."""

from __future__ import annotations

from typing import Any

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.snapshots import sources_of
from crawlhouse.lake.views import EVERY_BATCH, attach_table
from crawlhouse.system.columns import Table
from crawlhouse.tables import DOCUMENTS


class TableReader:
    """Whatever it attaches shows the crawl as it was when the reader was made."""

    def __init__(self, engine: Engine, crawl: Crawl) -> None:
        self._engine, self._crawl, self.head = engine, crawl, crawl.log.read()

    def attach(self, *tables: Table, batches: range = EVERY_BATCH) -> None:
        sources = sources_of({self._crawl: self.head}, batches)
        for table in tables:
            self._engine.db.execute(f"DROP VIEW IF EXISTS {table.name}")
            attach_table(self._engine, self._crawl.lake, table, sources[table.name], batches)

    def document(self, batch: int, document_id: str) -> dict[str, Any] | None:
        """One row of `documents`, from that batch's files alone. None if a purge has just erased it."""
        self.attach(DOCUMENTS, batches=range(batch, batch + 1))
        rows = self._engine.db.sql("FROM documents WHERE id = ?", params=[document_id]).to_arrow_table().to_pylist()
        return next(iter(rows), None)
