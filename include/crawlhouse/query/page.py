"""Everything that a crawl has published about one URL: versions, duplicates, links and fetches."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Generic, TypeVar

from crawlhouse.errors import UserError
from crawlhouse.frontier.scope import MAX_REDIRECTS
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.reader import TableReader
from crawlhouse.tables import CHANGES, DOCUMENTS, FETCHES, LINKS
from crawlhouse.web.http.outcome import Outcome

MAX_ROWS = 100
Row = TypeVar("Row")


@dataclass(frozen=True)
class TruncatedList(Generic[Row]):
    """The first rows of a list that may be very long."""

    rows: list[Row]
    total: int


@dataclass(frozen=True)
class PageEvent:
    batch: int
    date: date
    change: str
    reason: str
    document_id: str | None


@dataclass(frozen=True)
class DuplicatePage:
    url: str
    duplicate_kind: str


@dataclass(frozen=True)
class Link:
    url: str  # of its other end
    anchor: str | None
    kind: str
    nofollow: bool
    via: str | None = None  # of a link in: the URL that it names, if that redirects here


@dataclass(frozen=True)
class PageFetch:
    batch: int
    fetched_at: datetime
    outcome: str
    status: int | None
    error: str | None
    bytes: int
    elapsed_ms: float
    redirect_to: str | None
    rendered: bool | None
    refused_requests: list[dict[str, str]] | None


@dataclass(frozen=True)
class PageDetails:
    url: str
    document: dict[str, Any] | None  # the chosen version's row of `documents`
    events: list[PageEvent]  # the newest first
    duplicates: TruncatedList[DuplicatePage]  # the others that share that version's original
    links_out: TruncatedList[Link]  # as that version had them
    links_in: TruncatedList[Link]  # as they are now
    redirects_in: TruncatedList[str]
    fetches: TruncatedList[PageFetch]

    @property
    def is_live(self) -> bool:
        return bool(self.events) and self.events[0].change != "removed"


def read_page(crawl: Crawl, url: str, batch: int | None = None, *, most: int = MAX_ROWS) -> PageDetails | None:
    """Reads the page with the version that `batch` stored, or else the last. None if never fetched or stored."""
    with Engine() as engine:
        reader = TableReader(engine, crawl)
        reader.attach(CHANGES, FETCHES)
        events = [PageEvent(**row) for row in engine.records("query/page_events", url=url)]
        engine.run("query/page_fetches", url=url)
        fetches = _some(PageFetch, engine.records("query/page_history", limit=most))
        if not events and not fetches.total:
            return None
        document = _document(reader, events, batch)
        reader.attach(DOCUMENTS, LINKS)
        original = (document and document["duplicate_of"]) or url
        duplicates = _some(
            DuplicatePage, engine.records("query/page_duplicates", url=url, original=original, limit=most)
        )
        redirects = _redirects_to(engine, url)
        links_in = _some(Link, engine.records("query/page_links_in", url=url, targets=[url, *redirects], limit=most))
        links_out = _links_out(engine, reader, url, _links_batch(engine, events, document), most)
        redirects_in = TruncatedList(redirects[:most], len(redirects))
        return PageDetails(url, document, events, duplicates, links_out, links_in, redirects_in, fetches)


def _document(reader: TableReader, events: list[PageEvent], batch: int | None) -> dict[str, Any] | None:
    version = next((event for event in events if event.document_id and batch in (None, event.batch)), None)
    if version is None:
        if batch is not None:
            raise UserError(f"Batch {batch} stored no version of this page.")
        return None
    return reader.document(version.batch, str(version.document_id))


def _redirects_to(engine: Engine, url: str) -> list[str]:
    """The URLs that lead to it, directly or by a chain. Each has one target, so only `url` itself can come again."""
    found: list[str] = []
    targets, transient = {url}, [outcome.value for outcome in Outcome if outcome.transient]
    for _ in range(MAX_REDIRECTS):
        if not (ever := [row["url"] for row in engine.records("query/page_redirects", targets=list(targets))]):
            break
        now = engine.records("query/page_redirects_now", urls=ever, transient=transient)
        if not (targets := {row["url"] for row in now if row["redirect_to"] in targets} - {url}):
            break
        found += targets
    return sorted(found)


def _links_batch(engine: Engine, events: list[PageEvent], document: dict[str, Any] | None) -> int | None:
    """The batch that wrote the version's links. Those of the live version may have changed since, without its text."""
    as_of = document["batch"] if document and document["id"] != events[0].document_id else None
    written = (batch for (batch,) in engine.db.sql("SELECT batch FROM requests WHERE links_changed").fetchall())
    return max((batch for batch in written if as_of is None or batch <= as_of), default=None)


def _links_out(engine: Engine, reader: TableReader, url: str, written: int | None, most: int) -> TruncatedList[Link]:
    if written is None:
        return TruncatedList([], 0)
    reader.attach(LINKS, batches=range(written, written + 1))
    return _some(Link, engine.records("query/page_links_out", url=url, limit=most))


def _some(kind: Callable[..., Row], rows: list[dict[str, Any]]) -> TruncatedList[Row]:
    totals = [row.pop("total") for row in rows]
    return TruncatedList([kind(**row) for row in rows], max(totals, default=0))
