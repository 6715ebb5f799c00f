"""The Airflow tasks. Each calls one stage, and turns its result into a success, a skip or a failure.

Each imports its own stage, because the DAG file is parsed every few seconds, and again by every task.
"""

from __future__ import annotations

import signal
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowRuntimeError, AirflowSkipException

from crawlhouse.config.alerts import channel_names
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import FINISH_DAG, Deployment
from crawlhouse.errors import Busy, Quarantined, UserError
from crawlhouse.orchestration import metrics
from crawlhouse.orchestration.assets import batches_asset
from crawlhouse.orchestration.connections import channel_url, with_connections
from crawlhouse.orchestration.definitions import own_definition
from crawlhouse.orchestration.failures import terminal_errors
from crawlhouse.orchestration.params import with_params
from crawlhouse.system.signals import on_stop_signal

if TYPE_CHECKING:
    from crawlhouse.lake.head import Owner, Ticket
    from crawlhouse.lake.lake import Lake

TICKET_KEY = "ticket"
DumpedTicket = dict[str, Any]


class CrawlTasks:
    def __init__(self, crawl: str, deployment: Deployment) -> None:
        self._crawl = crawl
        self._deployment = deployment

    @terminal_errors()
    def plan(self) -> list[int]:
        """Opens or adopts a batch, and lists its shards. Skips the run when there is nothing for it to do."""
        context = get_current_context()
        run, params = context["dag_run"], context["params"]
        if run.run_type == "backfill":
            raise AirflowSkipException("A backfill fetches nothing: the web of a past date cannot be crawled.")

        from crawlhouse.lake.head import Owner, Ticket
        from crawlhouse.stages.alert import require_channels
        from crawlhouse.stages.plan import plan

        definition = with_params(self._definition(), params)
        require_channels(channel_names(definition.alerts), partial(channel_url, self._deployment))
        self._wait_for_finish_run()
        try:
            with metrics.timed(self._crawl, "plan"):
                planned = plan(
                    self._lake(),
                    definition,
                    Owner.airflow(run.dag_id, run.run_id),
                    with_connections(self._deployment, definition),
                    is_gone=lambda owner: params["adopt"] or _run_is_over(owner),
                    max_idle=_max_idle(definition),
                )
        except Busy as error:
            raise AirflowSkipException(f"{error} To take it over, trigger this DAG with `adopt`.") from None
        except Quarantined:
            self.alert()
            raise
        if not isinstance(planned, Ticket):
            self.alert()  # an earlier run may have left messages
            raise AirflowSkipException(_nothing_due(planned.next_at))
        context["ti"].xcom_push(TICKET_KEY, planned.model_dump(mode="json"))
        return list(range(planned.shards))

    @terminal_errors()
    def fetch(self, ticket: DumpedTicket, shard: int) -> dict[str, int]:
        """Fetches one shard's sites into WARC files until its time is up or it gets SIGTERM. A retry goes on."""
        from crawlhouse.lake.batch import BatchContext
        from crawlhouse.stages.fetch import fetch

        lake, loaded = self._lake(), _load(ticket)
        definition, stop = BatchContext(lake, loaded).definition, threading.Event()
        _extend_timeout(fetch_timeout(definition))
        with metrics.timed(self._crawl, "fetch"), on_stop_signal(stop.set):
            counts = fetch(lake, loaded, shard, with_connections(self._deployment, definition), stop=stop)
        metrics.count(self._crawl, "fetch", counts)
        return counts

    @terminal_errors()
    def extract(self, ticket: DumpedTicket, shard: int) -> dict[str, int]:
        """Turns one shard's WARC files into documents."""
        from crawlhouse.stages.extract import extract

        with metrics.timed(self._crawl, "extract"):
            counts = extract(self._lake(), _load(ticket), shard, functions=self._deployment.functions)
        metrics.count(self._crawl, "extract", counts)
        return counts

    @terminal_errors()
    def merge(self, ticket: DumpedTicket) -> dict[str, int]:
        """Joins the shards' work: finds the unseen URLs and the duplicates."""
        from crawlhouse.stages.merge import merge

        with metrics.timed(self._crawl, "merge"):
            return merge(self._lake(), _load(ticket), functions=self._deployment.functions)

    @terminal_errors()
    def check(self, ticket: DumpedTicket) -> None:
        """The quality gate. A batch that fails it is quarantined, and nothing of it is published."""
        from crawlhouse.stages.check import check

        try:
            with metrics.timed(self._crawl, "check"):
                check(self._lake(), _load(ticket))
        except Quarantined:
            metrics.count(self._crawl, "check", {"quarantines": 1})
            self.alert()
            raise

    @terminal_errors()
    def publish(self, ticket: DumpedTicket, merged: dict[str, int]) -> dict[str, int]:
        """Commits the batch, copies it into the tables, announces its paths and its counts, and sends its alerts."""
        published = self._publish(ticket, merged)
        get_current_context()["outlet_events"][batches_asset(self._crawl)].extra = published
        return dict(published["rows"])

    @terminal_errors()
    def chain(self) -> None:
        """Starts the next run if work remains. Otherwise it is skipped, as any task that succeeds emits its event."""
        from crawlhouse.stages.plan import has_work

        definition = self._definition()
        if not has_work(self._lake(), definition, _max_idle(definition)):
            raise AirflowSkipException("Nothing more is due.")

    def finish(self) -> dict[str, Any] | None:
        """Takes one batch that needs no request through all its stages. Gives the `extra` of its event."""
        from crawlhouse.lake.head import Owner
        from crawlhouse.operations.finish import next_batch

        if self._crawl not in [crawl.name for crawl in self._lake().crawls()]:  # the name may have been typed
            raise UserError(f"The lake has no crawl called {self._crawl!r}.")
        run = get_current_context()["dag_run"]
        owner = Owner.airflow(run.dag_id, run.run_id)
        try:
            taken = next_batch(self._lake().crawl(self._crawl), owner, self._definition, _run_is_over)
        except Busy as error:
            raise AirflowSkipException(str(error)) from None
        if taken is None:
            return None
        ticket = taken.model_dump(mode="json")
        for shard in range(taken.shards):
            if not self._is_fetched(taken, shard):  # its batch was stopped, so this only closes the shard
                self.fetch(ticket, shard)
            self.extract(ticket, shard)
        merged = self.merge(ticket)
        self.check(ticket)
        return self._publish(ticket, merged)

    def has_more_to_finish(self) -> bool:
        from crawlhouse.operations.finish import can_finish

        return can_finish(self._lake().crawl(self._crawl).log.read())

    def alert(self) -> None:
        """A step of other tasks, and no task of its own. It never fails."""
        from crawlhouse.stages.alert import alert

        if sent := alert(self._lake().crawl(self._crawl), partial(channel_url, self._deployment)):
            metrics.count(self._crawl, "alert", {"messages": sent})

    def _publish(self, ticket: DumpedTicket, merged: dict[str, int]) -> dict[str, Any]:
        from crawlhouse.stages.publish import publish

        with metrics.timed(self._crawl, "publish"):
            published = publish(self._lake(), _load(ticket))
        metrics.count(self._crawl, "publish", {"batches": 1, **merged})
        self.alert()
        return published.model_dump(mode="json")

    def _is_fetched(self, ticket: Ticket, shard: int) -> bool:
        from crawlhouse.lake.batch import BatchContext

        return BatchContext(self._lake(), ticket).shard_log(shard).read().fetched

    def _wait_for_finish_run(self) -> None:
        """To skip this run, as for any other owner, would lose a start or break the chain of runs."""
        log = self._lake().crawl(self._crawl).log
        while (batch := log.read().open) and batch.owner.dag_id == FINISH_DAG and not _run_is_over(batch.owner):
            time.sleep(2)

    def _definition(self) -> Definition:
        return own_definition(self._deployment.crawls, self._crawl)

    def _lake(self) -> Lake:
        from crawlhouse.lake.lake import Lake

        return Lake(self._deployment.lake)


