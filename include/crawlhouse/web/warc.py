"""Writes WARC/1.1 records, and reads them with warcio.

Each record is a gzip member of its own, so an offset and a length are enough to read it back. A rendered page
is two records in a row, which one offset and length cover: the response, and a `conversion` with the DOM.

The writer is our own because it takes 0.26 ms of CPU time a page, where warcio 1.8's `WARCWriter` takes 2.4 ms. It
compresses with ISA-L at level 1, so its records are 13% larger. Method: `time.process_time`, best of five passes over
100 real pages of 30 to 100 kB, each written to memory as one gzipped response record.
"""

from __future__ import annotations

import re
import time
import uuid
from base64 import b32encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from hashlib import sha1
from http.client import responses
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from isal import isal_zlib
from requests.structures import CaseInsensitiveDict

from crawlhouse.system.sandbox_child import loading

if TYPE_CHECKING:
    from warcio.recordloader import ArcWarcRecord, ArcWarcRecordLoader

    from crawlhouse.web.http.client import Response

DOM_TYPE = "text/html; charset=utf-8"
MADE_UP = "Crawlhouse-Made-Up"  # the WARC field of a response that no server sent in this form

_GZIP = 31
_BLANK_LINE = b"\r\n\r\n"
_RECORD_ID = re.compile(rb"WARC-Record-ID: (\S+)")
_LINE_BREAK = re.compile("[\r\n]")
# Cookies are secrets. The others describe the body on the wire, and it is stored decoded.
_LEFT_OUT = frozenset({"set-cookie", "set-cookie2", "content-encoding", "transfer-encoding", "content-length"})
# These may repeat a redirect's target as it was sent, with a session id in it.
_NAMING_A_URL = frozenset({"location", "content-location", "uri", "refresh", "link"})


@dataclass(frozen=True, slots=True)
class StoredResponse:
    url: str
    headers: Mapping[str, str]  # case-insensitive
    body: bytes
    is_rendered: bool = False
    status: int = 200


class RecordDraft(NamedTuple):
    """A response record's headers. A parser process adds the digest and the compression, which are slow."""

    timestamp: float
    fields: dict[str, str]
    head: bytes

    def record(self, body: bytes) -> bytes:
        fields = {**self.fields, "WARC-Payload-Digest": _digest(body)}
        return _record("response", self.timestamp, fields, self.head, body)


def response_record(response: Response) -> bytes:
    return draft_of(response).record(response.body)


def redirect_record(response: Response, url: str, target: str) -> bytes:
    """`url` and `target` are as the crawl stores them, so that a replay of the redirect finds the target's record."""
    headers = {name: value for name, value in response.headers.items() if name.lower() not in _NAMING_A_URL}
    return response_record(replace(response, url=url, headers={**headers, "Location": target}, body=b""))


def draft_of(response: Response) -> RecordDraft:
    headers = [(name, value) for name, value in response.headers.items() if name.lower() not in _LEFT_OUT]
    headers.append(("Content-Length", str(len(response.body))))
    head = f"HTTP/1.1 {response.status} {responses.get(response.status or 0, '')}\r\n{_lines(headers)}\r\n"
    fields = {"WARC-Target-URI": response.url, "Content-Type": "application/http; msgtype=response"}
    if response.address:
        fields["WARC-IP-Address"] = response.address
    return RecordDraft(response.started_at, fields, head.encode())


def dom_record(url: str, dom: bytes, response: bytes) -> bytes:
    """The record that follows the `response` record of a rendered page. `url` has the page's route."""
    source = _RECORD_ID.search(isal_zlib.decompressobj(_GZIP).decompress(response, 200))
    assert source is not None
    fields = {"WARC-Target-URI": url, "WARC-Refers-To": source[1].decode(), "Content-Type": DOM_TYPE}
    return _record("conversion", time.time(), {**fields, "WARC-Block-Digest": _digest(dom)}, dom)


def info_record(filename: str, fields: Mapping[str, str]) -> bytes:
    """The record that opens a file, and says who wrote it."""
    block = _lines({"format": "WARC File Format 1.1", **fields}.items()).encode()
    own_fields = {"WARC-Filename": filename, "Content-Type": "application/warc-fields"}
    return _record("warcinfo", time.time(), own_fields, block)


def read_record(member: bytes) -> StoredResponse:
    """Reads a record that `response_record` wrote. Raises ValueError for anything else, a damaged record included."""
    return response_of(load_record(member))


def read_page(member: bytes) -> StoredResponse:
    """The same, but for a rendered page the body is its DOM, and the URL has its route."""
    record, rest = first_record(member)
    response = response_of(record)
    if not rest:
        return response
    if (dom := load_record(rest)).rec_type != "conversion":
        raise ValueError("not a WARC conversion record")
    headers = CaseInsensitiveDict(response.headers)
    headers["Content-Type"] = DOM_TYPE
    return StoredResponse(dom.rec_headers["WARC-Target-URI"], headers, dom.raw_stream.read(), is_rendered=True)


def response_of(record: ArcWarcRecord) -> StoredResponse:
    if record.rec_type != "response":
        raise ValueError("not a WARC response record")
    # warcio's HTTP parser would trim the header values, even of no-break spaces, and they must come back exactly.
    head, _, body = record.raw_stream.read().partition(_BLANK_LINE)
    status_line, *lines = head.decode().split("\r\n")
    headers = CaseInsensitiveDict(line.split(": ", 1) for line in lines)
    return StoredResponse(record.rec_headers["WARC-Target-URI"], headers, body, status=int(status_line.split()[1]))


def load_record(member: bytes) -> ArcWarcRecord:
    """Parses one gzip member as a WARC record of any type. Raises ValueError if it is damaged or cut short."""
    return first_record(member)[0]


def first_record(members: bytes) -> tuple[ArcWarcRecord, bytes]:
    """As `load_record`, with the bytes that follow the record."""
    loader = _record_loader()
    from warcio.exceptions import ArchiveLoadFailed

    try:
        # warcio's own decompression is slower, and raises no error for a bad checksum or a missing end.
        inflater = isal_zlib.decompressobj(_GZIP)
        stream = BytesIO(inflater.decompress(members))
        if not inflater.eof:
            raise EOFError("it is cut short")
        return loader.parse_record_stream(stream, known_format="warc", no_record_parse=True), inflater.unused_data
    except (isal_zlib.error, ArchiveLoadFailed, EOFError) as error:  # type: ignore[misc]
        raise ValueError(f"not a whole WARC record: {error}") from None


@cache
def _record_loader() -> ArcWarcRecordLoader:
    with loading():  # a process that only writes records never imports warcio
        from warcio.recordloader import ArcWarcRecordLoader
    return ArcWarcRecordLoader()


def _record(kind: str, timestamp: float, fields: Mapping[str, str], *block: bytes) -> bytes:
    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid.uuid4().urn}>",
        "WARC-Date": datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        **fields,
        "Content-Length": str(sum(map(len, block))),
    }
    head = f"WARC/1.1\r\n{_lines(fields.items())}\r\n".encode()
    return isal_zlib.compress(b"".join((head, *block, _BLANK_LINE)), 1, _GZIP)


def _lines(fields: Iterable[tuple[str, str]]) -> str:
    return "".join([_LINE_BREAK.sub(" ", f"{name}: {value}") + "\r\n" for name, value in fields])


def _digest(data: bytes) -> str:
    return "sha1:" + b32encode(sha1(data, usedforsecurity=False).digest()).decode()
