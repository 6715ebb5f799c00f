"""Each format's two functions: `scan`, which runs at fetch time, and `read`, which extracts the document."""

from collections.abc import Callable
from dataclasses import dataclass

from crawlhouse.parsing.files import data, flash, plain_text, postscript
from crawlhouse.parsing.files.office import reader as office
from crawlhouse.parsing.files.pdf import reader as pdf
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.html import reader
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.tables import DocumentRow


@dataclass(frozen=True, slots=True)
class FormatReader:
    """Both functions take a URL, a body and its Content-Type header, and the options.

    `name` is for the column `extractor`: the installed package that does the reading, or else a plain name.
    """

    name: str
    scan: Callable[[str, bytes, str | None, ReadOptions], Scan]
    read: Callable[[str, bytes, str | None, ReadOptions], DocumentRow]

    @property
    def is_scanned(self) -> bool:
        return self.scan is not _no_scan


def _no_scan(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Scan:
    """For the formats that are too costly to open at fetch time. Their links come with their text."""
    return Scan()


READERS = {
    Format.html: FormatReader("turbohtml", reader.scan, reader.read),
    Format.text: FormatReader("plain-text", plain_text.scan, plain_text.read),
    Format.pdf: FormatReader("pypdfium2", _no_scan, pdf.read),
    Format.word: FormatReader("firecrawl-anydoc", _no_scan, office.read),
    Format.slides: FormatReader("firecrawl-anydoc", _no_scan, office.read),
    Format.sheet: FormatReader("firecrawl-anydoc", _no_scan, office.read),
    Format.ebook: FormatReader("firecrawl-anydoc", _no_scan, office.read),
    Format.postscript: FormatReader("ghostscript", _no_scan, postscript.read),
    Format.flash: FormatReader("flash-links", _no_scan, flash.read),
    Format.json: FormatReader("json-text", data.scan_json, data.read_json),
    Format.csv: FormatReader("csv-table", data.scan_csv, data.read_csv),
}
