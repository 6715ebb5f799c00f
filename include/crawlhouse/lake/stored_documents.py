"""Single documents from earlier batches. The state says where each is, so only those batches' files are opened."""

from __future__ import annotations

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.tables import DOCUMENTS


def load_documents(engine: Engine, crawl: Crawl, wanted: str, name: str) -> None:
    """Make a table `name` of the documents that the relation `wanted` gives the `url` and `partition` of."""
    engine.db.execute(f"CREATE OR REPLACE TABLE {name} AS {engine.blank(DOCUMENTS.schema)}")
    for (partition,) in engine.db.execute(f"SELECT DISTINCT partition FROM {wanted}").fetchall():
        files = crawl.store.files(f"{DOCUMENTS.name}/crawl={crawl.name}/{partition}")
        parts = [crawl.store.local(file.key, engine.scratch) for file in files if file.key.endswith(".parquet")]
        engine.view("stored_partition", parts, DOCUMENTS.schema)
        rows = f"FROM stored_partition SEMI JOIN (FROM {wanted} WHERE partition = $partition) USING (url)"
        engine.db.execute(f"INSERT INTO {name} BY NAME {rows}", {"partition": partition})
