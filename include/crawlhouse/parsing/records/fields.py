"""Reads a rule's fields from an HTML, JSON or CSV body."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from turbohtml import Document, Element

from crawlhouse.config.records import FieldRule, RecordRule, json_path
from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.files.data import MISALIGNED, parse_csv, parse_json
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.html.dom import parse_dom
from crawlhouse.parsing.html.json_ld import as_list
from crawlhouse.parsing.html.links import base_of
from crawlhouse.parsing.reading import RecordSource
from crawlhouse.parsing.records.collector import RecordCollector
from crawlhouse.parsing.records.elements import value_of
from crawlhouse.parsing.records.values import Notation, Value, convert, locale_of
from crawlhouse.parsing.structured.paths import values_at
from crawlhouse.parsing.text.strings import clean

Match = tuple[object, bool]  # a value, and whether it was written for machines
Finder = Callable[[FieldRule], Iterable[Match]]  # gives a field's matches within one record


def read_fields(
    name: str, rule: RecordRule, source: RecordSource, body: bytes, content_type: str | None
) -> RecordCollector:
    read = _in_html if source.format is Format.html else _in_data
    finders, notation = read(rule, source, body, content_type)
    if rule.locale:
        notation = Notation(notation.base, notation.charset, locale_of(rule.locale), is_stated=True)
    collector = RecordCollector(name)
    for find in finders:
        fields: dict[str, object] = dict.fromkeys(rule.fields)
        for key, field in rule.fields.items():
            values = _values(find(field), field, notation)
            collector.count_of(key).invalid += None in values
            if any(value is not None for value in values):
                fields[key] = values if field.all else values[0]
        collector.add(fields)
    return collector


def _values(matches: Iterable[Match], field: FieldRule, notation: Notation) -> list[Value | None]:
    """The first match's value or, with `all`, each one's. An empty match is missing, and None is not of the type."""
    values = []
    for match, is_for_machines in matches:
        for found in match if field.all and isinstance(match, list) else [match]:
            if (found := clean(found).strip() if isinstance(found, str) else found) not in (None, ""):
                values.append(convert(found, field, notation.for_machines() if is_for_machines else notation))
        if not field.all:
            break
    return values


def _in_html(
    rule: RecordRule, source: RecordSource, body: bytes, content_type: str | None
) -> tuple[Iterator[Finder], Notation]:
    tree = parse_dom(body) if source.is_rendered else parse_html(body, content_type)
    data = json.loads(source.structured_data or "{}")
    stated = {field: values_at(data, field.data, every=field.all) for field in rule.fields.values() if field.data}

    def find(within: Document | Element, field: FieldRule) -> Iterable[Match]:
        if field.data:
            return ((value, True) for value in stated[field])
        elements: list[Any] = [within]
        if field.css not in (None, ":scope"):
            elements = within.select(field.css) if field.all else [within.select_one(field.css)]
        found = (element for element in elements if isinstance(element, Element))
        return ((value_of(element, field), bool(field.attribute) or element.tag == "meta") for element in found)

    declared = (root.attr("lang") or "") if (root := tree.find("html")) else ""
    # Templates declare English whatever they hold, so the text's own language overrules the tag, as in `language`.
    tag = declared if declared.lower().startswith(source.language or "") else None
    notation = Notation(base_of(tree, source.url), tree.encoding, locale_of(tag, source.language))
    return (partial(find, within) for within in (tree.select(rule.each) if rule.each else [tree])), notation


def _in_data(
    rule: RecordRule, source: RecordSource, body: bytes, content_type: str | None
) -> tuple[Iterator[Finder], Notation]:
    if source.format is Format.csv:
        table = parse_csv(body, content_type)
        items, locale = _matches(rule.each or "$[*]", list(table.objects())), None if table.has_decimal_commas else "en"
    else:
        items, locale = _matches(rule.each or "$", parse_json(body, content_type)), "en"
        if rule.each and json_path(rule.each).singular_query():  # `$.items` can only mean `$.items[*]`
            items = [item for match in items for item in as_list(match)]

    def find(within: object, field: FieldRule) -> Iterable[Match]:
        if within is MISALIGNED:
            return [({}, False)]  # which is of no type
        return ((value, locale is not None and not rule.locale) for value in _matches(str(field.json_), within))

    return (partial(find, within) for within in items), Notation(source.url, locale=locale_of(locale))


def _matches(path: str, value: Any) -> Iterable[object]:
    if isinstance(value, str):  # which the library would parse as JSON text
        return [value] if path == "$" else []
    return (match.obj for match in json_path(path).finditer(value))
