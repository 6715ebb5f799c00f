"""An open batch, as its stages see it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from crawlhouse.definition import Definition
from crawlhouse.lake.head import Head, OpenBatch, Owner, Record, Ticket, Usage
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.log import Log
from crawlhouse.lake.store import Store


class Segment(Record):
    """A stretch of a shard's fetching that is safely stored. Each value is a file's key."""

    visits: str
    hosts: str | None = None
    warc: str | None
    described: str | None = None  # the documents that needed no extraction
    documents: str | None = None  # the others; None until it has been extracted


class Progress(Record):
    seconds: float = 0
    requests: int = 0
    pages: int = 0
    errors: int = 0
    bytes: int = 0
    waiting: int = 0


class Shard(Record):
    """What a shard's own log says."""

    attempts: list[Owner] = []  # the last one holds the shard
    segments: list[Segment] = []
    progress: Progress = Progress()
    fetched: bool = False
    usage: list[Usage] = []


class Batch:
    def __init__(self, lake: Lake, ticket: Ticket) -> None:
        """Raises `Superseded` unless the ticket still holds."""
        self.ticket, self.crawl, self.store = ticket, lake.crawl(ticket.crawl), lake.store
        self.head = self.crawl.log.read()
        self.open = self.head.held_by(ticket)
        self.definition = Definition.model_validate(self.head.definition)

    def update(self, event: str, change: Callable[[OpenBatch], OpenBatch]) -> None:
        def apply(head: Head) -> Head:
            return head.but(open=change(head.held_by(self.ticket)))

        self.head = self.crawl.log.update(event, apply)
        self.open = self.head.held_by(self.ticket)

    def shard_log(self, shard: int) -> Log[Shard]:
        return shard_log(self.store, self.open.folder, shard)

    def shards(self) -> list[Shard]:
        return [self.shard_log(shard).read() for shard in range(self.open.shards)]

    def planned(self, shard: int, name: str, cache: Path) -> Path:
        """One of the files that `plan` wrote for a shard."""
        return self.store.local(f"{shard_folder(self.open.folder, shard)}/{name}", cache)


def shard_folder(batch_folder: str, shard: int) -> str:
    return f"{batch_folder}/shard-{shard}"


def shard_log(store: Store, batch_folder: str, shard: int) -> Log[Shard]:
    return Log(store, f"{shard_folder(batch_folder, shard)}/log", Shard())


def progress_key(batch_folder: str, shard: int) -> str:
    """Where a fetching shard reports every few seconds. It is for people to watch; nothing depends on it."""
    return f"{shard_folder(batch_folder, shard)}/progress.json"
