"""The progress of an open batch, read from the lake, since its shards may be on any machine."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Self

from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.batch import Progress, progress_key
from crawlhouse.lake.head import OpenBatch
from crawlhouse.lake.lake import Crawl

_READ_EVERY = 0.5


def live_progress(crawl: Crawl, batch: OpenBatch) -> Progress:
    reports = (crawl.store.get(progress_key(batch.folder, shard)) for shard in range(batch.shards))
    shards = [Progress.model_validate_json(report) for report in reports if report]
    totals = {name: sum(getattr(shard, name) for shard in shards) for name in Progress.model_fields}
    return Progress.model_validate(totals | {"seconds": max((shard.seconds for shard in shards), default=0)})


class ProgressWatcher:
    """Reads the progress in a thread of its own, so that a slow or failing store leaves only the figures stale."""

    def __init__(self, crawl: Crawl, batch: OpenBatch) -> None:
        self.latest = Progress()
        self._crawl, self._batch = crawl, batch
        self._over = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, name="progress", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def _watch(self) -> None:
        while not self._over.wait(_READ_EVERY):
            with suppress(CrawlhouseError, ValueError):
                self.latest = live_progress(self._crawl, self._batch)


def describe(progress: Progress) -> str:
    rate = progress.requests / max(progress.seconds, 1)
    return (
        f"{progress.pages:,} pages, {progress.errors:,} errors, {progress.waiting:,} waiting, "
        f"{progress.bytes / 1e6:,.1f} MB, {rate:,.1f} requests/s"
    )
