"""Gives each format to the module that mends it."""

import struct
import zipfile
import zlib

from crawlhouse.parsing.files.containers import OLE_SIGNATURE, ZIP_SIGNATURE, open_ole, open_zip
from crawlhouse.parsing.files.office import ppt, sheets
from crawlhouse.parsing.files.office.doc import mend_doc
from crawlhouse.parsing.files.office.epub import mend_epub
from crawlhouse.parsing.files.office.odf import mend_odf
from crawlhouse.parsing.files.office.ole import write_ole
from crawlhouse.parsing.files.office.ooxml import mend_docx, mend_pptx
from crawlhouse.parsing.files.office.package import Package
from crawlhouse.parsing.files.office.rtf import mend_rtf

_BY_PART = {
    r"word/document\d*\.xml": mend_docx,
    r"ppt/presentation\.xml": mend_pptx,
    r"xl/workbook\.xml": sheets.mend_xlsx,
    r"META-INF/container\.xml": mend_epub,
    r"content\.xml": mend_odf,
}
_BY_STREAM = {"WordDocument": mend_doc, ppt.STREAM: ppt.mend_ppt, sheets.STREAM: sheets.mend_xls}
_STREAMS = (*_BY_STREAM, "0Table", "1Table", "Data", ppt.USER_STREAM)
_DAMAGE = (
    ValueError,
    OverflowError,
    LookupError,
    OSError,
    EOFError,
    RuntimeError,
    struct.error,
    zlib.error,
    zipfile.BadZipFile,
)


def mended(body: bytes) -> bytes:
    """A damaged file is left as it is: anydoc reads what it can of it, or gives the reason."""
    try:
        if body.startswith(ZIP_SIGNATURE):
            return _mended_zip(body) or body
        return (_mended_ole(body) or body) if body.startswith(OLE_SIGNATURE) else mend_rtf(body)
    except _DAMAGE:
        return body


def _mended_zip(body: bytes) -> bytes | None:
    with open_zip(body) as archive:
        package = Package(archive)
        if mend := next((mend for part, mend in _BY_PART.items() if package.find(part)), None):
            mend(package)
        return package.saved()


def _mended_ole(body: bytes) -> bytes | None:
    with open_ole(body) as storage:
        streams = {name: storage.openstream(name).read() for name in _STREAMS if storage.exists(name)}
    mend = next((mend for stream, mend in _BY_STREAM.items() if stream in streams), None)
    return write_ole(edited) if mend and (edited := mend(streams)) else None
