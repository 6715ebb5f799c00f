"""Queues the batch's links, and brings the state of its URLs up to date."""

from __future__ import annotations

from crawlhouse.frontier.following import register_scope_functions
from crawlhouse.frontier.scope import ScopeRoot, stored_scope
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import from_arrow
from crawlhouse.lake.views import load_rows
from crawlhouse.tables import LINKS


def find_urls(engine: Engine, batch: BatchContext) -> None:
    """Gives new_anchors and new_urls."""
    scope = stored_scope(batch.crawl, batch.head)
    engine.run("stages/merge/scope_roots")
    for root in from_arrow(ScopeRoot, engine.db.table("new_anchors").to_arrow_reader()):
        scope.add(root)
    register_scope_functions(engine, scope)
    engine.run("stages/merge/links")
    engine.run("stages/merge/found_urls", is_crawl=batch.open.has_fetches)
    if scope.limits_depth():
        _shorten_paths(engine, batch.crawl)
    engine.run("stages/merge/new_urls")
    if engine.count("stale_framesets") or engine.count("verdicts WHERE change = 'removed' AND change_reason = 'moved'"):
        engine.run("stages/merge/requeued_urls")


def _shorten_paths(engine: Engine, crawl: Crawl) -> None:
    """Most orderings can fetch a page before they have found the shortest way there.

    This passes its lower depth on, a level at a time, and so releases what `max_depth` skipped in error.
    """
    engine.run("stages/merge/shortened")
    while engine.count("shortened"):
        engine.run("stages/merge/shortened_sources")
        load_rows(engine, crawl, LINKS, "shortened_sources", "earlier_links", by="source")
        engine.run("stages/merge/shorten")
