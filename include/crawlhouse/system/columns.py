"""How tables are declared, and how Python's types map to Arrow's.

The writer, the quality gate and docs/tables.md all work from these declarations.
Arrow is imported only when a schema is asked for, so that a parser process can fill in a row without loading it.
"""

from __future__ import annotations

import dataclasses
import types
import typing
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

Hash = Annotated[int, "uint64"]
Float32 = Annotated[float, "float32"]

UNSTORED = {"stored_as": None}  # the metadata of a dataclass's field that no file holds


@dataclass(frozen=True)
class Column:
    """The quality gate checks `required`, `values` and `between` in every batch."""

    name: str
    type: Any
    description: str
    required: bool = False
    values: tuple[str, ...] | None = None
    between: tuple[float, float | None] | None = None


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    key: tuple[str, ...]  # unique within a batch; empty if nothing is
    columns: tuple[Column, ...]

    def column(self, name: str) -> Column:
        return {each.name: each for each in self.columns}[name]

    @cached_property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema((each.name, arrow_type(each.type)) for each in self.columns)


def column(
    description: str, *, default: Any = None, default_factory: Any = None, from_merge: bool = False, **rules: Any
) -> Any:
    """Declares a dataclass's field as a published column. `rules` are those of `Column`."""
    metadata = {"column": {"description": description, **rules}, **(UNSTORED if from_merge else {})}
    if default_factory:
        return field(default_factory=default_factory, metadata=metadata)
    return field(default=default, metadata=metadata)


def columns_of(kind: type) -> tuple[Column, ...]:
    declared = (each for each in dataclasses.fields(kind) if "column" in each.metadata)
    return tuple(Column(each.name, _field_types(kind)[each.name], **each.metadata["column"]) for each in declared)


class StoredField(NamedTuple):
    attribute: str
    type: Any


@cache
def stored_fields(kind: type) -> dict[str, StoredField]:
    """The fields of a dataclass that its files hold, by their names there. The metadata `stored_as` sets that name."""
    names = ((each.metadata.get("stored_as", each.name), each.name) for each in dataclasses.fields(kind))
    return {stored: StoredField(name, _field_types(kind)[name]) for stored, name in names if stored}


def arrow_type(hint: Any) -> pa.DataType:
    import pyarrow as pa

    if typing.get_origin(hint) in (list, tuple):
        return pa.list_(arrow_type(_without_none(typing.get_args(hint)[0])))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return pa.struct((name, arrow_type(each.type)) for name, each in stored_fields(hint).items())
    if typing.get_origin(hint) is Literal or (isinstance(hint, type) and issubclass(hint, str)):  # enums too
        return pa.string()
    return {
        int: pa.int64(),
        float: pa.float64(),
        bool: pa.bool_(),
        date: pa.date32(),
        datetime: pa.timestamp("us", tz="UTC"),
        Hash: pa.uint64(),
        Float32: pa.float32(),
    }[hint]


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return {name: _without_none(hint) for name, hint in typing.get_type_hints(kind, include_extras=True).items()}


def _without_none(hint: Any) -> Any:
    return typing.get_args(hint)[0] if typing.get_origin(hint) in (typing.Union, types.UnionType) else hint
