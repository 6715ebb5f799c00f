"""The title and date that an office file or an e-book states about itself."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from xml.etree import ElementTree

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.files.containers import OLE_SIGNATURE, ZIP_SIGNATURE, open_ole, open_zip, read_part

_PROPERTIES_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_MAX_PART = 1_000_000
_OLE_CODE_PAGE, _OLE_TITLE, _OLE_CREATED = 1, 2, 12
_OLE_CHARSETS = {1200: "utf-16-le", 10000: "mac-roman"}
_RTF_TITLE = re.compile(rb"\{\\title ?((?:[^{}\\]|\\.){0,4000})\}")
_RTF_CREATED = re.compile(rb"\\creatim\\yr(\d{4})\\mo(\d\d?)\\dy(\d\d?)")
_RTF_CODE_PAGE = re.compile(rb"\\ansicpg\d+")


@dataclass(frozen=True, slots=True)
class Properties:
    title: str = ""
    created_at: datetime | None = None


def properties_of(body: bytes) -> Properties:
    with suppress(Exception):  # damaged properties are no reason to lose the text
        if body.startswith(ZIP_SIGNATURE):
            return _in_zip(body)
        return _in_ole(body) if body.startswith(OLE_SIGNATURE) else _in_rtf(body)
    return Properties()


def _in_zip(body: bytes) -> Properties:
    with open_zip(body) as archive:
        name = next(filter(_PROPERTIES_PART.fullmatch, archive.namelist()), None)
        if name is None:
            return Properties()
        root = ElementTree.fromstring(read_part(archive, name, _MAX_PART))
    dates = (root.findtext(f".//{{*}}{tag}") for tag in ("created", "creation-date", "date"))
    return Properties(root.findtext(".//{*}title", ""), parse_date(next(filter(None, dates), "")))


def _in_ole(body: bytes) -> Properties:
    with open_ole(body) as storage:
        summary = storage.getproperties("\x05SummaryInformation", convert_time=True)
    title = summary.get(_OLE_TITLE) or ""
    if isinstance(title, bytes):
        code_page = summary.get(_OLE_CODE_PAGE, 1252) & 0xFFFF  # stored as a signed number
        title = title.decode(_OLE_CHARSETS.get(code_page, f"cp{code_page}"), "ignore")
    created = summary.get(_OLE_CREATED)
    is_set = isinstance(created, datetime) and created.year > 1601  # the format's zero
    return Properties(str(title), parse_date(str(created)) if is_set else None)


def _in_rtf(body: bytes) -> Properties:
    import anydoc

    title = ""
    if stated := _RTF_TITLE.search(body):  # read as a document of its own, which decodes its escapes
        code_page = match[0] if (match := _RTF_CODE_PAGE.search(body)) else b""
        blocks = anydoc.to_document(b"{\\rtf1\\ansi%b %b}" % (code_page, stated[1]), "rtf").blocks
        title = "".join(inline.text or "" for block in blocks for inline in block.content or ())
    created = _RTF_CREATED.search(body)
    return Properties(title, parse_date(b"-".join(created.groups()).decode()) if created else None)
