"""Turns a record's block into the `Response` that the crawler's own client would have given."""

from __future__ import annotations

import re
from collections.abc import Mapping

from crawlhouse.stages.amend.importing.files import BLANK_LINE, WarcRecord
from crawlhouse.web.http.client import Response, outcome_of
from crawlhouse.web.http.decoding import decode, too_large
from crawlhouse.web.http.headers import clean_headers, is_whole_range, media_type, redirect_target
from crawlhouse.web.http.outcome import FetchError, Outcome

_STATUS_LINE = re.compile(rb"\s*HTTP/[0-9.]+ +([1-9][0-9]{2})\b", re.IGNORECASE)
_HEADER = re.compile(r"(?m)^([!-9;-~]+)[ \t]*:[ \t]*(.*(?:\n[ \t].*)*)")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\r\n]*)?\r?\n")
_LINE_END = re.compile(rb"\r?\n")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a]")
_MAX_HEAD_BYTES = 256 * 1024


def response_in(record: WarcRecord, url: str, at: float, max_bytes: int) -> Response:
    """A revisit record gives one with no body. Raises ValueError if the block is no HTTP, or does not decompress."""
    if record.block is None:
        return Response(url, Outcome.too_large, error=str(too_large(max_bytes)), started_at=at)
    status, raw_headers, payload = _split(record.block)
    headers = clean_headers(raw_headers)
    outcome, error = outcome_of(status, headers)
    body, target = b"", None
    if outcome is Outcome.redirect:
        location = next((value for name, value in raw_headers if name.lower() == "location"), "")
        if (target := redirect_target(location, url)) is None:
            outcome, error = Outcome.bad_redirect, "a redirect that leads to no http(s) URL"
    elif outcome is Outcome.ok and record.fields.get("WARC-Type") == "response":
        try:
            body = _body(record, status, headers, payload, max_bytes)
        except FetchError as failure:
            if failure.outcome is Outcome.bad_encoding:
                raise ValueError(str(failure)) from None
            outcome, error = failure.outcome, str(failure)
    return Response(
        url=url,
        outcome=outcome,
        status=status,
        error=error,
        headers=headers,
        content_type=media_type(headers.get("Content-Type", "")),
        body=body,
        wire_bytes=len(record.block),
        started_at=at,
        redirect_to=target,
        location=target,
        address=record.fields.get("WARC-IP-Address"),
    )


def _split(block: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
    """The status, the headers in Latin-1, and the payload. Interim responses, such as 100 Continue, are passed over."""
    start = 0
    while status_line := _STATUS_LINE.match(block, start):
        blank = BLANK_LINE.search(block, status_line.end(), _MAX_HEAD_BYTES)
        if not blank and len(block) > _MAX_HEAD_BYTES:
            raise ValueError("its HTTP headers do not end")
        start = blank.end() if blank else len(block)
        if (status := int(status_line[1])) >= 200 or not _STATUS_LINE.match(block, start):
            lines = block[status_line.end() : start].decode("latin-1").replace("\r", "").partition("\n")[2]
            headers = [(name, re.sub(r"\n[ \t]+", " ", value).strip(" \t")) for name, value in _HEADER.findall(lines)]
            return status, headers, block[start:]
    raise ValueError("it holds no HTTP response")


def _body(record: WarcRecord, status: int, headers: Mapping[str, str], payload: bytes, max_bytes: int) -> bytes:
    """Some tools store a body decoded, and keep the headers that described it on the wire."""
    if "WARC-Truncated" in record.fields or "WARC-Segment-Number" in record.fields:
        raise FetchError(Outcome.truncated, "the archive holds only the start of the body")
    if status == 206 and not is_whole_range(headers.get("Content-Range", "")):
        raise FetchError(Outcome.truncated, "the server sent only a part of the body")
    transfer, length = headers.get("Transfer-Encoding", "").lower(), headers.get("Content-Length", "")
    if "chunked" in transfer:
        payload = _dechunked(payload)
    elif re.fullmatch("[0-9]{1,18}", length) and len(payload) < int(length):
        raise FetchError(Outcome.truncated, "the body was cut off")
    codings = f"{headers.get('Content-Encoding', '')},{transfer}"
    try:
        return decode(payload, codings, max_bytes)
    except FetchError as failure:
        if failure.outcome is Outcome.too_large or not _is_decoded(payload):
            raise
        return payload


def _is_decoded(payload: bytes) -> bool:
    """Whether it is text, or starts as a common kind of file does."""
    is_text = len(payload) >= 16 and not _BINARY.search(payload, 0, 1024) and not payload.startswith(b"\x1f\x8b")
    return is_text or payload.startswith((b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"wOF"))


def _dechunked(payload: bytes) -> bytes:
    chunks: list[bytes] = []
    at = 0
    while size_line := _CHUNK_SIZE.match(payload, at):
        if not (size := int(size_line[1], 16)):
            return b"".join(chunks)
        if not (line_end := _LINE_END.match(payload, end := size_line.end() + size)):
            if not chunks and end + 1 < len(payload):  # its first line only looks like a size
                return payload
            break
        chunks.append(payload[size_line.end() : end])
        at = line_end.end()
    if not chunks and not size_line:
        return payload
    raise FetchError(Outcome.truncated, "the body was cut off")
