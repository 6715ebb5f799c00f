"""WARC/1.1 records. Each is a gzip member of its own, so that an offset and a length are enough to read it back."""

from __future__ import annotations

import re
import time
import uuid
from base64 import b32encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha1
from http.client import responses
from typing import TYPE_CHECKING, NamedTuple

from isal import isal_zlib
from requests.structures import CaseInsensitiveDict

if TYPE_CHECKING:
    from crawlhouse.web.http.client import Response

_GZIP = 31
_BLANK_LINE = b"\r\n\r\n"
_LINE_BREAK = re.compile("[\r\n]")
# Cookies are secrets. The others describe the body on the wire, and it is stored decoded.
_LEFT_OUT = frozenset({"set-cookie", "set-cookie2", "content-encoding", "transfer-encoding", "content-length"})


@dataclass(frozen=True, slots=True)
class StoredResponse:
    url: str
    headers: Mapping[str, str]  # case-insensitive
    body: bytes


class Draft(NamedTuple):
    """A response's record without the costly part, which another process can then do."""

    timestamp: float
    fields: dict[str, str]
    head: bytes

    def record(self, body: bytes) -> bytes:
        fields = {**self.fields, "WARC-Payload-Digest": _digest(body)}
        return _record("response", self.timestamp, fields, self.head, body)


def response_record(response: Response) -> bytes:
    return draft_of(response).record(response.body)


def draft_of(response: Response) -> Draft:
    headers = [(name, value) for name, value in response.headers.items() if name.lower() not in _LEFT_OUT]
    headers.append(("Content-Length", str(len(response.body))))
    head = f"HTTP/1.1 {response.status} {responses.get(response.status or 0, '')}\r\n{_lines(headers)}\r\n"
    fields = {"WARC-Target-URI": response.url, "Content-Type": "application/http; msgtype=response"}
    if response.address:
        fields["WARC-IP-Address"] = response.address
    return Draft(response.started_at, fields, head.encode())


def info_record(filename: str, fields: Mapping[str, str]) -> bytes:
    """The record that opens a file, and says who wrote it."""
    block = _lines({"format": "WARC File Format 1.1", **fields}.items()).encode()
    own_fields = {"WARC-Filename": filename, "Content-Type": "application/warc-fields"}
    return _record("warcinfo", time.time(), own_fields, block)


def read_record(member: bytes) -> StoredResponse:
    """Reads what `response_record` wrote. Raises ValueError for anything else, a damaged record included."""
    try:
        record = isal_zlib.decompress(member, _GZIP)
    except isal_zlib.error as error:  # type: ignore[misc]
        raise ValueError(f"not a whole WARC record: {error}") from None
    fields, position = _read_head(record, 0)
    if fields.get("WARC-Type") != "response":
        raise ValueError("not a WARC response record")
    headers, position = _read_head(record, position)
    return StoredResponse(fields["WARC-Target-URI"], headers, record[position : -len(_BLANK_LINE)])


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


def _read_head(record: bytes, start: int) -> tuple[CaseInsensitiveDict[str], int]:
    """The fields under the first line, and where the blank line after them ends."""
    end = record.index(_BLANK_LINE, start)
    fields = (line.partition(": ") for line in record[start:end].decode().split("\r\n")[1:])
    return CaseInsensitiveDict({name: value for name, _, value in fields}), end + len(_BLANK_LINE)
