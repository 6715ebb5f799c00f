"""Reads a file of any supported format as rows of text cells. The format is detected from the file's content."""

from __future__ import annotations

import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import time, timedelta
from io import BytesIO

from crawlhouse.config.saved_text import decode_saved
from crawlhouse.config.seeds.addresses import without_secrets
from crawlhouse.config.seeds.columns import name_of
from crawlhouse.config.seeds.delimited import text_rows
from crawlhouse.config.seeds.layout import Row
from crawlhouse.config.seeds.seed import RejectedRow
from crawlhouse.errors import UserError

MAX_TABLE_BYTES = 500_000_000
MAX_JSON_KEYS = 1000
MAX_SHEET_CELLS = 30_000_000

_ZIP, _OLE, _PARQUET, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b"
_JSON_START = re.compile(r'\s*+(?:(?:#|//).*+\s*+)*+(?:\{|\[\s*+[{"])')
_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,10})"[^<>/]*+>')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\u202a-\u202e]")


@dataclass(frozen=True)
class Sheet:
    rows: Iterable[Row]
    name: str = ""
    unreadable: list[RejectedRow] = field(default_factory=list)
    # In text, an unquoted separator in a value shifts the cells after it.
    cells_may_shift: bool = False
    guessed_encoding: str | None = None


def read_sheets(data: bytes, filename: str, legacy_encoding: str | None) -> list[Sheet]:
    """A workbook's visible sheets, or the one sheet of any other format."""
    if data.startswith(_GZIP):
        data, filename = _gunzip(data, filename), filename.removesuffix(".gz")
    if data.startswith((_ZIP, _OLE)):
        return _workbook(data, filename)
    if data.startswith(_PARQUET):
        return [Sheet(_parquet_rows(data, filename))]
    text, guessed_encoding = decode_saved(data, legacy_encoding)
    return [replace(_text_sheet(_INVISIBLE.sub("", text), filename), guessed_encoding=guessed_encoding)]


def _text_sheet(text: str, filename: str) -> Sheet:
    is_binary = "\0" in text and len(_CONTROL.findall(start := text[:4096])) > max(4, len(start) / 50)
    if is_binary or text.startswith(("%PDF", "{\\rtf")) or re.match(r"\s*<(?:!doctype|html|\?xml)", text, re.I):
        raise UserError(f"{filename} is not a seed table: save it as a list, CSV, TSV, xlsx, Parquet or JSON Lines")
    text = text.replace("\0", "\ufffd")
    if _JSON_START.match(text) or filename.lower().endswith((".jsonl", ".ndjson")):
        return _json_sheet(text, filename)
    return Sheet(text_rows(text, filename.lower().endswith((".csv", ".tsv"))), cells_may_shift=True)


def _cell(value: object) -> str:
    match value:
        case str():
            return value.strip() if value.isascii() else _clean(value)
        case None:
            return ""
        case float():
            return repr(value).removesuffix(".0")
        case bytes():
            return _clean(value.decode(errors="replace"))
        case list():
            return ", ".join(map(_cell, value))
        case timedelta():
            return f"{value.total_seconds()}s"
        case time():
            return f"{value.hour}h{value.minute}m{value.second + value.microsecond / 1e6}s"
    return str(value)


def _clean(text: str) -> str:
    # JSON can hold a lone surrogate, which cannot be written to the lake.
    return _INVISIBLE.sub("", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")).strip()


def _check_unpacked(size: int, filename: str) -> None:
    if size > MAX_TABLE_BYTES:
        raise UserError(f"{filename} unpacks to more than the limit of {MAX_TABLE_BYTES:,} bytes")


def _gunzip(data: bytes, filename: str) -> bytes:
    import gzip

    try:
        with gzip.open(BytesIO(data)) as file:
            unpacked = file.read(MAX_TABLE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{filename} is a damaged gzip file: {error}") from None
    _check_unpacked(len(unpacked), filename)
    return unpacked


def _workbook(data: bytes, filename: str) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if data.startswith(_ZIP):
            _check_workbook_size(zipfile.ZipFile(BytesIO(data)), filename)
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
        return [
            Sheet(_grid_rows(workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)), sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise UserError(f"{filename} cannot be read as a workbook: {error}") from None


def _check_workbook_size(archive: zipfile.ZipFile, filename: str) -> None:
    """A sheet is read as a full grid, so one stray value in a far corner would take all memory."""
    _check_unpacked(sum(part.file_size for part in archive.infolist()), filename)
    for part in archive.namelist():
        if not part.startswith("xl/worksheets/"):
            continue
        height, letters = 0, set()
        for cell in _FILLED_CELL.finditer(archive.read(part)):
            height = max(height, int(cell[2]))
            letters.add(cell[1])
        last = max(letters, key=lambda column: (len(column), column), default=b"")
        width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))
        if width * height > MAX_SHEET_CELLS:
            raise UserError(
                f"{filename} has a sheet that reaches {last.decode()}{height}, which is more than "
                f"{MAX_SHEET_CELLS:,} cells. Delete the stray values, or save it as CSV."
            )


def _grid_rows(grid: Iterable[Iterable[object]], first_line: int = 1) -> Iterator[Row]:
    for line, values in enumerate(grid, start=first_line):
        if any(cells := [_cell(value) for value in values]):
            yield Row(line, cells)


def _parquet_rows(data: bytes, filename: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        yield Row(0, file.schema_arrow.names)
        line, size = 1, 0
        for batch in file.iter_batches(batch_size=8192):
            _check_unpacked(size := size + batch.nbytes, filename)
            yield from _grid_rows(zip(*(column.to_pylist() for column in batch.columns), strict=True), line)
            line += batch.num_rows
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{filename} cannot be read as Parquet: {error}") from None


def _json_sheet(text: str, filename: str) -> Sheet:
    headings: list[str] = []
    column_named: dict[str, int] = {}
    column_of: dict[str, int] = {}
    rows, unreadable = [Row(0, headings)], list[RejectedRow]()
    for line, record in _json_records(text, unreadable):
        fields = record if isinstance(record, dict) else {"url": record}
        for key in fields:
            if key not in column_of:
                column_of[key] = column_named.setdefault(name_of(key), len(headings))
                if column_of[key] == len(headings):
                    headings.append(_clean(key))
        if len(column_of) > MAX_JSON_KEYS:
            raise UserError(f"{filename} has more than {MAX_JSON_KEYS:,} different keys by line {line}")
        cells = [""] * len(headings)
        for key, value in fields.items():
            cells[column_of[key]] = _cell(value)
        rows.append(Row(line, cells))
    return Sheet(rows, unreadable=unreadable)


def _json_records(text: str, unreadable: list[RejectedRow]) -> Iterator[tuple[int, object]]:
    """Each value with its line. The values may be spread over lines, or be the items of one array."""
    gap = re.compile(r"(?:[\s,\[\]]++|(?:#|//).*+)*+")
    decoder, position, line = json.JSONDecoder(), 0, 1
    whole = _is_one_document(text)
    while (start := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        if whole:
            record, position = decoder.raw_decode(text, start)
            yield line, record
            line += text.count("\n", start, position)
            continue
        position = end if (end := text.find("\n", start)) >= 0 else len(text)
        source = re.sub(r",\s*+\}\Z", "}", text[start:position].rstrip(", \t"))
        try:
            record = json.loads(source)
        except (ValueError, RecursionError):
            unreadable.append(RejectedRow(line, without_secrets(source), "is not valid JSON"))
        else:
            yield line, record


def _is_one_document(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
