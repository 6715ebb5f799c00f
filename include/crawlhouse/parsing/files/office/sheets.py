"""Mends XLSX files, and binary XLS files as [MS-XLS] describes them.

A number gets its marks through its format, so that anydoc still shows it as the sheet does.
"""

import re
import struct
from collections.abc import Iterator
from itertools import pairwise

from lxml.etree import SubElement
from lxml.etree import _Element as Element

from crawlhouse.parsing.files.office.marks import END, Look
from crawlhouse.parsing.files.office.package import RISES, Package, attributes, is_on, name_of, number

Runs = list[tuple[str, Look | None]]  # a run without a look of its own has its cell's

STREAM = "Workbook"
_HAS_LOOKS = re.compile(rb"vertAlign|strike|Symbol|Wingdings")
_BUILT_IN_FORMATS = {0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 14: "yyyy-mm-dd"}
_FORMAT_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])+')
_FIRST_NEW_FORMAT = 30_000


def _marked_format(code: str | None, look: Look) -> str | None:
    if not (code and look.opening) or "@" in code:
        return None
    return _FORMAT_SECTION.sub(lambda section: f'"{look.opening}"{section[0]}"{END}"', code)


def mend_xlsx(package: Package) -> None:
    looks = [look for styles in package.edit(r"xl/styles\.xml", _HAS_LOOKS) for look in _mend_styles(styles)]
    needed = None if any(not look.is_plain for look in looks) else _HAS_LOOKS
    shared: list[Runs] = []
    for root in package.edit(r"xl/sharedStrings\.xml", needed):
        for item in root.iterchildren("{*}si"):
            shared.append(_runs_of(item))
            _set_text(item, shared[-1], Look())
    for root in package.edit(r"xl/worksheets/[^/]+\.xml", needed):
        for cell in root.iter("{*}c"):
            style = int(number(cell.get("s")))
            look = looks[style] if 0 <= style < len(looks) else Look()
            if (item := cell.find("{*}is")) is not None:
                _set_text(item, _runs_of(item), look)
            elif not look.is_plain and cell.get("t") in ("s", "str") and (value := cell.findtext("{*}v")):
                runs: Runs = shared[int(value)] if cell.get("t") == "s" else [(value, None)]
                cell.set("t", "inlineStr")
                _set_text(_add(cell, "is"), runs, look)


def _add(parent: Element, name: str, **stated: str) -> Element:
    return SubElement(parent, parent.tag.removesuffix(name_of(parent)) + name, stated)


def _mend_styles(styles: Element) -> list[Look]:
    """The look of each cell style."""
    fonts = dict(enumerate(map(_font_look, styles.iterfind("{*}fonts/{*}font"))))
    formats = styles.find("{*}numFmts")
    formats = _add(styles, "numFmts") if formats is None else formats
    codes = _BUILT_IN_FORMATS | {int(number(own.get("numFmtId"))): own.get("formatCode", "") for own in formats}
    looks = []
    for new_id, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"), _FIRST_NEW_FORMAT):
        looks.append(fonts.get(int(number(style.get("fontId"))), Look()))
        if code := _marked_format(codes.get(int(number(style.get("numFmtId")))), looks[-1]):
            style.set("numFmtId", str(new_id))
            _add(formats, "numFmt", numFmtId=str(new_id), formatCode=code)
    return looks


def _font_look(font: Element) -> Look:
    parts = {name_of(part): part for part in font}
    rise = RISES.get(attributes(parts.get("vertAlign")).get("val", ""), 0)
    return Look(rise, is_on(parts.get("strike")), font=attributes(parts.get("rFont", parts.get("name"))).get("val", ""))


def _runs_of(item: Element) -> Runs:
    runs: Runs = [(item.findtext("{*}t", ""), None)]
    for run in item.iterchildren("{*}r"):
        font = run.find("{*}rPr")
        runs.append((run.findtext("{*}t", ""), None if font is None else _font_look(font)))
    return runs


def _set_text(item: Element, runs: Runs, look: Look) -> None:
    del item[:]
    _add(item, "t").text = _joined(runs, look)


def _joined(runs: Runs, look: Look) -> str:
    return "".join((own or look).marked(text) for text, own in runs)


_FONT, _FORMAT, _STYLE, _SHEET, _STRINGS, _MORE, _TEXT_CELL, _END = 0x31, 0x41E, 0xE0, 0x85, 0xFC, 0x3C, 0xFD, 0x0A
_EXCEL_97, _ENCRYPTED, _MAX_RECORD = b"\0\6", 0x2F, 8000


