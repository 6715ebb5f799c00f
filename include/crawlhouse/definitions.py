"""Finding and loading crawl definitions, and explaining what is wrong with one."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crawlhouse.definition import MAX_NAME_LENGTH, RESERVED_NAMES, Definition, check_name
from crawlhouse.definition_yaml import Fault, KeyPath, Outline, Unreadable
from crawlhouse.errors import StoreError, UserError
from crawlhouse.locations import is_s3, list_files, read_bytes, resolve
from crawlhouse.saved_text import decode_saved
from crawlhouse.section import Section
from crawlhouse.seeds import read_seeds
from crawlhouse.site_settings import SiteSettings, site_name
from crawlhouse.urls import host_of

MAX_DEFINITION_BYTES = 1_000_000
SUFFIXES = (".yaml", ".yml")

_FAULTS_SHOWN = 100
_SECTIONS = {name: type(f.default) for name, f in Definition.model_fields.items() if isinstance(f.default, Section)}
_KEYS: list[tuple[str, ...]] = [(name,) for name in Definition.model_fields] + [
    (name, key) for name, section in _SECTIONS.items() for key in section.model_fields
]
_NAME_LINE = re.compile(r"""^["']?name["']? *:[ \t]*["']?([\w.-]+)["']?[ \t]*(?:#.*)?$""", re.MULTILINE)
_WORDING = {
    "missing": "is required",
    "model_type": "should hold settings, each as `key: value` on a line of its own",
    "dict_type": "should hold names, each as `name: value` on a line of its own",
    "tuple_type": "should be a list",
    "string_type": "should be text",
    "int_parsing": "should be a whole number",
    "float_parsing": "should be a number",
    "bool_parsing": "should be true or false",
}


@dataclass(frozen=True)
class BrokenDefinition:
    """A file that gives no usable definition. Its name is valid, and no other crawl in its folder has it."""

    name: str
    location: str
    message: str


def parse_definition(text: str | bytes, source: str) -> Definition:
    """Raises UserError with every fault, each with its line and key. `source` names the text in that message."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if len(data) > MAX_DEFINITION_BYTES:
        raise UserError(f"{source} has more than {MAX_DEFINITION_BYTES:,} bytes; put long lists in a seed table")
    try:
        outline = Outline(decode_saved(data))
    except Unreadable as error:
        raise _invalid(source, [error.fault]) from None
    return _validated(outline.values, source, outline.line_of, outline.faults)


def load_definition(location: str) -> Definition:
    """The definition in a file, with the path of its seed table made absolute."""
    definition = parse_definition(read_bytes(location, MAX_DEFINITION_BYTES), location)
    if isinstance(definition.seeds, str):
        return definition.model_copy(update={"seeds": resolve(location, definition.seeds)})
    return definition


def list_definitions(crawls: str) -> list[Definition | BrokenDefinition]:
    """One entry for each YAML file in a folder. Files that share a name are all broken, since none has more right."""
    loaded = _load_folder(crawls)
    holders = _holders(loaded)
    taken = {entry.name for entry in loaded.values() if isinstance(entry, Definition) and len(holders[entry.name]) == 1}
    listed: list[Definition | BrokenDefinition] = []
    for location, entry in loaded.items():
        if isinstance(entry, Definition) and len(holders[entry.name]) == 1:
            listed.append(entry)
            continue
        message = entry.message if isinstance(entry, BrokenDefinition) else _clash(entry.name, holders[entry.name])
        taken.add(name := _unused(entry.name, taken))
        listed.append(BrokenDefinition(name, location, message))
    return listed


def locate_definition(crawl: str, crawls: str) -> str:
    """The location of a crawl's definition, given its path, its name, or its file's name without the suffix."""
    path = os.path.abspath(os.path.expanduser(crawl))
    if is_s3(crawl):
        return crawl
    if "/" in crawl or (crawl.lower().endswith(SUFFIXES) and os.path.isfile(path)):
        return crawl if "://" in crawl else path
    loaded = _load_folder(crawls)
    holders = _holders(loaded).get(crawl, [])
    if len(holders) > 1:
        raise UserError(_clash(crawl, holders))
    broken = [location for location, entry in loaded.items() if entry.name == crawl]
    filed = [location for location in loaded if crawl in (PurePosixPath(location).stem, PurePosixPath(location).name)]
    if found := holders or broken or filed or ([path] if os.path.isfile(path) else []):
        return found[0]
    names = sorted({entry.name for entry in loaded.values()})
    if near := get_close_matches(crawl.lower(), names, n=1):
        hint = f"Did you mean {near[0]}?"
    else:
        hint = f"It has: {', '.join(names[:20])}{', …' if names[20:] else '.'}" if names else "It has no definitions."
    raise UserError(f"There is no file {crawl!r}, and no crawl of that name in {crawls}. {hint}")


def find_definition(crawl: str, crawls: str) -> Definition:
    return load_definition(locate_definition(crawl, crawls))


def definition_for_urls(urls: Sequence[str], name: str | None = None) -> Definition:
    """The default crawl of some URLs, named after the first one's host. Raises UserError if any is not a URL."""
    source = "The crawl"
    table = read_seeds(_validated({"name": name or "URLs", "seeds": list(urls)}, source))
    if table.rejected:
        raise UserError("\n".join(f"{row.value!r} {row.reason}" for row in table.rejected))
    seeds = [seed.url for seed in table.seeds]
    return _validated({"name": name or _valid_name(host_of(seeds[0]), "host"), "seeds": seeds}, source)


