"""Reads from Airflow's database how a crawl's runs stand, and why one failed or cannot go on."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from airflow.jobs.job import most_recent_job
from airflow.models import DagModel, DagRun, Pool, TaskInstance
from airflow.models.errors import ParseImportError
from airflow.models.serialized_dag import SerializedDagModel
from airflow.models.xcom import XComModel
from sqlalchemy import ColumnElement, and_, func, select
from sqlalchemy.orm import Session

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import FINISH_DAG
from crawlhouse.console.pools import pool_fault
from crawlhouse.console.ports import ACTIVE, Dag
from crawlhouse.orchestration.definitions import DIGEST_KEY, dag_digest
from crawlhouse.orchestration.names import (
    BROKEN_TASK,
    FAILURE_KEY,
    QUARANTINED,
    crawl_dag_id,
    revisit_dag_id,
)

_LONG_IN_QUEUE = timedelta(minutes=2)


def read_dag(session: Session, crawl: str) -> Dag | None:
    if (model := session.get(DagModel, crawl_dag_id(crawl))) is None:
        return None
    own = DagRun.dag_id == model.dag_id
    finishing = and_(DagRun.dag_id == FINISH_DAG, DagRun.conf["crawl"].as_string() == crawl)
    active = session.scalars(select(DagRun).where(own | finishing, DagRun.state.in_(ACTIVE)).order_by(DagRun.id)).all()
    finish_run = next((run for run in active if run.dag_id == FINISH_DAG), None)
    run = finish_run or (active[0] if active else _newest(session, own, finishing))
    failure = _failure(session, run) if run and run.state != "success" else None
    revisits = session.get(DagModel, revisit_dag_id(crawl))
    revisit_run = _newest(session, DagRun.dag_id == revisit_dag_id(crawl))
    return Dag(
        is_paused=model.is_paused,
        last_run=QUARANTINED if failure == QUARANTINED and not active else run and run.state,
        are_revisits_paused=revisits is None or revisits.is_paused,
        is_finishing=finish_run is not None,
        failure=None if failure == QUARANTINED else failure,
        stall=stall(session, run) if run and active else None,
        unread=_why_not_read(session, model) if model.is_stale else None,
        revisit_failure=_failure(session, revisit_run) if revisit_run and revisit_run.state == "failed" else None,
    )


def stall(session: Session, run: DagRun) -> str | None:
    """Why an active run will not end by itself, or not soon. A crawl's paused DAG is left to the caller."""
    model = session.get(DagModel, run.dag_id)
    if model is None or model.is_stale:
        return "Airflow has lost the DAG: its definition is gone, or its file has an import error."
    if model.is_paused and run.dag_id == FINISH_DAG:
        return f"The DAG {FINISH_DAG} is paused in Airflow."
    if not _is_alive(session, "SchedulerJob"):
        return "Airflow's scheduler is not running."
    tasks, pools = tasks_of(session, run), {str(pool.pool): pool for pool in session.scalars(select(Pool))}
    slots = {name: pool.slots for name, pool in pools.items()}
    for task in tasks:
        if task.state in (None, "scheduled", "up_for_retry") and (fault := pool_fault(task.pool, slots)):
            return fault
    if any(task.state == "running" for task in tasks):
        return None
    for task in tasks:
        if task.state == "queued":
            is_late = task.queued_dttm and task.queued_dttm < datetime.now(UTC) - _LONG_IN_QUEUE
            return f"No worker has taken up the task {task.task_id}." if is_late else None
    for task in tasks:
        if task.state == "scheduled" and pools[task.pool].open_slots(session=session) < 1:
            return f"Other tasks fill every slot of the pool {task.pool}."
    return None


def why_unread(session: Session, definition: Definition) -> str | None:
    """None once a run that is triggered would follow this definition.

    A DAG's row is written before its serialized form, and a run takes its pools and retries from the latter.
    """
    dag_id = crawl_dag_id(definition.name)
    model, dag = session.get(DagModel, dag_id), SerializedDagModel.get_dag(dag_id, session=session)
    if model and not model.is_stale and dag and dag.default_args.get(DIGEST_KEY) == dag_digest(definition):
        return None
    return _why_not_read(session, model or session.get(DagModel, FINISH_DAG))


def tasks_of(session: Session, run: DagRun) -> Sequence[TaskInstance]:
    return session.scalars(select(TaskInstance).filter_by(dag_id=run.dag_id, run_id=run.run_id)).all()


def _why_not_read(session: Session, sibling: DagModel | None) -> str:
    """`sibling` is any DAG of the file that defines the crawls."""
    errors = select(ParseImportError.id).limit(1)
    if session.scalar(errors.where(ParseImportError.filename == sibling.relative_fileloc) if sibling else errors):
        return "Airflow cannot read the DAGs' file. See the import errors on its Dags page."
    if not _is_alive(session, "DagProcessorJob"):
        return "Airflow's DAG processor is not running."
    return "Airflow has yet to read the saved definition."


def _newest(session: Session, *kinds: ColumnElement[bool]) -> DagRun | None:
    """One query for each kind of run can use an index. A single query with OR would sort the DAG's whole history."""
    ids = [session.scalar(select(func.max(DagRun.id)).where(kind)) for kind in kinds]
    return session.get(DagRun, max(filter(None, ids))) if any(ids) else None


def _failure(session: Session, run: DagRun) -> str | None:
    """A task leaves its reason as an XCom, which Airflow clears when the task is tried again."""
    reasons = select(XComModel.value).filter_by(dag_id=run.dag_id, run_id=run.run_id, key=FAILURE_KEY)
    if (reason := session.scalar(reasons.order_by(XComModel.timestamp).limit(1))) or run.state != "failed":
        return reason and str(reason)
    failed = next((task.task_id for task in tasks_of(session, run) if task.state == "failed"), None)
    if failed == BROKEN_TASK:
        return "The definition could not be used at that time."
    if failed:
        return f"The task {failed} was killed, for example for lack of memory, or somebody marked it as failed."
    return "Somebody marked the run as failed in Airflow."


def _is_alive(session: Session, job_type: str) -> bool:
    job = most_recent_job(job_type, session=session)
    return job is not None and job.is_alive()
