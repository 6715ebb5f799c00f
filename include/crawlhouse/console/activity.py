"""What a crawl is doing now, from its log and its DAG."""

from __future__ import annotations

from dataclasses import dataclass

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import BrokenDefinition
from crawlhouse.console.ports import Dag
from crawlhouse.lake.head import Head


@dataclass(frozen=True)
class Activity:
    state: str
    tone: str
    meaning: str
    verbs: tuple[str, ...]


def activity(head: Head, definition: Definition | BrokenDefinition | None, dag: Dag | None) -> Activity:
    batch, last_run = head.open, dag and dag.last_run
    if batch and batch.quarantine:
        return Activity("quarantined", "bad", f"Batch {batch.number} failed its checks, and awaits a decision.", ())
    if isinstance(definition, BrokenDefinition):
        return Activity("broken", "bad", "Its definition cannot be used.", ("stop",) if batch else ())
    is_orphan = batch is not None and (batch.released or batch.owner.dag_id is not None)
    if dag and last_run == "failed" and (is_orphan or not (batch or head.paused)):
        return Activity("failing", "bad", "Its last run failed. The DAG's log says why.", ("start", "pause"))
    if batch and is_orphan and dag and dag.is_paused:
        return Activity("suspended", "warn", f"Batch {batch.number} is open, but the DAG is paused.", ("resume",))
    if batch and head.stopped_batch == batch.number:
        return Activity("stopping", "warn", "What has been fetched is being published.", ("resume",) * head.paused)
    if batch and head.paused:
        return Activity("pausing", "warn", f"Batch {batch.number} runs to its end.", ("resume", "stop"))
    if batch:
        return Activity("running", "busy", f"Batch {batch.number} is open.", ("pause", "stop"))
    if definition is None:
        return Activity("lake only", "", "It has no definition here, so Airflow does not run it.", ())
    if head.paused:
        state = "stopped" if head.stopped_batch == head.last_batch else "paused"
        return Activity(state, "warn", "No batch is opened, and no revisit queued.", ("resume",))
    if dag is None:
        return Activity("new", "", "Airflow has yet to read its definition. A start waits for that.", ("start",))
    if dag.is_paused:
        return Activity("off", "", "Its DAG is paused in Airflow.", ("start",))
    if last_run in ("queued", "running"):
        return Activity("planning", "busy", "A run is looking for work.", ("pause", "stop"))
    when = f"on the schedule {definition.schedule}" if definition.schedule else "when it is started"
    return Activity("idle", "good", f"It next runs {when}.", ("start", "pause"))
