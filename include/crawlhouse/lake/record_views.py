"""Makes a view `records_<name>` for each kind of record, with a typed column for each of its fields."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from crawlhouse.config.records import MAX_FIELDS
from crawlhouse.lake.engine import Engine, identifier, quote
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.tables import common_field_type

FieldTypes = dict[str, str | None]

_SQL_TYPES = {"number": "DOUBLE", "integer": "BIGINT", "boolean": "BOOLEAN", "date": "DATE", "timestamp": "TIMESTAMPTZ"}
_LAST_COLUMNS = ("page_id", "position", "crawl")


def record_views(engine: Engine, heads: Mapping[Crawl, Head], *, is_past: bool) -> list[str]:
    """Takes `batches`, and gives the statements that make the views.

    The columns follow each crawl's definition as last used or, if `is_past`, as of the last batch in view.
    """
    kinds: dict[str, FieldTypes] = {}
    for crawl, head in heads.items():
        definition = _settings_in_view(engine, crawl) if is_past else head.definition
        for name, rule in rules_in(definition).items():
            fields = kinds.setdefault(name.lower(), {})
            for field, kind in _yielded(engine, crawl, name) if rule["function"] else _declared(rule):
                fields[field] = common_field_type(fields.get(field), kind)
    return [record_view(name, fields) for name, fields in kinds.items()]


def rules_in(definition: Mapping[str, Any] | None) -> dict[str, Any]:
    """Those of a stored definition. It is not validated again, which would load the parsers."""
    return dict((definition or {}).get("extract", {}).get("records", {}))


def _declared(rule: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    return ((name, field["type"] + "[]" * field["all"]) for name, field in rule["fields"].items())


def record_view(name: str, fields: FieldTypes) -> str:
    """It reads the view `records`. A function's field whose name is taken, in any case, gets `_` at its end."""
    columns, taken = ["url"], {"url"}
    for field, kind in list(fields.items())[:MAX_FIELDS]:
        alias = field
        while alias.lower() in taken:
            alias += "_"
        taken.add(alias.lower())
        columns.append(f"{_typed(field, kind or 'text')} AS {identifier(alias)}")
    columns += [f"records.{column}" for column in _LAST_COLUMNS if column not in taken]
    rows = f"SELECT {', '.join(columns)} FROM records WHERE lower(records.name) = lower({quote(name)})"
    return f"CREATE OR REPLACE VIEW {identifier(f'records_{name}')} AS\n{rows};"


def _typed(field: str, kind: str) -> str:
    pointer = quote("/" + field.replace("~", "~0").replace("/", "~1"))
    sql_type = _SQL_TYPES.get(kind.removesuffix("[]"), "VARCHAR")
    if kind.endswith("[]"):
        return f"from_json(json_extract(records.fields, {pointer}), '[\"{sql_type}\"]')"
    return f"TRY_CAST(json_extract_string(records.fields, {pointer}) AS {sql_type})"


def _yielded(engine: Engine, crawl: Crawl, name: str) -> Iterator[tuple[str, str | None]]:
    rows = engine.select("lake/field_types", crawl=crawl.name).fetchall()
    return ((field, kind) for each, field, kind in rows if each == name)


def _settings_in_view(engine: Engine, crawl: Crawl) -> Any:
    last = "SELECT arg_max(settings, batch) FROM batches WHERE crawl = $crawl"
    return json.loads(engine.db.execute(last, {"crawl": crawl.name}).fetchall()[0][0] or "{}")
