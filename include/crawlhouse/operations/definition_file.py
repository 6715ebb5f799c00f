"""Creates and edits definition files. An edit cannot give access to another crawl, file or secret."""

from __future__ import annotations

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import yaml

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import (
    MAX_DEFINITION_BYTES,
    BrokenDefinition,
    list_definitions,
    locate_definition,
    parse_definition,
)
from crawlhouse.config.locations import Changed, is_writable, list_files, read_bytes, resolve, write_bytes
from crawlhouse.config.saved_text import decode_saved
from crawlhouse.config.sites import site_name
from crawlhouse.config.validation import InvalidDefinition
from crawlhouse.config.yaml_editing import end_of
from crawlhouse.config.yaml_outline import InvalidYaml, YamlOutline
from crawlhouse.errors import UserError


@dataclass(frozen=True)
class DefinitionFile:
    name: str
    location: str
    content: bytes
    deployment: Deployment

    @classmethod
    def named(cls, name: str, deployment: Deployment) -> DefinitionFile:
        """The file of exactly the crawl whose DAG has this name, even if it is broken."""
        listed = next((each for each in list_definitions(deployment.crawls) if each.name == name), None)
        if listed is not None:
            broken = listed.location if isinstance(listed, BrokenDefinition) else None
            if (location := broken or locate_definition(name, deployment.crawls)) in list_files(deployment.crawls):
                return cls(name, location, read_bytes(location, MAX_DEFINITION_BYTES), deployment)
        raise UserError(f"{name} has no definition among the deployment's crawls.")

    @classmethod
    def at(cls, location: str, deployment: Deployment) -> DefinitionFile:
        content = read_bytes(location, MAX_DEFINITION_BYTES)
        return cls(parse_definition(content, location).name, location, content, deployment)

    @property
    def text(self) -> str:
        return decode_saved(self.content).text

    @property
    def version(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def read_only(self) -> str | None:
        return why_read_only(self.deployment, self.location)

    def parsed(self) -> Definition:
        """The definition, with the path of its seed table made absolute."""
        definition = parse_definition(self.content, posixpath.basename(self.location))
        seeds = definition.seeds
        return definition.model_copy(update={"seeds": resolve(self.location, seeds)} if isinstance(seeds, str) else {})

    def apart_from_seeds(self) -> tuple[Definition, str | tuple[str, ...]]:
        """The definition, even if its `seeds` is not valid; and the location of its seed table, or what it lists."""
        try:
            definition = self.parsed()
        except InvalidDefinition as error:
            if any(fault.path[:1] != ("seeds",) for fault in error.faults):
                raise
            listed = _values(self.text).get("seeds") or []
            items = listed if isinstance(listed, list) else listed.split() if isinstance(listed, str) else [listed]
            return parse_definition(self.with_seeds("seeds.csv"), "The definition"), tuple(map(str, items))
        return definition, definition.seeds

    def check(self, text: str) -> Definition:
        """Raises UserError if the text is not valid, or would reach another crawl, file or secret."""
        edited, before = parse_definition(text, "The definition"), _values(self.text)
        if edited.name != self.name:
            raise UserError(f"The name must stay {self.name}: the crawl's data and its users' rights go by it.")
        seeds, own = edited.seeds, re.escape(self.name) + r"\.seeds(-\d+)?\.csv"
        if isinstance(seeds, str) and seeds != before.get("seeds") and not re.fullmatch(own, seeds):
            raise UserError(
                f"`seeds` can be a list of URLs, the table that it is now, or {self.name}.seeds.csv. "
                "To use another table, upload it under Seeds."
            )
        wanted = {(site, secret) for site, settings in edited.sites.items() for secret in settings.secrets}
        for site, secret in sorted(wanted - _secrets(before)):
            raise UserError(f"sites.{site} cannot be given the secret {secret} here. Only the operator can add one.")
        return edited

    def save(self, text: str, version: str) -> None:
        """Raises `Changed` unless the file is still the version that was edited."""
        if self.read_only:
            raise UserError(self.read_only)
        if version != self.version:
            raise Changed("Somebody else has changed the definition since you opened it, so nothing was saved.")
        self.check(text)
        write_bytes(self.location, text.encode(errors="replace"), replacing=self.content)

    def with_seeds(self, table: str) -> str:
        """The text with only the value of `seeds` replaced, so that its comments stay."""
        text = self.text
        root = yaml.compose(text.replace("\xa0", " "), yaml.SafeLoader)
        key, value = next((pair for pair in root.value if pair[0].value == "seeds"), (None, None))
        if key is None or value is None:
            return f"{text.rstrip()}\nseeds: {json.dumps(table)}\n"
        return f"{text[: key.end_mark.index]}: {json.dumps(table)}{text[end_of(value, text) :]}"


def why_read_only(deployment: Deployment, location: str) -> str | None:
    if deployment.read_only_crawls == "true":
        return (
            "Definitions and seeds are read-only here (CRAWLHOUSE_READ_ONLY_CRAWLS). Change them where they are kept."
        )
    if not is_writable(location):
        return f"{posixpath.basename(location)} is read-only on this machine. Change it where it is kept."
    return None


def create_crawl(deployment: Deployment, settings: Mapping[str, Any], table: bytes) -> None:
    """Write a new definition, and its seed table beside it."""
    if reason := why_read_only(deployment, deployment.crawls):
        raise UserError(reason)
    name = parse_definition(yaml.safe_dump({**settings, "seeds": "seeds.csv"}), "The crawl").name
    location = _location_for(name, deployment)
    if is_taken(name, deployment):
        raise UserError(f"There is already a crawl or a file called {name}.")
    values = {"name": name, "seeds": write_own_table(name, location, table), **settings}
    write_bytes(location, yaml.safe_dump(values, sort_keys=False).encode(), replacing=None)


def is_taken(name: str, deployment: Deployment) -> bool:
    """Whether a definition has this name, in any case, or a file has the place of a new one."""
    taken = [each.name.lower() for each in list_definitions(deployment.crawls)]
    return name.lower() in taken or _location_for(name, deployment) in list_files(deployment.crawls)


def _location_for(name: str, deployment: Deployment) -> str:
    return f"{deployment.crawls.rstrip('/')}/{name}.yaml"


def write_own_table(crawl: str, definition: str, table: bytes) -> str:
    """Write a new seed table beside the definition, under an unused name. Returns that name."""
    taken = {posixpath.basename(each) for each in list_files(posixpath.dirname(definition))}
    names = chain([f"{crawl}.seeds.csv"], (f"{crawl}.seeds-{number}.csv" for number in count(2)))
    name = next(each for each in names if each not in taken)
    write_bytes(resolve(definition, name), table, replacing=None)
    return name


def _values(text: str) -> Mapping[str, Any]:
    """What can be read of a definition, which may be broken."""
    with suppress(InvalidYaml):
        if isinstance(values := YamlOutline(text).values, dict):
            return values
    return {}


def _secrets(values: Mapping[str, Any]) -> set[tuple[str, str]]:
    found = set()
    sites = values.get("sites")
    for site, settings in sites.items() if isinstance(sites, dict) else ():
        names = settings.get("secrets") if isinstance(settings, dict) else None
        with suppress(ValueError):
            found |= {
                (site_name(site), name)
                for name in (names if isinstance(names, list) else [names])
                if isinstance(name, str)
            }
    return found
