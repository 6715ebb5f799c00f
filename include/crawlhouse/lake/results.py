"""A query's result as text, written as it is read."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from decimal import Decimal
from typing import Any, TextIO

import duckdb
import pyarrow as pa

from crawlhouse.errors import UserError
from crawlhouse.lake.engine import Engine

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@contextmanager
def user_query(views: Engine, text: str) -> Iterator[pa.RecordBatchReader]:
    """The rows of a query that a person typed, whose mistakes are theirs to mend."""
    try:
        if (result := views.db.sql(text)) is None:
            raise UserError("The query gives no rows to show. It should end with a SELECT.")
        yield result.to_arrow_reader(1000)
    except duckdb.Error as error:
        raise UserError(str(error)) from None


def rows_of(reader: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in reader:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def json_objects(reader: pa.RecordBatchReader) -> Iterator[str]:
    names: list[str] = []
    for name in reader.schema.names:  # a join can give two columns one name
        while name in names:
            name += "_"
        names.append(name)
    for row in rows_of(reader):
        yield json.dumps(_plain(dict(zip(names, row, strict=True))), ensure_ascii=False)


def write_csv(reader: pa.RecordBatchReader, out: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    writer = csv.writer(out, lineterminator="\r\n")
    writer.writerow(map(_csv_cell, reader.schema.names))
    writer.writerows(map(_csv_cell, row) for row in rows_of(reader))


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
