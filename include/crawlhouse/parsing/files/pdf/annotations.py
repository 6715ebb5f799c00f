"""What is laid over a page: the values of its form, typed notes, and lines that strike text."""

import ctypes
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import PdfPage, raw

from crawlhouse.parsing.files.pdf.drawings import Drawings
from crawlhouse.parsing.files.pdf.layer import Box, Layer, Run
from crawlhouse.parsing.files.pdf.lines import Line

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_IS_PASSWORD = 1 << 13
_ROW = 14.0  # in points: the height of a field's first line
_NEIGHBOURS = 12  # so many lines are tried as a value's label


def read_annotations(page: PdfPage, drawings: Drawings) -> list[tuple[Box, str]]:
    """The values with their places. The lines that strike text are added to `drawings`."""
    values = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind != raw.FPDF_ANNOT_LINK and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            value = ""
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                for box in _marked_boxes(annotation):
                    height = box.bottom + 0.45 * (box.top - box.bottom)
                    drawings.add_rule(Box(box.left, height, box.right, height))
            elif kind == raw.FPDF_ANNOT_FREETEXT:
                value = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            elif kind == raw.FPDF_ANNOT_WIDGET:
                value = _field_value(page.formenv, annotation)
            if value := " ".join(value.split()):
                values.append((_box_of(annotation), value))
        raw.FPDFPage_CloseAnnot(annotation)
    return values


def _field_value(form: Any, field: Any) -> str:
    if not form:  # the file lists no fields, yet viewers show this one
        is_text = _string(raw.FPDFAnnot_GetStringValue, field, b"FT") in ("Tx", "Ch")
        return _string(raw.FPDFAnnot_GetStringValue, field, b"V") if is_text else ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, field)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "[x]" if raw.FPDFAnnot_IsChecked(form, field) else "[ ]"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, field))
        chosen = (option for option in options if raw.FPDFAnnot_IsOptionSelected(form, field, option))
        if labels := [_string(raw.FPDFAnnot_GetOptionLabel, form, field, option) for option in chosen]:
            return ", ".join(labels)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD or raw.FPDFAnnot_GetFormFieldFlags(form, field) & _IS_PASSWORD:
        return ""
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, field)


def _string(function: Callable[..., int], *arguments: Any) -> str:
    buffer = (ctypes.c_ushort * (function(*arguments, None, 0) // 2))()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")


def _box_of(annotation: Any) -> Box:
    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    return Box(min(box.left, box.right), min(box.bottom, box.top), max(box.left, box.right), max(box.bottom, box.top))


def _marked_boxes(annotation: Any) -> Iterator[Box]:
    corners = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, corners):
            xs, ys = (corners.x1, corners.x2, corners.x3), (corners.y1, corners.y2, corners.y3)
            yield Box(min(xs), min(ys), max(xs), max(ys))


def with_values(lines: list[Line], values: list[tuple[Box, str]], layer: Layer) -> list[Line]:
    """Each value goes into the line that it stands in, or else under the text above it."""
    by_height = sorted(range(len(lines)), key=lambda number: lines[number][0].baseline)
    heights = [lines[number][0].baseline for number in by_height]
    under: dict[int, Line] = defaultdict(list)
    for box, value in sorted(values, key=lambda value: (-round(value[0].top / 4), value[0].left)):
        run = Run(value, " ", box.left, box.right, box.bottom, _ROW)
        first = bisect_left(heights, max(box.bottom - 2, box.top - 2 * _ROW))
        near = by_height[first : first + _NEIGHBOURS]
        if beside := [number for number in near if lines[number][0].baseline < box.top - 3]:
            number = min(beside, key=lambda number: _distance(lines[number], box))
            lines[number] = _inserted(lines[number], run, layer)
        elif near:
            number = min(near, key=lambda n: _distance(lines[n], box) / 4 + lines[n][0].baseline)
            if len(lines[number]) > 1 and lines[number][0].baseline < box.top + _ROW:
                lines[number] = _inserted(lines[number], run, layer, is_under=True)  # a row of labels over their boxes
            else:
                under[number].append(run)
        else:
            under[-1].append(run)
    return [*_rows(under[-1]), *(row for number, line in enumerate(lines) for row in (line, *_rows(under[number])))]


def _distance(line: Line, box: Box) -> float:
    return max(line[0].left - box.right, box.left - line[-1].right, 0)


def _inserted(line: Line, value: Run, layer: Layer, is_under: bool = False) -> Line:
    x = (value.left + value.right) / 2
    pieces: Line = []
    for run in line:  # one run may hold two labels and the blank between them
        inside = range(run.start + 1, run.end) if run.left < x < run.right and not is_under else ()
        later = (
            i
            for i in inside
            if layer.extent(i)[0] > x and not layer.chars[i - 1].isalnum() and layer.chars[i] not in "_."
        )
        pieces += layer.split(run, [place] if (place := next(later, None)) else [])
    place = next((number for number, run in enumerate(pieces) if run.left > x), len(pieces))
    neighbour = pieces[max(place - 1, 0)]
    value.baseline, value.size = neighbour.baseline, neighbour.size
    if place < len(pieces):
        pieces[place].before = " "
    return [*pieces[:place], value, *pieces[place:]]


def _rows(values: Line) -> list[Line]:
    rows: list[Line] = []
    for value in values:
        if rows and abs(rows[-1][0].baseline - value.baseline) < _ROW / 2:
            value.baseline = rows[-1][0].baseline
            rows[-1].append(value)
        else:
            rows.append([value])
    return rows
