"""SQL that sets up the lake's tables and views in any DuckDB, with no crawlhouse."""

from __future__ import annotations

import pyarrow as pa

from crawlhouse.lake.engine import Engine, query, quote
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.tables import BATCHES, PARTITION_KEYS, PUBLISHED

_OPENING = """\
-- The tables and views of a crawlhouse lake. They all show the batches that were wholly published when this script
-- ran, which it notes in `watermarks`. Run it again to take in later ones.
-- `urls`, `hosts`, `freshness` and the ranks are not here: they come from the crawler's state, whose files change and
-- are named only by its log. `crawlhouse export urls --out urls.parquet` gives a copy."""
_ON_S3 = (
    "-- DuckDB needs its httpfs extension for S3, and credentials: CREATE SECRET (TYPE s3, PROVIDER credential_chain);"
)
_LITERAL = str.maketrans({character: f"[{character}]" for character in "[*?"})


def view_script(lake: Lake, crawl: Crawl | None = None, as_of: int | None = None) -> str:
    within = "" if as_of is None else f" WHERE batch <= {as_of}"
    statements = [
        _OPENING + (f"\n{_ON_S3}" if lake.location.startswith("s3://") else ""),
        "CREATE OR REPLACE TABLE watermarks AS\n"
        f"SELECT crawl, max(batch) AS batch FROM {_files(lake, BATCHES.name, crawl)}{within} GROUP BY crawl;",
    ]
    with Engine() as engine:
        for name, table in PUBLISHED.items():
            every_column = engine.blank(pa.schema([*table.schema, *PARTITION_KEYS.schema]))  # old files lack some
            statements.append(
                f"CREATE OR REPLACE VIEW {name} AS\n"
                f"FROM (\n    {every_column}\n    UNION ALL BY NAME FROM {_files(lake, name, crawl)}\n) stored\n"
                "SEMI JOIN watermarks ON stored.crawl = watermarks.crawl AND stored.batch <= watermarks.batch;"
            )
    return "\n\n".join([*statements, query("lake/views/pages")])


def _files(lake: Lake, table: str, crawl: Crawl | None) -> str:
    folder = lake.store.address(f"{table}/crawl={crawl.name}" if crawl else table).translate(_LITERAL)
    types = "{crawl: VARCHAR, date: DATE, batch: BIGINT}"
    return f"read_parquet({quote(f'{folder}/**/*.parquet')}, union_by_name = true, hive_types = {types})"
