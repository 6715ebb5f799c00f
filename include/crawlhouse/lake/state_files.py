"""Reading and writing the files of a crawl's state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds.seed import Seed
from crawlhouse.lake.engine import Engine, parquet, quote
from crawlhouse.lake.head import Files, Head, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import schema_of
from crawlhouse.lake.state import HISTORY, HOST_RANKS, PAGE_RANKS, REVISITS, STATE, URLS
from crawlhouse.lake.state_cache import local_paths, trim_cache
from crawlhouse.system.columns import Table

_PAUSED = pa.schema([("crawl", pa.string()), ("host", pa.string())])
_LIMITS = pa.schema(
    {
        "crawl": pa.string(),
        **dict.fromkeys(("max_pages", "max_pages_per_host", "max_detours", "max_assets"), pa.int64()),
        "max_interval": pa.float64(),
        "keeps_assets": pa.bool_(),
    }
)
# A join on one key alone becomes a filter in the scan. The host's skips row groups, as the files are sorted by it.
_BY_HOST = "SEMI JOIN (SELECT DISTINCT host_key FROM query_table(keys)) USING (host_key)"
_BY_KEY = f"{_BY_HOST} SEMI JOIN query_table(keys) USING (url_key)"


def attach_state(engine: Engine, heads: Mapping[Crawl, Head]) -> None:
    """Make the views `state_<table>` of these crawls' current rows, and those of sql/lake/limits.sql."""
    attach_state_tables(engine, heads)
    revisits = {crawl: _all_of(crawl, head.revisits.files) for crawl, head in heads.items() if head.revisits}
    _view_of_crawls(engine, "state_revisits", REVISITS.schema, revisits)
    attach_ranks(engine, heads)
    scopes = [_limits(crawl, stored_definition(head.definition)) for crawl, head in heads.items() if head.definition]
    engine.load_records("page_limits", scopes, _LIMITS)
    paused = [{"crawl": crawl.name, "host": host} for crawl, head in heads.items() for host in head.paused_hosts]
    engine.load_records("paused_hosts", paused, _PAUSED)
    engine.run("lake/limits")


def attach_state_tables(engine: Engine, heads: Mapping[Crawl, Head]) -> None:
    """The part of `attach_state` that leaves out revisits, ranks and limits."""
    for table in STATE.values():
        rows = {
            crawl: current_rows(engine, crawl, table, head.state.get(table.name, [])) for crawl, head in heads.items()
        }
        _view_of_crawls(engine, f"state_{table.name}", table.schema, rows)
    seeds = {crawl: _all_of(crawl, head.seeds) for crawl, head in heads.items() if head.seeds}
    every_setting = engine.blank(schema_of(Seed))  # an older file lacks the later ones
    seeds = {crawl: f"{every_setting} UNION ALL BY NAME {rows}" for crawl, rows in seeds.items()}
    _view_of_crawls(engine, "state_seeds", schema_of(Seed), seeds)
    for crawl, head in heads.items():
        trim_cache(crawl, head)


def attach_lookups(engine: Engine, crawl: Crawl, head: Head) -> None:
    """Make the table macros urls_by_host, urls_by_key, history_by_host and history_by_key.

    Each takes the name of a relation of keys, and gives those rows of `state_<table>`. Unlike a join with that view, it
    holds only the wanted keys of the deltas in memory. url_versions() gives every row of `urls`, replaced or not.

    A query that looks up many keys must turn off the reordering of joins. DuckDB takes each join to leave a fifth of
    the rows, and may then make its hash table of the state and not of the keys.
    """
    versions = engine.rows_in(local_paths(crawl, head.state.get(URLS.name, [])), URLS.schema)
    engine.db.execute(f"CREATE MACRO url_versions() AS TABLE {versions}")
    for table in (URLS, HISTORY):
        for name, joins in (("by_host", _BY_HOST), ("by_key", _BY_KEY)):
            rows = current_rows(engine, crawl, table, head.state.get(table.name, []), joins)
            select = f"SELECT {quote(crawl.name)} AS crawl, * FROM ({rows})"
            engine.db.execute(f"CREATE MACRO {table.name}_{name}(keys) AS TABLE {select}")


def attach_ranks(engine: Engine, heads: Mapping[Crawl, Head]) -> None:
    """Make the views of sql/lake/views/ranks.sql. A crawl that has not been ranked has no rows in them."""
    ranks = {crawl: head.ranks for crawl, head in heads.items() if head.ranks}
    pages = {crawl: _all_of(crawl, each.pages) for crawl, each in ranks.items()}
    hosts = {crawl: _all_of(crawl, each.hosts) for crawl, each in ranks.items()}
    _view_of_crawls(engine, "keyed_ranks", PAGE_RANKS.schema, pages)
    _view_of_crawls(engine, "host_ranks", HOST_RANKS.schema, hosts)
    engine.run("lake/views/ranks")


def current_rows(engine: Engine, crawl: Crawl, table: Table, layers: Sequence[Files], joins: str = "") -> str:
    """SQL for each key's newest row. Only the deltas' keys are held in memory, and filters reach the files.

    `joins` may choose among the keys.
    """
    rows = f"FROM ({engine.rows_in(local_paths(crawl, layers), table.schema)}) stored {joins}"
    if len(layers) < 2:
        return rows
    same_key = " AND ".join(f"newer.{column} = stored.{column}" for column in table.key)
    deltas = f"FROM {parquet(local_paths(crawl, layers[1:]))} {joins}"
    return f"{rows} ANTI JOIN ({deltas}) newer ON {same_key} AND newer.version > stored.version"


def write_deltas(engine: Engine, crawl: Crawl, head: Head, tables: Iterable[Table]) -> dict[str, Files]:
    """Store the relations `new_<table>` as the state's next version. They count once the log names them."""
    version = head.version + 1
    folder = crawl.new_folder("state", version)
    return {
        table.name: engine.write(
            f"(SELECT *, {version} AS version FROM new_{table.name})", table, crawl.store, folder, sort=True
        )
        for table in tables
        if engine.count(f"new_{table.name}")
    }


def _limits(crawl: Crawl, definition: Definition) -> dict[str, object]:
    others = {"max_detours": definition.selection.detour_limit, "max_interval": definition.revisit.max_interval}
    assets = {"keeps_assets": definition.fetch.assets, "max_assets": definition.fetch.max_assets}
    return {"crawl": crawl.name, **others, **assets, **dict(definition.scope)}


def _all_of(crawl: Crawl, files: Files) -> str:
    return f"FROM {parquet(local_paths(crawl, [files]))}"


def _view_of_crawls(engine: Engine, name: str, schema: pa.Schema, rows: Mapping[Crawl, str]) -> None:
    parts = [f"SELECT {quote(crawl.name)} AS crawl, * FROM ({select})" for crawl, select in rows.items()]
    none = engine.blank(schema.insert(0, pa.field("crawl", pa.string())))
    select = " UNION ALL BY NAME ".join(parts or [none])
    # Binding takes milliseconds, and a caller reads few of these views.
    engine.db.execute(f"CREATE OR REPLACE VIEW {name} WITH (DEFER_BINDING) AS {select}")
