"""Checks, adds, edits and deletes a crawl's seeds. Its table keeps its own columns and its rejected rows.

A plain UTF-8 CSV beside the definition is edited in place. Any other table may belong to another crawl or program, so
it is never written: its rows are copied to a new UTF-8 table.
"""

from __future__ import annotations

import csv
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import list_definitions
from crawlhouse.config.locations import Changed, is_writable, list_files, read_bytes, write_bytes
from crawlhouse.config.seeds import Seed
from crawlhouse.config.seeds.addresses import holds_url
from crawlhouse.config.seeds.cells import OVERFLOW, Cells, as_text, fingerprint, own_cells, seeds_of, setting_text
from crawlhouse.config.seeds.columns import SETTINGS, URL_NAMES, name_of
from crawlhouse.config.seeds.formats import MAX_TABLE_BYTES
from crawlhouse.config.seeds.grid import SeedGrid
from crawlhouse.config.seeds.table import listed_sheet, parse_sheet
from crawlhouse.errors import InvalidFields, UserError
from crawlhouse.operations.definition_file import DefinitionFile, write_own_table
from crawlhouse.system.plurals import counted
from crawlhouse.urls import DEFAULT_PARAMETERS, ParameterRules

EDIT_EFFECT = "It holds from the next batch. Stored versions of pages keep the tags that they have."
DELETE_EFFECT = (
    "From the next batch, a deleted seed's URLs are neither fetched nor revisited, unless they are in another seed's "
    "scope. Its stored pages stay until they are purged."
)

_ROWS_IN_AN_ERROR = 10


@lru_cache(maxsize=2)  # a long table is paged through, and is slow to parse
def read_grid(data: bytes, filename: str, encoding: str | None, parameters: ParameterRules) -> SeedGrid:
    return SeedGrid(parse_sheet(data, filename, encoding, parameters))


class SeedEdit:
    """Changes to a table that are not saved yet."""

    def __init__(self, grid: SeedGrid, parameters: ParameterRules) -> None:
        self._grid, self._parameters = grid, parameters
        self.changes: dict[str, Cells | None] = {}
        self.seeds = dict(grid.seeds)  # as they will be
        self.own_columns = {name.casefold(): name for name in grid.own_columns}

    def merge(self, given: SeedGrid) -> None:
        """Adds another table's rows. A known seed takes the values that are given, and keeps its others."""
        names = {name: self.own_columns.setdefault(name.casefold(), name) for name in given.own_columns}
        if len(set(names.values())) < len(names):  # its headings differ only in case
            self.own_columns |= {name: name for name in names}
            names = {}
        for key in given:
            cells = {names.get(name, name): cell for name, cell in given.cells(key).items()}
            if key in given.rejected:
                if (key := fingerprint(cells)) not in self._grid:
                    self.changes[key] = cells
            elif key in self.seeds:
                try:
                    self.update(key, cells)
                except InvalidFields as error:
                    raise UserError(f"With the settings that {key} has already, {error}.") from None
            else:
                self.changes[key], self.seeds[key] = cells, given.seeds[key]

    def update(self, key: str, values: Cells) -> None:
        """Sets cells of a seed or of a rejected row, which must then be valid. A blank value clears its cell."""
        before = self.changes.get(key) or (self._grid.cells(key) if key in self._grid else {})
        cells = before | {name: value.strip() for name, value in values.items()} | {OVERFLOW: ""}
        seed, *others = seeds_of(cells, self._parameters)
        if others or (seed.url != key and seed.url in self.seeds):
            raise InvalidFields({"url": "should be one URL" if others else "is a seed already"})
        own = {name: as_text(cell) for name, cell in own_cells(cells).items()}
        if (seed, own) != (self.seeds.get(key), own_cells(before)):
            settings = {name: setting_text(name, getattr(seed, name)) for name in SETTINGS if cells.get(name)}
            self.delete(key)
            self.changes[key], self.seeds[seed.url] = (
                dict.fromkeys(cells, "") | own | settings | {"url": seed.url},
                seed,
            )

    def delete(self, key: str) -> None:
        self.changes[key] = None
        self.seeds.pop(key, None)

    def as_new_table(self, crawl: str, encoding: str | None = None) -> bytes:
        content = self._grid.copied(self.changes, self.own_columns.values())
        if not self.is_in(content, f"{crawl}.seeds.csv", encoding):  # its likely name, so the next read is cached
            raise UserError(
                "The table cannot be stored with its own columns as they are. Leave out any that hold URLs."
            )
        return content

    def is_in(self, content: bytes, filename: str, encoding: str | None) -> bool:
        """Whether a table reads back as exactly the wanted seeds."""
        return read_grid(content, filename, encoding, self._parameters).seeds == self.seeds


