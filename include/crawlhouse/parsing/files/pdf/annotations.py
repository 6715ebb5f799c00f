"""What is laid over a page: the values of its form, typed notes, and lines that strike text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import PdfPage, raw

from crawlhouse.parsing.files.pdf.drawings import Drawings
from crawlhouse.parsing.files.pdf.layer import Box

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_IS_PASSWORD = 1 << 13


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
