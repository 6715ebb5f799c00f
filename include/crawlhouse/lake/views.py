"""Sets up the lake's tables and views in DuckDB, and loads single pages' rows from earlier batches."""

from __future__ import annotations

import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from crawlhouse.lake.engine import Engine, quote, with_partition_keys
from crawlhouse.lake.head import Files, Head
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.record_views import record_views
from crawlhouse.lake.snapshots import Sources, sources_of
from crawlhouse.system.columns import Table
from crawlhouse.tables import PARTITION_KEYS, PUBLISHED

EVERY_BATCH = range(1, sys.maxsize)
# In DuckDB's syntax tree: a table function, SHOW or DESCRIBE, or another statement within the query, such as COPY.
_MAY_READ_ANYTHING = re.compile(r'"type":"(TABLE_FUNCTION|SHOW_REF|(?!SELECT_|SET_OPERATION_)\w+_NODE)"')


@contextmanager
def open_views(
    lake: Lake,
    crawls: Sequence[Crawl] | None = None,
    *,
    as_of: int | None = None,
    after: int | None = None,
    only_for: str | None = None,
) -> Iterator[Engine]:
    """Every table shows the same batches: those with `after < batch <= as_of` that were wholly published by now.

    With `only_for`, the views that this query does not need may be missing. That can save downloading the state.
    """
    heads = {crawl: crawl.log.read() for crawl in (lake.crawls() if crawls is None else crawls)}
    with Engine(memory=None) as engine:
        attach_tables(engine, lake, heads, range((after or 0) + 1, sys.maxsize if as_of is None else as_of + 1))
        needed = None if only_for is None else _relations_in(engine, only_for)
        if _lacks(engine, needed):
            engine.run("lake/views/records")
            for statement in record_views(engine, heads, is_past=as_of is not None):
                engine.db.execute(statement)
        if _lacks(engine, needed):
            _attach_state_views(engine, lake, heads, as_of)
        if _lacks(engine, needed):
            engine.run("lake/views/study")
        yield engine


def _relations_in(engine: Engine, query: str) -> set[str] | None:
    """The tables and views that a query names. None unless it is a SELECT that can read no others."""
    text = query.encode(errors="replace").decode()  # running the query will report a fault of its encoding
    ((tree,),) = engine.db.execute("SELECT json_serialize_sql(?)", [text]).fetchall()
    if not tree.startswith('{"error":false') or _MAY_READ_ANYTHING.search(tree):
        return None
    return {name.lower() for name in re.findall(r'"table_name":"(.*?)"[,}]', tree)}


def _lacks(engine: Engine, relations: set[str] | None) -> bool:
    """Whether more views have to be made. None stands for all of them."""
    return relations is None or not relations <= {name for (name,) in engine.db.execute("SHOW TABLES").fetchall()}


def _attach_state_views(engine: Engine, lake: Lake, heads: dict[Crawl, Head], as_of: int | None) -> None:
    # A query of the published tables starts sooner without these imports.
    from crawlhouse.lake.state_files import attach_state
    from crawlhouse.lake.waits import attach_taken

    states = {crawl: _state_as_of(head, as_of) for crawl, head in heads.items()}
    attach_state(engine, {crawl: head for crawl, head in states.items() if head})
    if as_of is None:
        attach_taken(engine, lake, heads)
    engine.run("lake/views/frontier")
    engine.run("lake/views/freshness", now=time.time())
    if lost := [crawl.name for crawl, head in states.items() if head is None]:
        for view in ("urls", "assets", "hosts", "freshness"):
            reason = f"the state of {lost[0]} has been compacted since. The tables and the other views can."
            _refuse(engine, view, f"`{view}` cannot be shown as of batch {as_of}: {reason}")


def attach_tables(engine: Engine, lake: Lake, heads: dict[Crawl, Head], batches: range = EVERY_BATCH) -> None:
    """Make a view of each published table, and the views that need no state."""
    for name, sources in sources_of(heads, batches).items():
        attach_table(engine, lake, PUBLISHED[name], sources, batches)
    engine.run("lake/views/pages")


def attach_table(engine: Engine, lake: Lake, table: Table, sources: Sources, batches: range = EVERY_BATCH) -> None:
    keyed = pa.schema([*table.schema, *PARTITION_KEYS.schema])
    selects = [engine.blank(keyed)]
    if sources.parts:
        selects.append(with_partition_keys(engine.stored(lake.store, sources.parts, table.schema)))
    if sources.gathered:
        within = "" if batches == EVERY_BATCH else f" WHERE batch BETWEEN {batches.start} AND {batches.stop - 1}"
        selects.append(f"FROM {engine.stored(lake.store, sources.gathered, keyed)}{within}")
    engine.db.execute(f"CREATE VIEW {table.name} AS {' UNION ALL BY NAME '.join(selects)}")


def layer_version(layer: Files) -> int:
    """The newest change to the state that a layer holds. Its folder's name starts with it."""
    return int(layer.keys[0].split("/")[-2].partition("-")[0])


def _state_as_of(head: Head, batch: int | None) -> Head | None:
    """The head with only the layers that existed after that batch. None if they have been compacted since."""
    if batch is None or not head.commits:
        return head
    if head.ranks and head.ranks.graph_batch > batch:
        head = head.but(ranks=None)
    version = max((commit.version for commit in head.commits if commit.batch <= batch), default=None)
    if version is None:
        is_trimmed = bool(head.snapshots) and head.snapshots[0].first <= batch
        return None if is_trimmed else head.but(state={}, revisits=None)
    if version < head.compacted:
        return head if batch >= head.commits[-1].batch else None
    state = {name: [each for each in layers if layer_version(each) <= version] for name, layers in head.state.items()}
    return head.but(state=state)


def _refuse(engine: Engine, view: str, message: str) -> None:
    """The view keeps its columns, and any query that reads it fails with the message."""
    rows = engine.db.table(view)
    columns = ", ".join(
        f'any_value(NULL::{kind}) AS "{name}"' for name, kind in zip(rows.columns, rows.types, strict=True)
    )
    failing = f"SELECT {columns} FROM range(1) WHERE error({quote(message)} || repeat('', range)) IS NULL"
    engine.db.execute(f"CREATE OR REPLACE VIEW {view} AS {failing}")


def load_rows(
    engine: Engine, crawl: Crawl, table: Table, wanted: str, name: str, by: str = "url", columns: Sequence[str] = ()
) -> None:
    """Make a table `name` of the rows that the relation `wanted` gives the `partition` and the column `by` of.

    With `columns`, which may be named expressions, it has only those and `by`.
    """
    select = f"SELECT {', '.join((by, *columns)) if columns else '*'}"
    engine.db.execute(f"CREATE OR REPLACE TABLE {name} AS {select} FROM ({engine.blank(table.schema)})")
    partitions = engine.db.execute(f"SELECT DISTINCT partition FROM {wanted} WHERE partition NOTNULL").fetchall()
    for (partition,) in partitions:
        files = crawl.store.files(f"{table.name}/crawl={crawl.name}/{partition}")
        with tempfile.TemporaryDirectory(dir=engine.scratch) as folder:
            parts = [crawl.store.local(file.key, Path(folder)) for file in files if file.key.endswith(".parquet")]
            engine.view("stored_partition", parts, table.schema)
            rows = f"{select} FROM stored_partition SEMI JOIN (FROM {wanted} WHERE partition = $partition) USING ({by})"
            engine.db.execute(f"INSERT INTO {name} BY NAME {rows}", {"partition": partition})
