"""The functions that run in parser processes: `scan_response` for `fetch`, and `extract_record` for `extract`."""

from __future__ import annotations

from typing import Any

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.records import ReadOptions, Scan
from crawlhouse.parsing.scan import scan
from crawlhouse.parsing.text.topic import Topic
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import host_of
from crawlhouse.web.warc import RecordDraft, read_record


def scan_response(draft: RecordDraft, url: str, body: bytes, *scan_arguments: Any) -> tuple[Scan, bytes]:
    """The body's scan, and its WARC record."""
    return scan(url, body, *scan_arguments), draft.record(body)


def extract_record(warc: str, offset: int, length: int, options: ReadOptions, topic: Topic | None) -> DocumentRow:
    with open(warc, "rb") as file:
        file.seek(offset)
        stored = read_record(file.read(length))
    content_type, link_header = stored.headers.get("Content-Type"), stored.headers.get("Link")
    row = read_document(stored.url, stored.body, content_type, options, topic, link_header)
    row.warc_record_offset, host = offset, host_of(stored.url)
    resolved = filter(None, (row.canonical, *row.targets))
    row.is_portable = not row.frames and all(host_of(url) != host or url.encode() in stored.body for url in resolved)
    return row
