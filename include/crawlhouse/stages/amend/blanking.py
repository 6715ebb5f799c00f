"""Erases WARC records in place. A blank has its record's length, so every published offset still holds."""

from __future__ import annotations

import re
import shutil
import struct
import tempfile
import uuid
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from crawlhouse.errors import StoreError
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged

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


def blank_records(crawl: Crawl, key: str, records: Iterable[tuple[int, int]]) -> bool:
    """Blank these offsets and lengths. False if a new purge may have written the file meanwhile, and lost to this."""
    before = Purged(crawl.log.read().purges).rules
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as scratch:
        try:
            copy = shutil.copyfile(crawl.store.local(key, Path(scratch)), Path(scratch, "blanked"))
        except (StoreError, FileNotFoundError):
            if any(file.key == key for file in crawl.store.files(key.rpartition("/")[0])):
                raise
            return True  # the retention has deleted it whole
        with copy.open("r+b") as file:
            for offset, length in records:
                file.seek(offset)
                file.write(blank_record(length))
        if Purged(crawl.log.read().purges).rules != before:
            return False
        crawl.store.put(key, copy)
    return Purged(crawl.log.read().purges).rules == before


def response_urls(crawl: Crawl, key: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each response's URL in a WARC file, with its offset and length."""
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as scratch:
        content, offset = memoryview(crawl.store.local(key, Path(scratch)).read_bytes()), 0
    while offset < len(content):
        member, end, record = zlib.decompressobj(31), offset, bytearray()
        while not member.eof and end < len(content):
            record += member.decompress(content[end : end + 65536])
            end = min(len(content), end + 65536)
        end -= len(member.unused_data)
        if url := re.search(rb"\r\nWARC-Target-URI: (\S+)", record.partition(b"\r\n\r\n")[0]):
            yield url[1].decode(), (offset, end - offset)
        offset = end
