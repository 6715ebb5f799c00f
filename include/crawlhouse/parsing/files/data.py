"""Reads JSON and CSV bodies: as text for `documents`, and as values for records."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import dropwhile, islice
from typing import Any, Self

import xxhash

from crawlhouse.parsing.charset import decode_text
from crawlhouse.parsing.files.limits import Unreadable, check_limit
from crawlhouse.parsing.html.blocks.tables import write_table
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.structured.stable import is_ticking
from crawlhouse.parsing.text.strings import clean, one_line
from crawlhouse.tables import DocumentRow

MISALIGNED: dict[str, str] = {}  # stands for a row with more cells than its header has

_MAX_CHARACTERS = 40_000_000  # indentation can multiply the size of nested JSON
_MAX_CELLS = 5_000_000
_SEPARATORS = "\t;,|"
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 100_000, 50
_DECIMAL_COMMA = re.compile(r"\D{0,4}\d+,\d\d?\D{0,4}")


class _Fraction(float):
    """Remembers how it was written, since 1.10 as a text is not 1.1."""

    written: str

    @classmethod
    def parse(cls, written: str) -> Self:
        number = cls(written)
        number.written = written
        return number

    def __str__(self) -> str:
        return self.written


@dataclass(frozen=True)
class CsvTable:
    preamble: list[str]  # the lines above the header, such as a title
    rows: list[list[str]]  # the header, and the others that are not blank
    has_decimal_commas: bool

    def objects(self) -> Iterator[dict[str, str]]:
        """Each row under the header's names. Of two columns with one name, the first counts."""
        names = list(map(one_line, self.rows[0])) if self.rows else []
        for row in self.rows[1:]:
            yield MISALIGNED if any(row[len(names) :]) else dict(reversed(list(zip(names, row, strict=False))))


def scan_json(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Scan:
    return scan_csv(url, body, _json_type(content_type), options)


def scan_csv(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Scan:
    """The URLs within data are not followed. A paged API names its next page in the Link header."""
    text, charset = decode_text(body, content_type)
    return Scan(charset=charset, visible_text=text, own_text=text)


def read_json(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    """The text has one value on a line, so that a diff shows only those that changed."""
    value, pieces, size = parse_json(body, content_type), [], 0
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value) if options.text else ():
        pieces.append(piece)
        check_limit(_MAX_CHARACTERS, size := size + len(piece), "characters")
    stable = json.loads(
        json.dumps(value), object_hook=lambda pairs: {key: each for key, each in pairs.items() if not is_ticking(key)}
    )
    return DocumentRow(text=clean("".join(pieces)), data_hash=_hash(stable))


def read_csv(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    table = parse_csv(body, content_type)
    parts = [*table.preamble, write_table([list(map(one_line, row)) for row in table.rows])] if table.rows else []
    return DocumentRow(text="\n\n".join(parts) if options.text else "", data_hash=_hash(table.rows))


def parse_json(body: bytes, content_type: str | None) -> Any:
    try:
        return json.loads(decode_text(body, _json_type(content_type))[0], strict=False, parse_float=_Fraction.parse)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"not valid JSON: {error}") from None


def parse_csv(body: bytes, content_type: str | None) -> CsvTable:
    """The separator is the one that gives most of the first rows one width, and the header is the first such row.

    csv.Sniffer would take the commas of `19,90` for separators.
    """
    csv.field_size_limit(_MAX_CHARACTERS)
    text, separators = decode_text(body, content_type)[0].lstrip("\r\n"), _SEPARATORS
    if text.lower().startswith("sep=") and text[5:6] in ("\r", "\n"):  # Excel's hint
        separators, text = text[4], text[6:]
    layouts = {each: _usual_width(text[:_SAMPLE_CHARACTERS], each) for each in separators}
    separator = max(layouts, key=lambda each: layouts[each][0])
    rows, cells = [], 0
    try:
        for row in _rows(text, separator, strict=True):
            rows.append(row)
            check_limit(_MAX_CELLS, cells := cells + len(row), "table cells")
    except csv.Error as error:
        raise Unreadable(f"not valid CSV after row {len(rows):,}: {error}") from None
    header = next((n for n, row in enumerate(rows) if len(row) > 1 and not row[0].startswith("# ")), 0)
    header *= layouts[separator][1] > 1
    has_commas = separator == ";" or any(_DECIMAL_COMMA.fullmatch(cell) for row in rows[:1000] for cell in row)
    return CsvTable([one_line(separator.join(row)) for row in rows[:header]], rows[header:], has_commas)


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = StringIO(text, newline="")
    if separator != "\t":
        return filter(any, csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))
    # TSV has no quoting, so a cell may start with a quote. Spreadsheets still put some whole cells in quotes.
    rows = filter(any, csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE))
    return ([cell[1:-1].replace('""', '"') if re.fullmatch('".*"', cell) else cell for cell in row] for row in rows)


def _usual_width(sample: str, separator: str) -> tuple[int, int]:
    """How many rows have the commonest width above 1, and that width. With one column, the comma scores best."""
    widths = [len(row) for row in islice(_rows(sample, separator, strict=False), _SAMPLE_ROWS)]
    split = Counter(width for width in widths if width > 1)
    below_preamble = list(dropwhile(lambda width: width == 1, widths))
    if not split or split.total() < max(len(below_preamble) / 2, min(len(widths), 2)):  # it is part of a few cells
        return int(separator == ",") - 1, 1
    return max((count, width) for width, count in split.items())


def _json_type(content_type: str | None) -> str:
    """JSON is UTF-8 unless its server says otherwise. The first charset that is named counts."""
    return f"{content_type or ''}; charset=utf-8"


def _hash(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())
