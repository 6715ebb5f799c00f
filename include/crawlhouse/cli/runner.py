"""Runs batches on this machine, through the same stages as Airflow, with a process for each shard."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from crawlhouse.cli.display import Display
from crawlhouse.cli.shard_process import ShardProcess
from crawlhouse.config.alerts import channel_names
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import Quarantined
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import OpenBatch, Owner, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.owners import local_owner
from crawlhouse.query.empty_run import explain_empty_run
from crawlhouse.query.progress import ProgressWatcher, describe
from crawlhouse.stages.alert import alert, require_channels
from crawlhouse.stages.check.validation import preload
from crawlhouse.stages.plan import Idle, plan
from crawlhouse.system.plurals import counted
from crawlhouse.system.signals import on_stop_signal

MAX_IDLE = 60


class Runner:
    def __init__(self, lake: Lake, definition: Definition, deployment: Deployment) -> None:
        self._lake, self._definition, self._deployment = lake, definition, deployment
        self._stopping = threading.Event()
        self._display = Display()
        self._processes: list[ShardProcess] = []
        self._cleanup = ExitStack()
        self._first_batch: OpenBatch | None = None
        self._stored = 0  # documents

    def run(self, batches: int | None, *, adopt: bool) -> None:
        require_channels(channel_names(self._definition.alerts), self._deployment.channel_url)
        done = 0
        with local_owner() as owner, self._cleanup, self._display, self._quarantine_alert(), on_stop_signal(self._stop):
            while done != batches and not self._stopping.is_set():
                self._display.show("Planning")
                planned = plan(
                    self._lake,
                    self._definition,
                    owner,
                    self._deployment,
                    is_gone=lambda _: adopt and not done,  # noqa: B023
                    max_idle=MAX_IDLE,
                )
                if isinstance(planned, Ticket):
                    self._run_batch(planned)
                    done += 1
                elif not self._wait(planned):
                    break
            if not done:  # an earlier run may have left messages
                self._alert()

    def finish_each(self, open_batches: Callable[[Owner], Iterable[Ticket]]) -> int:
        """Runs batches that `plan` does not open, such as re-extractions, and returns their number."""
        done = 0
        with local_owner() as owner, self._cleanup, self._display, self._quarantine_alert():
            for ticket in open_batches(owner):
                self._run_batch(ticket)
                done += 1
        return done

    def show(self, activity: str) -> None:
        self._display.show(activity)

    def why_nothing_was_stored(self) -> list[str]:
        """The lines of a run's summary that say so. There are none if it stored something."""
        if self._stored:
            return []
        if self._stopping.is_set():
            return ["Nothing was stored before the run was stopped."]
        return explain_empty_run(self._lake.crawl(self._definition.name), self._first_batch)

    def shells_stored(self, views: Engine) -> list[str]:
        """The lines of a run's summary about the pages that it stored empty, as rendering is off."""
        if self._first_batch is None or self._definition.render.when != "never":
            return []
        (shells,) = views.records("query/unrendered_shells", batch=self._first_batch.number)
        if not (count := shells["pages"]):
            return []
        pages = "1 page is" if count == 1 else f"{count:,} pages are"
        return [
            f"{pages} empty until JavaScript runs, such as {shells['example']}",
            "Add --render auto, or `render: auto` in the definition, to run such pages in a browser.",
        ]

    def _run_batch(self, ticket: Ticket) -> None:
        # Great Expectations takes seconds to import, which a slice spends waiting on the network anyway.
        importing = threading.Thread(target=preload, daemon=True)
        importing.start()
        batch = self._run_shards(ticket)
        self._display.show(f"Batch {ticket.batch}: merging, checking and publishing")
        importing.join()
        from crawlhouse.stages.check import check
        from crawlhouse.stages.merge import merge
        from crawlhouse.stages.publish import publish

        counts = merge(self._lake, ticket, functions=self._deployment.functions)
        check(self._lake, ticket)
        publish(self._lake, ticket)
        self._stored += counts["added"] + counts["changed"]
        self._display.say(_summary(batch, counts))
        self._alert()

    def _alert(self) -> None:
        alert(self._lake.crawl(self._definition.name), self._deployment.channel_url)

    @contextmanager
    def _quarantine_alert(self) -> Iterator[None]:
        try:
            yield
        except Quarantined:
            self._alert()
            raise

    def _run_shards(self, ticket: Ticket) -> OpenBatch:
        crawl = self._lake.crawl(ticket.crawl)
        batch = crawl.log.read().require_owner(ticket)
        self._first_batch = self._first_batch or batch
        self._start_processes(ticket.shards)
        for shard, process in enumerate(self._processes[: ticket.shards]):
            process.start(ticket, shard)
        with ProgressWatcher(crawl, batch) as watcher:
            while running := [process for process in self._processes if process.is_busy()]:
                for process in running if self._stopping.is_set() else ():
                    process.stop_fetching()
                running[0].is_busy(wait=0.5)
                if batch.kind != "crawl":
                    self._display.show(f"Batch {ticket.batch}: extracting")
                elif watcher.latest.requests:
                    self._display.show(f"Batch {ticket.batch}: {describe(watcher.latest)}")
        return batch

    def _start_processes(self, count: int) -> None:
        while len(self._processes) < count:
            self._processes.append(self._cleanup.enter_context(ShardProcess(self._deployment)))

    def _wait(self, idle: Idle) -> bool:
        """Sleeps until there is work. Returns False at once if there is none within `MAX_IDLE`."""
        if idle.next_at is None:
            return False
        if (seconds := idle.next_at - time.time()) > MAX_IDLE:
            moment = datetime.fromtimestamp(idle.next_at, UTC)
            self._display.say(f"Nothing more can be fetched until {moment:%Y-%m-%d %H:%M:%S} UTC.")
            return False
        self._display.show(f"Waiting {seconds:.0f} s for the next URL to come due")
        self._stopping.wait(seconds)
        return True

    def _stop(self) -> None:
        self._stopping.set()
        self._display.say("Publishing what has been fetched. Ctrl-C again stops at once.")


def _summary(batch: OpenBatch, counts: dict[str, int]) -> str:
    visits = counted(counts["requests"], "capture" if batch.kind == "import" else "request")
    changes = ", ".join(f"{counts[name]:,} {name}" for name in ("added", "changed", "removed"))
    return f"Batch {batch.number}: {visits}, {counted(counts['errors'], 'error')}, {changes}."
