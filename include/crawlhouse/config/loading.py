"""Finds, loads and lists crawl definitions, builds one from URLs, and overrides its settings."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from crawlhouse.config.definition import MAX_NAME_LENGTH, RESERVED_NAMES, Definition, check_name
from crawlhouse.config.locations import is_s3, list_files, read_bytes, resolve
from crawlhouse.config.render import RenderMode
from crawlhouse.config.saved_text import decode_saved
from crawlhouse.config.seeds import read_seeds
from crawlhouse.config.sites import SiteSettings, site_name
from crawlhouse.config.validation import invalid, validated
from crawlhouse.config.yaml_outline import InvalidYaml, YamlOutline
from crawlhouse.errors import NoDefinition, StoreError, UserError
from crawlhouse.urls import host_of

MAX_DEFINITION_BYTES = 1_000_000
SUFFIXES = (".yaml", ".yml")

_NAME_LINE = re.compile(r"""^["']?name["']? *:[ \t]*["']?([\w.-]+)["']?[ \t]*(?:#.*)?$""", re.MULTILINE)


@dataclass(frozen=True)
class BrokenDefinition:
    """A file that gives no usable definition. Its name is valid, and no other crawl in its folder has it."""

    name: str
    location: str
    message: str
    is_store_fault: bool = False  # the file could not be read, and may be sound


def parse_definition(text: str | bytes, source: str) -> Definition:
    """Raises UserError with every fault, each with its line and key. `source` names the text in that message."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if len(data) > MAX_DEFINITION_BYTES:
        raise UserError(f"{source} has more than {MAX_DEFINITION_BYTES:,} bytes; put long lists in a seed table")
    try:
        outline = YamlOutline(decode_saved(data).text)
    except InvalidYaml as error:
        raise invalid(source, [error.fault]) from None
    return validated(outline.values, source, outline.line_of, outline.faults)


def load_definition(location: str) -> Definition:
    """The definition in a file, with the path of its seed table made absolute."""
    definition = parse_definition(read_bytes(location, MAX_DEFINITION_BYTES), location)
    if isinstance(definition.seeds, str):
        return definition.model_copy(update={"seeds": resolve(location, definition.seeds)})
    return definition


def list_definitions(crawls: str) -> list[Definition | BrokenDefinition]:
    """One entry for each YAML file in a folder. Files that give the same crawl name are all listed as broken."""
    return with_unique_names(load_folder(crawls))


def with_unique_names(loaded: Mapping[str, Definition | BrokenDefinition]) -> list[Definition | BrokenDefinition]:
    locations = _locations_by_name(loaded)
    taken = {
        entry.name for entry in loaded.values() if isinstance(entry, Definition) and len(locations[entry.name]) == 1
    }
    listed: list[Definition | BrokenDefinition] = []
    for location, entry in loaded.items():
        if isinstance(entry, Definition) and len(locations[entry.name]) == 1:
            listed.append(entry)
            continue
        message = (
            entry.message if isinstance(entry, BrokenDefinition) else _name_conflict(entry.name, locations[entry.name])
        )
        taken.add(name := _unused_name(entry.name, taken))
        listed.append(BrokenDefinition(name, location, message))
    return listed


def locate_definition(crawl: str, crawls: str) -> str:
    """The location of a crawl's definition, given its path, its name, or its file's name without the suffix."""
    path = os.path.abspath(os.path.expanduser(crawl))
    if is_s3(crawl):
        return crawl
    if "/" in crawl or (crawl.lower().endswith(SUFFIXES) and os.path.isfile(path)):
        return crawl if "://" in crawl else path
    loaded = load_folder(crawls)
    locations = _locations_by_name(loaded).get(crawl, [])
    if len(locations) > 1:
        raise UserError(_name_conflict(crawl, locations))
    broken = [location for location, entry in loaded.items() if entry.name == crawl]
    by_filename = [
        location for location in loaded if crawl in (PurePosixPath(location).stem, PurePosixPath(location).name)
    ]
    if found := locations or broken or by_filename or ([path] if os.path.isfile(path) else []):
        return found[0]
    names = sorted({entry.name for entry in loaded.values()})
    here = [crawl + suffix for suffix in SUFFIXES if os.path.isfile(path + suffix)]
    if near := here or get_close_matches(crawl.lower(), names, n=1):
        hint = f"Did you mean {near[0]}?"
    else:
        hint = f"It has: {', '.join(names[:20])}{', …' if names[20:] else '.'}" if names else "It has no definitions."
    raise NoDefinition(f"There is no file {crawl!r}, and no crawl of that name in {crawls}. {hint}")


def find_definition(crawl: str, crawls: str) -> Definition:
    return load_definition(locate_definition(crawl, crawls))


def own_definition(name: str, given: str, crawls: str) -> Definition | None:
    """The definition that `given` leads to, if it is that of the crawl `name`. A file's name can be another crawl's."""
    try:
        definition = find_definition(given, crawls)
    except NoDefinition:
        return None
    return definition if definition.name == name else None


def definition_for_urls(urls: Sequence[str], render: RenderMode = "never") -> Definition:
    """The default crawl of some URLs, named after the first one's host. Raises UserError if any is not a URL."""
    source = "The crawl"
    table = read_seeds(validated({"name": "URLs", "seeds": list(urls), "render": render}, source))
    if table.rejected:
        raise UserError("\n".join(f"{row.value!r} {row.reason}" for row in table.rejected))
    seeds = [seed.url for seed in table.seeds]
    return validated({"name": _valid_name(host_of(seeds[0]), "host"), "seeds": seeds, "render": render}, source)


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
    return validated(values, f"The change to {definition.name}")


