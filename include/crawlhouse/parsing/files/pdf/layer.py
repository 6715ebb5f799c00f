"""A page's characters, cut into runs: stretches of one line that one command drew in one font."""

import ctypes
import math
import re
from collections.abc import Iterator
from ctypes import byref
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import NamedTuple

from pypdfium2 import PdfTextPage, raw

from crawlhouse.parsing.files.pdf import calls
from crawlhouse.parsing.files.pdf.calls import Handle
from crawlhouse.parsing.text.symbols import PRIVATE_SYMBOLS, Table, table_for

BROKEN_WORD = "\ufffe"  # PDFium's sign for a hyphen at the end of a line
GUTTER = 0.9  # in ems. A wider gap is more than a space between words.
# Old TeX files have nameless bitmap fonts, whose ligatures and dashes come as their places in TeX's encodings.
_TEX_SIGNS: Table = {
    start + place: letters for start in (0x0B, 0x1B) for place, letters in enumerate(("ff", "fi", "fl", "ffi", "ffl"))
} | {0x15: "–", 0x16: "—"}
_MIN_TEX_TEXT = 4  # a shorter run may be a formula's, where those places hold Greek letters
_WIDE_RUN = 25  # in ems
_SAMPLES = 3
_SPACE = re.compile(r"(?<=\S) (?=\S)")


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


@dataclass(slots=True)
class TextRun:
    """`left`, `right` and `baseline` are as if the page were turned so that the run reads from left to right."""

    text: str
    before: str  # the white space that parts it from the run before
    left: float
    right: float
    baseline: float
    size: float
    direction: complex = 1
    start: int = 0  # its characters in the layer; none for a form's value
    end: int = 0
    drawn_by: int = 0  # the address of its text object
    is_struck: bool = False

    def box(self) -> Box:
        """Where its small letters are on the page."""
        if self.direction == 1:
            return Box(self.left, self.baseline, self.right, self.baseline + self.size / 2)
        one = complex(self.left, self.baseline) * self.direction
        other = complex(self.right, self.baseline + self.size / 2) * self.direction
        xs, ys = sorted((one.real, other.real)), sorted((one.imag, other.imag))
        return Box(xs[0], ys[0], xs[1], ys[1])


