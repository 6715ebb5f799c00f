"""Opens one crawl's published tables one at a time, with only the batches that a query needs."""

from __future__ import annotations

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.snapshots import sources_of
from crawlhouse.lake.views import EVERY_BATCH, attach_table
from crawlhouse.system.columns import Table


class TableReader:
    """Whatever it attaches shows the crawl as it was when the reader was made."""

    def __init__(self, engine: Engine, crawl: Crawl) -> None:
        self._engine, self._crawl, self.head = engine, crawl, crawl.log.read()

    def attach(self, *tables: Table, batches: range = EVERY_BATCH) -> None:
        sources = sources_of({self._crawl: self.head}, batches)
        for table in tables:
            self._engine.db.execute(f"DROP VIEW IF EXISTS {table.name}")
            attach_table(self._engine, self._crawl.lake, table, sources[table.name], batches)
