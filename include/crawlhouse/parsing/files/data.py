"""Reads JSON and CSV bodies: as text for `documents`, and as values for records."""

import csv
import json
from collections.abc import Iterator
from io import StringIO
from typing import Any

from crawlhouse.parsing.charset import decode_text
from crawlhouse.parsing.files.limits import Unreadable, check_limit
from crawlhouse.parsing.html.blocks.tables import write_table
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.text.strings import clean, one_line
from crawlhouse.tables import DocumentRow

_MAX_CHARACTERS = 40_000_000  # indentation can multiply the size of nested JSON
_MAX_CELLS = 5_000_000
_SEPARATORS = ",;\t|"
_SNIFFED_CHARACTERS = 4096


def scan(url: str, body: bytes, content_type: str | None, wants_text: bool) -> Scan:
    """The URLs within data are not followed. A paged API names its next page in the Link header."""
    text, charset = decode_text(body, content_type)
    return Scan(charset=charset, visible_text=text, own_text=text)


def read_json(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    """The text has one value on a line, so that a diff shows only those that changed."""
    value, pieces, size = parse_json(body, content_type), [], 0
    if options.text:
        for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
            pieces.append(piece)
            check_limit(_MAX_CHARACTERS, size := size + len(piece), "characters")
    return DocumentRow(text=clean("".join(pieces)))


def read_csv(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    rows = parse_csv(body, content_type)[0]
    return DocumentRow(text=write_table([list(map(one_line, row)) for row in rows]) if rows and options.text else "")


def parse_json(body: bytes, content_type: str | None) -> Any:
    try:
        return json.loads(decode_text(body, content_type)[0], strict=False)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"not valid JSON: {error}") from None


def parse_csv(body: bytes, content_type: str | None) -> tuple[list[list[str]], str]:
    """The rows that are not blank, and their separator."""
    text = decode_text(body, content_type)[0].lstrip("\r\n")
    if text.lower().startswith("sep=") and text[5:6] in ("\r", "\n"):  # Excel's hint
        separator, text = text[4], text[6:]
    else:
        separator = _separator_of(text[:_SNIFFED_CHARACTERS])
    csv.field_size_limit(_MAX_CHARACTERS)
    rows, cells = [], 0
    try:
        for row in csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True):
            if any(row):
                rows.append(row)
                check_limit(_MAX_CELLS, cells := cells + len(row), "table cells")
    except csv.Error as error:
        raise Unreadable(f"not valid CSV after row {len(rows):,}: {error}") from None
    return rows, separator


def as_objects(rows: list[list[str]]) -> Iterator[dict[str, str]]:
    """Each row under the names in the first. Of two columns with one name, the first counts."""
    names = list(map(one_line, rows[0])) if rows else []
    for row in rows[1:]:
        yield dict(reversed(list(zip(names, row, strict=False))))


def _separator_of(sample: str) -> str:
    """The one that splits the header most often. csv.Sniffer takes the commas of `19,90` for separators."""
    return max(_SEPARATORS, key=lambda each: len(next(csv.reader(StringIO(sample, newline=""), delimiter=each), ())))
