"""The one table of how each format is read."""

from collections.abc import Callable
from dataclasses import dataclass

from crawlhouse.parsing.content import Content, ReadOptions, Survey
from crawlhouse.parsing.files import flash, office, pdf, plain_text, postscript
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.html import reader


@dataclass(frozen=True, slots=True)
class FormatReader:
    """Both functions take a URL, a body and its Content-Type header, and then whether text is wanted, or options."""

    survey: Callable[[str, bytes, str | None, bool], Survey]
    read: Callable[[str, bytes, str | None, ReadOptions], Content]


def _no_survey(url: str, body: bytes, content_type: str | None, wants_text: bool) -> Survey:
    """For the formats that are too costly to open at fetch time. Their links come with their content."""
    return Survey()


READERS = {
    Format.html: FormatReader(reader.survey, reader.read),
    Format.text: FormatReader(plain_text.survey, plain_text.read),
    Format.pdf: FormatReader(_no_survey, pdf.read),
    Format.word: FormatReader(_no_survey, office.read),
    Format.slides: FormatReader(_no_survey, office.read),
    Format.sheet: FormatReader(_no_survey, office.read),
    Format.ebook: FormatReader(_no_survey, office.read),
    Format.postscript: FormatReader(_no_survey, postscript.read),
    Format.flash: FormatReader(_no_survey, flash.read),
}
