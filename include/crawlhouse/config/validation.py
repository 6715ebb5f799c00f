"""Validates a definition, and reports every error with its line and, for an unknown key, the closest known one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crawlhouse.config.alerts import AlertRule
from crawlhouse.config.definition import Definition
from crawlhouse.config.extract import ChunkSettings
from crawlhouse.config.records import FieldRule, RecordRule
from crawlhouse.config.sites import SiteSettings, site_name
from crawlhouse.config.values import Section
from crawlhouse.config.yaml_outline import Fault, KeyPath
from crawlhouse.errors import UserError

_FAULTS_SHOWN = 100
_SECTIONS = {name: type(f.default) for name, f in Definition.model_fields.items() if isinstance(f.default, Section)}
_KEYS: list[tuple[str, ...]] = [(name,) for name in Definition.model_fields] + [
    (name, key) for name, section in _SECTIONS.items() for key in section.model_fields
]
_MESSAGES = {
    "missing": "is required",
    "model_type": "should hold settings, each as `key: value` on a line of its own",
    "dict_type": "should hold names, each as `name: value` on a line of its own",
    "tuple_type": "should be a list",
    "string_type": "should be text",
    "int_parsing": "should be a whole number",
    "float_parsing": "should be a number",
    "bool_parsing": "should be true or false",
}
_PATTERNS_IN_WORDS = {
    "contact": "should be a URL or an e-mail address of at most 200 characters, with no space, parenthesis or accent",
    "attribute": "should be the name of one attribute, such as href",
}


class InvalidDefinition(UserError):
    faults: Sequence[Fault] = ()


def validated(
    values: object,
    source: str,
    line_of: Callable[[KeyPath], int | None] = lambda path: None,
    faults: Sequence[Fault] = (),
) -> Definition:
    try:
        definition = Definition.model_validate(values)
    except ValidationError as error:
        details = error.errors()[: _FAULTS_SHOWN + 1]
        found = [Fault(line_of(path := _path(detail)), path, _message(detail)) for detail in details]
        raise invalid(source, [*faults, *found]) from None
    if faults := [*faults, *_repeated_sites(values, line_of)]:
        raise invalid(source, faults)
    return definition


def _repeated_sites(values: Any, line_of: Callable[[KeyPath], int | None]) -> Iterator[Fault]:
    """Of two spellings of one host, the second would silently replace the first."""
    spellings: dict[str, str] = {}
    for name in values.get("sites") or ():
        if (first := spellings.setdefault(site_name(name), name)) != name:
            yield Fault(line_of(("sites", name)), ("sites", name), f"is the same site as {first}")


def invalid(source: str, faults: Iterable[Fault]) -> InvalidDefinition:
    ordered = sorted(dict.fromkeys(faults), key=lambda fault: fault.line or 0)
    lines = [f"  {fault}" for fault in ordered[:_FAULTS_SHOWN]] + ["  and more"] * (len(ordered) > _FAULTS_SHOWN)
    error = InvalidDefinition("\n".join([f"{source} is not valid:", *lines]))
    error.faults = ordered
    return error


def _path(detail: ErrorDetails) -> KeyPath:
    """Where an error is, without the labels that pydantic gives to the members of a union."""
    path = detail["loc"]
    if path[:1] in (("sites",), ("alerts",)) or path[:2] in (("extract", "records"), ("extract", "chunks")):
        return tuple(part for part in path if part != "[key]")
    size = 2 if path and path[0] in _SECTIONS else 1
    return path[:size] + tuple(part for part in path[size:] if isinstance(part, int))


def _message(detail: ErrorDetails) -> str:
    if detail["type"] == "extra_forbidden":
        return _unknown_key(tuple(map(str, detail["loc"])))
    message = _MESSAGES.get(detail["type"]) or re.sub(r"^(Value error,|Input|String) ", "", detail["msg"])
    if detail["type"] == "string_pattern_mismatch":
        message = _PATTERNS_IN_WORDS.get(str(_path(detail)[-1]), "holds a character that it may not")
    given = detail["input"]
    if isinstance(given, str | int | float) and detail["loc"][:1] not in ((), ("seeds",), ("sites",), ("alerts",)):
        return f"{message} (got {str(given)[:80]!r})"
    return message


def _inner_section(path: list[str]) -> tuple[str, type[Section]] | None:
    match path:
        case ["sites", *_]:
            return "a site", SiteSettings
        case ["alerts", _]:
            return "an alert", AlertRule
        case ["extract", "chunks"]:
            return "chunks", ChunkSettings
        case ["extract", "records", _]:
            return "a record", RecordRule
        case ["extract", "records", _, "fields", _]:
            return "a field", FieldRule
    return None


def _unknown_key(path: tuple[str, ...]) -> str:
    *section, key = path
    word = re.sub(r"[ -]", "_", key[:80].lower().rpartition(".")[2])
    if inner := _inner_section(section):
        names = [field.alias or name for name, field in inner[1].model_fields.items()]
        near = get_close_matches(word, names, n=1)
        hint = f"Did you mean {near[0]}?" if near else f"The settings here are {', '.join(names)}"
        return f"is not a setting of {inner[0]}. {hint}"
    siblings = [known[-1] for known in _KEYS if list(known[:-1]) == section]
    # An exact name in another section is a likelier meaning than a similar one in this section.
    elsewhere = [known for known in _KEYS if known[-1] == word and word not in siblings]
    if not elsewhere and (near := get_close_matches(word, siblings, n=1)):
        return f"is not a setting. Did you mean {'.'.join([*section, near[0]])}?"
    near = get_close_matches(word, [known[-1] for known in _KEYS], n=1, cutoff=0.7)
    if paths := elsewhere or [known for known in _KEYS if known[-1] in near]:
        where = f"under `{paths[0][0]}:`" if len(paths[0]) > 1 else "at the top level"
        return f"is not a setting here. Did you mean {' or '.join(map('.'.join, paths))}? It goes {where}"
    return f"is not a setting. The settings here are {', '.join(siblings)}"
