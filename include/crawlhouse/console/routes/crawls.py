"""The list of crawls, a crawl's overview, and starting and stopping it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import FINISH_DAG
from crawlhouse.config.loading import BrokenDefinition, list_definitions
from crawlhouse.console import figures
from crawlhouse.console.activity import Activity, activity, has_lost_its_run
from crawlhouse.console.screens import CrawlScreen, Screen
from crawlhouse.errors import Busy, UserError
from crawlhouse.lake.batch import Progress
from crawlhouse.lake.head import stored_definition
from crawlhouse.operations import control
from crawlhouse.operations.definition_file import why_read_only
from crawlhouse.operations.discard import is_unattended
from crawlhouse.operations.finish import can_finish, take_from_owner
from crawlhouse.query.progress import live_progress

router = APIRouter()

_EVENTS_SHOWN = 10
Verb = Literal["start", "resume", "pause", "stop", "finish", "revisit"]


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
    return _overview(screen)


def _overview(screen: CrawlScreen, status: int = 200, refusal: str | None = None) -> Response:
    head, definition = screen.head, screen.definition
    dag, waiting_start = screen.airflow.dag(screen.name), screen.airflow.waiting_start(screen.name)
    return screen.render(
        "overview.html",
        status,
        refusal=refusal,
        now=activity(head, definition, dag, waiting_start),
        dag=dag,
        waiting_start=waiting_start,
        reextractions=head.reextractions,
        may_finish=can_finish(head) and not (dag and dag.is_finishing),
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
def control_crawl(screen: CrawlScreen, verb: Verb) -> Response:
    actions = {"start": start, "resume": start, "pause": _pause, "stop": _stop, "finish": _finish, "revisit": _revisit}
    try:
        said = actions[verb](screen)
    except (UserError, Busy) as error:
        return _overview(screen, 400, refusal=str(error))
    screen.record(verb)
    return screen.redirect("", said)


def start(screen: CrawlScreen) -> str:
    """Raises if the run could not happen, or could never end."""
    _require_runnable(screen)
    control.resume(screen.crawl, screen.user.name)
    screen.airflow.run(screen.name, screen.user.name)
    return (
        "The crawl starts as soon as it can." if screen.airflow.waiting_start(screen.name) else "The crawl is started."
    )


def run_if_allowed(screen: CrawlScreen) -> str:
    """Has the work that waits in the crawl's log done, and nothing else. Says when that will be."""
    head = screen.crawl.log.read()
    if head.open and not can_finish(head):
        return f"after batch {head.open.number}, by the crawl's next run or when you press Finish on Overview"
    if not head.open and not screen.valid_definition:
        return "by the crawl's next run, which needs a valid definition"
    if not (screen.user.may_trigger(screen.name) and screen.airflow.finish(screen.name, screen.user.name)):
        return "by the crawl's next run"
    return _when_triggered_work_runs(screen)


def _when_triggered_work_runs(screen: CrawlScreen) -> str:
    dag = screen.airflow.dag(screen.name)
    return f"once Airflow can run it. {dag.stall.removesuffix('.')}" if dag and dag.stall else "in a moment"


def _pause(screen: CrawlScreen) -> str:
    """The DAGs stay unpaused, or the open batch would never be published."""
    screen.airflow.cancel_start(screen.name)
    control.pause(screen.crawl, screen.user.name)
    return "The crawl is paused. An open batch runs to its end."


def _stop(screen: CrawlScreen) -> str:
    screen.airflow.cancel_start(screen.name)
    control.stop(screen.crawl, screen.user.name)
    batch, dag = screen.crawl.log.read().open, screen.airflow.dag(screen.name)
    if batch and not batch.quarantine and (is_unattended(batch) or has_lost_its_run(batch, dag)):
        take_from_owner(screen.crawl, batch, screen.user.name)
        if screen.crawl.log.read().open:
            return f"The crawl is stopped. What it has fetched will be published {run_if_allowed(screen)}."
    return "The crawl is stopped. What it has fetched is kept."


def _finish(screen: CrawlScreen) -> str:
    _require_trigger(screen)
    if not can_finish(screen.head):
        raise Busy("Nothing waits that can be finished now.")
    if not screen.head.open and not screen.valid_definition:
        raise UserError("Pages cannot be extracted again without a valid definition.")
    if not screen.airflow.finish(screen.name, screen.user.name):
        raise UserError(f"Airflow does not have the DAG {FINISH_DAG}. See the import errors on its Dags page.")
    return f"It will be done {_when_triggered_work_runs(screen)}. Nothing is fetched."


def _revisit(screen: CrawlScreen) -> str:
    definition, dag = _require_runnable(screen), screen.airflow.dag(screen.name)
    if dag and dag.unread:
        raise UserError(dag.unread)
    if screen.head.paused or dag is None or dag.is_paused or dag.are_revisits_paused:
        raise UserError("No page is revisited while the crawl or one of its DAGs is paused. Start it first.")
    screen.airflow.revisit(screen.name, screen.user.name)
    return f"Every page will be fetched again{', from the next run on' if definition.batch.one_per_tick else ''}."


def _require_trigger(screen: CrawlScreen) -> None:
    if not screen.user.may_trigger(screen.name):
        raise HTTPException(403, f"You need the right to trigger the DAG of {screen.name}.")


def _require_runnable(screen: CrawlScreen) -> Definition:
    _require_trigger(screen)
    if not isinstance(screen.definition, Definition):
        raise UserError(f"{screen.name} cannot start without a valid definition.")
    if faults := screen.airflow.pool_faults(screen.definition.airflow):
        raise UserError("\n".join([f"{screen.name} cannot start, as its tasks would never run.", *faults]))
    return screen.definition


def _listed(screen: Screen, name: str, definition: Definition | BrokenDefinition | None) -> Listed:
    crawl = screen.lake.crawl(name)
    head = crawl.log.read()
    return Listed(
        name,
        activity(head, definition, screen.airflow.dag(name), screen.airflow.waiting_start(name)),
        live_progress(crawl, head.open) if head.open and not head.open.quarantine else None,
        figures.totals(crawl, head) if head.state else None,
    )