def mend_xls(streams: dict[str, bytes]) -> dict[str, bytes] | None:
    book = bytearray(streams[STREAM])
    places = list(_records(book))
    count = next((count for count, (kind, _, _) in enumerate(places) if kind == _END), 0)
    shared = [(kind, bytes(book[start:end])) for kind, start, end in places[:count]]  # what precedes the sheets
    if book[4:6] != _EXCEL_97 or not shared or any(kind == _ENCRYPTED for kind, _ in shared):
        return None
    fonts = [_binary_font(body) for kind, body in shared if kind == _FONT]
    if all(font.is_plain for font in fonts):
        return None
    fonts.insert(4, Look())  # no font has this number
    codes = dict(_BUILT_IN_FORMATS)
    looks: list[Look] = []
    kept: list[tuple[int, bytes]] = []
    segments: list[bytes] = []
    last = 0
    for kind, body in shared:
        last = last if kind == _MORE else kind
        if last == _STRINGS:
            segments.append(body)
            continue
        if kind == _FORMAT:
            codes[int.from_bytes(body[:2], "little")] = body[5:].decode("utf-16-le" if body[4] & 1 else "latin-1")
        elif kind == _STYLE:
            font, format_id = struct.unpack_from("<HH", body)
            looks.append(fonts[font])
            if code := _marked_format(codes.get(format_id), fonts[font]):
                new_id = struct.pack("<H", _FIRST_NEW_FORMAT + len(looks))
                kept.append((_FORMAT, new_id + b"".join(_string(code))))
                body = body[:2] + new_id + body[4:]
        kept.append((kind, body))
    strings = list(_strings_in(segments, fonts)) if segments else []
    numbers: dict[tuple[int, Look], int] = {}
    for kind, start, _ in places[count:]:
        if kind == _TEXT_CELL:
            style, index = struct.unpack_from("<HI", book, start + 4)
            struct.pack_into("<I", book, start + 6, numbers.setdefault((index, looks[style]), len(numbers)))
    kept.append((_STRINGS, struct.pack("<II", len(numbers), len(numbers))))
    kept += [(_MORE, part) for index, look in numbers for part in _string(_joined(strings[index], look))]
    end = places[count][1] - 4
    growth = sum(4 + len(body) for _, body in kept) - end
    out = []
    for kind, body in kept:
        if kind == _SHEET:  # it starts with the sheet's offset
            body = struct.pack("<I", int.from_bytes(body[:4], "little") + growth) + body[4:]
        out.append(struct.pack("<HH", kind, len(body)) + body)
    return {STREAM: b"".join(out) + book[end:]}


def _records(book: bytearray) -> Iterator[tuple[int, int, int]]:
    end = 0
    while end + 4 <= len(book):
        kind, length = struct.unpack_from("<HH", book, end)
        start, end = end + 4, end + 4 + length
        yield kind, start, end


def _binary_font(font: bytes) -> Look:
    name = font[16:].decode("utf-16-le" if font[15] & 1 else "latin-1", "ignore")[: font[14]]
    return Look({1: 1, 2: -1}.get(font[8], 0), bool(font[2] & 8), font=name)


def _string(text: str) -> Iterator[bytes]:
    """In parts that each fit a record."""
    units = text.encode("utf-16-le", "surrogatepass")
    yield struct.pack("<HB", len(units) // 2, 1) + units[:_MAX_RECORD]
    yield from (b"\1" + units[start : start + _MAX_RECORD] for start in range(_MAX_RECORD, len(units), _MAX_RECORD))


def _strings_in(segments: list[bytes], fonts: list[Look]) -> Iterator[Runs]:
    data, position, ends, end = b"".join(segments), 8, iter(map(len, segments)), 0
    while position < len(data):
        length, flags = struct.unpack_from("<HB", data, position)
        sizes = struct.Struct("<" + "H" * bool(flags & 8) + "I" * bool(flags & 4))
        stated = sizes.unpack_from(data, position + 3)
        run_count, phonetic_size = stated[0] if flags & 8 else 0, stated[-1] if flags & 4 else 0
        while end <= position:
            end += next(ends)
        position += 3 + sizes.size
        text = ""
        while len(text) < length:
            if position >= end:  # it goes on in the next record, which states its width anew
                flags, position, end = data[end], end + 1, end + next(ends, 0)
            width = 1 + (flags & 1)
            if (count := min(length - len(text), (end - position) // width)) < 1:
                raise ValueError("a string is cut short")
            text += "".join(map(chr, struct.unpack_from(f"<{count}{'BH'[width - 1]}", data, position)))
            position += count * width
        changes = list(struct.iter_unpack("<HH", data[position : position + 4 * run_count]))
        position += 4 * run_count + phonetic_size
        starts = [(0, None), *((start, fonts[font]) for start, font in sorted(changes)), (length, None)]
        yield [(text[start:stop], look) for (start, look), (stop, _) in pairwise(starts)]
