"""A DuckDB connection with the lake's tables and views."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from crawlhouse.lake.engine import Engine, parquet
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.schema import Table
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.tables import PUBLISHED

PARTITION_KEYS = pa.schema([("crawl", pa.string()), ("date", pa.date32()), ("batch", pa.int64())])


@contextmanager
def open_views(lake: Lake, crawls: Sequence[Crawl] | None = None) -> Iterator[Engine]:
    """Every table shows the same batches: those that were wholly published when it was opened."""
    heads = {crawl: crawl.log.read() for crawl in (lake.crawls() if crawls is None else crawls)}
    with Engine(memory=None) as engine:
        for table in PUBLISHED.values():
            parts = [
                key for crawl, head in heads.items() for done in head.commits for key in crawl.parts(table.name, done)
            ]
            _attach_table(engine, lake, table, parts)
        engine.run("views/pages")
        attach_state(engine, heads)
        engine.run("views/frontier")
        yield engine


def _attach_table(engine: Engine, lake: Lake, table: Table, parts: list[str]) -> None:
    schema = pa.schema([*table.schema, *PARTITION_KEYS])
    select = engine.blank(schema)
    if parts and (remote := lake.store.remote()):
        import pyarrow.dataset as ds

        files, root = remote
        paths = [f"{root}/{key}" for key in parts]
        hive, base = ds.partitioning(PARTITION_KEYS, flavor="hive"), f"{root}/{table.name}"
        engine.db.register(f"stored_{table.name}", ds.dataset(paths, schema, "parquet", files, hive, base))
        select = f"FROM stored_{table.name}"
    elif parts:
        select += f" UNION ALL BY NAME FROM {parquet([lake.store.address(key) for key in parts], partitioned=True)}"
    engine.db.execute(f"CREATE VIEW {table.name} AS {select}")