def _with_site_change(sites: Mapping[str, Any], key: str, value: object) -> dict[str, object]:
    name, _, setting = key.rpartition(".")
    if not name or setting not in SiteSettings.model_fields:
        name, setting = key, ""
    with suppress(ValueError):  # validation will explain a bad name
        name = site_name(name)
    return {**sites, name: {**sites.get(name, {}), setting: value} if setting else value}


def definition_files(crawls: str) -> list[str]:
    files = ((location, PurePosixPath(location)) for location in list_files(crawls))
    return [at for at, file in files if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~"))]


def load_folder(crawls: str) -> dict[str, Definition | BrokenDefinition]:
    """What each YAML file in a folder gives, by its location."""
    loaded: dict[str, Definition | BrokenDefinition] = {}
    for location in definition_files(crawls):
        try:
            loaded[location] = load_definition(location)
        except (UserError, StoreError) as error:
            is_store_fault = isinstance(error, StoreError)
            loaded[location] = BrokenDefinition(_intended_name(location), location, str(error), is_store_fault)
    return loaded


def _intended_name(location: str) -> str:
    """The name that a broken file gives itself, so that its crawl keeps its place in Airflow; else the file's."""
    with suppress(UserError, StoreError, ValueError):
        if match := _NAME_LINE.search(decode_saved(read_bytes(location, MAX_DEFINITION_BYTES)).text):
            return check_name(match[1])
    return _valid_name(PurePosixPath(location).stem, "crawl")


def _locations_by_name(loaded: Mapping[str, Definition | BrokenDefinition]) -> dict[str, list[str]]:
    locations = defaultdict(list)
    for location, entry in loaded.items():
        if isinstance(entry, Definition):
            locations[entry.name].append(location)
    return locations


def _name_conflict(name: str, locations: Sequence[str]) -> str:
    return f"{' and '.join(locations)} share the name {name!r}. Give each crawl a name of its own."


def _valid_name(text: str, prefix: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+|\.{2,}", "-", text).strip("-.")
    if not name[:1].isalpha() or name.lower() in RESERVED_NAMES:
        name = f"{prefix}-{name}"
    return name[:MAX_NAME_LENGTH].rstrip("-.")


def _unused_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name[: MAX_NAME_LENGTH - 10]}-{number}" for number in count(2))
    return next(other for other in numbered if other not in taken) if name in taken else name
