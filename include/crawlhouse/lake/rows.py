"""Dataclasses as Arrow rows, so that the files that stages exchange are declared once, by their classes.

In these files a time is seconds since the epoch, as it is in the crawl's state.
"""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

import pyarrow as pa
import pyarrow.parquet as pq

from crawlhouse.system.columns import Hash, StoredField, arrow_type, stored_fields

Row = TypeVar("Row")

_PLAIN = (str, int, float, bool, Hash)


@cache
def schema_of(kind: type) -> pa.Schema:
    fields = stored_fields(kind).items()
    return pa.schema((name, arrow_type(float if each.type is datetime else each.type)) for name, each in fields)


def to_arrow(kind: type[Row], rows: Sequence[Row]) -> pa.Table:
    return pa.Table.from_arrays(_columns(kind, rows), schema=schema_of(cast(type, kind)))


def from_arrow(kind: type[Row], batches: Iterable[pa.RecordBatch]) -> Iterator[Row]:
    """Columns that the class lacks are ignored, and fields with no column take their defaults.

    So do nulls in a field that cannot be None, which rows have if they are older than their column.
    """
    for batch in batches:
        known = [name for name in stored_fields(cast(type, kind)) if name in batch.schema.names]
        gaps = [name for name in known if batch[name].null_count and name in _never_none(cast(type, kind))]
        for values in batch.select(known).to_pylist():
            for name in gaps:
                if values[name] is None:
                    del values[name]
            yield _revive(kind, values)


def write_rows(path: Path, kind: type[Row], rows: Iterable[Row]) -> Path:
    left = iter(rows)
    with pq.ParquetWriter(path, schema_of(cast(type, kind)), compression="zstd") as writer:
        while group := list(islice(left, 2048)):
            writer.write_table(to_arrow(kind, group))
    return path


def read_rows(path: Path, kind: type[Row], columns: Sequence[str] | None = None) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        yield from from_arrow(kind, file.iter_batches(batch_size=512, columns=columns))


def _columns(kind: type, rows: Sequence[Any]) -> list[pa.Array]:
    columns = []
    for field, (attribute, hint) in zip(schema_of(kind), stored_fields(kind).values(), strict=True):
        values = [getattr(row, attribute) for row in rows]
        if pa.types.is_struct(field.type):
            columns.append(pa.StructArray.from_arrays(_columns(hint, values), fields=list(field.type)))
            continue
        if hint is datetime:
            values = [value and value.timestamp() for value in values]
        elif pa.types.is_list(field.type) and pa.types.is_struct(field.type.value_type):
            values = [items and [dataclasses.asdict(item) for item in items] for items in values]
        columns.append(pa.array(values, field.type))
    return columns


@cache
def _never_none(kind: type) -> set[str]:
    hints = typing.get_type_hints(kind, include_extras=True)
    return {name for name, each in stored_fields(kind).items() if hints[each.attribute] == each.type}


@cache
def _converted_fields(kind: type) -> dict[str, StoredField]:
    """The fields that do not come out of Arrow as they went in."""
    fields = stored_fields(kind).items()
    return {name: each for name, each in fields if each.type not in _PLAIN or each.attribute != name}


def _revive(hint: Any, value: Any) -> Any:
    if (origin := typing.get_origin(hint)) in (list, tuple):
        item = typing.get_args(hint)[0]
        return origin(_revive(item, each) for each in value) if dataclasses.is_dataclass(item) else origin(value)
    if isinstance(value, dict):
        for name, (attribute, inner) in _converted_fields(hint).items():
            if value.get(name) is not None:
                value[attribute] = _revive(inner, value.pop(name))
        return hint(**value)
    if hint is datetime:
        return datetime.fromtimestamp(value, UTC)
    return hint(value) if isinstance(hint, type) else value
