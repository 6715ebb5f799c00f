"""Reads plain text files."""

import re

from crawlhouse.parsing.charset import decode_text
from crawlhouse.parsing.content import Content, ReadOptions, Survey
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.strings import one_line

# Brackets belong to a URL only in pairs: /wiki/Tree_(graph), but not (see http://example.org/).
_URL = re.compile(r"""https?://(?:[^\s<>"`()\[\]，。、]|\([^\s<>"()]*\)|\[[\w:.]*\])++""", re.IGNORECASE)
_LONGEST_TITLE = 200


def survey(url: str, body: bytes, content_type: str | None) -> Survey:
    text, charset = decode_text(body, content_type)
    collector = LinkCollector(url)
    for match in _URL.finditer(text):
        collector.add(match[0].rstrip(".,;:!?'*"), "text")
    return Survey(text, charset, collector.links)


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Content:
    text = "\n".join(decode_text(body, content_type)[0].splitlines()).lstrip("\n").rstrip()
    first_line = one_line(text.lstrip().partition("\n")[0]).strip("#=*- ")
    title = first_line if 0 < len(first_line) <= _LONGEST_TITLE else None
    return Content(text if options.text else "", title)
