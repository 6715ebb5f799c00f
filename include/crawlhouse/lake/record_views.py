"""Makes a view `records_<name>` for each kind of record, with a typed column for each of its fields."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from crawlhouse.config.records import MAX_FIELDS
from crawlhouse.lake.engine import Engine, identifier, quote
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.tables import common_field_type

FieldTypes = Iterable[tuple[str, str | None]]  # a field may come once for each of its types

_SQL_TYPES = {"number": "DOUBLE", "integer": "BIGINT", "boolean": "BOOLEAN", "date": "DATE", "timestamp": "TIMESTAMPTZ"}
_LAST_COLUMNS = ("page_id", "position", "crawl")


@dataclass
class TypedColumn:
    name: str
    type: str | None = None
    keys: set[str] = field(default_factory=set)  # crawls may spell it in different cases

    @property
    def pointers(self) -> list[str]:
        """Where it is in a record's JSON."""
        return ["/" + key.replace("~", "~0").replace("/", "~1") for key in sorted(self.keys)]

    @property
    def sql(self) -> str:
        """Its value, in a query of a relation called `records`."""
        texts = (f"json_extract_string(records.fields, {quote(at)})" for at in self.pointers)
        return self.cast(f"coalesce({', '.join(texts)})")

    def cast(self, text: str) -> str:
        """Its value, from an SQL expression for its text."""
        kind = self.type or "text"
        sql_type = _SQL_TYPES.get(kind.removesuffix("[]"), "VARCHAR")
        if kind.endswith("[]"):  # a value from before the field became a list may be any text
            return f"try(from_json({text}, '[\"{sql_type}\"]'))"
        return f"TRY_CAST({text} AS {sql_type})"


def record_views(engine: Engine, heads: Mapping[Crawl, Head], *, is_past: bool) -> list[str]:
    """Takes `batches`, and gives the statements that make the views.

    The columns follow each crawl's definition as last used or, if `is_past`, as of the last batch in view.
    """
    kinds: dict[str, list[FieldTypes]] = defaultdict(list)
    for crawl, head in heads.items():
        for name, rule in rules_in(_settings_in_view(engine, crawl) if is_past else head.definition).items():
            kinds[name.lower()].append(field_types(engine, crawl, name, rule))
    return [record_view(name, *crawls) for name, crawls in kinds.items()]


def rules_in(definition: Mapping[str, Any] | None) -> dict[str, Any]:
    """Those of a stored definition. It is not validated again, which would load the parsers."""
    return dict((definition or {}).get("extract", {}).get("records", {}))


def field_types(engine: Engine, crawl: Crawl, name: str, rule: Mapping[str, Any]) -> FieldTypes:
    """Takes `batches`, which knows what a function has yielded."""
    if rule["function"]:
        return engine.select("lake/field_types", crawl=crawl.name, name=name).fetchall()
    return [(key, each["type"] + "[]" * each["all"]) for key, each in rule["fields"].items()]


def record_view(name: str, *crawls: FieldTypes) -> str:
    """The statement for a view over `records`, from the fields that each crawl has under this name."""
    columns = typed_columns(*crawls)
    taken = {column.name.lower() for column in columns}
    selected = ["url", *(f"{column.sql} AS {identifier(column.name)}" for column in columns)]
    selected += [f"records.{column}" for column in _LAST_COLUMNS if column not in taken]
    rows = f"SELECT {', '.join(selected)} FROM records WHERE lower(records.name) = lower({quote(name)})"
    return f"CREATE OR REPLACE VIEW {identifier(f'records_{name}')} AS\n{rows};"


def typed_columns(*crawls: FieldTypes) -> list[TypedColumn]:
    columns: dict[str, TypedColumn] = {}
    for types in crawls:
        names: dict[str, str] = {}
        for key, kind in types:
            if key not in names:
                names[key] = _free_name(key, {"url", *map(str.lower, names.values())})
            column = columns.setdefault(names[key].lower(), TypedColumn(names[key]))
            column.type = common_field_type(column.type, kind)
            column.keys.add(key)
    return list(columns.values())[:MAX_FIELDS]


def _free_name(key: str, taken: set[str]) -> str:
    """A function may yield `url`, or two keys that differ only in case."""
    while key.lower() in taken:
        key += "_"
    return key


def _settings_in_view(engine: Engine, crawl: Crawl) -> Any:
    last = "SELECT arg_max(settings, batch) FROM batches WHERE crawl = $crawl"
    return json.loads(engine.db.execute(last, {"crawl": crawl.name}).fetchall()[0][0] or "{}")
