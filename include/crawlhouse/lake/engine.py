"""DuckDB as a stateless engine over Parquet files, running the queries in sql/."""

from __future__ import annotations

import inspect
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb
import pyarrow as pa

from crawlhouse.config.deployment import duckdb_memory, variable
from crawlhouse.config.values import parse_size
from crawlhouse.errors import OutOfMemory, StoreError, discard_hint
from crawlhouse.lake.head import Files
from crawlhouse.lake.stores import Store
from crawlhouse.system.columns import Table
from crawlhouse.system.hardware import cores, memory_bytes
from crawlhouse.system.scratch import scratch_folder

if TYPE_CHECKING:
    from crawlhouse.lake.stores.ranged import RangedFiles

_PACKAGE = Path(__file__).parents[1]
_SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parents[1] / "sql"  # a wheel, or a checkout

_WILDCARDS = str.maketrans({character: f"[{character}]" for character in "[*?"})
_MEMORY_SHARE = 0.7  # of what the process may use; Python and Arrow need the rest
_MEMORY_FOR_A_THREAD = 125_000_000  # with less, DuckDB's threads can fill the limit with buffers that cannot spill

# Parsed statements and type names are cached for the process, as they are much of what a small batch costs.
_STATEMENTS: dict[str, list[duckdb.Statement]] = {}
_TYPES: dict[pa.DataType, str] = {}


@cache
def query(name: str) -> str:
    return (_SQL / f"{name}.sql").read_text(encoding="utf-8")


