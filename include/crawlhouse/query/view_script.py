"""SQL that sets up the lake's tables and views in any DuckDB, with no crawlhouse."""

from __future__ import annotations

from urllib.parse import urlsplit

import pyarrow as pa

from crawlhouse.config.locations import is_s3, s3_client
from crawlhouse.lake.engine import Engine, glob_literal, query, quote, read_parquet, with_partition_keys
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.record_views import record_views, rules_in
from crawlhouse.lake.snapshots import sources_of
from crawlhouse.lake.views import EVERY_BATCH, attach_table
from crawlhouse.tables import BATCHES, PARTITION_KEYS, PUBLISHED

_OPENING = """\
-- The tables and views of a crawlhouse lake. They all show the batches that were wholly published when this script
-- ran, which it notes in `watermarks`. Run it again to take in later ones.
-- `urls`, `hosts`, `freshness` and the ranks are not here: they come from the crawler's state, whose files change and
-- are named only by its log. `crawlhouse export urls --out urls.parquet` gives a copy."""


def view_script(lake: Lake, crawl: Crawl | None = None, as_of: int | None = None) -> str:
    within = "" if as_of is None else f" WHERE batch <= {as_of}"
    statements = [
        _OPENING + (_s3_setup() if is_s3(lake.location) else ""),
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
        heads = {each: each.log.read() for each in ([crawl] if crawl else lake.crawls())}
        if as_of is not None or any(rules_in(head.definition) for head in heads.values()):
            batches = EVERY_BATCH if as_of is None else range(1, as_of + 1)
            attach_table(engine, lake, BATCHES, sources_of(heads, batches)[BATCHES.name], batches)
        typed = record_views(engine, heads, is_past=as_of is not None)
    return "\n\n".join([*statements, query("lake/views/pages"), query("lake/views/records"), *typed])


def _s3_setup() -> str:
    """A comment, since a statement would replace the secret that the reader may already have."""
    endpoint, options = urlsplit(s3_client().meta.endpoint_url), "TYPE s3, PROVIDER credential_chain"
    address = endpoint.netloc.rpartition("@")[2] + endpoint.path.rstrip("/")
    if not address.endswith(".amazonaws.com"):
        options += f", ENDPOINT {quote(address)}, URL_STYLE 'path', USE_SSL {str(endpoint.scheme == 'https').lower()}"
    return (
        f"\n-- The lake is at {endpoint.scheme}://{address}. DuckDB needs its httpfs extension for S3, and a secret:"
        f"\n-- CREATE SECRET ({options});"
    )


def _files(lake: Lake, table: str, crawl: Crawl | None) -> str:
    folder = glob_literal(lake.store.address(f"{table}/crawl={crawl.name}" if crawl else table))
    return f"({with_partition_keys(read_parquet(quote(f'{folder}/**/*.parquet')))})"
