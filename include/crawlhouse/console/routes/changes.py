"""The Changes tab: what each batch added, changed and removed, and the diff of two versions of a page."""

from __future__ import annotations

from fastapi import APIRouter, HTTPException, Response

from crawlhouse.console import figures
from crawlhouse.console.paging import Paged, PageNumber, window
from crawlhouse.console.routes.batches import BatchNumber
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.errors import UserError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.reader import TableReader
from crawlhouse.parsing.diff.side_by_side import side_by_side
from crawlhouse.query.diff import RECLASSIFIED, diff_page, own_events
from crawlhouse.query.versions import find_versions
from crawlhouse.tables import CHANGES

MAX_DIFF_CHARACTERS = 200_000

router = APIRouter(prefix="/crawls/{crawl}/changes")


@router.get("")
def changes(screen: CrawlScreen, page: PageNumber = 1) -> Response:
    return _batches(screen, page)


@router.get("/diff")
def diff(screen: CrawlScreen, url: str = "", old: int | None = None, new: int | None = None) -> Response:
    """`old` and `new` are batches. Without them, the page's last change is shown."""
    if old is not None and new is not None and old > new:
        old, new = new, old
    try:
        page = find_versions([screen.crawl], url.strip())
        found = diff_page(until_new := page.as_of(new), old)
    except UserError as error:
        return _batches(screen, 1, url=str(error))
    events, last = own_events(page), own_events(until_new)[0]
    is_one_of_several = not found.compared and len(events) > 1
    return screen.render(
        "changes/diff.html",
        events=events,
        chosen=found.compared or (last, last),
        notes=[f"Both sides are the page as batch {last.batch} left it."] if is_one_of_several else found.notes,
        diff=found,
        table=side_by_side(found.hunks, MAX_DIFF_CHARACTERS),
    )


@router.get("/{number}")
def of_batch(screen: CrawlScreen, number: BatchNumber, reason: str = "", q: str = "", page: PageNumber = 1) -> Response:
    if not (batches := figures.of_batches(screen.crawl, screen.head, "batch", batch=number)):
        raise HTTPException(404, f"{screen.name} has published no batch {number}.")
    with Engine() as engine:
        TableReader(engine, screen.crawl).attach(CHANGES, batches=range(number, number + 1))
        reasons = engine.records("console/change_reasons")
        rows = engine.records("console/changes", reason=reason, q=q.strip(), **window(page))
    return screen.render(
        "changes/batch.html",
        batch=batches[0],
        reasons=reasons,
        events=Paged.of(rows, page),
        without_diff=("new", "purged", *RECLASSIFIED),
    )


def _batches(screen: CrawlScreen, page: int, **errors: str) -> Response:
    rows = figures.of_batches(screen.crawl, screen.head, "changed_batches", **window(page))
    return screen.render("changes/batches.html", 400 if errors else 200, batches=Paged.of(rows, page), errors=errors)
