"""Turns rows into seeds. Rows with the same URL are merged, and invalid rows are rejected with a reason."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from crawlhouse.config.definition import Definition
from crawlhouse.config.locations import read_bytes
from crawlhouse.config.seeds.addresses import holds_url, parse_urls, without_secrets
from crawlhouse.config.seeds.columns import SETTINGS, is_given
from crawlhouse.config.seeds.formats import MAX_TABLE_BYTES, Sheet, read_sheets
from crawlhouse.config.seeds.layout import SAMPLE_ROWS, Layout, Row, find_layout
from crawlhouse.config.seeds.seed import RejectedRow, Seed, SeedTable
from crawlhouse.errors import UserError
from crawlhouse.urls import DEFAULT_PARAMETERS, ParameterRules

_ROWS_IN_AN_ERROR = 50

# A row's seeds, or why it is rejected. A title, the header and a comment have no seeds.
RowOutcome = list[Seed] | RejectedRow


@dataclass(frozen=True)
class _Table:
    sheet: Sheet
    layout: Layout
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class SeedSheet:
    """A table together with the rows that it was read from, for editing."""

    table: SeedTable
    layout: Layout
    rows: list[tuple[Row, RowOutcome]]
    source: str


def seed_content(definition: Definition) -> bytes:
    """The bytes of a crawl's seed table as it is now. A list in the definition has none."""
    return _read_table(definition.seeds) if isinstance(definition.seeds, str) else b""


def read_seeds(definition: Definition, content: bytes | None = None) -> SeedTable:
    """A crawl's seeds as they are now, or in `content`. Raises UserError if they cannot be read, or no row is good."""
    if isinstance(definition.seeds, str):
        source, content = definition.seeds, seed_content(definition) if content is None else content
        table = parse_seeds(content, source, definition.seeds_encoding, definition.parameter_rules)
    else:
        source = f"The seed list of {definition.name}"
        table = listed_sheet(definition.seeds, definition.parameter_rules).table
    if not table.seeds:
        raise UserError(f"{source} has no URL to start from. {table.report(_ROWS_IN_AN_ERROR)}".strip())
    return table


def parse_seeds(
    data: bytes, filename: str, legacy_encoding: str | None = None, parameters: ParameterRules = DEFAULT_PARAMETERS
) -> SeedTable:
    """The good and bad rows of a seed table. Raises UserError only if the file as a whole is unreadable."""
    table = _choose(data, filename, legacy_encoding)
    return _collect(table, (_read_row(row, table, parameters) for row in table.sheet.rows))


def parse_sheet(data: bytes, filename: str, legacy_encoding: str | None, parameters: ParameterRules) -> SeedSheet:
    return _with_rows(_choose(data, filename, legacy_encoding), parameters, filename)


def listed_sheet(urls: Iterable[str], parameters: ParameterRules) -> SeedSheet:
    """The seeds that a definition lists."""
    rows = (Row(number, [url.strip()]) for number, url in enumerate(urls, start=1))
    return _with_rows(_Table(Sheet(rows), Layout(None, 0, 0, (), has_urls=True)), parameters, "The definition")


def _with_rows(table: _Table, parameters: ParameterRules, source: str) -> SeedSheet:
    rows = [(row, _read_row(row, table, parameters)) for row in table.sheet.rows]
    collected = _collect(table, (outcome for _, outcome in rows))
    rows += [(Row(each.line, []), each) for each in table.sheet.unreadable]
    return SeedSheet(collected, table.layout, rows, source)


def _choose(data: bytes, filename: str, legacy_encoding: str | None) -> _Table:
    """The sheet that holds the seeds."""
    tables = [_with_layout(sheet) for sheet in read_sheets(data, filename, legacy_encoding) or [Sheet(())]]
    chosen = max(tables, key=lambda table: (table.layout.has_urls, table.layout.names_its_columns()))
    notes = chosen.layout.notes() + [
        f"The sheet {table.sheet.name!r} also has URLs, but only {chosen.sheet.name!r} is read."
        for table in tables
        if table is not chosen and table.layout.has_urls
    ]
    if guessed_encoding := chosen.sheet.guessed_encoding:
        notes.append(
            f"The table is not Unicode, so its encoding was guessed: {guessed_encoding}. If its letters look wrong, "
            "save it as UTF-8, or name its encoding with `seeds_encoding` in the crawl's definition."
        )
    return replace(chosen, notes=tuple(notes))


def _read_table(location: str) -> bytes:
    try:
        return read_bytes(location, MAX_TABLE_BYTES, ride_out_outage=True)
    except UserError as error:
        if holds_url(name := location.rpartition("/")[2]):
            raise UserError(f"{error}. If it is a site, give it in a list: `seeds: [{name}]`") from None
        raise


