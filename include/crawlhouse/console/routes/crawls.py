"""The list of crawls, a crawl's overview, and starting and stopping it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import BrokenDefinition, list_definitions
from crawlhouse.console import figures
from crawlhouse.console.activity import Activity, activity
from crawlhouse.console.screens import CrawlScreen, Screen
from crawlhouse.errors import UserError
from crawlhouse.lake.batch import Progress
from crawlhouse.lake.head import stored_definition
from crawlhouse.operations import control
from crawlhouse.operations.definition_file import why_read_only
from crawlhouse.query.progress import live_progress

router = APIRouter()

_EVENTS_SHOWN = 10
_SAID = {
    "start": "A run is on its way.",
    "resume": "The crawl goes on. A run is on its way.",
    "pause": "The crawl is paused. An open batch runs to its end.",
    "stop": "The crawl is stopped. What it has fetched is kept.",
}


@dataclass(frozen=True)
class Listed:
    name: str
    now: Activity
    progress: Progress | None
    totals: figures.Row | None  # the row of sql/console/totals.sql; None before the first seeds


@router.get("/")
def crawls(screen: Screen) -> Response:
    defined = {each.name: each for each in list_definitions(screen.deployment.crawls)}
    names = sorted({*defined, *(crawl.name for crawl in screen.lake.crawls())}, key=str.lower)
    return screen.render(
        "crawls.html",
        crawls=[_listed(screen, name, defined.get(name)) for name in names if screen.user.may_read(name)],
        may_create=screen.user.may_create(),
        read_only=why_read_only(screen.deployment, screen.deployment.crawls),
    )


@router.get("/crawls/{crawl}")
def overview(screen: CrawlScreen) -> Response:
    head, definition = screen.head, screen.definition
    return screen.render(
        "overview.html",
        now=activity(head, definition, dag := screen.airflow.dag(screen.name)),
        dag=dag,
        fault=definition.message if isinstance(definition, BrokenDefinition) else None,
        batch=head.open,
        progress=head.open and live_progress(screen.crawl, head.open),
        slice_seconds=stored_definition(head.definition).batch.duration if head.definition else None,
        totals=figures.totals(screen.crawl, head),
        batches=figures.of_batches(screen.crawl, head, "trend"),
        freshness=figures.freshness(screen.crawl, head),
        history=screen.airflow.history(screen.name, _EVENTS_SHOWN),
    )


@router.post("/crawls/{crawl}/control/{verb}")
def control_crawl(screen: CrawlScreen, verb: Literal["start", "resume", "pause", "stop"]) -> Response:
    if verb in ("start", "resume"):
        start(screen)
    else:  # the DAGs stay unpaused, or the open batch would never be published
        (control.pause if verb == "pause" else control.stop)(screen.crawl, screen.user.name)
    screen.record(verb)
    return screen.redirect("", _SAID[verb])


def start(screen: CrawlScreen) -> None:
    if not screen.user.may_trigger(screen.name):
        raise HTTPException(403, f"You need the right to trigger the DAG of {screen.name}.")
    if not isinstance(screen.definition, Definition):
        raise UserError(f"{screen.name} cannot start without a valid definition.")
    control.resume(screen.crawl, screen.user.name)
    screen.airflow.run(screen.name, screen.user.name)


def run_if_allowed(screen: CrawlScreen) -> str:
    """Triggers a run if the user may, and says when work that waits will be done."""
    if screen.definition is None or not screen.user.may_trigger(screen.name):
        return "by the next run"
    screen.airflow.run(screen.name, screen.user.name)
    return "once the crawl is resumed" if screen.head.paused and not screen.head.open else "in a moment"


def _listed(screen: Screen, name: str, definition: Definition | BrokenDefinition | None) -> Listed:
    crawl = screen.lake.crawl(name)
    head = crawl.log.read()
    return Listed(
        name,
        activity(head, definition, screen.airflow.dag(name)),
        live_progress(crawl, head.open) if head.open and not head.open.quarantine else None,
        figures.totals(crawl, head) if head.state else None,
    )
