"""The one table of how each format is read."""

from collections.abc import Callable
from dataclasses import dataclass

from crawlhouse.parsing import flash_reader, html_reader, office_reader, pdf_reader, postscript_reader, text_reader
from crawlhouse.parsing.content import Content, ReadOptions, Survey
from crawlhouse.parsing.formats import Format


@dataclass(frozen=True, slots=True)
class Reader:
    """Both functions take a URL, a body and its Content-Type header, and then whether text is wanted, or options."""

    survey: Callable[[str, bytes, str | None, bool], Survey]
    read: Callable[[str, bytes, str | None, ReadOptions], Content]


def _no_survey(url: str, body: bytes, content_type: str | None, wants_text: bool) -> Survey:
    """For the formats that are too costly to open at fetch time. Their links come with their content."""
    return Survey()


READERS = {
    Format.html: Reader(html_reader.survey, html_reader.read),
    Format.text: Reader(text_reader.survey, text_reader.read),
    Format.pdf: Reader(_no_survey, pdf_reader.read),
    Format.word: Reader(_no_survey, office_reader.read),
    Format.slides: Reader(_no_survey, office_reader.read),
    Format.sheet: Reader(_no_survey, office_reader.read),
    Format.ebook: Reader(_no_survey, office_reader.read),
    Format.postscript: Reader(_no_survey, postscript_reader.read),
    Format.flash: Reader(_no_survey, flash_reader.read),
}