@dataclass(frozen=True)
class Saved:
    """What a change did, in words. `effect` says what follows from it for the crawl."""

    summary: str
    effect: str = ""
    is_change: bool = True

    def __str__(self) -> str:
        return f"{self.summary} {self.effect if self.is_change else ''}".strip()


class SeedFile:
    """A crawl's seeds. If they cannot be read, it has none and `fault` says why, so that adding some mends it."""

    def __init__(self, file: DefinitionFile) -> None:
        self._file, self._content, self.fault = file, b"", ""
        self.read_only = file.read_only
        definition, seeds = file.apart_from_seeds()
        self.encoding, self.parameters = definition.seeds_encoding, definition.parameter_rules
        self.location = seeds if isinstance(seeds, str) else None
        self.source = posixpath.basename(self.location) if self.location else "the definition"
        self.grid = SeedGrid(listed_sheet(() if self.location else seeds, self.parameters))
        if self.location:
            try:
                self._content = read_bytes(self.location, MAX_TABLE_BYTES)
                self.grid = self._read(self._content)
            except UserError as error:
                hint = f" If it is a site, give it in a list: `seeds: [{self.source}]`" * holds_url(self.source)
                self._content, self.fault = b"", f"{error}.{hint}"

    def add(self, given: Sequence[SeedGrid], single: Mapping[str, Cells] | None = None) -> Saved:
        """Adds tables, and single seeds with their values. A known seed is updated."""
        edit = SeedEdit(self.grid, self.parameters)
        for grid in given:
            edit.merge(grid)
        for url, values in (single or {}).items():
            edit.update(url, {"url": url, **values})
        known = {url for url in chain(single or (), *(grid.seeds for grid in given)) if url in self.grid}
        updated, same = known.intersection(edit.changes), known.difference(edit.changes)
        said = [f"{counted(len(edit.seeds) - len(self.grid.seeds), 'seed')} added."]
        if updated:
            said.append(f"{len(updated):,} updated.")
        if same:
            said.append(f"{len(same):,} already there.")
        if off := sum(not edit.seeds[url].enabled for url in known):
            said.append(f"{off:,} of those {'is' if off == 1 else 'are'} switched off.")
        return self._save(edit, " ".join(said + remarks_on(given)), EDIT_EFFECT if updated else "")

    def update(self, key: str, values: Cells, version: str | None = None) -> Saved:
        """Raises `Changed` unless the row's cells still have the fingerprint `version`."""
        self.require([key])
        if version not in (None, fingerprint(self.grid.cells(key))):
            raise Changed(
                "Somebody else has changed this seed since you opened it. Saving again replaces their change."
            )
        edit = SeedEdit(self.grid, self.parameters)
        edit.update(key, values)
        moved = key in self.grid.seeds and key not in edit.seeds
        effect = f"{EDIT_EFFECT} The pages that were stored for its old URL stay." if moved else EDIT_EFFECT
        return self._save(edit, "The seed is saved." if edit.changes else "Nothing was changed.", effect)

    def switch(self, urls: Sequence[str], *, enabled: bool) -> Saved:
        self.require(urls)
        edit = SeedEdit(self.grid, self.parameters)
        for url in urls:
            edit.update(url, {"enabled": setting_text("enabled", enabled)})
        return self._save(edit, f"{counted(len(edit.changes), 'seed')} switched {'on' if enabled else 'off'}.")

    def delete(self, keys: Sequence[str]) -> Saved:
        self.require(keys)
        edit = SeedEdit(self.grid, self.parameters)
        for key in keys:
            edit.delete(key)
        if not (seeds := len(self.grid.seeds) - len(edit.seeds)):
            return self._save(edit, f"{counted(len(edit.changes), 'rejected row')} deleted.")
        if not edit.seeds:
            raise UserError("A crawl needs at least one seed. Add another first, or switch this one off.")
        return self._save(edit, f"{counted(seeds, 'seed')} deleted.", DELETE_EFFECT)

    def require(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in self.grid:
                gone = f"{key!r} is not a seed of {self._file.name}." if ":" in key else "That row is no longer there."
                raise UserError(self.fault or gone)

    def is_own(self) -> bool:
        """Whether the table is a plain CSV beside the definition that no other crawl reads."""
        folder = posixpath.dirname(self._file.location)
        if not self.location or not self.location.endswith(".csv") or self.location not in list_files(folder):
            return False
        others = [each for each in list_definitions(folder) if each.name != self._file.name]
        is_shared = any(isinstance(each, Definition) and each.seeds == self.location for each in others)
        return is_writable(self.location) and not is_shared and self._is_plain()

    def _is_plain(self) -> bool:
        """Whether it is in UTF-8, and starts with a comma-separated header that names the URLs' column."""
        with suppress(ValueError, csv.Error):
            first = [cell.strip() for cell in next(csv.reader(self._content.decode("utf-8-sig").splitlines()[:1]), [])]
            return self.grid.starts_with(first) and not URL_NAMES.isdisjoint(map(name_of, first))
        return False

    def _read(self, content: bytes) -> SeedGrid:
        return read_grid(content, self.source, self.encoding, self.parameters)

    def _save(self, edit: SeedEdit, summary: str, effect: str = "") -> Saved:
        if self.read_only:
            raise UserError(self.read_only)
        if not edit.changes:
            return Saved(summary, is_change=False)
        if self.location and self.is_own():
            content = self.grid.edited(edit.changes, edit.own_columns.values())
            if edit.is_in(content, self.source, self.encoding):
                write_bytes(self.location, content, replacing=self._content)
                return Saved(summary, effect)
        content = edit.as_new_table(self._file.name, self.encoding)
        name = write_own_table(self._file.name, self._file.location, content)
        self._file.save(self._file.with_seeds(name), self._file.version)
        summary += f" The crawl now reads its seeds from {name}"
        summary += f", as {self.source} could not be read." if self.fault and name != self.source else "."
        if guessed := self.grid.table.guessed_encoding:
            summary += f" Check its letters: the old table's encoding was guessed to be {guessed}."
        return Saved(summary, effect)


def first_table(crawl: str, given: Sequence[SeedGrid]) -> tuple[bytes, list[Seed]]:
    """The seed table of a new crawl, and its seeds."""
    edit = SeedEdit(SeedGrid(listed_sheet((), DEFAULT_PARAMETERS)), DEFAULT_PARAMETERS)
    for grid in given:
        edit.merge(grid)
    return edit.as_new_table(crawl), list(edit.seeds.values())


def remarks_on(given: Sequence[SeedGrid]) -> list[str]:
    """What became of the parts of added tables that are not seeds."""
    remarks = []
    if own := list(dict.fromkeys(name for grid in given for name in grid.own_columns)):
        remarks.append(f"These columns are kept, though the crawl does not read them: {_first_few(own)}.")
    for grid in given:  # the lines are those of what was given, and no longer hold in the crawl's table
        source = grid.source[-100:]
        if lines := [row.line for row in grid.rejected.values()]:
            remarks.append(
                f"{source}: {counted(len(lines), 'rejected row')} kept, to be mended or deleted ({_in_words(lines)})."
            )
        if lines := grid.commented_lines:
            remarks.append(f"{source}: {counted(len(lines), 'comment')} with a URL left out ({_in_words(lines)}).")
    return remarks + [note for grid in given for note in grid.table.notes[:5]]


def _in_words(lines: Sequence[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {_first_few([str(line) for line in sorted(lines)])}"


def _first_few(items: Sequence[str]) -> str:
    return ", ".join(item[:40] for item in items[:10]) + (f" and {len(items) - 10:,} more" if items[10:] else "")


def check_seeds(file: DefinitionFile, text: str) -> str:
    """Reads the seeds of an edited definition. Raises UserError if it could not start. Otherwise gives any warning."""
    file.check(text)  # first, so that no file is read that an edit may not name
    seeds = SeedFile(replace(file, content=text.encode(errors="replace")))
    table, mend = seeds.grid.table, "Correct `seeds` here, or add seeds under Seeds."
    if seeds.fault and posixpath.dirname(str(seeds.location)) != posixpath.dirname(file.location):
        # The operator named this table, which may be mounted on the workers alone.
        return f"The seeds could not be checked. {seeds.fault} A run fails unless its worker can read them."
    if seeds.fault:
        raise UserError(f"The seeds cannot be read. {seeds.fault} {mend}")
    if table.rejected and not seeds.location:
        rows = table.rejected[:_ROWS_IN_AN_ERROR]
        raise UserError("\n".join(f"seeds, item {row.line}: {row.value!r} {row.reason}" for row in rows))
    if not table.seeds:
        raise UserError(f"{seeds.source} has no URL to start from. {mend}\n{table.report(_ROWS_IN_AN_ERROR)}".strip())
    if not any(seed.enabled for seed in table.seeds):
        return "Every seed is switched off, so nothing will be fetched."
    return f"{seeds.source} has {counted(len(table.rejected), 'rejected row')}: see Seeds." if table.rejected else ""
