"""Adds, enables and disables seeds.

A plain UTF-8 CSV beside the definition is edited in place, and keeps its own columns and its rejected rows. Any other
table may belong to another crawl or program, so it is never written: its seeds are copied to a new UTF-8 table.
"""

from __future__ import annotations

import csv
import io
import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import lru_cache

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import list_definitions
from crawlhouse.config.locations import is_writable, list_files, read_bytes, write_bytes
from crawlhouse.config.seeds import Seed, SeedTable, parse_seeds, read_seeds
from crawlhouse.config.seeds.addresses import parse_urls
from crawlhouse.config.seeds.columns import BLANKS, URL_NAMES, name_of, setting_of
from crawlhouse.config.seeds.formats import MAX_TABLE_BYTES
from crawlhouse.errors import UserError
from crawlhouse.operations.definition_file import DefinitionFile, why_read_only, write_own_table
from crawlhouse.urls import ParameterRules

_parsed = lru_cache(maxsize=2)(parse_seeds)  # a long table is paged through, and is slow to parse


@dataclass(frozen=True)
class Edit:
    seeds: int  # how many were added, enabled or disabled
    moved_to: str | None = None
    guessed_encoding: str | None = None  # of the table that the seeds were copied from

    def describe(self, verb: str) -> str:
        moved = f" The crawl now reads its seeds from {self.moved_to}." if self.moved_to else ""
        if self.guessed_encoding:
            moved += f" Check its letters: the old table's encoding was guessed to be {self.guessed_encoding}."
        return f"{self.seeds:,} {'seed' if self.seeds == 1 else 'seeds'} {verb}.{moved}"


class SeedFile:
    def __init__(self, file: DefinitionFile) -> None:
        self._file, definition = file, file.parsed()
        self.location = definition.seeds if isinstance(definition.seeds, str) else None
        self._content = read_bytes(self.location, MAX_TABLE_BYTES) if self.location else b""
        self.legacy_encoding, self.parameters = definition.seeds_encoding, definition.parameter_rules
        self.table: SeedTable = (
            _parsed(self._content, self.location, self.legacy_encoding, self.parameters)
            if self.location
            else read_seeds(definition)
        )

    def add(self, seeds: Sequence[Seed]) -> Edit:
        """A URL that is there already stays as it is."""
        known = {seed.url for seed in self.table.seeds}
        new = list({seed.url: seed for seed in seeds if seed.url not in known}.values())
        return self._save(len(new), [*self.table.seeds, *new], lambda rows: rows.append(new))

    def switch(self, urls: Sequence[str], *, enabled: bool) -> Edit:
        for url in sorted(set(urls) - {seed.url for seed in self.table.seeds}):
            raise UserError(f"{url!r} is not a seed of {self._file.name}.")
        chosen = set(urls) & {seed.url for seed in self.table.seeds if seed.enabled != enabled}
        wanted = [replace(seed, enabled=enabled) if seed.url in chosen else seed for seed in self.table.seeds]
        return self._save(len(chosen), wanted, lambda rows: rows.switch(chosen, enabled, self.parameters))

    def is_own(self) -> bool:
        """Whether the table is a CSV beside the definition that no other crawl reads."""
        folder = posixpath.dirname(self._file.location)
        if not self.location or not self.location.endswith(".csv") or self.location not in list_files(folder):
            return False
        others = [each for each in list_definitions(folder) if each.name != self._file.name]
        is_shared = any(isinstance(each, Definition) and each.seeds == self.location for each in others)
        return is_writable(self.location) and not is_shared

    def _save(self, changed: int, wanted: list[Seed], change: Callable[[_Rows], None]) -> Edit:
        if reason := why_read_only(self._file.deployment, self._file.location):
            raise UserError(reason)
        if not changed:
            return Edit(0)
        if self.location and self.is_own() and (content := self._edited(change, wanted)):
            write_bytes(self.location, content, replacing=self._content)
            return Edit(changed)
        name = write_own_table(self._file.name, self._file.location, as_table(wanted, self.table))
        self._file.save(self._file.with_seeds(name), self._file.version)
        return Edit(changed, name, self.table.guessed_encoding)

    def _edited(self, change: Callable[[_Rows], None], wanted: list[Seed]) -> bytes | None:
        """The edited table, or None unless it is a UTF-8 CSV that reads back as exactly the wanted seeds."""
        with suppress(ValueError, csv.Error):
            rows = _Rows(list(csv.reader(io.StringIO(self._content.decode("utf-8-sig"), newline=""))))
            change(rows)
            if (
                _parsed(content := rows.content(), str(self.location), self.legacy_encoding, self.parameters).seeds
                == wanted
            ):
                return content
        return None


def as_table(seeds: Sequence[Seed], before: SeedTable | None = None) -> bytes:
    """The seeds as UTF-8 CSV. The rejected rows of `before` are kept as comments, so that a user can fix them."""
    rows = _Rows([["url", "tags", "enabled"]])
    rows.append(seeds)
    rows.body += [[f"# {row.value}: {row.reason}"] for row in (before.rejected if before else ())]
    return rows.content()


class _Rows:
    def __init__(self, rows: list[list[str]]) -> None:
        self.header, *self.body = rows
        self._columns = ["url" if name_of(each) in URL_NAMES else setting_of(each) for each in self.header]
        self._url = self._columns.index("url")

    def append(self, seeds: Sequence[Seed]) -> None:
        settings = fields(Seed)
        for seed in seeds:
            self.body.append(row := [""] * len(self.header))
            for setting in settings:
                if (value := getattr(seed, setting.name)) != setting.default:
                    self._set(row, setting.name, value)

    def switch(self, urls: set[str], enabled: bool, parameters: ParameterRules) -> None:
        for row in self.body:
            with suppress(ValueError, IndexError):  # a rejected row
                if urls.intersection(parse_urls(row[self._url].strip(), parameters)):
                    self._set(row, "enabled", enabled)

    def content(self) -> bytes:
        csv.writer(out := io.StringIO(), lineterminator="\n").writerows([self.header, *self.body])
        return out.getvalue().encode(errors="replace")

    def _set(self, row: list[str], setting: str, value: object) -> None:
        if setting not in self._columns:
            self._columns.append(setting)
            self.header.append(setting)
        row += [""] * (len(self.header) - len(row))
        row[self._columns.index(setting)] = _cell(value)


def _cell(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case tuple():  # an empty first tag keeps a spreadsheet from taking the cell for a formula
            return ", ".join(value if value[0][0].isalnum() and value[0].lower() not in BLANKS else ("", *value))
    return str(value)
