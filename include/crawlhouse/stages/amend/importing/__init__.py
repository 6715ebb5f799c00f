"""Import: other tools' web archives become batches, which then pass the usual stages. No site is asked for anything.

The files are read once to list their captures. A plan then says which go in, and each batch reads its own again.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from threading import Event
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import Busy
from crawlhouse.frontier.scope import stored_scope
from crawlhouse.frontier.topic import current_topic
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.batch import BatchContext, finish_copying
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, Owner, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.owners import adopt, is_dead
from crawlhouse.lake.purges import PURGED, Purged
from crawlhouse.lake.rows import from_arrow, write_rows
from crawlhouse.lake.state_files import attach_state
from crawlhouse.stages.amend import open_amendment
from crawlhouse.stages.amend.importing.captures import ArchivedCapture, Archives
from crawlhouse.stages.amend.importing.files import warc_files
from crawlhouse.stages.amend.importing.plan import ImportPlanner
from crawlhouse.stages.amend.importing.summary import OLDER, ImportSummary
from crawlhouse.stages.amend.importing.visits import CaptureVisitor, result_of
from crawlhouse.stages.fetch.hosts import Hosts
from crawlhouse.stages.fetch.lease import Lease
from crawlhouse.stages.fetch.recorder import Recorder
from crawlhouse.system.hardware import cores
from crawlhouse.system.read_ahead import in_order
from crawlhouse.system.sandbox import Sandbox, sandbox_for
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import DOCUMENTS

log = logging.getLogger(__name__)

CAPTURES_IN_A_BATCH = 5000  # which bounds the memory that `merge` needs


class Importer:
    def __init__(
        self,
        crawl: Crawl,
        definition: Definition,
        deployment: Deployment,
        admit: Callable[[Crawl, Head, Definition, Deployment], Head],
        progress: Callable[[str], None] = lambda activity: None,
    ) -> None:
        """`admit` is that of the stage `plan`, which brings the crawl's scope in line with its definition."""
        self._crawl, self._definition, self._deployment = crawl, definition, deployment
        self._admit, self._progress = admit, progress
        self.summary = ImportSummary()

    def open_each(self, names: Sequence[str], owner: Owner, warm: Sandbox | None = None) -> Iterator[Ticket]:
        """The batches that import these files, even in a paused crawl. Finish each before taking the next."""
        timeout = self._definition.extract.timeout
        with scratch_folder() as scratch, sandbox_for(warm, cores(), timeout) as sandbox:
            files = [file for name in dict.fromkeys(names) for file in warc_files(name, scratch)]
            archives = Archives(files, self._definition, self._crawl.store, scratch)
            visitor = CaptureVisitor(self._definition, self._deployment, archives, sandbox)
            self._crawl.lake.exists()  # which refuses a newer format
            yield from self._left_open(owner)
            self._admitted()  # so that a fault of the definition's shows before the files are read
            listed = write_rows(scratch / "listed", ArchivedCapture, archives.captures(self.summary, self._progress))
            planner = ImportPlanner(self._crawl, self._admitted(), self._definition, archives, sandbox)
            planner.write(listed, scratch / "plan", self.summary, self._progress)
            for planned in _batches_of(scratch / "plan"):
                if ticket := self._open(planned, visitor, owner):
                    yield ticket
                    self.summary.batches += 1
                    if commit := self._crawl.log.read().commit_of(ticket.batch):
                        self.summary.versions += commit.rows[DOCUMENTS.name]

    def _left_open(self, owner: Owner) -> Iterator[Ticket]:
        """The batch of an import that was killed. It holds the captures that were stored by then."""
        batch = finish_copying(self._crawl).open
        if batch is None or batch.kind != "import" or batch.quarantine:
            return
        if (batch.released or is_dead(batch.owner)) and (ticket := adopt(self._crawl, batch, owner)):
            log.info("Finishing batch %d, which an earlier import left open.", batch.number)
            yield ticket

    def _idle_head(self) -> Head:
        head = finish_copying(self._crawl)
        try:
            head.require_idle(self._crawl.name)
        except Busy as error:
            raise Busy(
                f"{error} Pause {self._crawl.name}, let that batch finish, and run the import again. "
                f"If its owner has died, `crawlhouse run {self._crawl.name} --adopt` finishes the batch."
            ) from None
        return head

    def _admitted(self) -> Head:
        head = self._idle_head()
        while (now := self._admit(self._crawl, head, self._definition, self._deployment)) != head:
            head = self._idle_head() if now.open else now
        return head

    def _open(self, planned: pa.Table, visitor: CaptureVisitor, owner: Owner) -> Ticket | None:
        """The batch is opened first, and stored a segment at a time as a slice is. Any run can finish it from there."""
        head = self._idle_head()
        with Engine() as engine:
            attach_state(engine, {self._crawl: head})
            engine.load("planned", planned)
            rows = engine.select("stages/amend/importing/queued").to_arrow_table()
            topic = current_topic(engine, self._crawl, self._definition)
        purged = Purged(head.purges)
        captures = from_arrow(ArchivedCapture, rows.to_batches())
        queue = from_arrow(QueuedUrl, map(pa.RecordBatch.from_struct_array, rows["queued"].chunks))
        wanted = []
        for capture, queued, row in zip(
            captures, queue, rows.select(["opt_outs", "is_overtaken"]).to_pylist(), strict=True
        ):
            if row["is_overtaken"] or capture.url in purged:
                self.summary.leave_out(OLDER if row["is_overtaken"] else PURGED, capture.url)
            else:
                wanted.append((capture, queued, row["opt_outs"]))
        if not wanted:
            return None
        ticket = open_amendment(self._crawl, head, self._definition.frozen(), "import", owner, (), topic)
        batch = BatchContext(self._crawl.lake, ticket)
        scope = stored_scope(self._crawl, batch.head)
        self._record(batch, in_order(lambda each: visitor.visit(*each, scope, topic), wanted), len(wanted))
        return ticket

    def _record(self, batch: BatchContext, visits: Iterator[Visit], count: int) -> None:
        """No host is reported on: its delay, its failures and its rules are those of the crawler's own requests."""
        owner, hosts = batch.ticket.owner, Hosts((), self._definition, lambda host: False)
        batch.shard_log(0).update("claim", lambda shard: shard.but(attempts=[owner]))
        with (
            scratch_folder() as scratch,
            Lease(batch, 0, owner, Event()) as lease,
            Recorder(batch, 0, lease, hosts, scratch) as recorder,
        ):
            for done, visit in enumerate(visits, start=1):
                lease.is_valid()  # which raises once the batch has been discarded
                recorder.add(visit)
                recorder.tick(count - done)
                self.summary.imported[result_of(visit)] += 1
                if not done % 100:
                    self._progress(f"Batch {batch.ticket.batch}: {done:,} of {count:,} captures")


def _batches_of(plan: Path) -> Iterator[pa.Table]:
    with pq.ParquetFile(plan) as file:
        rows: Iterator[dict[str, Any]] = (row for some in file.iter_batches(1024) for row in some.to_pylist())
        for _, of_a_round in groupby(rows, lambda row: row["round"]):
            while some := list(islice(of_a_round, CAPTURES_IN_A_BATCH)):
                yield pa.Table.from_pylist(some, file.schema_arrow)
