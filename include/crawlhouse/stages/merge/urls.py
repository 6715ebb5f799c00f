"""Passes a shorter path on. Most orderings can fetch a page before they have found the shortest way there."""

from __future__ import annotations

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.views import load_rows
from crawlhouse.tables import LINKS


def shorten_paths(engine: Engine, crawl: Crawl) -> None:
    """Lowers the depths in new_urls, a level at a time, and so releases what `max_depth` held back in error."""
    engine.run("stages/merge/shortened")
    while engine.count("shortened"):
        engine.run("stages/merge/shortened_sources")
        load_rows(engine, crawl, LINKS, "shortened_sources", "earlier_links", by="source")
        engine.run("stages/merge/shorten")
