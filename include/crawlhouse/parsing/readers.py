"""The one table of how each format is read."""

from collections.abc import Callable
from dataclasses import dataclass

from crawlhouse.parsing import html_reader, text_reader
from crawlhouse.parsing.content import Content, ReadOptions, Survey
from crawlhouse.parsing.formats import Format


@dataclass(frozen=True, slots=True)
class Reader:
    """Both functions take a URL, a body and its Content-Type header; `read` also takes its options."""

    survey: Callable[[str, bytes, str | None], Survey]
    read: Callable[[str, bytes, str | None, ReadOptions], Content]


READERS = {
    Format.html: Reader(html_reader.survey, html_reader.read),
    Format.text: Reader(text_reader.survey, text_reader.read),
}