def fetch_timeout(definition: Definition) -> timedelta:
    """A slice may wait as long as its duration for its first host."""
    return timedelta(seconds=definition.airflow.task_timeout + 2 * definition.batch.duration)


def _extend_timeout(timeout: timedelta) -> None:
    """Moves Airflow's alarm, since a triggered or adopted batch may be longer than the DAG's definition says."""
    if 0 < signal.getitimer(signal.ITIMER_REAL)[0] < timeout.total_seconds():
        signal.setitimer(signal.ITIMER_REAL, timeout.total_seconds())


def _load(ticket: DumpedTicket) -> Ticket:
    from crawlhouse.lake.head import Ticket

    return Ticket.model_validate(ticket)


def _max_idle(definition: Definition) -> float:
    """How long a slice may wait for a slow host."""
    return max(60.0, definition.batch.duration)


def _run_is_over(owner: Owner) -> bool:
    if owner.dag_id is None or owner.run_id is None:
        return False
    try:
        return get_current_context()["ti"].get_dagrun_state(owner.dag_id, owner.run_id) in ("success", "failed")
    except AirflowRuntimeError as error:
        # A run that was deleted would otherwise own its batch for ever.
        if (error.error.detail or {}).get("status_code") == HTTPStatus.NOT_FOUND:
            return True
        raise


def _nothing_due(next_at: float | None) -> str:
    if next_at is None:
        return "Nothing is due."
    return f"Nothing is due until {datetime.fromtimestamp(next_at, UTC):%Y-%m-%d %H:%M:%S} UTC."
