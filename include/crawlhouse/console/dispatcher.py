"""Carries out the starts and stops that cannot happen at once. Each API server does this in a thread of its own.

A start that waits is an Airflow Variable, so it outlives the server. It is deleted in the transaction that makes its
run, so several servers make one run between them.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from airflow.api.common.trigger_dag import trigger_dag
from airflow.models import DagModel, DagRun, Variable
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState, State
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import FINISH_DAG, Deployment
from crawlhouse.console import audit_log
from crawlhouse.console.dag_state import stall, tasks_of, why_unread
from crawlhouse.console.ports import ACTIVE
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.head import Owner
from crawlhouse.lake.lake import Lake
from crawlhouse.orchestration.definitions import own_definition
from crawlhouse.orchestration.names import crawl_dag_id, crawl_of, revisit_dag_id

log = logging.getLogger(__name__)

_START = "crawlhouse_start."
_POLL_SECONDS = 2


@contextmanager
def transaction() -> Iterator[Session]:
    """Not the thread's shared session, which any function of Airflow's may commit and close."""
    with create_session(scoped=False) as session:
        yield session


def trigger(session: Session, dag_id: str, author: str | None, **options: Any) -> None:
    trigger_dag(dag_id, triggered_by=DagRunTriggeredByType.UI, triggering_user_name=author, session=session, **options)


def trigger_finish(session: Session, crawl: str, author: str | None) -> bool:
    """False if Airflow does not have that DAG."""
    if (model := session.get(DagModel, FINISH_DAG)) is None or model.is_stale:
        return False
    trigger(session, FINISH_DAG, author, conf={"crawl": crawl})
    return True


class RunDispatcher:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._failures: dict[str, type[Exception]] = {}

    def start(self, crawl: str, author: str) -> None:
        with transaction() as session:
            Variable.set(_START + crawl, author, description="Airflow is about to make its run.", session=session)
        self._start_or_say_why_not(crawl)

    def waiting_start(self, crawl: str) -> str | None:
        with transaction() as session:
            return session.scalar(select(Variable.description).filter_by(key=_START + crawl))

    def cancel_start(self, crawl: str) -> None:
        with transaction() as session:
            _take_start(session, crawl)

    def run_for_ever(self) -> NoReturn:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._logged("look for waiting starts and stops"):
                self._dispatch()

    def _dispatch(self) -> None:
        with transaction() as session:
            starts = session.scalars(select(Variable.key).where(Variable.key.startswith(_START, autoescape=True))).all()
            of_crawls = DagRun.dag_id.startswith(crawl_dag_id(""), autoescape=True)
            runs = session.scalars(select(DagRun.id).where(of_crawls, DagRun.state.in_(ACTIVE))).all()
        for run in runs:
            with self._logged(f"see whether run {run} was stopped"):
                self._end_if_stopped(run)
        for key in starts:
            self._start_or_say_why_not(key.removeprefix(_START))

    def _start_or_say_why_not(self, crawl: str) -> None:
        with self._logged(f"start {crawl}"):
            try:
                self._try_start(crawl)
            except Exception as error:
                reason = f"It met an unexpected error ({type(error).__name__}). The API server's log has the details."
                with transaction() as session:
                    if request := _start_request(session, crawl):
                        request.description = reason
                raise

    def _try_start(self, crawl: str) -> None:
        with transaction() as session:
            if (request := _start_request(session, crawl)) is None:
                return
            try:
                reason = self._obstacle(session, own_definition(self._deployment.crawls, crawl))
            except UserError as error:  # such as a definition that was deleted, which may be back much later
                if _take_start(session, crawl):
                    audit_log.record(session, crawl, request.get_val(), "start failed", str(error))
                return
            except CrawlhouseError:
                reason = "The crawl's definition or its lake cannot be read."
            if reason:
                request.description = reason
            elif _take_start(session, crawl):
                both = DagModel.dag_id.in_([crawl_dag_id(crawl), revisit_dag_id(crawl)])
                session.execute(update(DagModel).where(both).values(is_paused=False))
                trigger(session, crawl_dag_id(crawl), request.get_val())

    def _obstacle(self, session: Session, definition: Definition) -> str | None:
        from crawlhouse.operations.discard import is_unattended

        if reason := why_unread(session, definition):
            return reason
        batch = Lake(self._deployment.lake).crawl(definition.name).log.read().open
        if batch and batch.owner.dag_id is None and not is_unattended(batch):  # the run would be skipped
            return f"Batch {batch.number} is open, and owned by {batch.owner}."
        return None

    def _end_if_stopped(self, run_key: int) -> None:
        """A run ends its stopped batch itself, unless its tasks cannot start. Then the finish DAG takes over."""
        with transaction() as session:
            run = session.get_one(DagRun, run_key)
            if not (session.get_one(DagModel, run.dag_id).is_paused or stall(session, run)):
                return
            tasks = tasks_of(session, run)
            if any(task.state == "running" for task in tasks):
                return
            from crawlhouse.operations.finish import can_finish, take_from_owner

            crawl = Lake(self._deployment.lake).crawl(str(crawl_of(run.dag_id)))
            head = crawl.log.read()
            if (batch := head.open) and batch.owner == Owner.airflow(run.dag_id, run.run_id) and not batch.quarantine:
                if head.stopped_batch != batch.number:
                    return
                take_from_owner(crawl, batch, "the console")
            elif not head.paused or any(task.state == "up_for_retry" for task in tasks):
                return  # a `publish` that is to be retried still owes its event
            for task in tasks:
                if task.state in State.unfinished:
                    task.set_state(State.SKIPPED, session=session)
            run.set_state(DagRunState.SUCCESS)
            if can_finish(crawl.log.read()):
                trigger_finish(session, crawl.name, None)

    @contextmanager
    def _logged(self, what: str) -> Iterator[None]:
        """A failure must not hold up other crawls. It is tried again at every round, but logged only once."""
        try:
            yield
        except Exception as error:
            if self._failures.get(what) is not type(error):
                log.exception("Could not %s. It will be tried again.", what)
            self._failures[what] = type(error)
        else:
            self._failures.pop(what, None)


def _start_request(session: Session, crawl: str) -> Variable | None:
    return session.scalar(select(Variable).filter_by(key=_START + crawl))


def _take_start(session: Session, crawl: str) -> bool:
    deleted = session.connection().execute(delete(Variable).filter_by(key=_START + crawl))
    return deleted.rowcount == 1
