"""Compaction, snapshots and sweeping. `maintain` runs them, and so does `publish` every so many batches."""

from __future__ import annotations

from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.snapshots import loose_commits
from crawlhouse.lake.upkeep.compaction import compact
from crawlhouse.lake.upkeep.snapshot import write_snapshot
from crawlhouse.lake.upkeep.sweep import GRACE, sweep_replaced

MAX_LAYERS = 12
MAX_LOOSE_COMMITS = 20


def run_upkeep(crawl: Crawl, head: Head) -> None:
    if any(len(layers) > MAX_LAYERS for layers in head.state.values()):
        compact(crawl)
    if len(loose_commits(head)) >= MAX_LOOSE_COMMITS:
        write_snapshot(crawl)
        sweep_replaced(crawl, GRACE)
