"""Discarding the open batch, at whatever stage it is: one in quarantine, or one that fails at every try."""

from __future__ import annotations

import time
from pathlib import Path

import pyarrow as pa

from crawlhouse.errors import Busy, UserError
from crawlhouse.frontier.scope import stored_scope
from crawlhouse.lake.batch import remove_folder, shard_folder, shard_log
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Files, Head, OpenBatch, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.owners import is_dead
from crawlhouse.lake.rows import read_rows, to_arrow
from crawlhouse.lake.state import HOSTS, HostRecord
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.operations.quarantine import decide, remove_deltas
from crawlhouse.stages import assignment
from crawlhouse.stages.fetch.lease import LEASE_SECONDS


def is_unattended(batch: OpenBatch) -> bool:
    """Whether it is certain that nobody is working on the batch."""
    return bool(batch.quarantine) or batch.released or is_dead(batch.owner)


def discard(crawl: Crawl, *, author: str, force: bool = False) -> OpenBatch:
    """Closes the batch unpublished. Its URLs stay queued, and its hosts keep their delays.

    With `force`, its owner may still be running. That owner then stops, and cannot commit.
    """
    head = crawl.log.read()
    if (batch := head.open) is None:
        raise UserError(f"{crawl.name} has no quarantined batch, and no other open one.")
    if not (force or is_unattended(batch)):
        raise Busy(
            f"Batch {batch.number} of {crawl.name} is owned by {batch.owner}, which may still be running. "
            f"To discard it all the same, use `crawlhouse batch discard {crawl.name} --force`."
        )
    kept = _politeness(crawl, head, batch) if batch.kind == "crawl" else {}
    decide(crawl, batch, "discard", author, lambda now: now.with_deltas(kept).but(open=None))
    if batch.staged:
        remove_deltas(crawl, batch.staged)
    remove_folder(crawl.store, batch.folder)
    remove_folder(crawl.store, crawl.warc_folder(batch.number))
    return batch


def what_follows(batch: OpenBatch) -> str:
    return {
        "crawl": "What was queued before it is still queued.",
        "reextract": "Its pages stay as they were, until you ask for another re-extraction.",
        "import": "Its captures are not in the lake, until you run the import again.",
        "purge": "Its purge is not finished. Run the purge again, or leave it to maintenance.",
    }[batch.kind]


def _politeness(crawl: Crawl, head: Head, batch: OpenBatch) -> dict[str, Files]:
    with Engine() as engine:
        engine.load("staged_hosts", to_arrow(HostRecord, _asked_hosts(crawl, head, batch, engine.scratch)))
        attach_state(engine, {crawl: head})
        engine.run("operations/discarded_hosts")
        return write_deltas(engine, crawl, head, [HOSTS])


def _asked_hosts(crawl: Crawl, head: Head, batch: OpenBatch, scratch: Path) -> list[HostRecord]:
    """Each host as its shard last reported it. Where reports are lacking, it counts as asked at the last moment."""
    stored = {file.key for file in crawl.store.files(batch.folder)}
    latest: dict[str, HostRecord] = {}
    scope, longest = stored_scope(crawl, head), LEASE_SECONDS + stored_definition(head.definition).fetch.timeout

    def read(key: str | None) -> list[HostRecord] | None:
        """None for a lost or damaged file, which may be why the batch fails."""
        try:
            return list(read_rows(crawl.store.local(key, scratch), HostRecord)) if key and key in stored else None
        except (pa.ArrowException, OSError):
            return None

    for number in range(batch.shards):
        shard = shard_log(crawl.store, batch.folder, number).read()
        reports = [read(segment.hosts) for segment in shard.segments]
        hosts = {record.host: record for report in reports for record in report or ()}
        if shard.attempts and (not shard.fetched or None in reports):
            planned = read(f"{shard_folder(batch.folder, number)}/{assignment.HOSTS}") or ()
            hosts = {record.host: record for record in planned} | hosts
            last_asked = time.time() + (0 if shard.fetched or all(map(is_dead, shard.attempts)) else longest)
            for name, record in hosts.items():
                record.next_allowed = max(record.next_allowed, last_asked + max(record.delay or 0, scope.delay(name)))
        latest |= hosts
    return list(latest.values())
