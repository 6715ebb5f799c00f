"""Mends binary Word files, as [MS-DOC] describes them.

A file's text is a list of pieces, each a stretch of bytes in its main stream. The mended text is added to that stream,
and a new list names it in place of the old.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from crawlhouse.parsing.files.limits import MAX_CHARACTERS, check_limit
from crawlhouse.parsing.files.office.fields import symbol_field
from crawlhouse.parsing.files.office.marks import Look, checkbox
from crawlhouse.parsing.text.symbols import symbol

Settings = dict[int, bytes]  # the operand of each property, by its code

# Places in the main stream's header, which say where a structure lies in the table stream:
_STYLES, _CHARACTER_PAGES, _PARAGRAPH_PAGES, _FONTS, _PIECES = 0xA2, 0xFA, 0x102, 0x112, 0x1A2
_FOOTNOTE_MARKS, _FOOTNOTE_TEXTS, _ENDNOTE_MARKS, _ENDNOTE_TEXTS = 0xAA, 0xB2, 0x20A, 0x212
_LENGTHS = 0x4C  # of the body, footnotes, headers, macros, comments and endnotes, which follow each other
# The codes of properties:
_DELETED, _HIDDEN, _STRUCK, _TWICE_STRUCK, _SCRIPT, _POSITION = 0x0800, 0x083C, 0x0837, 0x2A53, 0x2A48, 0x4845
_STYLE, _FONT, _SYMBOL, _DATA = 0x4A30, 0x4A4F, 0x6A09, 0x6A03
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
_WORD_97, _IS_NARROW, _PAGE, _MAX_ANCESTORS, _MIN_POSITION = 0xC1, 0x40000000, 512, 30, 4
_WORDS = re.compile("[^\x00-\x08\x0c-\x1d]+")  # the others end paragraphs and cells, or stand for notes and fields
_FIELD = re.compile("\x13([^\x13\x14\x15]{1,200})(?:\x14[^\x13\x14\x15\r\x07]{0,200})?\x15")


@dataclass(frozen=True, slots=True)
class _Piece:
    start: int  # in characters
    end: int
    offset: int  # in bytes
    width: int  # the bytes of a character
    properties: int

    def offset_of(self, position: int) -> int:
        return self.offset + (position - self.start) * self.width


def mend_doc(streams: dict[str, bytes]) -> dict[str, bytes] | None:
    main = streams["WordDocument"]
    version, flags = struct.unpack_from("<H6xH", main, 2)
    if version < _WORD_97 or flags & 0x100:  # it is too old, or encrypted
        return None
    table = "1Table" if flags & 0x200 else "0Table"
    file = _File(main, streams[table], streams.get("Data", b""))
    if not (edits := file.edits()):
        return None
    return streams | dict(zip(("WordDocument", table), file.edited(edits), strict=True))


class _File:
    def __init__(self, main: bytes, table: bytes, data: bytes) -> None:
        self._main, self._table, self._data = main, table, data
        self._shared, self._pieces = _pieces_in(self._structure(_PIECES))
        check_limit(MAX_CHARACTERS, sum(piece.end - piece.start for piece in self._pieces), "characters")
        self._text = "".join(map(self._text_of, self._pieces))
        self._piece_starts = [piece.start for piece in self._pieces]
        self._fonts = list(_fonts_in(self._structure(_FONTS)))
        self._styles = list(_styles_in(self._structure(_STYLES)))
        self._runs = sorted(self._formatting(_CHARACTER_PAGES))
        self._paragraphs = sorted(self._formatting(_PARAGRAPH_PAGES))

    def edits(self) -> list[tuple[int, int, str]]:
        """The start, end and new text of each stretch that changes, in order."""
        edits = []
        for start, end, settings in self._stretches():
            look = self._look(settings)
            if sign := settings.get(_SYMBOL):
                font, code = struct.unpack("<HH", sign)
                signs = symbol(self._font(font), code) * (end - start)
                edits.append((start, end, Look(look.rise, look.is_struck, look.is_hidden).marked(signs)))
            elif not look.is_plain:
                edits += [(*words.span(), look.marked(words[0])) for words in _WORDS.finditer(self._text, start, end)]
        # anydoc reads a field's instruction, so no mark may be put in it.
        instructions = {
            i for field in re.finditer("\x13[^\x13\x14\x15\r]{0,4000}", self._text) for i in range(*field.span())
        }
        fields = [(*field.span(), value) for field in _FIELD.finditer(self._text) if (value := self._shown_by(field))]
        replaced = {i for start, end, _ in fields for i in range(start, end)}
        return sorted([edit for edit in edits if edit[0] not in instructions and edit[0] not in replaced] + fields)

    def edited(self, edits: list[tuple[int, int, str]]) -> tuple[bytes, bytes]:
        """The main stream and the table stream."""
        main, table = bytearray(self._main), bytearray(self._table)
        pieces: list[tuple[int, int, int]] = []  # the length, place and properties of each
        position, growth = 0, [0]
        for start, end, text in edits:
            units = text.encode("utf-16-le", "surrogatepass")
            pieces += [*self._kept(position, start), (len(units) // 2, len(main), 0)]
            main += units
            position = end
            growth.append(growth[-1] + len(units) // 2 - (end - start))
        pieces = [piece for piece in (*pieces, *self._kept(position, len(self._text))) if piece[0]]
        listing = struct.pack(f"<{len(pieces) + 1}I", 0, *accumulate(piece[0] for piece in pieces))
        listing += b"".join(struct.pack("<2xIH", *piece[1:]) for piece in pieces)
        listing = self._shared + struct.pack("<BI", 2, len(listing)) + listing
        struct.pack_into("<II", main, _PIECES, len(table), len(listing))
        ends = [end for _, end, _ in edits]

        def moved(position: int) -> int:
            return position + growth[bisect_right(ends, position)]

        parts = list(accumulate(struct.unpack_from("<6I", main, _LENGTHS), initial=0))
        struct.pack_into("<6I", main, _LENGTHS, *(moved(end) - moved(start) for start, end in pairwise(parts)))
        notes = (
            (_FOOTNOTE_MARKS, 0, 6),
            (_ENDNOTE_MARKS, 0, 6),
            (_FOOTNOTE_TEXTS, parts[1], 4),
            (_ENDNOTE_TEXTS, parts[5], 4),
        )
        for place, base, entry_size in notes:
            offset, size = struct.unpack_from("<II", main, place)
            for entry in range(offset, offset + 4 * ((size - 4) // entry_size + 1), 4):
                (old,) = struct.unpack_from("<I", table, entry)
                struct.pack_into("<I", table, entry, moved(base + old) - moved(base))
        return bytes(main), bytes(table + listing)

    def _kept(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        while start < end:
            piece = self._piece_at(start)
            offset, stop = piece.offset_of(start), min(end, piece.end)
            yield stop - start, offset if piece.width == 2 else 2 * offset | _IS_NARROW, piece.properties
            start = stop

    def _piece_at(self, position: int) -> _Piece:
        return self._pieces[bisect_right(self._piece_starts, position) - 1]

    def _structure(self, place: int) -> bytes:
        offset, size = struct.unpack_from("<II", self._main, place)
        return self._table[offset : offset + size]

    def _text_of(self, piece: _Piece) -> str:
        """With one character for each position, so surrogates stay apart."""
        stored = self._main[piece.offset : piece.offset_of(piece.end)]
        if len(stored) != (piece.end - piece.start) * piece.width:
            raise ValueError("a piece lies outside the stream")
        return (
            stored.decode("cp1252", "replace") if piece.width == 1 else "".join(map(chr, memoryview(stored).cast("H")))
        )

    def _formatting(self, place: int) -> Iterator[tuple[int, bytes]]:
        """Where each run or paragraph ends in the main stream, and its properties."""
        index = self._structure(place)
        pages = (len(index) - 4) // 8
        for number in set(struct.unpack_from(f"<{pages}I", index, 4 * pages + 4)):
            page = self._page(number & 0x3FFFFF)
            count = page[-1]
            for entry, end in enumerate(struct.unpack_from(f"<{count}I", page, 4)):
                if place == _CHARACTER_PAGES:
                    start = 2 * page[4 * count + 4 + entry]
                    yield end, page[start + 1 : start + 1 + page[start]] if start else b""
                else:  # only the number of its style
                    start = 2 * page[4 * count + 4 + 13 * entry]
                    yield end, page[start + (1 if page[start] else 2) :][:2] if start else b""

    def _page(self, number: int) -> bytes:
        return self._main[number * _PAGE : (number + 1) * _PAGE]

    def _stretches(self) -> Iterator[tuple[int, int, Settings]]:
        for piece in self._pieces:
            start = piece.start
            while start < piece.end:
                offset = piece.offset_of(start)
                (run_end, own), (paragraph_end, style) = _at(self._runs, offset), _at(self._paragraphs, offset)
                end = min(piece.end, start + max((min(run_end, paragraph_end) - offset) // piece.width, 1))
                settings = _settings_in(own)
                inherited = self._style(style) | (self._style(settings[_STYLE]) if _STYLE in settings else {})
                for code, operand in settings.items():
                    if code in (_HIDDEN, _STRUCK) and operand[0] >= 0x80:  # as in the style, or its opposite
                        settings[code] = bytes([(operand[0] ^ inherited.get(code, b"\0")[0]) & 1])
                yield start, end, inherited | settings
                start = end

    def _style(self, stated: bytes) -> Settings:
        number = int.from_bytes(stated, "little")
        settings: Settings = {}
        for _ in range(_MAX_ANCESTORS):
            if number >= len(self._styles):
                break
            number, own = self._styles[number]
            settings = own | settings
        return settings

    def _font(self, number: int) -> str:
        return self._fonts[number] if 0 <= number < len(self._fonts) else ""

    def _look(self, settings: Settings) -> Look:
        def value(code: int) -> int:
            return int.from_bytes(settings.get(code, b""), "little", signed=True)

        position = value(_POSITION) if abs(value(_POSITION)) >= _MIN_POSITION else 0
        is_struck, is_hidden = (value(_STRUCK) | value(_TWICE_STRUCK)) & 1, (value(_HIDDEN) | value(_DELETED)) & 1
        font = self._font(value(_FONT)) if _FONT in settings else ""
        return Look({1: 1, 2: -1}.get(value(_SCRIPT), position), bool(is_struck), bool(is_hidden), font)

    def _shown_by(self, field: re.Match[str]) -> str:
        if not field[1].lstrip().startswith(("FORMCHECKBOX", "FORMDROPDOWN")) or "\x01" not in field[1]:
            return symbol_field(field[1])
        position = field.start(1) + field[1].index("\x01")
        place = _settings_in(_at(self._runs, self._piece_at(position).offset_of(position))[1]).get(_DATA)
        return _form_value(self._data, int.from_bytes(place, "little") + 0x44) if place else ""


def _at(entries: list[tuple[int, bytes]], offset: int) -> tuple[int, bytes]:
    index = bisect_right(entries, offset, key=lambda entry: entry[0])
    return entries[index] if index < len(entries) else (1 << 32, b"")


def _pieces_in(listing: bytes) -> tuple[bytes, list[_Piece]]:
    """The properties that the list starts with, and its pieces."""
    position = 0
    while listing[position] == 1:
        position += 3 + struct.unpack_from("<H", listing, position + 1)[0]
    count = (struct.unpack_from("<I", listing, position + 1)[0] - 4) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", listing, position + 5)
    if bounds[0] or list(bounds) != sorted(bounds):
        raise ValueError("the pieces are out of order")
    pieces = []
    for number, (start, end) in enumerate(pairwise(bounds)):
        place, properties = struct.unpack_from("<2xIH", listing, position + 9 + 4 * count + 8 * number)
        offset, width = ((place ^ _IS_NARROW) // 2, 1) if place & _IS_NARROW else (place, 2)
        pieces.append(_Piece(start, end, offset, width, properties))
    return listing[:position], pieces


def _settings_in(properties: bytes) -> Settings:
    settings, position = {}, 0
    while position + 2 < len(properties):
        code = int.from_bytes(properties[position : position + 2], "little")
        size = _OPERAND_SIZES[code >> 13] or 1 + properties[position + 2]
        settings[code] = properties[position + 2 : position + 2 + size]
        position += 2 + size
    return settings


def _fonts_in(fonts: bytes) -> Iterator[str]:
    position = 4
    while position < len(fonts):
        end = position + 1 + fonts[position]
        yield fonts[position + 40 : end].decode("utf-16-le", "ignore").partition("\0")[0]
        position = end


def _styles_in(sheet: bytes) -> Iterator[tuple[int, Settings]]:
    """For each style, the number of the one that it is based on, and its character properties."""
    header_size, count, base_size = struct.unpack_from("<3H", sheet)
    end = 2 + header_size
    for _ in range(count):
        start, end = end + 2, end + 2 + struct.unpack_from("<H", sheet, end)[0]
        if not (style := sheet[start:end]):
            yield count, {}
            continue
        base, kind = divmod(struct.unpack_from("<H", style, 2)[0], 16)
        position = base_size + 4 + 2 * struct.unpack_from("<H", style, base_size)[0]  # past its name
        if kind == 1:  # a paragraph style has its paragraph properties first
            position += 2 + (struct.unpack_from("<H", style, position)[0] + 1) // 2 * 2
        size = int.from_bytes(style[position : position + 2], "little") if kind in (1, 2) else 0
        yield base, _settings_in(style[position + 2 : position + 2 + size])


def _form_value(data: bytes, position: int) -> str:
    """The state of a check box, or the chosen entry of a list."""
    (bits,) = struct.unpack_from("<H", data, position + 4)
    position += 10

    def string(terminator: int) -> str:
        nonlocal position
        start, length = position + 2, 2 * struct.unpack_from("<H", data, position)[0]
        position = start + length + terminator
        return data[start : start + min(length, 510)].decode("utf-16-le", "ignore")

    string(2)  # the field's name
    (default,) = struct.unpack_from("<H", data, position)
    chosen = default if (bits >> 2 & 31) == 25 else bits >> 2 & 31
    if bits & 3 == 1:
        return checkbox(chosen == 1)
    position += 2
    for _format_help_and_macros in range(5):
        string(2)
    (count,) = struct.unpack_from("<H", data, position + 2)
    position += 6
    return "".join([string(0) for _ in range(min(count, 25))][chosen:][:1])
