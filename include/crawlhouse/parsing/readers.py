"""Each format's two functions: `scan`, which runs at fetch time, and `read`, which extracts the document."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import DocumentRow


@dataclass(frozen=True, slots=True)
class FormatReader:
    """`name` is for the column `extractor`: the installed package that does the reading, or else a plain name.

    The two functions are named, and imported on first use, since most parser processes meet only one format.
    """

    name: str
    reader: str
    scanner: str | None = None  # None if the format is too costly to open at fetch time. Its links come with its text.

    @property
    def is_scanned(self) -> bool:
        return self.scanner is not None

    def scan(self, url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Scan:
        return _imported(self.scanner)(url, body, content_type, options) if self.scanner else Scan()

    def read(self, url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
        row: DocumentRow = _imported(self.reader)(url, body, content_type, options)
        return row


@cache
def _imported(name: str) -> Callable[..., Any]:
    with loading():
        function: Callable[..., Any] = resolve_name(f"{__package__}.{name}")
    return function


_OFFICE = FormatReader("firecrawl-anydoc", "files.office.reader:read")
READERS = {
    Format.html: FormatReader("turbohtml", "html.reader:read", "html.scanner:scan"),
    Format.text: FormatReader("plain-text", "files.plain_text:read", "files.plain_text:scan"),
    Format.pdf: FormatReader("pypdfium2", "files.pdf.reader:read"),
    Format.word: _OFFICE,
    Format.slides: _OFFICE,
    Format.sheet: _OFFICE,
    Format.ebook: _OFFICE,
    Format.postscript: FormatReader("ghostscript", "files.postscript:read"),
    Format.flash: FormatReader("flash-links", "files.flash:read"),
    Format.json: FormatReader("json-text", "files.data:read_json", "files.data:scan_json"),
    Format.csv: FormatReader("csv-table", "files.data:read_csv", "files.data:scan_csv"),
}
