"""The Batches tab, and the decision on a quarantined or stuck batch."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Response

from crawlhouse.console import figures
from crawlhouse.console.activity import has_lost_its_run
from crawlhouse.console.paging import Paged, PageNumber, window
from crawlhouse.console.routes.crawls import run_if_allowed
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.errors import Busy
from crawlhouse.operations import quarantine
from crawlhouse.operations.discard import discard, is_unattended, what_follows
from crawlhouse.stages.check.findings import failing_rows

router = APIRouter()

BatchNumber = Annotated[int, Path(ge=1, lt=2**63)]


@router.get("/crawls/{crawl}/batches")
def batches(screen: CrawlScreen, page: PageNumber = 1) -> Response:
    rows = figures.of_batches(screen.crawl, screen.head, "batches", **window(page))
    return screen.render("batches.html", batches=Paged.of(rows, page), batch=screen.head.open)


@router.get("/crawls/{crawl}/batches/{number}")
def batch(screen: CrawlScreen, number: BatchNumber) -> Response:
    if (open_batch := screen.head.open) and open_batch.number == number:
        counts, tasks, checks = (
            (open_batch.staged.counts, open_batch.staged.usage, open_batch.staged.findings)
            if open_batch.staged
            else ({}, [], [])
        )
        is_stuck = is_unattended(open_batch) or has_lost_its_run(open_batch, screen.airflow.dag(screen.name))
        return screen.render(
            "batch.html",
            number=number,
            open_batch=open_batch,
            row=counts,
            tasks=tasks,
            checks=checks or [],
            failing_rows=failing_rows(screen.crawl.store, open_batch),
            is_stuck=is_stuck,
        )
    rows = figures.of_batches(screen.crawl, screen.head, "batch", batch=number)
    if not rows:
        raise HTTPException(404, f"{screen.name} has no batch {number}. It may have been discarded.")
    tasks, checks = rows[0]["tasks"] or [], rows[0]["checks"] or []
    return screen.render("batch.html", number=number, open_batch=None, row=rows[0], tasks=tasks, checks=checks)


@router.post("/crawls/{crawl}/batches/{number}/{verb}")
def decide(screen: CrawlScreen, number: BatchNumber, verb: Literal["retry", "accept", "discard"]) -> Response:
    open_batch, author = screen.head.open, screen.user.name
    if not open_batch or open_batch.number != number or not (open_batch.quarantine or verb == "discard"):
        raise Busy(f"Batch {number} is not in quarantine. Somebody may have decided on it already.")
    if verb == "retry":
        quarantine.retry(screen.crawl, screen.definition_file().parsed(), author=author)
    elif verb == "accept":
        quarantine.accept(screen.crawl, author=author)
    else:
        discard(screen.crawl, author=author, force=has_lost_its_run(open_batch, screen.airflow.dag(screen.name)))
    screen.record(f"{verb} batch", str(number))
    if verb == "discard":
        return screen.redirect("batches", f"Batch {number} is discarded. {what_follows(open_batch)}")
    outcome = "checked again" if verb == "retry" else "published"
    return screen.redirect("", f"Batch {number} will be {outcome} {run_if_allowed(screen)}.")
