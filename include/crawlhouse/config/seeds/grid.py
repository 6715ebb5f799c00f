"""A seed table as it is edited: the cells of each seed and of each rejected row, and the CSV file after a change."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count

from crawlhouse.config.seeds.addresses import holds_url
from crawlhouse.config.seeds.cells import OVERFLOW, Cells, as_text, fingerprint, seeds_of, setting_text
from crawlhouse.config.seeds.columns import SETTINGS, URL_NAMES, is_given, name_of
from crawlhouse.config.seeds.layout import Row
from crawlhouse.config.seeds.seed import RejectedRow
from crawlhouse.config.seeds.table import SeedSheet
from crawlhouse.errors import InvalidFields
from crawlhouse.urls import DEFAULT_PARAMETERS

# New cells by key, or None to delete. A key that the table lacks adds a row.
RowChanges = Mapping[str, Cells | None]


class SeedGrid:
    """A seed's key is its URL. A rejected row's is the fingerprint of its cells, as its line may change."""

    def __init__(self, sheet: SeedSheet) -> None:
        self.table, self.source, self._layout = sheet.table, sheet.source, sheet.layout
        self.seeds = {seed.url: seed for seed in sheet.table.seeds}
        self.rejected: dict[str, RejectedRow] = {}
        self._columns = _column_names(sheet)
        self._rows: list[tuple[Row, list[str]]] = []
        self._rows_of: dict[str, list[Row]] = defaultdict(list)
        for row, outcome in sheet.rows:
            if isinstance(outcome, RejectedRow):
                keys = [fingerprint(self._rejected_cells(row, outcome))]
                self.rejected.setdefault(keys[0], outcome)
            else:
                keys = [seed.url for seed in outcome]
            self._rows.append((row, keys))
            for key in keys:
                self._rows_of[key].append(row)

    def __contains__(self, key: str) -> bool:
        return key in self._rows_of

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows_of)

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self._columns if name and name != "url" and name not in SETTINGS]

    @property
    def commented_lines(self) -> list[int]:
        """Those of rows that hold a URL, but are read as comments. A first cell such as `#a1` may not be meant so."""
        rows = (row for row, _ in self._rows if row.is_comment())
        return [row.line for row in rows if any(holds_url(cell.lstrip("# ")) for cell in row.cells)]

    def starts_with(self, headings: list[str]) -> bool:
        return self._layout.header == Row(1, headings)

    def cells(self, key: str) -> Cells:
        """Those that are not blank. A seed has one value for each setting that any of its rows gives."""
        if key in self.rejected:
            return self._rejected_cells(self._rows_of[key][0], self.rejected[key])
        cells, seed = {"url": key}, self.seeds[key]
        for name, values in self._values(self._rows_of[key]).items():
            if name not in SETTINGS:
                cells[name] = as_text("; ".join(values))
            elif any(is_given(name, value) for value in values):
                cells[name] = setting_text(name, getattr(seed, name))
        return cells

    def edited(self, changes: RowChanges, own_columns: Iterable[str]) -> bytes:
        """This CSV table, with the changes. The other rows and cells stay as they are."""
        assert self._layout.header is not None
        out = _CsvTable(self._layout.header.cells, self._columns, own_columns, changes.values())
        left, next_line = dict(changes), self._layout.first_line
        for row, keys in self._rows[1:]:
            out.add_blank_lines(row.line - next_line)
            next_line = row.line + 1 + sum(cell.count("\n") for cell in row.cells)
            if not any(key in changes for key in keys):
                out.keep(row, len(self._columns))
                continue
            for key in keys:
                if cells := left.pop(key, None) if key in changes else self.cells(key):
                    if len(keys) == len(self._rows_of[key]) == 1 and key in self.seeds:
                        before = self.cells(key)
                        different = {name: cell for name, cell in cells.items() if cell != before.get(name, "")}
                        out.add(different, row.cells[: len(self._columns)])
                    else:
                        out.add(cells)
        for cells in filter(None, left.values()):
            out.add(cells)
        return out.content()

    def copied(self, changes: RowChanges, own_columns: Iterable[str]) -> bytes:
        """A new CSV table of the seeds and the rejected rows, with the changes."""
        rows = [changes[key] if key in changes else self.cells(key) for key in dict.fromkeys(chain(self, changes))]
        first = ["url", "tags", "enabled"]
        out = _CsvTable(first, first, [*self.own_columns, *own_columns], rows)
        for cells in filter(None, rows):
            out.add(cells)
        return out.content()

    def _values(self, rows: Iterable[Row]) -> dict[str, list[str]]:
        """The different values in each column but the URL's."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for row in rows:
            if self._layout.header or (row.filled() > 1 and not all(map(holds_url, filter(None, row.cells)))):
                for name, cell in zip(self._columns, row.cells, strict=False):
                    if name and cell and name != "url":
                        found[name][cell] = None
        return {name: list(values) for name, values in found.items()}

    def _rejected_cells(self, row: Row, rejected: RejectedRow) -> Cells:
        """Cells that are rejected again when they are read, and that hold no password."""
        url = row.cell(self._layout.url_column)
        if not row.cells or rejected.value.endswith(":***"):
            cells = {"url": as_text(rejected.value)}
        else:
            cells = {"url": as_text(rejected.value if "@" in url and not holds_url(url) else url)}
            cells |= {name: as_text(", ".join(values)) for name, values in self._values([row]).items()}
            extra = ", ".join(filter(None, row.cells[len(self._columns) :]))
            if extra and not extra.startswith("#"):
                return cells | {OVERFLOW: as_text(extra)}
        with suppress(InvalidFields):
            seeds_of(cells, DEFAULT_PARAMETERS)
            cells["url"] += f" ({rejected.reason})"  # its fault lay in the old table's format
        return cells


