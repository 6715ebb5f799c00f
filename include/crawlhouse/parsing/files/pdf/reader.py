"""Reads PDF files with PDFium."""

from __future__ import annotations

import ctypes
import re
from contextlib import closing
from datetime import datetime
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.files.limits import MAX_CHARACTERS, MAX_PAGES, Unreadable, check_limit
from crawlhouse.parsing.files.plain_text import row_of
from crawlhouse.parsing.files.properties import Properties
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import DocumentRow

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage, PdfTextPage

_DATE = re.compile(r"(?:D:)?(\d{8})(\d{4}(?:\d\d)?)?(?:([+-]\d\d)'?(\d\d)?)?")
_MAX_ANCHORS_A_PAGE = 500  # finding one takes a pass over the page's text


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    pdfium = _load_pdfium()
    collector = LinkCollector(url)
    try:
        with closing(pdfium.PdfDocument(body)) as pdf:
            check_limit(MAX_PAGES, len(pdf), "pages")
            if pdf.get_formtype() != pdfium.raw.FORMTYPE_NONE:
                pdf.init_forms()
            return row_of(_read_pages(pdf, collector), _properties(pdf), collector, options)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unreadable("the PDF is encrypted" if is_locked else "the PDF is corrupt") from None


def _read_pages(pdf: PdfDocument, collector: LinkCollector) -> str:
    from crawlhouse.parsing.files.pdf.text import joined, page_text

    pages, characters = [], 0
    for page in pdf:
        with closing(page), closing(page.get_textpage()) as layer:
            characters += layer.count_chars()
            check_limit(MAX_CHARACTERS, characters, "characters")
            _add_links(pdf, page, layer, collector)
            pages.append(page_text(page, layer))
    return joined(pages)


def _add_links(pdf: PdfDocument, page: PdfPage, layer: PdfTextPage, collector: LinkCollector) -> None:
    raw = _load_pdfium().raw
    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)) > 1:
            target = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, target, size)
            has_anchor = position.value <= _MAX_ANCHORS_A_PAGE and raw.FPDFLink_GetAnnotRect(link, box)
            anchor = layer.get_text_bounded(box.left, box.bottom, box.right, box.top) if has_anchor else ""
            collector.add(target.value.decode(errors="replace"), "anchor", anchor)


def _properties(pdf: PdfDocument) -> Properties:
    title, author, created, modified = (_property(pdf, name) for name in ("Title", "Author", "CreationDate", "ModDate"))
    return Properties(title, [author], _date(created), _date(modified))


def _property(pdf: PdfDocument, name: str) -> str:
    try:
        return str(pdf.get_metadata_value(name))
    except UnicodeDecodeError:
        return ""


def _date(stated: str) -> datetime | None:
    if match := _DATE.match(stated):
        day, time, zone_hours, zone_minutes = match.groups()
        return parse_date(f"{day}T{time or '0000'}{zone_hours or '+00'}{zone_minutes or '00'}")
    return parse_date(stated)


@cache
def _load_pdfium() -> ModuleType:
    with loading():
        import pypdfium2

        import crawlhouse.parsing.files.pdf.text  # noqa: F401
    module: ModuleType = pypdfium2
    return module
