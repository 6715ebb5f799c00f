"""Finding the header, the URL column and the settings' columns among a sheet's first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import takewhile
from typing import NamedTuple

from crawlhouse.config.seeds.addresses import looks_like_url
from crawlhouse.config.seeds.columns import LIKELY_URL_NAMES, SETTINGS, URL_NAMES, name_of, setting_of

SAMPLE_ROWS = 300
_TITLE_ROWS = 20


class Row(NamedTuple):
    """Trimmed cells, and the line that they start on. A header that a format itself supplies is on line 0."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def is_comment(self) -> bool:
        first = self.cell(0)
        is_row_number = first[1:].isdigit() and len(self.cells) > 1
        return first.startswith(("#", "// ")) and first.upper() != "#N/A" and not is_row_number


@dataclass(frozen=True)
class Layout:
    header: Row | None
    first_line: int
    url_column: int
    settings: tuple[tuple[int, str], ...]
    has_urls: bool

    def names_its_columns(self) -> bool:
        return self.header is not None and _known_names(self.header) > 0

    def notes(self) -> list[str]:
        """The headings that are ignored, though they look like a setting's."""
        absent = [setting for setting in SETTINGS if setting not in dict(self.settings).values()]
        return [
            f"The column {heading!r} is ignored. Did you mean {near[0]}?"
            for heading in (self.header.cells if self.header else ())
            if not setting_of(heading) and (near := get_close_matches(name_of(heading), absent, n=1, cutoff=0.7))
        ]


def find_layout(sample: Sequence[Row]) -> Layout:
    rows = [row for row in sample if row.filled()]
    header = _header(rows)
    body = [row for row in rows if not row.is_comment() and (header is None or row.line > header.line)]
    headings = header.cells if header else []
    settings = tuple((column, setting) for column, heading in enumerate(headings) if (setting := setting_of(heading)))
    taken = dict(settings)
    urls = Counter(c for row in body for c, cell in enumerate(row.cells) if c not in taken and looks_like_url(cell))

    def score(column: int) -> tuple[bool, bool, bool, int, int]:
        name = name_of(header.cell(column)) if header else ""
        return urls[column] > 0, name in URL_NAMES, name in LIKELY_URL_NAMES or "url" in name, urls[column], -column

    url_column = max({0, *urls, *range(len(headings))}, key=score)
    return Layout(header, header.line + 1 if header else 0, url_column, settings, bool(urls))


def _header(rows: Sequence[Row]) -> Row | None:
    if not rows or rows[0].line == 0:
        return rows[0] if rows else None
    first = next((n for n, row in enumerate(rows) if not row.is_comment() and _has_url(row)), len(rows))
    above = [row for row in rows[:first] if not row.is_comment() or _is_commented_header(row)]
    if named := [row for row in above if _known_names(row)]:
        best = max(reversed(named), key=lambda row: (_known_names(row), row.filled()))
        # One word above a wider row, such as "Websites", is a title; one word for the URLs' own column is not.
        if best.filled() > 1 or URL_NAMES & set(map(name_of, best.cells)) or all(row.filled() == 1 for row in above):
            return best
    # A title may itself hold a URL, such as that of the table's source.
    for n, row in enumerate(rows[first:_TITLE_ROWS], start=first):
        if _known_names(row) and not _has_url(row) and all(row.filled() >= title.filled() for title in rows[:n]):
            names_urls = (URL_NAMES | LIKELY_URL_NAMES) & set(map(name_of, row.cells))
            if names_urls and sum(map(_has_url, rows[:n])) == 1 and row.filled() > 1 and any(map(_has_url, rows[n:])):
                return row
    titles = list(takewhile(lambda row: not _is_mistyped_url(row), above))
    return max(reversed(titles), key=Row.filled) if titles and first < len(rows) else None


def _is_mistyped_url(row: Row) -> bool:
    """Whether a row above the first URL is more likely a bad seed than a title."""
    return any(re.fullmatch(r"(?=.*\w\.[a-z]{2})\S+", cell) for cell in row.cells)


def _has_url(row: Row) -> bool:
    return any(map(looks_like_url, row.cells))


def _known_names(row: Row) -> int:
    return sum(bool(setting_of(cell)) or name_of(cell) in URL_NAMES | LIKELY_URL_NAMES for cell in row.cells if cell)


def _is_commented_header(row: Row) -> bool:
    return _known_names(row) >= 2 or (row.cells[0] == "#" and row.filled() > 1 and not _has_url(row))
