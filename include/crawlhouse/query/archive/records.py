"""The WARC records of an archive: copied from the lake byte for byte, or made up for a redirect that has none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from crawlhouse.lake.lake import Crawl
from crawlhouse.query.archive.index import Capture
from crawlhouse.query.body import MissingBodies, has_expired_any, stored_records
from crawlhouse.urls import without_route
from crawlhouse.web import warc
from crawlhouse.web.http.client import Response
from crawlhouse.web.http.headers import media_type
from crawlhouse.web.http.outcome import Outcome


class Fetched(NamedTuple):
    """A row of sql/query/archive/responses.sql."""

    url: str
    fetched_at: float
    status: int | None
    redirect_to: str | None
    key: str | None
    offset: int
    length: int
    is_in_use: bool | None  # its file, which retention then spares


@dataclass
class ArchiveSummary(MissingBodies):
    pages: int = 0
    responses: int = 0
    made_up: int = 0  # of the responses


def archived_records(crawl: Crawl, rows: Iterable[Fetched], summary: ArchiveSummary) -> Iterator[tuple[Capture, bytes]]:
    """Each response, with any DOM that follows it. `summary` counts them, and those that the lake no longer has."""
    may_be_expired = has_expired_any(crawl)
    for row, record in stored_records(crawl.store, rows, lambda row: (row.key, row.offset, row.length)):
        try:
            if row.key and record is None and (row.is_in_use or not may_be_expired):
                raise ValueError("the file is not there")
            capture = None if record is None else _capture_of(record)
        except ValueError as error:
            assert row.key is not None
            summary.note_unreadable(row.url, crawl.store.address(row.key), error)
            continue
        if capture is None and row.redirect_to:
            capture = _capture_of(record := _made_up_redirect(row, row.redirect_to))
            summary.made_up += 1
        if capture and record:
            summary.responses += 1
            yield capture, record
        else:
            summary.expired += 1


def _capture_of(record: bytes) -> Capture | None:
    """None for the blank that an expired body leaves. Raises ValueError for a damaged record."""
    first, dom = warc.first_record(record)
    if first.rec_type == "metadata":
        return None
    if dom:
        warc.load_record(dom)  # which checks that it is whole
    response, fields = warc.response_of(first), first.rec_headers
    mime = media_type(response.headers.get("Content-Type", "")) or "unk"
    time, digest = datetime.fromisoformat(fields["WARC-Date"]), fields["WARC-Payload-Digest"]
    return Capture(response.url, time, str(response.status), mime, digest, len(record) - len(dom))


def _made_up_redirect(row: Fetched, target: str) -> bytes:
    """A page that led on by a meta refresh or a script had the status 200, which would not redirect."""
    status = row.status if row.status and 300 <= row.status < 400 else 302
    headers = {"Location": target}
    response = Response(without_route(row.url), Outcome.redirect, status, headers=headers, started_at=row.fetched_at)
    draft = warc.draft_of(response)
    draft.fields[warc.MADE_UP] = "from the crawl's table of fetches"
    return draft.record(b"")
