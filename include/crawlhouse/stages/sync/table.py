"""Brings one Delta table up to a batch, in one commit.

Only the files that hold outdated rows are written again, as a stream. deltalake's own merge would hold them in memory.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import Schema

from crawlhouse.config.delta import TYPED
from crawlhouse.lake.engine import Engine, identifier
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.record_views import record_views
from crawlhouse.lake.snapshots import sources_of
from crawlhouse.lake.views import EVERY_BATCH, attach_table
from crawlhouse.stages.sync.delta_log import DataFile, DeltaLog, data_file_name
from crawlhouse.stages.sync.fence import announced_write
from crawlhouse.tables import BATCHES, PUBLISHED

FILE_BYTES = 64 << 20
MAX_SMALL_FILES = 8  # of under a quarter of that size; more are compacted
_ROW_GROUP_BYTES = 32 << 20  # in memory
_REFUSED_BY_SPARK = re.compile(r"[ ,;{}()\n\t=]")  # in a column's name


@dataclass(frozen=True)
class TableUpdate:
    """One try at making the version that follows `log`'s."""

    crawl: Crawl
    head: Head
    name: str
    log: DeltaLog

    def run(self, after: int | None) -> bool | None:
        """Applies the batches after `after`, or with None, replaces all rows. Says whether the commit was made.

        Gives None if the lake has no such view.
        """
        with Engine("1GB") as engine:
            if (schema := self._attach(engine, after or 0)) is None:
                return None
            if after is None:
                return self._commit(engine, schema, "FROM fresh", None)
            # The columns of a function's records may change places, which is no reason to write them again.
            if set(schema) == set(self.log.schema):
                outdated = self._attach_kept(engine)
                return self._commit(engine, self.log.schema, "FROM kept UNION ALL BY NAME FROM fresh", outdated)
        return self.run(None)

    def _attach(self, engine: Engine, after: int) -> pa.Schema | None:
        """Makes the view `fresh`, of the current rows that the batches after `after` wrote, and gives its schema."""
        heads, batches = {self.crawl: self.head}, range(after + 1, EVERY_BATCH.stop)
        every, newer = sources_of(heads, EVERY_BATCH), sources_of(heads, batches)
        for table in PUBLISHED.values():
            if table is BATCHES:  # the types of a function's fields come from all of them
                attach_table(engine, self.crawl.lake, table, every[table.name])
            else:
                attach_table(engine, self.crawl.lake, table, newer[table.name], batches)
        engine.run("lake/views/pages")
        engine.run("lake/views/records")
        if self.name.startswith(TYPED):
            for statement in record_views(engine, heads, is_past=True):
                engine.db.execute(statement)
            if not engine.db.execute("FROM duckdb_views() WHERE view_name = ?", [self.name]).fetchall():
                return None
        view = identifier("current_links" if self.name == "links" else self.name)
        names = _portable_names(engine.db.sql(f"FROM {view}").columns)
        engine.db.execute(f"CREATE VIEW fresh ({', '.join(map(identifier, names))}) AS FROM {view}")
        return pa.schema(Schema.from_arrow(engine.db.sql("FROM fresh LIMIT 0").to_arrow_table().schema).to_arrow())

    def _attach_kept(self, engine: Engine) -> list[str]:
        """Gives the files to write again, and makes the view `kept` of their rows that are still current."""
        key, stale = ("source", "stale_links") if self.name == "links" else ("url", "stale_pages")
        engine.run(f"stages/sync/{stale}")

        def rows_of(names: Iterable[str]) -> str:
            keys = [f"{self._folder}/{name}" for name in names]
            return engine.stored(self.crawl.store, keys, self.log.schema)

        def is_outdated(name: str) -> bool:
            return bool(engine.count(f"(SELECT {key} FROM {rows_of([name])} WHERE {key} IN (FROM stale) LIMIT 1)"))

        outdated = set(filter(is_outdated, self.log.files)) if engine.count("stale") else set()
        small = {name for name, size in self.log.files.items() if size < FILE_BYTES // 4}
        if len(small - outdated) >= MAX_SMALL_FILES:
            outdated |= small
        kept = "FROM fresh LIMIT 0"
        if outdated:
            kept = f"FROM {rows_of(sorted(outdated))} WHERE {key} NOT IN (FROM stale)"
        engine.db.execute(f"CREATE VIEW kept AS {kept}")
        return sorted(outdated)

    def _commit(self, engine: Engine, schema: pa.Schema, rows: str, removed: list[str] | None) -> bool:
        store, purges, added = self.crawl.store, len(self.head.purges), list[DataFile]()
        reader = engine.db.sql(rows).to_arrow_reader(256)
        try:
            for path, count in _files(_row_groups(reader, schema), engine.scratch):
                added.append(DataFile(data_file_name(self.log.version + 1, purges), path.stat().st_size, count))
                with announced_write(self.crawl, self.head):
                    store.put(f"{self._folder}/{added[-1].name}", path)
        except Exception:
            self._discard(added)
            raise
        with announced_write(self.crawl, self.head):  # if this fails, the commit may have been made
            is_made = self.log.commit(schema, added, removed, batch=self.head.last_published, purges=purges)
        if not is_made:
            self._discard(added)
        return is_made

    def _discard(self, files: list[DataFile]) -> None:
        self.crawl.store.delete([f"{self._folder}/{file.name}" for file in files])

    @property
    def _folder(self) -> str:
        return f"{self.crawl.delta}/{self.name}"


def _portable_names(columns: list[str]) -> list[str]:
    """A function's records may have any keys. A name that Spark takes stays as it is."""
    taken, names = {name.lower() for name in columns}, []
    for name in columns:
        if _REFUSED_BY_SPARK.search(name):
            name = _REFUSED_BY_SPARK.sub("_", name)
            while name.lower() in taken:
                name += "_"
            taken.add(name.lower())
        names.append(name)
    return names


def _row_groups(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.Table]:
    taken, size = [], 0
    for batch in batches:
        taken.append(batch)
        if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
            yield pa.Table.from_batches(taken).select(schema.names).cast(schema)
            taken, size = [], 0
    if taken:
        yield pa.Table.from_batches(taken).select(schema.names).cast(schema)


def _files(groups: Iterator[pa.Table], scratch: Path) -> Iterator[tuple[Path, int]]:
    """Parquet files and their numbers of rows. Each is deleted when the next is asked for."""
    path = scratch / "part"
    for first in groups:
        rows = 0
        with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
            for group in chain([first], groups):
                writer.write_table(group)
                rows += len(group)
                if path.stat().st_size >= FILE_BYTES:
                    break
        yield path, rows
        path.unlink()
