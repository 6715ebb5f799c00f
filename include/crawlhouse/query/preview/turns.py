"""Keeps a preview to each host's delay, which other previews and the lake's crawls have started.

Previews on one machine take turns by a locked file for each host. It says when the host may next be asked.
"""

from __future__ import annotations

import fcntl
import json
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Self, TextIO

from crawlhouse.config.definition import Definition
from crawlhouse.errors import Busy
from crawlhouse.lake.batch import shard_folder, shard_log
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.owners import is_dead
from crawlhouse.lake.purges import digest_of
from crawlhouse.lake.rows import from_arrow, read_rows
from crawlhouse.lake.state import HostRecord
from crawlhouse.lake.waits import waits_of
from crawlhouse.stages.assignment import ASSIGNMENT, Assignment
from crawlhouse.stages.fetch.hosts import Host, Hosts
from crawlhouse.system.hardware import cache_folder
from crawlhouse.urls import key_of, site_of

MAX_WAIT = 30  # for another preview of the host


class HostInBatch(Busy):
    """The open batch, or another crawl's, may still ask the host."""


def _open_turn(host: str) -> TextIO:
    try:
        (folder := cache_folder() / "previews").mkdir(parents=True, exist_ok=True)
        return (folder / digest_of(host)).open("a+")
    except OSError:  # a read-only home folder: the preview then keeps the delay only among its own requests
        return TemporaryFile("a+")


class HostTurns(Hosts):
    """A host is taken when it is first needed, as redirects and a page's scripts lead to others."""

    def __init__(
        self, engine: Engine, crawl: Crawl, head: Head, definition: Definition, delay: float, *, beside_batch: bool
    ) -> None:
        super().__init__([], definition, lambda host: True)
        self._engine, self._crawl, self._head, self._delay = engine, crawl, head, delay
        self._beside_batch = beside_batch
        self._borrowed: set[str] = set()
        self._locks = ExitStack()
        self._files: dict[str, TextIO] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._locks.close()

    def __getitem__(self, name: str) -> Host:
        if name not in self._hosts:
            file = self._files[name] = self._lock(name)
            host = self._hosts[name] = Host(self._record_of(name), self._definition)
            host.postpone_until(self._rest_after_other_crawls(name))
            with suppress(ValueError):  # the file is new
                asked_at, next_allowed = json.load(file)
                host.postpone_until(max(next_allowed, asked_at + self._delay))
        return self._hosts[name]

    def borrow(self, name: str, delay: float) -> Host | None:
        self._borrowed.add(name)
        return super().borrow(name, delay)

    def save(self) -> None:
        """Is called after each request, as the process may be killed."""
        for record in self.drain_changes():
            file = self._files[record.host]
            file.truncate(0)
            json.dump([time.time(), self[record.host].record.next_allowed], file)
            file.flush()

    def _lock(self, name: str) -> TextIO:
        file, deadline = self._locks.enter_context(_open_turn(name)), time.time() + MAX_WAIT
        while time.time() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                file.seek(0)
                return file
            time.sleep(0.1)
        raise Busy(f"Another URL of {name} is being tried, and a host gets one connection. Try again in a moment.")

    def _record_of(self, name: str) -> HostRecord:
        """The crawl's, but that robots.txt is read again. The known rules hold if that gives no real answer."""
        rows = self._engine.db.sql("FROM state_hosts WHERE host_key = ?", params=[key_of(name)]).to_arrow_reader()
        known = [HostRecord(name, site_of(name)), *from_arrow(HostRecord, rows), *self._in_open_batch(name)][-1]
        origins = [replace(origin, expires=0, failures=0, retry_at=0) for origin in known.origins]
        return HostRecord(name, known.site, known.next_allowed, last_error=known.last_error, origins=origins)

    def _rest_after_other_crawls(self, name: str) -> float:
        """When it ends. Raises `HostInBatch` if one is fetching from the host, unless the page only needs a script."""
        if (taken := waits_of(self._crawl, [name]).get(name)) is None:
            return 0
        if taken.is_fetching and not (self._beside_batch or name in self._borrowed):
            raise HostInBatch(
                f"The crawl {taken.crawl} is fetching from {name}, so one more request would break its delay. "
                "Try a stored page, or wait for its batch."
            )
        return taken.rests_until or 0

    def _in_open_batch(self, name: str) -> list[HostRecord]:
        """What the open batch has noted of the host. Raises `HostInBatch` if it may still ask it."""
        store, batch = self._crawl.store, self._head.open
        if self._beside_batch or batch is None or batch.kind != "crawl":
            return []
        for shard in range(batch.shards):
            planned = store.get(f"{shard_folder(batch.folder, shard)}/{ASSIGNMENT}")
            if planned and Assignment.model_validate_json(planned).budget.owns(site_of(name)):
                state = shard_log(store, batch.folder, shard).read()
                if not (state.fetched or is_dead(batch.owner)):
                    raise HostInBatch(
                        f"Batch {batch.number} is fetching from {name}, so one more request would break its delay. "
                        "Try a stored page, or wait for the batch, or stop the crawl."
                    )
                paths = (store.local(done.hosts, self._engine.scratch) for done in state.segments if done.hosts)
                return [record for path in paths for record in read_rows(path, HostRecord) if record.host == name]
        return []
