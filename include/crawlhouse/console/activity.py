"""What a crawl is doing now, and what it does next, from its log and its DAG."""

from __future__ import annotations

from dataclasses import dataclass

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import BrokenDefinition
from crawlhouse.console.ports import ACTIVE, Dag
from crawlhouse.lake.head import Head, OpenBatch
from crawlhouse.operations.discard import is_unattended
from crawlhouse.operations.finish import can_finish

_BEING_PUBLISHED = "What has been fetched is being published."


@dataclass(frozen=True)
class Activity:
    state: str
    tone: str
    meaning: str
    verbs: tuple[str, ...]


def activity(
    head: Head, definition: Definition | BrokenDefinition | None, dag: Dag | None, waiting_start: str | None = None
) -> Activity:
    batch = head.open
    if batch and batch.quarantine:
        return Activity("quarantined", "bad", f"Batch {batch.number} failed its checks, and awaits a decision.", ())
    if dag and dag.is_finishing and (batch is None or can_finish(head)):
        if dag.stall:
            return Activity("blocked", "bad", f"What was asked for waits. {dag.stall}", ())
        return Activity("finishing", "busy", "What was asked for is being done. Nothing is fetched.", ())
    if isinstance(definition, BrokenDefinition):
        return Activity("broken", "bad", "Its definition cannot be used.", ("stop",) if batch or waiting_start else ())
    if batch:
        return _with_batch(head, batch, dag)
    if definition is None:
        return Activity("lake only", "", "It has no definition here, so Airflow does not run it.", ())
    if head.paused:
        return _while_paused(head)
    if waiting_start:
        return Activity("starting", "busy", f"The start waits. {waiting_start}", ("stop",))
    if dag is None:
        return Activity("new", "", "Airflow has yet to read its definition. A start waits for that.", ("start",))
    if dag.unread:
        return Activity("blocked", "bad", f"It cannot run. {dag.unread}", ("start", "pause"))
    return _between_batches(head, definition, dag)


def has_lost_its_run(batch: OpenBatch, dag: Dag | None) -> bool:
    """Whether the batch belongs to an Airflow run, and the crawl's runs are all over or deleted."""
    return batch.owner.dag_id is not None and dag is not None and dag.last_run not in ACTIVE


def _with_batch(head: Head, batch: OpenBatch, dag: Dag | None) -> Activity:
    is_stopped, start = head.stopped_batch == batch.number, "resume" if head.paused else "start"
    is_on_its_way = dag is not None and dag.last_run in ACTIVE and not dag.is_paused
    if (is_unattended(batch) or has_lost_its_run(batch, dag)) and not is_on_its_way:
        verbs = (start,) if can_finish(head) or batch.kind != "crawl" else (start, "stop")
        if dag and dag.failure and batch.owner.dag_id:
            return Activity("failing", "bad", f"Its last run failed, and left batch {batch.number} open.", verbs)
        return Activity("waiting", "warn", f"Batch {batch.number} is open, and no run is working on it.", verbs)
    if dag and batch.owner.dag_id and not is_stopped:
        if dag.is_paused:
            meaning = f"Batch {batch.number} is open, but the DAG is paused."
            return Activity("suspended", "warn", meaning, ("resume", "stop"))
        if dag.stall:
            meaning = f"Batch {batch.number} cannot go on. {dag.stall} Stop ends it, and keeps what was fetched."
            return Activity("blocked", "bad", meaning, ("stop",))
    if is_stopped:
        return Activity("stopping", "warn", _BEING_PUBLISHED, ("resume",) * head.paused)
    if head.paused:
        return Activity("pausing", "warn", f"Batch {batch.number} runs to its end.", ("resume", "stop"))
    return Activity("running", "busy", f"Batch {batch.number} is open.", ("pause", "stop"))


def _while_paused(head: Head) -> Activity:
    is_stopped = head.stopped_batch == head.last_batch
    if head.copying:  # the batch is no longer open, but its rows cannot be read yet
        return Activity("stopping" if is_stopped else "pausing", "warn", _BEING_PUBLISHED, ("resume",))
    meaning = "No batch is opened, and no revisit queued."
    return Activity("stopped" if is_stopped else "paused", "warn", meaning, ("resume",))


def _between_batches(head: Head, definition: Definition, dag: Dag) -> Activity:
    upcoming = "Its DAG is paused in Airflow." if dag.is_paused else _next_runs(head, definition, dag)
    if dag.last_run == "failed":
        return Activity("failing", "bad", f"Its last run failed. {upcoming}", ("start", "pause"))
    if dag.is_paused:
        return Activity("off", "", upcoming, ("start",))
    if dag.stall:
        return Activity("blocked", "bad", f"Its run cannot go on. {dag.stall}", ("stop",))
    if dag.last_run in ACTIVE:
        return Activity("planning", "busy", "A run is looking for work.", ("pause", "stop"))
    only_on_request = head.last_published and not (definition.revisit.schedule or dag.are_revisits_paused)
    return Activity("idle", "good", upcoming, ("start", "revisit", "pause") if only_on_request else ("start", "pause"))


def _next_runs(head: Head, definition: Definition, dag: Dag) -> str:
    ticks, revisits = (None if each == "@once" else each for each in (definition.schedule, definition.revisit.schedule))
    runs = f"It next runs on the schedule {ticks}" if ticks else "It next runs when it is started"
    if not revisits:
        return f"{runs}. Pages are revisited only on request."
    if dag.are_revisits_paused:
        return f"{runs}. No page is revisited, as the revisit DAG is paused in Airflow."
    if definition.batch.one_per_tick:
        return f"{runs}, and then also revisits the pages that are due."
    if ticks or head.last_batch:
        return f"{runs}, or by itself when pages are due for a revisit (revisit.schedule is {revisits})."
    return f"{runs}. After that it revisits pages by itself (revisit.schedule is {revisits})."
