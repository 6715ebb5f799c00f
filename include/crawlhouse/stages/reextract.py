"""Re-extraction: read stored bodies again, after an upgrade or a change of selectors."""

from __future__ import annotations

from collections.abc import Iterator

from crawlhouse.definition import Definition
from crawlhouse.frontier.lead import Visit
from crawlhouse.lake.commit import finish_copying
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Owner, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.rows import from_arrow
from crawlhouse.lake.state_files import attach_state
from crawlhouse.planning.topic import current_topic
from crawlhouse.stages.amend import open_amendment

PAGES_IN_A_BATCH = 100_000


def reextractions(lake: Lake, definition: Definition, owner: Owner, place: str | None = None) -> Iterator[Ticket]:
    """Open batches for the live pages of a host, a site or the crawl. Finish each before taking the next."""
    crawl, after = lake.crawl(definition.name), 0
    while True:
        head = finish_copying(crawl)
        with Engine() as engine:
            attach_state(engine, {crawl: head})
            rows = engine.select("amend/bodies", place=place, after=after, most=PAGES_IN_A_BATCH).to_arrow_table()
            topic = current_topic(engine, crawl, definition)
        if not rows:
            return
        after = max(rows["url_key"].to_pylist())
        yield open_amendment(crawl, head, definition, "reextract", owner, from_arrow(Visit, rows.to_batches()), topic)
