"""The stored versions of one page, found by a typed URL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crawlhouse.errors import UserError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged
from crawlhouse.lake.reader import TableReader
from crawlhouse.query.page import PageEvent
from crawlhouse.query.typed_urls import url_in
from crawlhouse.query.why import why
from crawlhouse.tables import CHANGES
from crawlhouse.urls import typed_url


@dataclass(frozen=True)
class PageVersions:
    crawl: Crawl
    url: str
    events: list[PageEvent]  # the newest first; at least one has a version

    def as_of(self, batch: int | None) -> PageVersions:
        """Without the events after that batch."""
        if not (events := [event for event in self.events if batch is None or event.batch <= batch]):
            raise UserError(f"{self.url} was first stored in batch {self.events[-1].batch}, after batch {batch}.")
        return PageVersions(self.crawl, self.url, events)

    def row(self, version: PageEvent) -> dict[str, Any]:
        """The row of `documents` that an `added` or `changed` event brought."""
        with Engine() as engine:
            row = TableReader(engine, self.crawl).document(version.batch, str(version.document_id))
        if row is None:
            raise purged_error(self.crawl, self.url)
        return row


def find_versions(crawls: Sequence[Crawl], given: str, as_of: int | None = None) -> PageVersions:
    """The page in the one crawl that has stored it. Otherwise raises a `UserError` that says why there is none."""
    typed_url(given)  # a bad URL is refused even in an empty lake
    urls = {crawl: url_in(crawl, given) for crawl in crawls}
    purged = [crawl for crawl, url in urls.items() if url in Purged(crawl.log.read().purges)]
    pages = [PageVersions(crawl, url, _events(crawl, url)) for crawl, url in urls.items() if crawl not in purged]
    stored = [page for page in pages if page.events]
    if len(stored) > 1:
        names = ", ".join(page.crawl.name for page in stored)
        raise UserError(f"Several crawls have stored {stored[0].url}. Name one of {names} with --crawl.")
    if not stored and purged:
        raise purged_error(purged[0], urls[purged[0]])
    if not stored:
        reasons = [f"\n  {each.crawl}: {each.verdict}" for each in why(crawls[0].lake, given, crawls)] if crawls else []
        raise UserError(f"No version of {next(iter(urls.values()), given)} is stored.{''.join(reasons)}")
    return stored[0].as_of(as_of)


def purged_error(crawl: Crawl, url: str) -> UserError:
    return UserError(f"{url} was purged from {crawl.name}, and nothing of it is kept.")


def _events(crawl: Crawl, url: str) -> list[PageEvent]:
    with Engine() as engine:
        TableReader(engine, crawl).attach(CHANGES)
        return [PageEvent(**row) for row in engine.records("query/page_events", url=url)]
