"""Runs the user's own function on a page, and turns what it yields into records."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from crawlhouse.config.records import MAX_FIELDS
from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.files.limits import check_limit
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.reading import RecordSource
from crawlhouse.parsing.records.collector import RecordCollector
from crawlhouse.parsing.records.page import Page
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import common_field_type

_MAX_KEY_LENGTH = 100
_MAX_DEPTH = 20
_TYPES = {bool: "boolean", int: "integer", float: "number", Decimal: "number", str: "text"}


class UserFunction(NamedTuple):
    target: str  # module:function
    search_path: tuple[str, ...]  # the parent's, which under Airflow has its dags and plugins folders


class Loaded(NamedTuple):
    """Either the hash of the function's source file, or why it could not be imported."""

    digest: str = ""
    error: str | None = None


def load_function(function: UserFunction) -> Loaded:
    found = _imported(function)
    if isinstance(found, str):
        return Loaded(error=found)
    names = {function.target.partition(":")[0], getattr(found, "__module__", "")}
    files = sorted(filter(None, {getattr(sys.modules.get(name), "__file__", None) for name in names}))
    return Loaded(xxhash.xxh3_64_hexdigest(b"".join(Path(file).read_bytes() for file in files if Path(file).is_file())))


def run_function(
    name: str, function: UserFunction, source: RecordSource, body: bytes, content_type: str | None
) -> RecordCollector:
    if isinstance(call := _imported(function), str):
        raise ImportError(call)
    html = None
    if source.format is Format.html:
        charset = "UTF-8" if source.is_rendered else parse_html(body, content_type).encoding
        html = body.decode(f"whatwg-{charset}").removeprefix("\ufeff")
    yielded = call(Page(source.url, body, html, source.text, json.loads(source.structured_data or "{}")))
    collector = RecordCollector(name)
    for record in [yielded] if isinstance(yielded, Mapping) else yielded or ():
        if not isinstance(record, Mapping):
            raise TypeError(f"the function should yield dicts, and not {type(record).__name__}")
        fields = {}
        for key, value in record.items():
            if not (isinstance(key, str) and key.isprintable() and 0 < len(key) <= _MAX_KEY_LENGTH):
                raise TypeError(f"a field's name should be text of 1 to {_MAX_KEY_LENGTH} characters, and not {key!r}")
            fields[key], count = _as_json(value), collector.count_of(key)
            count.type = common_field_type(count.type, None if fields[key] is None else _type_of(value))
            check_limit(MAX_FIELDS, len(collector.counts), "fields")
        collector.add(fields)
    return collector


@cache
def _imported(function: UserFunction) -> Callable[[Page], Iterable[object] | None] | str:
    """The function, or why there is none."""
    module, _, name = function.target.partition(":")
    with loading():
        sys.path += [folder for folder in function.search_path if folder not in sys.path]
        try:
            found: Callable[[Page], Iterable[object] | None] = getattr(import_module(module), name)
        except (Exception, SystemExit) as error:
            return f"{type(error).__name__}: {error}"
    return found if callable(found) else f"{name} is not a function"


def _as_json(value: Any, depth: int = 0) -> object:
    check_limit(_MAX_DEPTH, depth, "levels of nesting")
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(key): _as_json(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):  # a set's order differs from one process to the next
        items = [_as_json(each, depth + 1) for each in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=repr)
    raise TypeError(f"a field cannot hold {type(value).__name__}")


def _type_of(value: object) -> str | None:
    if isinstance(value, date):
        return "timestamp" if isinstance(value, datetime) else "date"
    if isinstance(value, list | tuple | set | frozenset):
        kind = None
        for item in value:
            kind = common_field_type(kind, None if item is None else _type_of(item))
        return kind and ("json" if kind == "json" or kind.endswith("[]") else f"{kind}[]")
    if isinstance(value, int) and abs(value) >= 2**63:
        return "text"
    return next((name for kind, name in _TYPES.items() if isinstance(value, kind)), "json")
