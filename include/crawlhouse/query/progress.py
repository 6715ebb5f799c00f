"""The progress of an open batch, read from the lake, since its shards may be on any machine."""

from __future__ import annotations

from crawlhouse.lake.batch import Progress, progress_key
from crawlhouse.lake.head import OpenBatch
from crawlhouse.lake.lake import Crawl


def live_progress(crawl: Crawl, batch: OpenBatch) -> Progress:
    reports = (crawl.store.get(progress_key(batch.folder, shard)) for shard in range(batch.shards))
    shards = [Progress.model_validate_json(report) for report in reports if report]
    totals = {name: sum(getattr(shard, name) for shard in shards) for name in Progress.model_fields}
    return Progress.model_validate(totals | {"seconds": max((shard.seconds for shard in shards), default=0)})


def describe(progress: Progress) -> str:
    rate = progress.requests / max(progress.seconds, 1)
    return (
        f"{progress.pages:,} pages, {progress.errors:,} errors, {progress.waiting:,} waiting, "
        f"{progress.bytes / 1e6:,.1f} MB, {rate:,.1f} requests/s"
    )
