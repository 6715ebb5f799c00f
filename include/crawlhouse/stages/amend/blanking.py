"""Finds WARC records and erases them in place. A blank is as long as its record, so published offsets stay valid."""

from __future__ import annotations

import shutil
import struct
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

from crawlhouse.errors import StoreError
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.stores import Store
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.web.warc import load_record, response_of

_GZIP_WITH_COMMENT = b"\x1f\x8b\x08\x10\x00\x00\x00\x00\x00\xff"
_ROOM_FOR_HEADERS = 256


def blank_record(length: int) -> bytes:
    """A gzip member of exactly this length: a metadata record of spaces, with a comment to make up the rest."""
    spaces = max(0, length - length // 1000 - _ROOM_FOR_HEADERS)
    head = (
        f"WARC/1.1\r\nWARC-Type: metadata\r\nWARC-Record-ID: <{uuid.uuid4().urn}>\r\n"
        f"WARC-Date: {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}\r\nContent-Type: text/plain\r\n"
        f"Content-Length: {spaces}\r\n\r\n"
    )
    record = head.encode() + b" " * spaces + b"\r\n\r\n"
    rest = b"\0" + zlib.compress(record, 0, -15) + struct.pack("<II", zlib.crc32(record), len(record) & 0xFFFFFFFF)
    if (padding := length - len(_GZIP_WITH_COMMENT) - len(rest)) < 0:
        raise ValueError(f"no WARC record fits in {length} bytes")
    return _GZIP_WITH_COMMENT + b" " * padding + rest


def rewrite(store: Store, key: str, edit: Callable[[Path, Path], bool]) -> None:
    """Replaces a file by what `edit` writes to its second path, unless `edit` returns False or the file is gone.

    The write is conditional, and starts again if the file has changed. So it never undoes another's erasure.
    """
    while (version := store.version(key)) is not None:
        with scratch_folder() as scratch:
            try:
                is_edited = edit(store.local(key, scratch), scratch / "edited")
            except (StoreError, OSError):
                if store.version(key) == version:
                    raise
                continue
            if not is_edited or store.replace(key, scratch / "edited", version):
                return


def blank_records(crawl: Crawl, key: str, records: Sequence[tuple[int, int]]) -> None:
    """Blanks these offsets and lengths of a WARC file."""

    def blank(stored: Path, edited: Path) -> bool:
        with shutil.copyfile(stored, edited).open("r+b") as file:
            for offset, length in records:
                file.seek(offset)
                file.write(blank_record(length))
        return True

    rewrite(crawl.store, key, blank)


def response_urls(crawl: Crawl, key: str) -> Iterator[tuple[list[str], tuple[int, int]]]:
    """Each response's URL and any redirect target, with the place of it and its DOM. Raises ValueError for damage."""
    from warcio.archiveiterator import WARCIterator
    from warcio.exceptions import ArchiveLoadFailed

    with scratch_folder() as scratch:
        content = crawl.store.local(key, scratch).read_bytes()
    records, end = WARCIterator(BytesIO(content), no_record_parse=True), 0
    pages: list[tuple[list[str], tuple[int, int]]] = []
    with suppress(ArchiveLoadFailed, ValueError):  # reported below, with the offset
        for _ in records:
            offset, length = records.get_record_offset(), records.get_record_length()
            # The iterator skips damage without an error, and a purge would then miss the records after it.
            record = load_record(content[offset : offset + length])
            end = offset + length
            if record.rec_type in ("response", "conversion"):
                start = pages.pop()[1][0] if record.rec_type == "conversion" else offset
                urls = [record.rec_headers["WARC-Target-URI"]]
                if record.rec_type == "response" and 300 <= (response := response_of(record)).status < 400:
                    urls.append(response.headers["Location"])
                pages.append((urls, (start, end - start)))
    yield from pages
    if end != len(content):
        raise ValueError(f"{key} has no whole WARC record at offset {end}")
