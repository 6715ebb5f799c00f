"""Runs a user's query, and streams its result as JSON, CSV or Parquet."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import duckdb
import pyarrow as pa

from crawlhouse.errors import UserError
from crawlhouse.lake.engine import Engine

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_ROW_GROUP_BYTES = 64_000_000


@contextmanager
def user_query(views: Engine, text: str) -> Iterator[pa.RecordBatchReader]:
    """The rows of a query that a user typed. Any error in it is a `UserError`, unless the store failed."""
    try:
        if (result := views.db.sql(text)) is None:
            raise UserError("The query gives no rows to show. It should end with a SELECT.")
        reader = result.to_arrow_reader(1000)
        yield pa.RecordBatchReader.from_batches(reader.schema, _explained(views, reader))
    except duckdb.Error as error:
        views.raise_store_failure(error)
        raise UserError(str(error)) from None


def _explained(views: Engine, reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """A query that fails after its first rows does so through Arrow, which loses the error's class."""
    try:
        yield from reader
    except (OSError, pa.ArrowException) as error:
        views.raise_store_failure(error)
        raise UserError(str(error)) from None


def rows_of(reader: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in reader:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def json_objects(reader: pa.RecordBatchReader) -> Iterator[str]:
    names = _distinct_names(reader.schema)
    for row in rows_of(reader):
        yield json.dumps(_plain(dict(zip(names, row, strict=True))), ensure_ascii=False)


def write_csv(reader: pa.RecordBatchReader, out: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    writer = csv.writer(out, lineterminator="\r\n")
    writer.writerow(map(_csv_cell, reader.schema.names))
    writer.writerows(map(_csv_cell, row) for row in rows_of(reader))


def write_parquet(reader: pa.RecordBatchReader, path: Path) -> None:
    import pyarrow.parquet as pq

    names = _distinct_names(reader.schema)
    with pq.ParquetWriter(path, reader.schema.empty_table().rename_columns(names).schema, compression="zstd") as writer:
        for group in _row_groups(reader):
            writer.write_table(pa.Table.from_batches(group).rename_columns(names))


def _row_groups(reader: pa.RecordBatchReader) -> Iterator[list[pa.RecordBatch]]:
    group, size = [], 0
    for batch in reader:
        group.append(batch)
        if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _distinct_names(schema: pa.Schema) -> list[str]:
    """A join can give two columns one name."""
    names: list[str] = []
    for name in schema.names:
        while name in names:
            name += "_"
        names.append(name)
    return names


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return json.dumps(_plain(value), ensure_ascii=False) if isinstance(value, list | dict) else _plain(value)


def _plain(value: object) -> object:
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case date() | time():
            return value.isoformat()
        case None | str() | int():
            return value
    return value.hex() if isinstance(value, bytes) else str(value)
