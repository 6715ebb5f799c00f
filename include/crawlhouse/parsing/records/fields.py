"""Reads a rule's fields from an HTML, JSON or CSV body."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from turbohtml import Document, Element

from crawlhouse.config.records import FieldRule, RecordRule, json_path
from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.files.data import as_objects, parse_csv, parse_json
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.html.links import base_of
from crawlhouse.parsing.reading import RecordSource
from crawlhouse.parsing.records.collector import RecordCollector
from crawlhouse.parsing.records.elements import value_of
from crawlhouse.parsing.records.values import Notation, Value, convert, locale_of
from crawlhouse.parsing.structured.paths import values_at
from crawlhouse.parsing.text.strings import clean

Finder = Callable[[FieldRule], Iterable[object]]  # gives a field's matches within one record


def read_fields(
    name: str, rule: RecordRule, source: RecordSource, body: bytes, content_type: str | None
) -> RecordCollector:
    read = _in_html if source.format is Format.html else _in_data
    finders, notation = read(rule, source, body, content_type)
    if rule.locale:
        notation = Notation(notation.base, notation.charset, locale_of(rule.locale), is_stated=True)
    collector, for_machines = RecordCollector(name), notation.for_machines()
    for find in finders:
        fields: dict[str, object] = {}
        for key, field in rule.fields.items():
            values = _values(find(field), field, for_machines if field.data or field.attribute else notation)
            collector.count_of(key).invalid += any(value is None for value in values)
            fields[key] = (
                (values if any(each is not None for each in values) else None)
                if field.all
                else next(iter(values), None)
            )
        collector.add(fields)
    return collector


def _values(matches: Iterable[object], field: FieldRule, notation: Notation) -> list[Value | None]:
    """The first match's value or, with `all`, each one's. An empty match is missing, and None is not of the type."""
    values = []
    for match in matches:
        for found in match if field.all and isinstance(match, list) else [match]:
            if (found := clean(found).strip() if isinstance(found, str) else found) not in (None, ""):
                values.append(convert(found, field, notation))
        if not field.all:
            break
    return values


def _in_html(
    rule: RecordRule, source: RecordSource, body: bytes, content_type: str | None
) -> tuple[Iterator[Finder], Notation]:
    tree, data = parse_html(body, content_type), json.loads(source.structured_data or "{}")
    stated = {field: values_at(data, field.data, every=field.all) for field in rule.fields.values() if field.data}

    def find(within: Document | Element, field: FieldRule) -> Iterable[object]:
        if field.data:
            return stated[field]
        elements: list[Any] = [within]
        if field.css not in (None, ":scope"):
            elements = within.select(field.css) if field.all else [within.select_one(field.css)]
        return (value_of(element, field) for element in elements if isinstance(element, Element))

    declared = (root.attr("lang") or "") if (root := tree.find("html")) else ""
    # Templates declare English whatever they hold, so the text's own language overrules the tag, as in `language`.
    tag = declared if declared.lower().startswith(source.language or "") else None
    notation = Notation(base_of(tree, source.url), tree.encoding, locale_of(tag, source.language))
    return (partial(find, within) for within in (tree.select(rule.each) if rule.each else [tree])), notation


def _in_data(
    rule: RecordRule, source: RecordSource, body: bytes, content_type: str | None
) -> tuple[Iterator[Finder], Notation]:
    each, separator = rule.each or "$", ","
    if source.format is Format.csv:
        rows, separator = parse_csv(body, content_type)
        whole, each = list(as_objects(rows)), rule.each or "$[*]"
    else:
        whole = parse_json(body, content_type)

    def find(within: object, field: FieldRule) -> Iterable[object]:
        return _matches(str(field.json_), within)

    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    notation = Notation(source.url, locale=None if separator == ";" else locale_of("en"))
    return (partial(find, within) for within in _matches(each, whole)), notation


def _matches(path: str, value: Any) -> Iterable[object]:
    if isinstance(value, str):  # which the library would parse as JSON text
        return [value] if path == "$" else []
    return (match.obj for match in json_path(path).finditer(value))
