"""Reads plain text files, and makes the row of any file that has been turned into plain text."""

import re

from crawlhouse.parsing.charset import decode_text
from crawlhouse.parsing.files.properties import Properties
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.text.strings import clean, one_line
from crawlhouse.tables import DocumentRow

# Brackets belong to a URL only in pairs: /wiki/Tree_(graph), but not (see http://example.org/).
_URL = re.compile(r"""https?://(?:[^\s<>"`()\[\]，。、]|\([^\s<>"()]*\)|\[[\w:.]*\])++""", re.IGNORECASE)
_MAX_FIRST_LINE_TITLE = 200


def scan(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Scan:
    text, charset = decode_text(body, content_type)
    collector = LinkCollector(url)
    add_written_urls(text, collector)
    return Scan(charset=charset, links=collector.links, visible_text=text, own_text=text)


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    text = "\n".join(decode_text(body, content_type)[0].splitlines()).lstrip("\n").rstrip()
    return DocumentRow(text=text if options.text else "", title=title_in(text))


def add_written_urls(text: str, collector: LinkCollector) -> None:
    for match in _URL.finditer(text):
        collector.add(match[0].rstrip(".,;:!?'*"), "text")


def title_in(text: str) -> str | None:
    """The first line, unless it is too long to be a title or is a table's."""
    first_line = one_line(text.lstrip().partition("\n")[0]).strip("#=*- ")
    return first_line if 0 < len(first_line) <= _MAX_FIRST_LINE_TITLE and not first_line.startswith("|") else None


def row_of(text: str, properties: Properties, collector: LinkCollector, options: ReadOptions) -> DocumentRow:
    """The row of a file whose links are found along with its text: those in `collector`, and the URLs in `text`."""
    text = clean(text).strip()
    add_written_urls(text, collector)
    return DocumentRow(
        text=text if options.text else "",
        title=properties.headline or title_in(text),
        headline=properties.headline,
        author=properties.author,
        published_at=properties.created_at,
        modified_at=properties.modified_at,
        targets=collector.links.targets,
        anchors=collector.links.anchors,
        link_kinds=collector.links.kinds,
    )
