"""Leaves out the text that a reader of the page cannot see, but keeps the invisible text that OCR lays over a scan."""

import ctypes
import math
from functools import cached_property

from pypdfium2 import PdfBitmap, PdfPage, raw

from crawlhouse.parsing.files.pdf import calls
from crawlhouse.parsing.files.pdf.calls import Handle
from crawlhouse.parsing.files.pdf.drawings import Area, Colour, Drawings, colour_of
from crawlhouse.parsing.files.pdf.layer import Box, TextRun

_PAPER: Colour = (255, 255, 255, 255)
_SAME_COLOUR = 8  # of 255
_MIN_SIZE = 1.0  # in points
_MAX_PIXELS = 2_000_000
_OUTLINED_PAGE = 50  # so many shapes may be the outlines of the invisible letters


def visible(runs: list[TextRun], page: PdfPage, drawings: Drawings) -> list[TextRun]:
    edges, picture = Box(*page.get_bbox()), _Picture(page)
    unpainted = {
        run.drawn_by for run in runs if calls.text_mode(Handle(run.drawn_by)) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    }
    is_mostly_unpainted = sum(len(run.text) * (1 if run.drawn_by in unpainted else -1) for run in runs) > 0
    is_scan = is_mostly_unpainted and (drawings.pictures > 0 or drawings.shapes > _OUTLINED_PAGE)

    kept: list[TextRun] = []

    def is_seen(run: TextRun) -> bool:
        box = run.box()
        x, y = (box.left + box.right) / 2, (box.bottom + box.top) / 2
        if box.right < edges.left or box.bottom > edges.top:
            return False
        if (box.left > edges.right or box.top < edges.bottom) and not (kept and _overflows(kept[-1], run)):
            return False
        areas = [a for a in drawings.areas if a.box.bottom <= y <= a.box.top and a.box.left <= x <= a.box.right]
        is_on_picture = bool(areas) and any(area.colour is None for area in areas)
        if run.drawn_by in unpainted:
            return is_scan or is_on_picture
        if run.size < _MIN_SIZE and run.right - run.left < _MIN_SIZE * len(run.text):
            return False
        # Colours and boxes only raise a doubt, as they tell nothing of patterns, blending or a shape's outline.
        return is_on_picture or not _is_doubtful(run, areas, drawings) or not picture.is_blank(box)

    before = ""
    for run in runs:
        if is_seen(run):
            run.before, before = before + run.before, ""
            kept.append(run)
        else:
            before += run.before or " "
    return kept


def _overflows(last: TextRun, run: TextRun) -> bool:
    """A line or a table that runs off the page is kept whole: half of a URL or a number would be false."""
    step = last.baseline - run.baseline
    return -8 * run.size < step < 8 * run.size and run.left < last.right + (20 if run.baseline < 0 else 2) * run.size


def _is_doubtful(run: TextRun, areas: list[Area], drawings: Drawings) -> bool:
    """Whether it is clear, covered, in the colour of its background, or in a layer that may be switched off."""
    item = Handle(run.drawn_by)
    colour, ground = colour_of(item), _PAPER
    if areas:
        if areas[-1].order > drawings.order_of_text.get(run.drawn_by, math.inf):
            return True
        ground = areas[-1].colour or _PAPER
    is_alike = abs(colour[0] - ground[0]) + abs(colour[1] - ground[1]) + abs(colour[2] - ground[2]) <= 3 * _SAME_COLOUR
    if is_alike or colour[3] == 0:
        return True
    return (marks := calls.count_marks(item)) > 0 and any(_is_layer(item, mark) for mark in range(marks))


def _is_layer(item: Handle, index: int) -> bool:
    mark = raw.FPDFPageObj_GetMark(ctypes.cast(item, raw.FPDF_PAGEOBJECT), index)
    name, length = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
    raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), length)
    return bytes(name).decode("utf-16-le", "ignore") == "OC\0"


class _Picture:
    """The page as it is shown, in grey. It is rendered only when it is first asked about."""

    def __init__(self, page: PdfPage) -> None:
        self._page = page

    @cached_property
    def _bitmap(self) -> PdfBitmap:
        width, height = self._page.get_size()
        scale = min(1.5, math.sqrt(_MAX_PIXELS / max(width * height, 1)))
        return self._page.render(scale, grayscale=True, draw_annots=False, may_draw_forms=False)

    @cached_property
    def _pixels(self) -> bytes:
        return bytes(self._bitmap.buffer)

    def is_blank(self, box: Box) -> bool:
        if min(self._page.get_size()) < 1:  # it cannot be rendered
            return False
        bitmap = self._bitmap
        place = bitmap.get_posconv(self._page).to_bitmap
        xs, ys = zip(place(box.left, box.bottom), place(box.right, box.top), strict=True)
        left, right = max(min(xs) + 1, 0), min(max(xs) - 1, bitmap.width)  # clear of its neighbours' edges
        rows = range(max(min(ys), 0), min(max(ys), bitmap.height))
        starts = (row * bitmap.stride for row in rows)
        greys = set(b"".join(self._pixels[start + left : start + max(left, right)] for start in starts))
        return bool(greys) and max(greys) - min(greys) <= _SAME_COLOUR
