"""Queues the assets of the batch's pages, and brings the state of those that were visited up to date."""

from __future__ import annotations

from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.state import ASSETS, PAGE_ASSETS

# Most of a page's assets are its whole site's, so renewing them with every page that changes would never end.
RENEW_AFTER_CHANGE = 86400


def find_assets(engine: Engine, batch: BatchContext) -> None:
    """Gives the tables new_assets and new_page_assets. It comes after `find_urls`, which registers the scope."""
    if not batch.definition.fetch.assets:
        for table in (ASSETS, PAGE_ASSETS):
            engine.view(f"new_{table.name}", [], table.schema)
        return
    now, revisits = batch.open.opened_at, batch.head.revisits
    due_before = max(now - batch.definition.revisit.max_interval, revisits.rules_before if revisits else 0)
    due = (due_before, max(due_before, now - RENEW_AFTER_CHANGE)) if batch.open.kind == "crawl" else (0, 0)
    engine.run("stages/merge/assets", due_before=due[0], due_before_change=due[1])