def quote(text: str) -> str:
    """A string literal, for the places where SQL takes no parameter, such as a view."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def glob_literal(path: Path | str) -> str:
    """A pattern that matches only this path, whatever wildcard characters it holds."""
    return str(path).translate(_WILDCARDS)


def parquet(paths: Sequence[Path | str], columns: str = "union_by_name = true") -> str:
    """SQL for the rows of exactly these files."""
    return read_parquet(f"[{', '.join(quote(glob_literal(path)) for path in paths)}]", columns)


def read_parquet(files: str, columns: str = "union_by_name = true") -> str:
    return f"read_parquet({files}, {columns}, hive_partitioning = false)"


def with_partition_keys(parts: str) -> str:
    """SQL that adds `crawl`, `date` and `batch` to a `read_parquet` of published parts. A filter on them skips files.

    They come from the last three folders alone. DuckDB's hive partitioning would also read those above the lake.
    """
    crawl, date, batch = (f"split_part(split_part(filename, '/', {place}), '=', 2)" for place in (-4, -3, -2))
    return f"SELECT *, {crawl} AS crawl, {date}::DATE AS date, {batch}::BIGINT AS batch FROM {parts}"


def _parquet_options(table: Table | None) -> str:
    rows = 8192 if table and "text" in table.schema.names else 122_880  # a row group is held in memory whole
    return f"FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE {rows}"


class Engine:
    """An in-memory database and a scratch folder, for the length of a `with` block."""

    _remote: RangedFiles | None = None

    def __init__(self, memory: str | None = "2GB") -> None:
        """`memory` is what the work needs, or None for all there is. The deployment's setting replaces it."""
        share = int(memory_bytes() * _MEMORY_SHARE)
        self._memory = duckdb_memory() or min(parse_size(memory or share), share)
        self._cleanup = ExitStack()
        try:
            self.scratch = self._cleanup.enter_context(scratch_folder())
            self.db = duckdb.connect(
                config={
                    "autoinstall_known_extensions": False,
                    "python_enable_replacements": False,
                    "temp_directory": str(self.scratch / "spill"),
                    "memory_limit": f"{self._memory}B",
                    "threads": max(1, min(cores(), self._memory // _MEMORY_FOR_A_THREAD)),
                }
            )
            self._cleanup.callback(self.db.close)
            self.db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            self.run("lake/macros")
        except BaseException as error:
            self.__exit__(None, error, None)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._cleanup.close()
        self.raise_store_failure(error)
        # An error that has passed through an Arrow reader keeps only its text.
        if isinstance(error, duckdb.OutOfMemoryException | MemoryError) or (
            isinstance(error, duckdb.Error | OSError | pa.ArrowException) and "Out of Memory Error" in str(error)
        ):
            raise OutOfMemory(
                f"DuckDB ran out of memory, with a limit of {self._memory / 1e6:,.0f} MB. Raise "
                f"{variable('duckdb_memory')}, or make batches smaller with batch.duration. {discard_hint('CRAWL')}"
            ) from error
        if isinstance(error, duckdb.IOException):  # such as a full disk
            raise StoreError(str(error)) from error

    def raise_store_failure(self, error: BaseException | None) -> None:
        """If a query failed because a remote store did, raises the store's own error."""
        if self._remote and isinstance(error, duckdb.Error | OSError | pa.ArrowException):
            for text, failure in list(self._remote.failures.items()):
                if text in str(error):
                    raise failure from None

    def stored(self, store: Store, keys: Sequence[str], schema: pa.Schema) -> str:
        """SQL for the rows of these files, read where they are. An engine reads only one store in this way."""
        if self._remote is None and (remote := store.remote()):
            self.db.register_filesystem(remote)
            self._remote = remote
        if self._remote is None:
            return parquet([store.address(key) for key in keys])
        # With the columns given, no file is opened until a query needs it.
        columns = (
            f"{quote(name)}: {{name: {quote(name)}, type: {quote(kind)}, default_value: NULL}}"
            for name, (_, kind) in zip(schema.names, self._types(schema), strict=True)
        )
        return parquet([self._remote.url(key) for key in keys], f"schema = MAP {{{', '.join(columns)}}}")

    def run(self, name: str, /, **values: Any) -> None:
        """Run each statement of a file in sql/, with those of the values that it names."""
        for statement in self._statements(name):
            self.db.execute(statement, {key: values[key] for key in statement.named_parameters})

    def select(self, name: str, /, **values: Any) -> duckdb.DuckDBPyRelation:
        """The rows of a file in sql/ that holds one query."""
        (statement,) = self._statements(name)
        return self.db.sql(statement, params=values or None)

    def records(self, name: str, /, **values: Any) -> list[dict[str, Any]]:
        return list(self.select(name, **values).to_arrow_table().to_pylist())

    def batches(self, name: str, /, **values: Any) -> Iterator[pa.RecordBatch]:
        yield from self.select(name, **values).to_arrow_reader(10_000)

    def count(self, relation: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {relation}").fetchall()[0][0])

    def blank(self, schema: pa.Schema) -> str:
        """SQL for no rows of these columns."""
        return f"SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in self._types(schema))} WHERE false"

    def rows_in(self, paths: Sequence[Path], schema: pa.Schema) -> str:
        """SQL for the rows of Parquet files. There may be none, and older ones may lack the schema's later columns."""
        files = f" UNION ALL BY NAME FROM {parquet(paths)}" if paths else ""
        return self.blank(schema) + files

    def view(self, name: str, paths: Sequence[Path], schema: pa.Schema) -> None:
        self.db.execute(f"CREATE OR REPLACE VIEW {name} AS {self.rows_in(paths, schema)}")

    def load(self, name: str, rows: pa.Table) -> None:
        self.db.execute(f"DROP TABLE IF EXISTS {name}")
        self.db.from_arrow(rows).create(name)

    def load_records(self, name: str, rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> None:
        """For rows of plain values. Arrow would import pandas to convert them, which takes longer than most queries."""
        columns = ", ".join(f"unnest(?::{kind}[]) AS {column}" for column, kind in self._types(schema))
        values = [[row.get(column) for row in rows] for column in schema.names]
        self.db.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT {columns}", values)

    def function(self, name: str, function: Callable[..., Any], types: list[str], fields: Sequence[str] = ()) -> None:
        """Let queries call a Python function that gives a text or, with `fields`, a tuple of texts."""
        result = pa.struct((each, pa.string()) for each in fields) if fields else pa.string()
        declared = duckdb.struct_type(dict.fromkeys(fields, duckdb.string_type())) if fields else "VARCHAR"

        def vectorised(*columns: pa.ChunkedArray) -> pa.Array:
            return pa.array(map(function, *(column.to_pylist() for column in columns)), result)

        vectorised.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]  # DuckDB counts the parameters
        self.db.create_function(name, vectorised, types, declared, type="arrow", null_handling="special")  # type: ignore[call-overload]

    def export(self, select: str, path: Path, table: Table | None = None) -> Path:
        """Write a query's rows to one local file. With `table`, the file is laid out as that table's are."""
        self.db.execute(f"COPY ({select}) TO $path ({_parquet_options(table)})", {"path": str(path)})
        return path

    def write(self, relation: str, table: Table, store: Store, folder: str, *, sort: bool = False) -> Files:
        """Store a relation's rows with exactly the table's columns, in at least one file."""
        columns = ", ".join(f"{name}::{kind} AS {name}" for name, kind in self._types(table.schema))
        select = f"SELECT {columns} FROM {relation}" + (f" ORDER BY {', '.join(table.key)}" if sort else "")
        options = f"{_parquet_options(table)}, FILE_SIZE_BYTES '500MB', PRESERVE_ORDER {sort}, RETURN_STATS"
        with tempfile.TemporaryDirectory(dir=self.scratch) as local:
            written = self.db.execute(f"COPY ({select}) TO $path ({options})", {"path": local}).fetchall()
            keys = [f"{folder}/{table.name}-{n:05}.parquet" for n in range(len(written))]
            for key, (path, *_) in zip(keys, written, strict=True):
                store.put(key, Path(path))
        return Files(keys=keys, rows=sum(rows for _, rows, *_ in written))

    def _statements(self, name: str) -> list[duckdb.Statement]:
        if name not in _STATEMENTS:
            _STATEMENTS[name] = self.db.extract_statements(query(name))
        return _STATEMENTS[name]

    def _types(self, schema: pa.Schema) -> list[tuple[str, str]]:
        if not all(kind in _TYPES for kind in schema.types):
            empty = pa.Table.from_batches([], schema)  # `empty_table` would import pandas
            _TYPES.update(zip(schema.types, map(str, self.db.from_arrow(empty).types), strict=True))
        return [(f'"{field.name}"', _TYPES[field.type]) for field in schema]
