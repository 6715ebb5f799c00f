"""An open batch as its stages see it, and the two steps that publish it: commit first, then copy."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crawlhouse.errors import StoreError
from crawlhouse.lake.head import (
    Commit,
    Copying,
    Files,
    Head,
    OpenBatch,
    Owner,
    Record,
    Ticket,
    Usage,
    stored_definition,
)
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.log import Log
from crawlhouse.lake.stores import Store
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import BATCHES, PUBLISHED


class Segment(Record):
    """A checkpoint of a shard's fetching: one WARC file and its visits. Each value is a file's key."""

    visits: str
    hosts: str | None = None
    warc: str | None
    described: str | None = None  # the documents that the slice made itself
    documents: str | None = None  # the others; None until it has been extracted


class Progress(Record):
    seconds: float = 0
    requests: int = 0
    pages: int = 0
    errors: int = 0
    bytes: int = 0
    waiting: int = 0


class ShardState(Record):
    """The state in a shard's own log."""

    attempts: list[Owner] = []  # the last one owns the shard
    segments: list[Segment] = []
    progress: Progress = Progress()
    fetched: bool = False
    usage: list[Usage] = []


class BatchContext:
    def __init__(self, lake: Lake, ticket: Ticket) -> None:
        """Raises `Superseded` if the ticket's owner no longer owns the batch."""
        self.ticket, self.crawl, self.store = ticket, lake.crawl(ticket.crawl), lake.store
        self.head = self.crawl.log.read()
        self.open = self.head.require_owner(ticket)
        self.definition = stored_definition(self.head.definition, strict=self.open.kind != "purge")

    def update(self, event: str, change: Callable[[OpenBatch], OpenBatch]) -> None:
        def apply(head: Head) -> Head:
            return head.but(open=change(head.require_owner(self.ticket)))

        self.head = self.crawl.log.update(event, apply)
        self.open = self.head.require_owner(self.ticket)

    def shard_log(self, shard: int) -> Log[ShardState]:
        return shard_log(self.store, self.open.folder, shard)

    def shards(self) -> list[ShardState]:
        return [self.shard_log(shard).read() for shard in range(self.open.shards)]

    def planned(self, shard: int, name: str, cache: Path) -> Path:
        """One of the files that `plan` wrote for a shard."""
        return self.store.local(f"{shard_folder(self.open.folder, shard)}/{name}", cache)


def shard_folder(batch_folder: str, shard: int) -> str:
    return f"{batch_folder}/shard-{shard}"


def shard_log(store: Store, batch_folder: str, shard: int) -> Log[ShardState]:
    return Log(store, f"{shard_folder(batch_folder, shard)}/log", ShardState())


def progress_key(batch_folder: str, shard: int) -> str:
    """Where a fetching shard reports every few seconds. It is for people to watch; nothing depends on it."""
    return f"{shard_folder(batch_folder, shard)}/progress.json"


def commit(crawl: Crawl, ticket: Ticket, batch_row: Files) -> None:
    """One log entry makes the batch's files and its changes to the state part of the lake, or none of them."""

    def apply(head: Head) -> Head:
        batch = head.require_owner(ticket)
        assert batch.staged is not None
        sources, head = batch.staged.tables | {BATCHES.name: batch_row}, head.with_deltas(batch.staged.state)
        done = Commit(
            batch=batch.number,
            date=batch.date,
            version=head.version,
            parts={table: len(files.keys) for table, files in sources.items()},
            rows={table: files.rows for table, files in sources.items()},
        )
        return head.but(open=None, copying=Copying(commit=done, folder=batch.folder, sources=sources))

    crawl.log.update("commit", apply)


def finish_copying(crawl: Crawl) -> Head:
    """Copies the last commit's files into the tables, if need be. Several processes may do so at once."""
    head = crawl.log.read()
    if (copying := head.copying) is None:
        return head
    try:
        with scratch_folder() as scratch:
            for table in PUBLISHED:
                for source, part in zip(copying.sources[table].keys, crawl.parts(table, copying.commit), strict=True):
                    crawl.store.create(part, crawl.store.local(source, scratch))
                crawl.store.create(f"{crawl.partition(table, copying.commit)}/_SUCCESS", b"")
    except StoreError:
        if crawl.log.read().copying == copying:  # or else another has finished, and removed the staged files
            raise

    def apply(now: Head) -> Head:
        return now.but(copying=None, commits=[*now.commits, copying.commit]) if now.copying == copying else now

    head = crawl.log.update("published", apply)
    remove_folder(crawl.store, copying.folder)
    return head


def remove_folder(store: Store, folder: str) -> None:
    """Deletes a folder that nothing needs. If that fails, maintenance deletes it later."""
    with suppress(StoreError):
        store.delete(file.key for file in store.files(folder))
