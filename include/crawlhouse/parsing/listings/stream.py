"""Decompresses and decodes a sitemap or feed in chunks, so a small gzip file never becomes a large string."""

import codecs
import zlib
from collections.abc import Iterator
from functools import cached_property
from gzip import BadGzipFile, GzipFile
from io import BytesIO
from itertools import chain

from turbohtml.detect import Detection, detect

from crawlhouse.parsing.charset import charset_of_bom, declared_charset

MAX_BYTES = 50 * 1024 * 1024  # inflated, as in the sitemap protocol

_CHUNK_BYTES = 64 * 1024
_UTF16_WITHOUT_BOM = {b"<\0": "UTF-16LE", b"\0<": "UTF-16BE"}  # as in appendix F of the XML standard
# Feeds that claim UTF-8 often hold Windows-1252. One value is too short for a choice among more charsets.
_UTF8_OR_WESTERN = Detection(allowed=frozenset({"UTF-8", "windows-1252"}))


class ListingStream:
    """Yields ASCII-compatible chunks, once. `head` is the first chunk, and `warning` says why reading ended early."""

    def __init__(self, body: bytes, content_type: str | None) -> None:
        self.warning: str | None = None
        is_gzip = body.startswith(b"\x1f\x8b")
        chunks = self._within_limit(self._inflated(body) if is_gzip else _slices(body))
        head = next(chunks, b"")
        if unicode_charset := charset_of_bom(head) or _UTF16_WITHOUT_BOM.get(head[:2]):
            text = codecs.iterdecode(chain([head], chunks), unicode_charset, "replace")
            chunks = (piece.encode() for piece in text)
            head = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        self.head = head
        self._rest = chunks
        self._content_type = None if is_gzip else content_type
        self._is_transcoded = unicode_charset is not None

    def __iter__(self) -> Iterator[bytes]:
        return chain([self.head], self._rest)

    def decode(self, value: bytes) -> str:
        """Decodes one value from the stream, such as a URL or a title."""
        if value.isascii():
            return value.decode()
        if self._charset != "UTF-8":
            return value.decode(f"whatwg-{self._charset}")
        return value.decode(detect(value, _UTF8_OR_WESTERN).codec or "whatwg-windows-1252")

    @cached_property
    def _charset(self) -> str:
        return (None if self._is_transcoded else declared_charset(self.head, self._content_type)) or "UTF-8"

    def _inflated(self, body: bytes) -> Iterator[bytes]:
        chunk = bytearray()
        try:
            with GzipFile(fileobj=BytesIO(body)) as file:
                while piece := file.read1(_CHUNK_BYTES):  # `read` would lose what came just before a fault
                    chunk += piece
                    if len(chunk) >= _CHUNK_BYTES:
                        yield bytes(chunk)
                        chunk.clear()
        except (BadGzipFile, EOFError, zlib.error):
            self.warning = "its gzip data is damaged or cut short; only the entries before the fault were read"
        yield bytes(chunk)

    def _within_limit(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        bytes_left = MAX_BYTES
        for chunk in chunks:
            yield chunk[:bytes_left]
            bytes_left -= len(chunk)
            if bytes_left < 0:
                self.warning = f"it is larger than {MAX_BYTES >> 20} MiB; only the entries before that were read"
                return


def _slices(body: bytes) -> Iterator[bytes]:
    return (body[start : start + _CHUNK_BYTES] for start in range(0, len(body), _CHUNK_BYTES))
