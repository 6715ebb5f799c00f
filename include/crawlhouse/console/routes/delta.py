"""The batch that each of a crawl's Delta tables has reached."""

from __future__ import annotations

from fastapi import APIRouter, Response

from crawlhouse.console.screens import CrawlScreen
from crawlhouse.stages.sync import missing_extra
from crawlhouse.stages.sync.progress import table_progress

router = APIRouter()


@router.get("/crawls/{crawl}/delta")
def delta(screen: CrawlScreen) -> Response:
    definition = screen.definition_in_force
    tables = table_progress(screen.crawl, screen.head, definition.delta.tables if definition else ())
    return screen.render("delta.html", tables=tables, last=screen.head.last_published, missing_extra=missing_extra())
