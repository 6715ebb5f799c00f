"""What a page draws besides text, as far as it changes what the text says."""

import ctypes
import heapq
from collections import defaultdict
from collections.abc import Callable
from ctypes import byref
from dataclasses import dataclass

from pypdfium2 import PdfMatrix, PdfPage, raw

from crawlhouse.parsing.files.pdf import calls
from crawlhouse.parsing.files.pdf.calls import Handle
from crawlhouse.parsing.files.pdf.layer import Box

Colour = tuple[int, int, int, int]  # red, green, blue and opacity

_MAX_RULE_HEIGHT = 3.0
_MAX_RULES_A_HEIGHT = 40  # more than that is a chart
_MAX_AREAS = 64  # every run is compared with each
_MAX_DEPTH = 10
_CHANNELS = [ctypes.c_uint() for _ in range(4)]
_TO_CHANNELS = [byref(channel) for channel in _CHANNELS]


@dataclass(frozen=True, slots=True)
class Area:
    box: Box
    colour: Colour | None  # None for a picture or a gradient
    order: int


class Drawings:
    """`rules` are level lines, by their height in whole points. `areas` are the largest fills and pictures."""

    def __init__(self, page: PdfPage) -> None:
        self.rules: dict[int, list[Box]] = defaultdict(list)
        self.areas: list[Area] = []
        self.order_of_text: dict[int, int] = {}
        self.pictures = self.shapes = self._count = 0
        self._edges = [ctypes.c_float() for _ in range(4)]
        self._to_edges = [byref(edge) for edge in self._edges]
        self._walk(calls.page_object, calls.handle_of(page.raw), raw.FPDFPage_CountObjects(page), None, 0)
        self.areas = sorted(heapq.nlargest(_MAX_AREAS, self.areas, _size), key=lambda area: area.order)

    def add_rule(self, box: Box) -> None:
        if len(rules := self.rules[int((box.bottom + box.top) / 2)]) < _MAX_RULES_A_HEIGHT:
            rules.append(box)

    def rules_between(self, bottom: float, top: float) -> list[Box]:
        heights = range(int(bottom), int(min(top, bottom + 100)) + 1)
        found = (rule for height in heights for rule in self.rules.get(height, ()))
        return [rule for rule in found if bottom < (rule.bottom + rule.top) / 2 < top]

    def _walk(
        self, child: Callable[..., int], parent: Handle, count: int, to_page: PdfMatrix | None, depth: int
    ) -> None:
        for index in range(count):
            address = child(parent, index)
            item = Handle(address)
            kind = calls.object_type(item)
            self._count += 1
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.order_of_text[address] = self._count
            elif kind != raw.FPDF_PAGEOBJ_FORM:
                calls.object_bounds(item, *self._to_edges)
                edges = [edge.value for edge in self._edges]
                self._add(item, kind, Box(*(to_page.on_rect(*edges) if to_page else edges)))
            elif depth < _MAX_DEPTH:
                matrix = raw.FS_MATRIX()
                calls.object_matrix(item, byref(matrix))
                inner = PdfMatrix.from_raw(matrix).multiply(to_page or PdfMatrix())
                members = raw.FPDFFormObj_CountObjects(ctypes.cast(item, raw.FPDF_PAGEOBJECT))
                self._walk(calls.form_object, item, members, inner, depth + 1)

    def _add(self, item: Handle, kind: int, box: Box) -> None:
        height = box.top - box.bottom
        if kind != raw.FPDF_PAGEOBJ_PATH:
            self.pictures += 1
            self.areas.append(Area(box, None, self._count))
            return
        self.shapes += 1
        if height > _MAX_RULE_HEIGHT:
            fills, strokes = ctypes.c_int(), ctypes.c_int()
            if calls.path_mode(item, byref(fills), byref(strokes)) and fills.value:
                self.areas.append(Area(box, colour_of(item), self._count))
        elif box.right - box.left > 1.5 * height and abs(box.top) < 1e6:
            self.add_rule(box)


def colour_of(item: Handle) -> Colour:
    if not calls.fill_colour(item, *_TO_CHANNELS):
        return 0, 0, 0, 255
    red, green, blue, opacity = _CHANNELS
    return red.value, green.value, blue.value, opacity.value


def _size(area: Area) -> float:
    return (area.box.right - area.box.left) * (area.box.top - area.box.bottom)