def _with_layout(sheet: Sheet) -> _Table:
    rows = iter(sheet.rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    return _Table(replace(sheet, rows=chain(sample, rows)), find_layout(sample))


def _collect(table: _Table, outcomes: Iterable[RowOutcome]) -> SeedTable:
    seeds: dict[str, Seed] = {}
    duplicates: dict[str, list[Seed]] = {}
    rejected = list(table.sheet.unreadable)
    for outcome in outcomes:
        if isinstance(outcome, RejectedRow):
            rejected.append(outcome)
            continue
        for seed in outcome:
            if (first := seeds.setdefault(seed.url, seed)) is not seed:
                duplicates.setdefault(seed.url, [first]).append(seed)
    seeds.update((url, _merged(same)) for url, same in duplicates.items())
    rejected.sort(key=lambda row: row.line)
    return SeedTable(list(seeds.values()), rejected, list(table.notes), table.sheet.guessed_encoding)


def _is_data(row: Row, layout: Layout) -> bool:
    # Files that were joined together repeat their header.
    if row.line < layout.first_line or (layout.header and row.cells == layout.header.cells) or row.is_comment():
        return False
    return any(cell.strip("-=_: ") for cell in row.cells)


def _read_row(row: Row, table: _Table, parameters: ParameterRules) -> RowOutcome:
    layout = table.layout
    if not _is_data(row, layout):
        return []
    cell = row.cell(layout.url_column)
    if not cell:
        return RejectedRow(row.line, without_secrets(", ".join(filter(None, row.cells))), "has no URL")
    urls: list[str] = []
    settings: dict[str, Any] = {}
    faults: list[str] = []
    try:
        urls = parse_urls(cell, parameters)
    except ValueError as error:
        faults.append(str(error))
    if layout.header is None:
        if len(row.cells) > 1 and all(map(holds_url, filled := list(filter(None, row.cells)))):
            urls = [url for each in filled for url in parse_urls(each, parameters)]
    elif table.sheet.cells_may_shift and _is_shifted(row, layout.header):
        faults.append("has more cells than the header; put quotes round a value that holds the separator")
    for column, setting in layout.settings:
        if (value := row.cell(column)) and is_given(setting, value):
            try:
                parsed = _parsed(setting, value)
            except ValueError as error:
                faults.append(f"{setting} {without_secrets(value)!r} {error}")
            else:
                settings[setting] = _joined(settings.get(setting), parsed, setting, faults)
    if "max_interval" in settings and settings.get("min_interval", 0) > settings["max_interval"]:
        faults.append("min_interval is longer than max_interval")
    if faults:
        # A password that holds the separator is cut in two, and neither half looks like one.
        cut = not urls and cell.count(":") > 1 and "@" not in cell and any("@" in other for other in row.cells)
        return RejectedRow(
            row.line, cell.partition(":")[0] + ":***" if cut else without_secrets(cell), "; ".join(faults)
        )
    return [Seed(url, **settings) for url in urls]


@lru_cache(maxsize=4096)
def _parsed(setting: str, cell: str) -> object:
    # A big table repeats a few values, so its seeds share them.
    return SETTINGS[setting](cell)


def _is_shifted(row: Row, header: Row) -> bool:
    extra = next(filter(None, row.cells[len(header.cells) :]), "")
    return bool(extra) and not extra.startswith("#")


def _joined(earlier: Any, later: Any, setting: str, faults: list[str]) -> Any:
    """The value of a setting that may have two columns."""
    if earlier is None or earlier == later:
        return later
    if setting == "tags":
        return tuple(dict.fromkeys(earlier + later))
    faults.append(f"{setting} has two columns, which disagree")
    return earlier


def _merged(same: list[Seed]) -> Seed:
    """One seed for the rows of one URL. A disabled row counts only if all are."""
    rows = [seed for seed in same if seed.enabled] or same
    # Both intervals come from one row, so the minimum cannot exceed the maximum.
    timed = next((seed for seed in rows if (seed.min_interval, seed.max_interval) != (None, None)), rows[0])
    return replace(
        rows[0],
        tags=tuple(dict.fromkeys(tag for seed in rows for tag in seed.tags)),
        priority=max(seed.priority for seed in rows),
        stay_on=next((seed.stay_on for seed in rows if seed.stay_on), None),
        max_depth=_first(seed.max_depth for seed in rows),
        max_pages=_first(seed.max_pages for seed in rows),
        delay=max((seed.delay for seed in rows if seed.delay is not None), default=None),
        min_interval=timed.min_interval,
        max_interval=timed.max_interval,
    )


def _first(limits: Iterable[int | None]) -> int | None:
    return next((limit for limit in limits if limit is not None), None)
