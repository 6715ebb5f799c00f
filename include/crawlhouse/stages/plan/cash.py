"""For the `pagerank` ordering: sets each queued URL's cash, its OPIC score, to its PageRank."""

from __future__ import annotations

from crawlhouse.frontier.pagerank import update_ranks
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.state import URLS
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.lake.views import attach_tables

GROWTH = 1.1  # so that all the rankings of a growing crawl cost about eleven times its last


def cash_is_stale(crawl: Crawl, head: Head) -> bool:
    with Engine() as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        return head.is_purge_done and engine.count("links") > GROWTH * head.cashed_at


def renew_cash(crawl: Crawl) -> None:
    """Commits the new cash in a log entry of its own, unless another run changes the state first."""
    update_ranks(crawl)
    head = crawl.log.read()
    if (ranks := head.ranks) is None or head.open:
        return
    with Engine() as engine:
        attach_state(engine, {crawl: head})
        engine.run("stages/plan/cash")
        deltas = write_deltas(engine, crawl, head, [URLS])

    def apply(now: Head) -> Head:
        if now.open or now.version != head.version:
            return now
        return now.with_deltas(deltas).but(cashed_at=ranks.links)

    crawl.log.update("cash", apply)
