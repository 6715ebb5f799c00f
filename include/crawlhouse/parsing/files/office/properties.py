"""The title, authors and dates that an office file or an e-book states about itself."""

import re
from contextlib import suppress
from datetime import datetime
from xml.etree import ElementTree

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.files.containers import OLE_SIGNATURE, ZIP_SIGNATURE, open_ole, open_zip, read_part
from crawlhouse.parsing.files.properties import Properties

_PROPERTIES_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_OPF = "{http://www.idpf.org/2007/opf}"
_MAX_PART = 1_000_000
_OLE_CODE_PAGE, _OLE_TITLE, _OLE_AUTHOR, _OLE_CREATED, _OLE_SAVED = 1, 2, 4, 12, 13
_OLE_CHARSETS = {1200: "utf-16-le", 10000: "mac-roman"}
_RTF_TEXT = rb"\{\\%b\b ?((?:[^{}\\]|\\.){0,4000})\}"
_RTF_DATE = rb"\\%b\\yr(\d{4})\\mo(\d\d?)\\dy(\d\d?)"
_RTF_CODE_PAGE = re.compile(rb"\\ansicpg\d+")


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

    def date(*tags: str) -> datetime | None:
        return parse_date(next(filter(None, (root.findtext(f".//{{*}}{tag}") for tag in tags)), ""))

    title = root.findtext(".//{*}title", "")
    if name == "meta.xml":  # here `creator` and `date` tell of the last change
        return Properties(title, [root.findtext(".//{*}initial-creator", "")], date("creation-date"), date("date"))
    if name.endswith(".opf"):
        return _in_epub(root, title)
    return Properties(title, [root.findtext(".//{*}creator", "")], date("created"), date("modified"))


def _in_epub(root: ElementTree.Element, title: str) -> Properties:
    metas = {(meta.get("property"), meta.get("refines")): meta.text or "" for meta in root.iterfind(".//{*}meta")}
    authors = [  # a creator may also be a translator or an illustrator
        creator.text or ""
        for creator in root.iterfind(".//{*}creator")
        if creator.get(_OPF + "role", metas.get(("role", f"#{creator.get('id')}"), "aut")).strip() == "aut"
    ]
    dates = {date.get(_OPF + "event"): date.text or "" for date in reversed(root.findall(".//{*}date"))}
    created = dates.get("publication") or dates.get(None) or dates.get("creation", "")
    modified = metas.get(("dcterms:modified", None)) or dates.get("modification", "")
    return Properties(title, authors, parse_date(created), parse_date(modified))


def _in_ole(body: bytes) -> Properties:
    with open_ole(body) as storage:
        summary = storage.getproperties("\x05SummaryInformation", convert_time=True)
    code_page = summary.get(_OLE_CODE_PAGE, 1252) & 0xFFFF  # stored as a signed number

    def text(key: int) -> str:
        stated = summary.get(key) or ""
        charset = _OLE_CHARSETS.get(code_page, f"cp{code_page}")
        return stated.decode(charset, "ignore") if isinstance(stated, bytes) else str(stated)

    return Properties(
        text(_OLE_TITLE), [text(_OLE_AUTHOR)], parse_date(text(_OLE_CREATED)), parse_date(text(_OLE_SAVED))
    )


def _in_rtf(body: bytes) -> Properties:
    import anydoc

    code_page = match[0] if (match := _RTF_CODE_PAGE.search(body)) else b""

    def text(name: bytes) -> str:
        if not (stated := re.search(_RTF_TEXT % name, body)):
            return ""
        # It is read as a document of its own, which decodes its escapes.
        blocks = anydoc.to_document(b"{\\rtf1\\ansi%b %b}" % (code_page, stated[1]), "rtf").blocks
        return "".join(inline.text or "" for block in blocks for inline in block.content or ())

    def date(name: bytes) -> datetime | None:
        stated = re.search(_RTF_DATE % name, body)
        return parse_date(b"-".join(stated.groups()).decode()) if stated else None

    return Properties(text(b"title"), [text(b"author")], date(b"creatim"), date(b"revtim"))
