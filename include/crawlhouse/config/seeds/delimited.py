"""Splits text into rows: a plain list of URLs, or a table whose separator is detected."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from crawlhouse.config.seeds.addresses import holds_url, looks_like_url
from crawlhouse.config.seeds.layout import SAMPLE_ROWS, Row, find_layout

_SEPARATORS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_MAX_LINES_IN_ROW = 100


def text_rows(text: str, named_as_table: bool) -> Iterator[Row]:
    lines = text.split("\n")
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        return _rows(["", *lines[1:]], hint[1])
    return _rows(lines, _separator(lines, named_as_table))


def _separator(lines: Sequence[str], named_as_table: bool) -> str | None:
    """The separator with the best score, or None if the lines are a plain list."""
    scores = {separator: _score(lines, separator, named_as_table) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if any(scores[best]) else None


def _score(lines: Sequence[str], separator: str, named_as_table: bool) -> tuple[int, int]:
    """How many columns a header names, and how many rows were split."""
    sample = list(islice(_rows(lines, separator), SAMPLE_ROWS))
    if all(len(row.cells) == 1 for row in sample):
        return 0, 0
    layout = find_layout(sample)
    body = [row for row in sample if row.line >= layout.first_line and not row.is_comment()]
    with_url = [row for row in body if looks_like_url(row.cell(layout.url_column))]
    split = [row for row in with_url if len(row.cells) > 1]
    width = len(layout.header.cells) if layout.header else 0
    if width > 1 and layout.names_its_columns():
        return 1 + len(layout.settings), len(split)
    # With no such header, the separator may be part of a URL, as in `/map/@51.5,-0.1`.
    widths = {len(row.cells) for row in with_url}
    in_url = any("=" in row.cells[1] or "@" in row.cells[0] for row in split)
    has_no_header = named_as_table and not width and len(split) > 1 and not in_url
    regular = len(widths) == 1 and (width in widths or has_no_header)
    certain = sum(_is_surely_split(row, lines[row.line - 1].strip()) for row in split)
    return 0, len(split) if regular or 2 * certain >= len(split) else 0


def _is_surely_split(row: Row, line: str) -> bool:
    first, second = row.cells[:2]
    return first.endswith("/") or not second or holds_url(second) or not holds_url(line)


def _rows(lines: Sequence[str], separator: str | None) -> Iterator[Row]:
    index = 0
    while index < len(lines):
        line, taken = lines[index], 1
        if separator is None:
            cells = [line]
        elif '"' not in line or line.lstrip().startswith("#"):
            cells = line.split(separator)
        else:
            cells, taken = _quoted(lines, index, separator)
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(index + 1, cells)
        index += taken


def _quoted(lines: Sequence[str], index: int, separator: str) -> tuple[list[str], int]:
    """The cells of the row that starts at a line, and how many lines it takes. An unclosed quote affects one line."""
    following = (lines[n] + "\n" for n in range(index, min(index + _MAX_LINES_IN_ROW, len(lines))))
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        line = lines[index]
    if line.count('"') % 2 == 0 and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True)), 1
    return [cell.strip().strip('"') for cell in line.split(separator)], 1