class Layer:
    """`chars` and `objects` have an entry for each of PDFium's characters. Its own spaces may have no object."""

    def __init__(self, page: PdfTextPage) -> None:
        self.page = page
        self._handle = handle = calls.handle_of(page.raw)
        count = page.count_chars()
        self.text = page.get_text_range(errors="surrogatepass")
        if len(self.text) != count:  # it left some out, or joined surrogates
            codes = map(calls.char_code, repeat(handle), range(count))
            self.text = "".join([chr(code) if 0 < code < 0x110000 else "\0" for code in codes])
            self.text = re.sub("\x02", self._as_hyphen, self.text)
        self.chars = list(self.text)
        self.objects: list[int | None] = list(map(calls.char_object, repeat(handle), range(count)))
        self._fonts: dict[int, Table | None] = {}
        self._x, self._y, self._cell, self._matrix = (
            ctypes.c_double(),
            ctypes.c_double(),
            raw.FS_RECTF(),
            raw.FS_MATRIX(),
        )
        self._to_x, self._to_y, self._to_cell, self._to_matrix = map(
            byref, (self._x, self._y, self._cell, self._matrix)
        )

    def runs(self) -> list[TextRun]:
        runs = list(self._runs())
        wide = [run for run in runs if run.right - run.left > _WIDE_RUN * run.size]
        # One command may draw a row of several columns. Measuring every space is slow, so a few rows are tried first.
        if any(self._gaps_in(run) for run in wide[len(wide) // (2 * _SAMPLES) :: len(wide) // _SAMPLES + 1]):
            return [piece for run in runs for piece in self.split(run, self._gaps_in(run))]
        return runs

    def split(self, run: TextRun, places: list[int]) -> list[TextRun]:
        """The pieces of a run, cut before each of these characters."""
        pieces: list[TextRun] = []
        before = run.before
        for start, end in zip([run.start, *places], [*places, run.end], strict=True) if places else ():
            piece, before = self._run(start, end, run.drawn_by, before)
            if piece:
                piece.is_struck = run.is_struck
                pieces.append(piece)
        return pieces or [run]

    def extent(self, index: int, direction: complex = 1) -> tuple[float, float]:
        """The left and right of the room that a character takes."""
        calls.char_cell(self._handle, index, self._to_cell)
        cell = self._cell
        if direction == 1:
            return cell.left, cell.right
        corners = [(complex(x, y) / direction).real for x in (cell.left, cell.right) for y in (cell.bottom, cell.top)]
        return min(corners), max(corners)

    def place(self, index: int) -> tuple[complex, complex, float]:
        """A character's origin as in a `TextRun`, its direction and its size."""
        calls.char_origin(self._handle, index, self._to_x, self._to_y)
        calls.char_matrix(self._handle, index, self._to_matrix)
        matrix, origin = self._matrix, complex(self._x.value, self._y.value)
        a, b, size = matrix.a, matrix.b, calls.char_size(self._handle, index)
        if a > 0 < size and not b:
            return origin, 1, size * abs(matrix.d)
        scale = math.hypot(a, b) or 1
        direction = complex(a, b) / math.copysign(scale, size) or 1
        return origin / direction, direction, abs(size * (a * matrix.d - b * matrix.c)) / scale

    def _runs(self) -> Iterator[TextRun]:
        end, before = 0, ""
        for drawn_by, members in groupby(self.objects):
            start, end = end, end + len(list(members))
            if drawn_by is None:
                before += "".join(self.chars[start:end])
                continue
            run, before = self._run(start, end, drawn_by, before)
            if run:
                yield run

    def _run(self, start: int, end: int, drawn_by: int, before: str) -> tuple[TextRun | None, str]:
        """The run, and the white space after it."""
        chars, after = self.chars, ""
        while start < end and chars[start] in " \xa0\t\r\n":
            before += chars[start]
            start += 1
        while start < end and chars[end - 1] in " \xa0\t\r\n":
            after = chars[end - 1] + after
            end -= 1
        if start == end:
            return None, before
        origin, direction, size = self.place(start)
        left, right = self.extent(end - 1, direction)
        if (x := origin.real) < left:
            left = x
        elif x > right:  # it is written from right to left
            right = x
        text = "".join(chars[start:end])
        if not (text and math.isfinite(left + right + origin.imag + size)):
            return None, before + after
        if table := self._table_of(drawn_by):
            if table is not _TEX_SIGNS or len(text) >= _MIN_TEX_TEXT:
                text = text.translate(table)
            if table is _TEX_SIGNS and size < 3:  # a bitmap font's size says nothing
                size = 2 * (right - left) / (end - start)
        return TextRun(text, before, left, right, origin.imag, size, direction, start, end, drawn_by), after

    def _table_of(self, drawn_by: int) -> Table | None:
        font = calls.text_font(Handle(drawn_by))
        if font not in self._fonts:
            buffer = ctypes.create_string_buffer(200)
            raw.FPDFFont_GetBaseFontName(ctypes.cast(font, raw.FPDF_FONT), buffer, len(buffer))
            self._fonts[font] = _table_by_name(buffer.value.decode("latin-1"))
        return self._fonts[font]

    def _gaps_in(self, run: TextRun) -> list[int]:
        after_spaces = (run.start + space.end() for space in _SPACE.finditer(self.text[run.start : run.end]))
        return [
            index
            for index in after_spaces
            if self.extent(index, run.direction)[0] - self.extent(index - 2, run.direction)[1] > GUTTER * run.size
        ]

    def _as_hyphen(self, sign: re.Match[str]) -> str:
        return BROKEN_WORD if raw.FPDFText_IsHyphen(self.page, sign.start()) == 1 else sign[0]


def _table_by_name(font: str) -> Table | None:
    if not font:
        return _TEX_SIGNS
    table = table_for("Symbol" if font.endswith("OpenSymbol") else font)  # LibreOffice's stand-in for it
    if table and table.get(ord("m")) == "μ":
        # PDFium has mapped Symbol already, unless it gives Latin letters, of which that font has none.
        return PRIVATE_SYMBOLS | {code: sign for code, sign in table.items() if code < 0x80 and chr(code).isalpha()}
    return table
