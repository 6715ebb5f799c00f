"""Reads word processor files, slides, sheets and e-books, and finds the links in binary PowerPoint files."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import turbohtml

from crawlhouse.parsing.files.containers import OLE_SIGNATURE, ZIP_SIGNATURE, open_ole, open_zip, part_names
from crawlhouse.parsing.files.limits import MAX_UNPACKED_BYTES, Unreadable, check_limit
from crawlhouse.parsing.files.office.properties import properties_of
from crawlhouse.parsing.files.plain_text import row_of
from crawlhouse.parsing.html.blocks import blocks_of, to_markdown
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.records import ReadOptions
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import DocumentRow

if TYPE_CHECKING:
    from anydoc import Document


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    _load_libraries()
    from crawlhouse.parsing.files.office.writer import HtmlWriter

    document = _parse(body)
    collector = LinkCollector(url)
    tree = turbohtml.parse(HtmlWriter(collector).write(document), positions=False)
    text = to_markdown(blocks_of(root)) if (root := tree.find("body")) else ""
    for target in ppt_links(body):
        collector.add(target, "anchor")
    properties = properties_of(body)
    return row_of(text, properties, collector, options)


def _parse(body: bytes) -> Document:
    import anydoc

    from crawlhouse.parsing.files.office.mending import mended

    if body.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)) and "encryptedpackage" in part_names(body):
        raise Unreadable("the file is encrypted")
    if body.startswith(ZIP_SIGNATURE):
        with open_zip(body) as archive:  # a part that lies about its size meets anydoc's own limit
            check_limit(MAX_UNPACKED_BYTES, sum(part.file_size for part in archive.infolist()), "unpacked bytes")
    try:
        # Unlike anydoc's Markdown functions, `to_document` cannot upload the document.
        return anydoc.to_document(mended(body))
    except anydoc.EncryptedError:
        raise Unreadable("the file is encrypted") from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"over the reader's limit {error.limit}") from None
    except anydoc.ConvertError as error:
        raise Unreadable(f"the file is corrupt or of an unknown version ({error})") from None


@cache
def _load_libraries() -> None:
    with loading():
        from crawlhouse.parsing.files.office import mending, writer  # noqa: F401


_STREAM = "PowerPoint Document"
_HEADER = struct.Struct("<HHI")
# The records that hold one another, down to a link's strings: document, external objects, hyperlink, string.
_PATH = (0x03E8, 0x0409, 0x0FD7, 0x0FBA)
_IS_TARGET = 0x0010  # the other strings are the link's name and its place within the target


def ppt_links(body: bytes) -> list[str]:
    """The link targets in a binary PowerPoint file. Empty for any other file."""
    if not body.startswith(OLE_SIGNATURE):
        return []
    try:
        with open_ole(body) as storage:
            stream = storage.openstream(_STREAM).read() if storage.exists(_STREAM) else b""
    except OSError:  # the text was readable, so a damaged link stream is ignored
        return []
    return list(_targets_in(stream, _PATH))


def _targets_in(records: bytes, path: tuple[int, ...]) -> Iterator[str]:
    end = 0
    while end + _HEADER.size <= len(records):
        instance, kind, length = _HEADER.unpack_from(records, end)
        start, end = end + _HEADER.size, end + _HEADER.size + length
        if kind == path[0] and path[1:]:
            yield from _targets_in(records[start:end], path[1:])
        elif kind == path[0] and instance == _IS_TARGET:
            yield records[start:end].decode("utf-16-le", "ignore")
