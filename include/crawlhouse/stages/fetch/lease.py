"""A retried fetch task waits until the earlier attempt has stopped, so that a host is never asked by both.

An attempt starts requests only within `LEASE_SECONDS` of last seeing that it has no successor. So a successor that
waits for that long, and then for the longest request, knows that it is alone.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from crawlhouse.errors import CrawlhouseError, StoreError, Superseded
from crawlhouse.lake.batch import BatchContext, Progress, ShardState, progress_key
from crawlhouse.lake.head import Head, Owner
from crawlhouse.lake.owners import is_dead

log = logging.getLogger(__name__)

RENEW_EVERY = 1.0
LEASE_SECONDS = 6.0
GIVE_UP_AFTER = 120.0


class Lease:
    def __init__(self, batch: BatchContext, shard: int, attempt: Owner, stop: threading.Event) -> None:
        self._batch, self._number, self._attempt = batch, shard, attempt
        self._log = batch.shard_log(shard)
        self._renewed = time.time()  # not monotonic time, which stands still while a machine sleeps
        self._failure: CrawlhouseError | None = None
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, name="lease", daemon=True)
        self.shard = self._log.update("claim", lambda s: s if s.fetched else s.but(attempts=[*s.attempts, attempt]))
        self.progress: Progress = self.shard.progress
        self.stop = stop
        self._obey(batch.head)

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()

    def is_valid(self) -> bool:
        """Whether a request may start now. Raises if none ever may again."""
        if isinstance(self._failure, Superseded) or (self._failure and time.time() - self._renewed > GIVE_UP_AFTER):
            raise self._failure
        return time.time() - self._renewed < LEASE_SECONDS

    def wait_for_earlier_attempts(self) -> None:
        wait = LEASE_SECONDS + self._batch.definition.fetch.timeout
        until = time.time() + wait
        if not all(map(is_dead, self.shard.attempts[:-1])):
            log.info("Waiting up to %.0f s for an earlier attempt at shard %d to stop.", wait, self._number)
        while time.time() < until and not all(map(is_dead, self.shard.attempts[:-1])):
            self.is_valid()
            time.sleep(0.2)

    def update(self, event: str, change: Callable[[ShardState], ShardState]) -> None:
        self.shard = self._log.update(event, lambda shard: change(self._require_current(shard)))

    def _obey(self, head: Head) -> None:
        if head.require_owner(self._batch.ticket).number == head.stopped_batch:
            self.stop.set()
        self.paused_hosts = frozenset(head.paused_hosts)

    def _require_current(self, shard: ShardState) -> ShardState:
        if shard.attempts[-1:] != [self._attempt]:
            raise Superseded(f"A later attempt has taken over shard {self._number}.")
        return shard

    def _keep_renewing(self) -> None:
        reported = None
        while not self._released.wait(RENEW_EVERY):
            asked = time.time()
            try:
                self._obey(self._batch.crawl.log.read())
                self._require_current(self._log.read())
                self._renewed, self._failure = asked, None
                if (progress := self.progress) != reported:
                    key = progress_key(self._batch.open.folder, self._number)
                    self._batch.store.put(key, progress.model_dump_json().encode())
                    reported = progress
            except CrawlhouseError as error:
                self._failure = error
                if not isinstance(error, StoreError):
                    return
