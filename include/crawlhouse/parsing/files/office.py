"""Reads word processor files, slides, sheets and e-books, and finds the links in binary PowerPoint files.

anydoc's model of a document is rewritten as HTML, so that its text is formatted like a page's.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from typing import TYPE_CHECKING

import turbohtml

from crawlhouse.parsing.files.containers import OLE_SIGNATURE, ZIP_SIGNATURE, open_ole, open_zip, part_names
from crawlhouse.parsing.files.limits import MAX_CELLS, MAX_CHARACTERS, MAX_UNPACKED_BYTES, Unreadable, check_limit
from crawlhouse.parsing.files.office_properties import properties_of
from crawlhouse.parsing.files.plain_text import row_of
from crawlhouse.parsing.html.blocks import blocks_of, to_text
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.records import ReadOptions
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import DocumentRow

if TYPE_CHECKING:
    from anydoc import Block, Document, Inline, List, Table


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    document = _parse(body)
    collector = LinkCollector(url)
    writer = _HtmlWriter(collector)
    blocks = [*document.blocks, *(block for note in document.notes for block in note.blocks)]
    tree = turbohtml.parse("".join(writer.blocks(blocks)), positions=False)
    text = to_text(blocks_of(root)) if (root := tree.find("body")) else ""
    for target in ppt_links(body):
        collector.add(target, "anchor")
    properties = properties_of(body)
    return row_of(text, properties.title, properties.created_at, collector, options)


def _parse(body: bytes) -> Document:
    _load_anydoc()
    import anydoc

    if body.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)) and "encryptedpackage" in part_names(body):
        raise Unreadable("the file is encrypted")
    if body.startswith(ZIP_SIGNATURE):
        with open_zip(body) as archive:  # a part that lies about its size meets anydoc's own limit
            check_limit(MAX_UNPACKED_BYTES, sum(part.file_size for part in archive.infolist()), "unpacked bytes")
    try:
        # Unlike anydoc's Markdown functions, `to_document` cannot upload the document.
        return anydoc.to_document(body)
    except anydoc.EncryptedError:
        raise Unreadable("the file is encrypted") from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"over the reader's limit {error.limit}") from None
    except anydoc.ConvertError as error:
        raise Unreadable(f"the file is corrupt or of an unknown version ({error})") from None


@cache
def _load_anydoc() -> None:
    with loading():
        import anydoc  # noqa: F401


class _HtmlWriter:
    """Links go to the collector, and leave only their words in the HTML."""

    def __init__(self, collector: LinkCollector) -> None:
        self._collector = collector
        self._characters = self._cells = 0

    def blocks(self, blocks: Iterable[Block]) -> Iterator[str]:
        for block in blocks:
            match block.kind:
                case "paragraph":
                    yield self._element("p", self._text_of(block.content))
                case "heading":
                    yield self._element(f"h{min(block.level or 1, 6)}", self._text_of(block.content))
                case "code_block":
                    yield self._element("pre", block.text or "")
                case "list" if listing := block.list:
                    yield from self._list(listing)
                case "table" if table := block.table:
                    yield from self._table(table)
                case "block_quote":
                    yield from self.blocks(block.blocks or ())
                case "math":
                    yield self._element("p", block.text or "")

    def _list(self, listing: List) -> Iterator[str]:
        tag = "ul" if listing.marker == "bullet" else "ol"
        yield f'<{tag} start="{listing.start}">'
        for item in listing.items:
            yield f"<li>{''.join(self.blocks(item.blocks))}</li>"
        yield f"</{tag}>"

    def _table(self, table: Table) -> Iterator[str]:
        grid = table.grid
        self._cells += sum(map(len, grid))
        check_limit(MAX_CELLS, self._cells, "table cells")
        yield "<table>" if table.kind == "data" else '<table role="presentation">'
        for row in grid:
            cells = ("".join(self.blocks(cell.blocks)) if (cell := slot.cell) else "" for slot in row)
            yield f"<tr><th>{'<th>'.join(cells)}</tr>"  # header cells, so that the table is never taken for layout
        yield "</table>"

    def _element(self, tag: str, text: str) -> str:
        self._characters += len(text)
        check_limit(MAX_CHARACTERS, self._characters, "characters")
        return f"<{tag}>" + escape(text, quote=False).replace("\n", "<br>") + f"</{tag}>"

    def _text_of(self, inlines: Iterable[Inline] | None) -> str:
        return "".join(map(self._inline, inlines or ()))

    def _inline(self, inline: Inline) -> str:
        if inline.kind == "line_break":
            return "\n"
        if inline.kind != "link":
            return inline.text or ""
        words = self._text_of(inline.content)
        if (target := inline.target) and target.kind != "anchor":
            self._collector.add(target.value, "anchor", words)
        return words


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