def _column_names(sheet: SeedSheet) -> list[str]:
    """The key in `Cells` of each column. One with neither a heading nor a value has none."""
    layout, rows = sheet.layout, [row for row, outcome in sheet.rows if outcome]
    headings = layout.header.cells if layout.header else [""] * max((len(row.cells) for row in rows), default=1)
    known, names = {**dict(layout.settings), layout.url_column: "url"}, list[str]()
    for column, heading in enumerate(headings):
        if column in known or not (heading or any(row.cell(column) for row in rows)):
            names.append(known.get(column, ""))
            continue
        name = as_text(" ".join(heading.split())) or f"column {column + 1}"
        numbered = chain([] if name_of(name) in URL_NAMES else [name], (f"{name} {number}" for number in count(2)))
        names.append(next(each for each in numbered if each not in names))
    return names


class _CsvTable:
    def __init__(
        self, header: Sequence[str], columns: Sequence[str], own_columns: Iterable[str], rows: Iterable[Cells | None]
    ) -> None:
        """It gains the columns that `rows` need."""
        used = dict.fromkeys(chain((name for cells in rows if cells for name in cells if cells[name]), own_columns))
        new = [name for name in used if name != OVERFLOW and name not in columns]
        new.sort(key=lambda name: name not in SETTINGS)
        self._columns = [*columns, *new]
        self._out = io.StringIO()
        self._writer = csv.writer(self._out, lineterminator="\n")
        self._writer.writerow([*header, *new])

    def add(self, cells: Cells, base: Sequence[str] = ()) -> None:
        """A row of these cells, and otherwise those of `base`."""
        row, left = [], dict(cells)
        for column, name in enumerate(self._columns):  # of a setting's two columns, the first gets the value
            row.append(left.pop(name, "") if name and name in cells else base[column] if column < len(base) else "")
        if Row(0, row).is_comment():
            row[0] = f"'{row[0]}"
        self._writer.writerow([*row, cells[OVERFLOW]] if cells.get(OVERFLOW) else row)

    def keep(self, row: Row, old_width: int) -> None:
        if row.is_comment():
            self._out.write(",".join(row.cells) + "\n")
        elif extra := row.cells[old_width:]:  # they must not slip under a new heading
            self._writer.writerow([*row.cells[:old_width], *[""] * (len(self._columns) - old_width), *extra])
        else:
            self._writer.writerow(row.cells)

    def add_blank_lines(self, lines: int) -> None:
        self._out.write("\n" * lines)

    def content(self) -> bytes:
        return self._out.getvalue().encode(errors="replace")
