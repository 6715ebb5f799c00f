"""Dataclasses as Arrow rows, so that the files that stages exchange are declared once, by their classes."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

import pyarrow as pa
import pyarrow.parquet as pq

from crawlhouse.tables import Hash, Timestamp, arrow_type, field_types

Row = TypeVar("Row")

_PLAIN = (str, int, float, bool, Hash, Timestamp)


@cache
def schema_of(kind: type) -> pa.Schema:
    return pa.schema([(name, arrow_type(hint)) for name, hint in field_types(kind).items()])


def to_arrow(kind: type[Row], rows: Sequence[Row]) -> pa.Table:
    return pa.Table.from_arrays(_columns(kind, rows), schema=schema_of(cast(type, kind)))


def from_arrow(kind: type[Row], batches: Iterable[pa.RecordBatch]) -> Iterator[Row]:
    """Columns that the class lacks are ignored, and fields with no column take their defaults."""
    for batch in batches:
        for values in batch.select(
            [name for name in field_types(cast(type, kind)) if name in batch.schema.names]
        ).to_pylist():
            yield _revive(kind, values)


def write_rows(path: Path, kind: type[Row], rows: Iterable[Row]) -> Path:
    left = iter(rows)
    with pq.ParquetWriter(path, schema_of(cast(type, kind)), compression="zstd") as writer:
        while group := list(islice(left, 2048)):
            writer.write_table(to_arrow(kind, group))
    return path


def read_rows(path: Path, kind: type[Row]) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        yield from from_arrow(kind, file.iter_batches(batch_size=512))


def _columns(kind: type, rows: Sequence[Any]) -> list[pa.Array]:
    columns = []
    for field, hint in zip(schema_of(kind), field_types(kind).values(), strict=True):
        values = [getattr(row, field.name) for row in rows]
        if pa.types.is_struct(field.type):
            columns.append(pa.StructArray.from_arrays(_columns(hint, values), fields=list(field.type)))
            continue
        if pa.types.is_list(field.type) and pa.types.is_struct(field.type.value_type):
            values = [[dataclasses.asdict(item) for item in items] for items in values]
        columns.append(pa.array(values, field.type))
    return columns


@cache
def _composite(kind: type) -> dict[str, Any]:
    """The fields whose values do not come out of Arrow as they went in."""
    return {name: hint for name, hint in field_types(kind).items() if hint not in _PLAIN}


def _revive(hint: Any, value: Any) -> Any:
    if (origin := typing.get_origin(hint)) in (list, tuple):
        item = typing.get_args(hint)[0]
        return origin(_revive(item, each) for each in value) if dataclasses.is_dataclass(item) else origin(value)
    if isinstance(value, dict):
        for name, inner in _composite(hint).items():
            if value.get(name) is not None:
                value[name] = _revive(inner, value[name])
        return hint(**value)
    return hint(value) if isinstance(hint, type) else value
