"""Re-extraction: read stored bodies again, after an upgrade or a change of selectors.

It is a request in the crawl's log, which the next `plan` handles before it fetches anything more.
"""

from __future__ import annotations

from collections.abc import Iterator

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.topic import current_topic
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import finish_copying
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, Owner, Reextraction, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import from_arrow
from crawlhouse.lake.state_files import attach_state
from crawlhouse.stages.amend import open_amendment

PAGES_IN_A_BATCH = 100_000


def request(crawl: Crawl, place: str | None, author: str) -> None:
    """Requests a re-extraction of the live pages of a host, a site or the whole crawl."""
    wanted = Reextraction(place=place)

    def add(head: Head) -> Head:
        return head.but(reextractions=[*(each for each in head.reextractions if each.place != place), wanted])

    crawl.log.update("reextract", add, author=author)


def open_requested(crawl: Crawl, head: Head, definition: Definition, owner: Owner) -> Ticket | None:
    """Opens the next batch of the first request. With no pages left, it drops the request and returns None."""
    first = head.reextractions[0]
    with Engine() as engine:
        attach_state(engine, {crawl: head})
        rows = engine.select(
            "stages/amend/reextract_visits", place=first.place, after=first.after, limit=PAGES_IN_A_BATCH
        ).to_arrow_table()
        topic = current_topic(engine, crawl, definition)
    rest = [first.but(after=max(rows["url_key"].to_pylist()))] if len(rows) == PAGES_IN_A_BATCH else []

    def advance(now: Head) -> Head:
        return now.but(reextractions=[*rest, *now.reextractions[1:]]) if now.reextractions[:1] == [first] else now

    if not rows:
        crawl.log.update("reextracted", advance)
        return None
    visits = from_arrow(Visit, rows.to_batches())
    return open_amendment(crawl, head, definition.frozen(), "reextract", owner, visits, topic, advance)


def open_each(crawl: Crawl, definition: Definition, owner: Owner) -> Iterator[Ticket]:
    """The batches of every request, even in a paused crawl. Finish each before taking the next."""
    while (head := finish_copying(crawl)).reextractions:
        if ticket := open_requested(crawl, head, definition, owner):
            yield ticket
