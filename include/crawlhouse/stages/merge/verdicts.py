"""Decides what each visit means for its page: added, changed, removed, held back or the same."""

from __future__ import annotations

from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.views import load_rows
from crawlhouse.tables import DOCUMENTS

REDIRECTS_UNTIL_MOVED = 3  # visits in a row, for a redirect that calls itself temporary
SICK_PAGES = 3
NOTICE_RETRY_AFTER = 6 * 3600
MAX_DIVERSION = 30 * 86400


def judge_visits(engine: Engine, batch: BatchContext) -> None:
    """Gives the table `verdicts`."""
    engine.run("stages/merge/latest")
    metadata = ("title", "description", "canonical", "published_at")
    load_rows(engine, batch.crawl, DOCUMENTS, "unhashed_metadata", "stored_metadata", columns=metadata)
    engine.run("stages/merge/comparisons", with_text=batch.definition.extract.text, max_redirects=REDIRECTS_UNTIL_MOVED)
    min_pages = SICK_PAGES if batch.open.kind != "purge" and batch.definition.quality.hold_sick_hosts else None
    engine.run("stages/merge/diversions", min_pages=min_pages, now=batch.open.opened_at, max_age=MAX_DIVERSION)
    engine.run("stages/merge/verdicts", min_pages=min_pages, retry_after=NOTICE_RETRY_AFTER)
