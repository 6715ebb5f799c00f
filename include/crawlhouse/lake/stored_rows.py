"""Single pages' rows from earlier batches. The state says where each is, so only those batches' files are opened."""

from __future__ import annotations

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.schema import Table


def load_rows(engine: Engine, crawl: Crawl, table: Table, wanted: str, name: str, by: str = "url") -> None:
    """Make a table `name` of the rows that the relation `wanted` gives the `partition` and the column `by` of."""
    engine.db.execute(f"CREATE OR REPLACE TABLE {name} AS {engine.blank(table.schema)}")
    for (partition,) in engine.db.execute(
        f"SELECT DISTINCT partition FROM {wanted} WHERE partition NOTNULL"
    ).fetchall():
        files = crawl.store.files(f"{table.name}/crawl={crawl.name}/{partition}")
        parts = [crawl.store.local(file.key, engine.scratch) for file in files if file.key.endswith(".parquet")]
        engine.view("stored_partition", parts, table.schema)
        rows = f"FROM stored_partition SEMI JOIN (FROM {wanted} WHERE partition = $partition) USING ({by})"
        engine.db.execute(f"INSERT INTO {name} BY NAME {rows}", {"partition": partition})
