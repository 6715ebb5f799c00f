"""Mends binary PowerPoint files and finds their links, as [MS-PPT] describes them: records that hold one another."""

import re
import struct
from collections.abc import Iterator
from itertools import accumulate

from crawlhouse.parsing.files.office.marks import Look
from crawlhouse.parsing.text.symbols import table_for

STREAM, USER_STREAM = "PowerPoint Document", "Current User"
_HEADER = struct.Struct("<HHI")
_LINKS = (0x03E8, 0x0409, 0x0FD7, 0x0FBA)  # document, external objects, hyperlink, string
_FONTS = (0x03E8, 0x03F2, 0x07D5, 0x0FB7)  # document, environment, fonts, font
_IS_TARGET = 0x0010  # the other strings are the link's name and its place within the target
_WIDE_TEXT, _NARROW_TEXT, _STYLES, _LAST_EDIT, _DIRECTORY = 0x0FA0, 0x0FA8, 0x0FA1, 0x0FF5, 0x1772
# The optional fields of a style, in order: the bits that say that one is there, and its size.
_TABS, _FONT, _SYMBOL_FONT, _POSITION = 0x100000, 0x10000, 0x800000, 0x80000
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2, 0x100: 2}
_PARAGRAPH_FIELDS |= {0x400: 2, 0x8000: 2, _TABS: 2, 0x10000: 2, 0xE0000: 2, 0x200000: 2}
_CHARACTER_FIELDS = {
    0xFFFF: 2,
    _FONT: 2,
    0x200000: 2,
    0x400000: 2,
    _SYMBOL_FONT: 2,
    0x20000: 2,
    0x40000: 4,
    _POSITION: 2,
}
_MAX_DEPTH = 30
_WORDS = re.compile("[^\r\v]+")


def links_in(stream: bytes) -> list[str]:
    return [text.decode("utf-16-le", "ignore") for head, text in _below(stream, _LINKS) if head == _IS_TARGET]


def mend_ppt(streams: dict[str, bytes]) -> dict[str, bytes]:
    stream = streams[STREAM]
    names = {head >> 4: font[:64].decode("utf-16-le", "ignore") for head, font in _below(stream, _FONTS)}
    fonts = {number: name.partition("\0")[0] for number, name in names.items()}
    old = list(_records(stream))
    new = [(head, kind, _mended(body, fonts, 0) if head & 15 == 15 else body) for head, kind, body in old]
    # Slides are found by their offsets, which have now moved.
    moved = dict(zip(_offsets(old), _offsets(new), strict=True))
    user = bytearray(streams.get(USER_STREAM, b""))
    if user:
        _move(user, [16], moved)
    out = []
    for head, kind, body in new:
        if kind in (_LAST_EDIT, _DIRECTORY):
            _move(edited := bytearray(body), [8, 12] if kind == _LAST_EDIT else _directory_entries(body), moved)
            body = bytes(edited)
        out.append(_record(head, kind, body))
    return {STREAM: b"".join(out), USER_STREAM: bytes(user)}


def _records(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    end = 0
    while end + _HEADER.size <= len(data):
        head, kind, length = _HEADER.unpack_from(data, end)
        start, end = end + _HEADER.size, end + _HEADER.size + length
        yield head, kind, data[start:end]


def _record(head: int, kind: int, body: bytes) -> bytes:
    return _HEADER.pack(head, kind, len(body)) + body


def _below(data: bytes, path: tuple[int, ...]) -> Iterator[tuple[int, bytes]]:
    for head, kind, body in _records(data):
        if kind == path[0]:
            yield from _below(body, path[1:]) if path[1:] else [(head, body)]


def _offsets(records: list[tuple[int, int, bytes]]) -> Iterator[int]:
    return accumulate((_HEADER.size + len(body) for _, _, body in records), initial=0)


def _directory_entries(directory: bytes) -> list[int]:
    entries: list[int] = []
    position = 0
    while position < len(directory):
        count = struct.unpack_from("<I", directory, position)[0] >> 20
        entries += range(position + 4, position + 4 + 4 * count, 4)
        position += 4 + 4 * count
    return entries


def _move(data: bytearray, places: list[int], moved: dict[int, int]) -> None:
    for place in places:
        (offset,) = struct.unpack_from("<I", data, place)
        struct.pack_into("<I", data, place, moved.get(offset, offset))


def _mended(container: bytes, fonts: dict[int, str], depth: int) -> bytes:
    out: list[bytes] = []
    text = None
    for head, kind, body in _records(container):
        if head & 15 == 15 and depth < _MAX_DEPTH:
            body = _mended(body, fonts, depth + 1)
        elif kind == _STYLES and text:
            text, body = _marked(text, body, fonts)
            out[-1] = _record(0, _WIDE_TEXT, text.encode("utf-16-le", "surrogatepass"))
        out.append(_record(head, kind, body))
        text = None
        if kind in (_WIDE_TEXT, _NARROW_TEXT):  # a character for each position, so surrogates stay apart
            text = "".join(map(chr, body if kind == _NARROW_TEXT else struct.unpack_from(f"<{len(body) // 2}H", body)))
    return b"".join(out)


def _marked(text: str, styles: bytes, fonts: dict[int, str]) -> tuple[str, bytes]:
    """The text with its marks, and its styles with their new lengths."""
    paragraphs, position = _stretches(styles, 0, 6, len(text), _PARAGRAPH_FIELDS)
    runs, _ = _stretches(styles, position, 4, len(text), _CHARACTER_FIELDS)
    chars = [*text, ""]  # the last paragraph's end is counted, and not stored
    for _, start, end, fields in runs:
        look = Look(fields.get(_POSITION, 0), font=fonts.get(fields.get(_FONT, -1), ""))
        signs = table_for(fonts.get(fields.get(_SYMBOL_FONT, -1), "")) or {}
        for words in _WORDS.finditer(text, start, end):
            own = "".join(signs.get(ord(char), char) if char > "\xff" else char for char in words[0])
            chars[words.start() : words.end()] = [look.marked(own), *[""] * (len(own) - 1)]
    edited = bytearray(styles)
    for place, start, end, _ in (*paragraphs, *runs):
        struct.pack_into("<I", edited, place, sum(map(len, chars[start:end])) + (end > len(text)))
    return "".join(chars), bytes(edited)


def _stretches(
    styles: bytes, position: int, header: int, length: int, sizes: dict[int, int]
) -> tuple[list[tuple[int, int, int, dict[int, int]]], int]:
    """For each stretch of the text: where its style is, its start, its end and its fields. Then where they end."""
    stretches, end = [], 0
    while end <= length and position < len(styles):
        place, start, end = position, end, end + struct.unpack_from("<I", styles, position)[0]
        (mask,) = struct.unpack_from("<I", styles, position + header)
        position += header + 4
        fields = {}
        for bits, size in sizes.items():
            if mask & bits:
                fields[bits] = int.from_bytes(styles[position : position + size], "little", signed=True)
                position += size + (4 * abs(fields[bits]) if bits == _TABS else 0)
        stretches.append((place, start, end, fields))
    return stretches, position
