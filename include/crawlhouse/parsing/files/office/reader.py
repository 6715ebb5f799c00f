"""Reads word processor files, slides, sheets and e-books with anydoc."""

from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING

import turbohtml

from crawlhouse.parsing.files.containers import OLE_SIGNATURE, ZIP_SIGNATURE, open_ole, open_zip, part_names
from crawlhouse.parsing.files.limits import MAX_UNPACKED_BYTES, Unreadable, check_limit
from crawlhouse.parsing.files.office import ppt
from crawlhouse.parsing.files.office.properties import properties_of
from crawlhouse.parsing.files.plain_text import row_of
from crawlhouse.parsing.html.blocks import blocks_of, to_chunks, to_markdown, to_text
from crawlhouse.parsing.html.visible.formulas import write_as_tex
from crawlhouse.parsing.html.visible.marks import write_marks
from crawlhouse.parsing.links import LinkCollector, absolute
from crawlhouse.parsing.reading import ReadOptions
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
    blocks = []
    if root := tree.find("body"):
        write_as_tex(root)
        write_marks(root)
        blocks = blocks_of(root, partial(absolute, base=url) if options.markdown else None)
    for target in _ppt_links(body):
        collector.add(target, "anchor")
    row = row_of(to_text(blocks), properties_of(body), collector, options)
    row.markdown = to_markdown(blocks) if options.markdown else None
    row.chunks = to_chunks(url, blocks, options.chunk_size) if options.text and options.chunk_size else None
    return row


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


def _ppt_links(body: bytes) -> list[str]:
    """The link targets in a binary PowerPoint file. Empty for any other file."""
    if not body.startswith(OLE_SIGNATURE):
        return []
    try:
        with open_ole(body) as storage:
            stream = storage.openstream(ppt.STREAM).read() if storage.exists(ppt.STREAM) else b""
    except (OSError, OverflowError):  # the text was readable, so a damaged link stream is ignored
        return []
    return ppt.links_in(stream)
