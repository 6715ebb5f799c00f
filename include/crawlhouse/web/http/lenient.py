"""Reads a response's head as a browser does.

Python's own reader gives up at 100 headers or a long one, takes a junk line for the end of the headers, and takes
103 Early Hints for the response.
"""

from __future__ import annotations

import http.client
import io
import re
import socket
from collections.abc import Iterator

from crawlhouse.web.http.outcome import FetchError, Outcome

MAX_HEAD_BYTES = 256 * 1024  # as in Chrome

_STATUS_LINE = re.compile(r".{0,4}?HTTP(/[\d.]+)?\s+([1-9]\d\d)(?!\d)", re.IGNORECASE | re.ASCII)
_FIELD = re.compile(r"([\w!#$%&'*+.^`|~-]+) *:(.*)", re.ASCII)
_CONTROLS_TO_SPACES = bytes.maketrans(bytes([*range(32), 127]), b" " * 33)


class LenientResponse(http.client.HTTPResponse):
    """Header values are Latin-1, one character a byte, with spaces in place of control characters."""

    def __init__(self, sock: socket.socket, reader: io.RawIOBase) -> None:
        super().__init__(sock, method="GET")
        self.fp.close()
        self.fp = io.BufferedReader(reader, 32 * 1024)

    def begin(self) -> None:
        lines = self._head_lines()
        self.status = 100
        while self.status < 200:
            self.version, self.status = _status(next(filter(None, lines)))
            fields = _fields(lines)
        self.code, self.reason = self.status, ""
        self.headers = self.msg = http.client.HTTPMessage()
        for name, value in fields:
            self.headers.set_raw(name, value)
        self._frame_body()

    def _head_lines(self) -> Iterator[str]:
        room = MAX_HEAD_BYTES
        while (line := self.fp.readline(room)).endswith(b"\n"):
            room -= len(line)
            yield line.rstrip(b"\r\n").translate(_CONTROLS_TO_SPACES).decode("latin-1")
        if len(line) == room:
            raise FetchError(Outcome.bad_response, f"the headers are over {MAX_HEAD_BYTES} bytes")
        if room < MAX_HEAD_BYTES or line[:4] == b"HTTP":
            raise FetchError(Outcome.truncated, "the connection closed within the headers")
        if line:
            raise FetchError(Outcome.bad_response, f"not an HTTP response: {line[:40]!r}")
        raise FetchError(Outcome.connection, "the server closed the connection without an answer")

    def _frame_body(self) -> None:
        codings, lengths = self._tokens("Transfer-Encoding"), self._tokens("Content-Length")
        bodiless = self.status in (204, 304)
        self.chunked, self.chunk_left, self.length = "chunked" in codings and not bodiless, None, None
        if bodiless:
            self.length = 0
        elif self.chunked:
            del self.headers["Content-Length"]
        elif len(lengths) > 1:
            raise FetchError(Outcome.bad_response, "the Content-Length headers disagree")
        elif lengths and re.fullmatch("[0-9]{1,30}", length := lengths.pop()):
            self.length = int(length)
        options = self._tokens("Connection")
        persists = "close" not in options if self.version == 11 else "keep-alive" in options
        self.will_close = not persists or (self.length is None and not self.chunked)

    def _tokens(self, name: str) -> set[str]:
        return {token.strip() for value in self.headers.get_all(name, ()) for token in value.lower().split(",")}

    def _get_chunk_left(self) -> int | None:
        if self.chunk_left == 0:  # some servers end a chunk with a bare LF
            self.fp.readline(2)
            self.chunk_left = None
        size: int | None = super()._get_chunk_left()  # type: ignore[misc]
        if size and size < 0:  # Python would read without any limit
            raise http.client.IncompleteRead(b"")
        return size


def _status(line: str) -> tuple[int, int]:
    match = _STATUS_LINE.match(line)
    if not match:
        raise FetchError(Outcome.bad_response, f"not an HTTP response: {line[:40]!a}")
    return 11 if match[1] == "/1.1" else 10, int(match[2])


def _fields(lines: Iterator[str]) -> list[tuple[str, str]]:
    fields: list[tuple[str, list[str]]] = []
    while line := next(lines):
        if match := _FIELD.match(line):
            fields.append((match[1], [match[2]]))
        elif fields and line[0] == " ":  # a folded value goes on
            fields[-1][1].append(line.lstrip(" "))
    return [(name, " ".join(parts).strip(" ")) for name, parts in fields]
