"""The functions that run in parser processes, for `fetch`, `extract` and `merge`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.references import sheet_assets
from crawlhouse.parsing.scan import scan, scanned_headers
from crawlhouse.parsing.text.topic import Topic
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import MARKDOWN_TARGET, host_of
from crawlhouse.web.warc import RecordDraft, StoredResponse, dom_record, read_page


def scan_response(draft: RecordDraft, url: str, body: bytes, *scan_arguments: Any) -> tuple[Scan, bytes]:
    """The body's scan, and its WARC record."""
    return scan(url, body, *scan_arguments), draft.record(body)


def scan_dom(response_record: bytes, url: str, dom: bytes, *scan_arguments: Any) -> tuple[Scan, bytes]:
    """A rendered page's scan, and both of its WARC records."""
    return scan(url, dom, *scan_arguments), response_record + dom_record(url, dom, response_record)


def scan_sheet(body: bytes, content_type: str | None, url: str) -> list[str]:
    """The assets that a style sheet names."""
    return sheet_assets(body, content_type, url)


def extract_record(record: bytes, options: ReadOptions, topic: Topic | None) -> DocumentRow:
    stored = read_page(record)
    row, host = _read(stored, options, topic), host_of(stored.url)
    resolved = filter(None, (row.canonical, *row.targets))
    row.is_portable = not row.frames and all(host_of(url) != host or url.encode() in stored.body for url in resolved)
    row.is_portable &= not row.depends_on_url
    # Nearly all markdown has a link that was resolved against the page's URL.
    row.is_portable &= not MARKDOWN_TARGET.search(row.markdown or "")
    row.is_portable &= not row.chunks  # their ids depend on the URL
    return row


def reread_record(record: bytes, options: ReadOptions) -> tuple[DocumentRow, int | None, str | None]:
    """A stored body's row and, if no text is wanted, the scan's fingerprint and content digest."""
    stored = read_page(record)
    if options.text:
        return _read(stored, options), None, None
    headers = scanned_headers(stored.headers)
    found = scan(stored.url, stored.body, headers, token="", options=replace(options, is_rendered=stored.is_rendered))
    return found.document or _read(stored, options), found.fingerprint, found.content_digest


def _read(stored: StoredResponse, options: ReadOptions, topic: Topic | None = None) -> DocumentRow:
    content_type, link_header = stored.headers.get("Content-Type"), stored.headers.get("Link")
    options = replace(options, is_rendered=True) if stored.is_rendered else options
    return read_document(stored.url, stored.body, content_type, options, topic, link_header)