def override(definition: Definition, changes: Mapping[str, object]) -> Definition:
    """A copy with some settings changed, each by its dotted key, as in `scope.max_pages` or `sites.a.org.keep`."""
    values = definition.model_dump()
    for key, value in changes.items():
        section, dot, setting = key.partition(".")
        if dot and section == "sites":
            values["sites"] = _with_site_change(values["sites"], setting, value)
        elif dot and isinstance(values.get(section), dict):
            values[section] = {**values[section], setting: value}
        else:
            values[key] = value
    return _validated(values, f"The change to {definition.name}")


def _with_site_change(sites: Mapping[str, Any], key: str, value: object) -> dict[str, object]:
    name, _, setting = key.rpartition(".")
    if not name or setting not in SiteSettings.model_fields:
        name, setting = key, ""
    with suppress(ValueError):  # validation will explain a bad name
        name = site_name(name)
    return {**sites, name: {**sites.get(name, {}), setting: value} if setting else value}


def _validated(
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
        raise _invalid(source, [*faults, *found]) from None
    if faults := [*faults, *_repeated_sites(values, line_of)]:
        raise _invalid(source, faults)
    return definition


def _repeated_sites(values: Any, line_of: Callable[[KeyPath], int | None]) -> Iterator[Fault]:
    """Of two spellings of one host, the second would silently replace the first."""
    spellings: dict[str, str] = {}
    for name in values.get("sites") or ():
        if (first := spellings.setdefault(site_name(name), name)) != name:
            yield Fault(line_of(("sites", name)), ("sites", name), f"is the same site as {first}")


def _invalid(source: str, faults: Iterable[Fault]) -> UserError:
    lines = [f"  {fault}" for fault in sorted(dict.fromkeys(faults), key=lambda fault: fault.line or 0)]
    more = ["  and more"] if lines[_FAULTS_SHOWN:] else []
    return UserError("\n".join([f"{source} is not valid:", *lines[:_FAULTS_SHOWN], *more]))


def _path(detail: ErrorDetails) -> KeyPath:
    """Where an error is, without the labels that pydantic gives to the members of a union."""
    path = detail["loc"]
    if path[:1] == ("sites",):
        return tuple(part for part in path if part != "[key]")
    size = 2 if path and path[0] in _SECTIONS else 1
    return path[:size] + tuple(part for part in path[size:] if isinstance(part, int))


def _message(detail: ErrorDetails) -> str:
    if detail["type"] == "extra_forbidden":
        return _unknown_key(tuple(map(str, detail["loc"])))
    message = _WORDING.get(detail["type"]) or re.sub(r"^(Value error,|Input|String) ", "", detail["msg"])
    given = detail["input"]
    if isinstance(given, str | int | float) and detail["loc"][:1] not in ((), ("seeds",), ("sites",)):
        return f"{message} (got {str(given)[:80]!r})"
    return message


def _unknown_key(path: tuple[str, ...]) -> str:
    *section, key = path
    word = re.sub(r"[ -]", "_", key[:80].lower().rpartition(".")[2])
    if section[:1] == ["sites"]:
        near = get_close_matches(word, SiteSettings.model_fields, n=1)
        hint = f"Did you mean {near[0]}?" if near else f"The settings here are {', '.join(SiteSettings.model_fields)}"
        return f"is not a setting of a site. {hint}"
    beside = [known[-1] for known in _KEYS if list(known[:-1]) == section]
    # An exact name in another section is a likelier meaning than a similar one in this section.
    elsewhere = [known for known in _KEYS if known[-1] == word and word not in beside]
    if not elsewhere and (near := get_close_matches(word, beside, n=1)):
        return f"is not a setting. Did you mean {'.'.join([*section, near[0]])}?"
    near = get_close_matches(word, [known[-1] for known in _KEYS], n=1, cutoff=0.7)
    if homes := elsewhere or [known for known in _KEYS if known[-1] in near]:
        where = f"under `{homes[0][0]}:`" if len(homes[0]) > 1 else "at the top level"
        return f"is not a setting here. Did you mean {' or '.join('.'.join(home) for home in homes)}? It goes {where}"
    return f"is not a setting. The settings here are {', '.join(beside)}"


def _load_folder(crawls: str) -> dict[str, Definition | BrokenDefinition]:
    loaded: dict[str, Definition | BrokenDefinition] = {}
    for location in list_files(crawls):
        file = PurePosixPath(location)
        if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~")):
            try:
                loaded[location] = load_definition(location)
            except (UserError, StoreError) as error:
                loaded[location] = BrokenDefinition(_intended_name(location), location, str(error))
    return loaded


def _intended_name(location: str) -> str:
    """The name that a broken file gives itself, so that its crawl keeps its place in Airflow; else the file's."""
    with suppress(UserError, StoreError, ValueError):
        if match := _NAME_LINE.search(decode_saved(read_bytes(location, MAX_DEFINITION_BYTES))):
            return check_name(match[1])
    return _valid_name(PurePosixPath(location).stem, "crawl")


def _holders(loaded: Mapping[str, Definition | BrokenDefinition]) -> dict[str, list[str]]:
    holders = defaultdict(list)
    for location, entry in loaded.items():
        if isinstance(entry, Definition):
            holders[entry.name].append(location)
    return holders


def _clash(name: str, locations: Sequence[str]) -> str:
    return f"{' and '.join(locations)} share the name {name!r}. Give each crawl a name of its own."


def _valid_name(text: str, prefix: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+|\.{2,}", "-", text).strip("-.")
    if not name[:1].isalpha() or name.lower() in RESERVED_NAMES:
        name = f"{prefix}-{name}"
    return name[:MAX_NAME_LENGTH].rstrip("-.")


def _unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name[: MAX_NAME_LENGTH - 10]}-{number}" for number in count(2))
    return next(other for other in numbered if other not in taken) if name in taken else name
