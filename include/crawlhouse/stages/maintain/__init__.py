"""Maintain: compact, snapshot, expire, sweep, rank, index and sync. It may run beside anything, and be killed."""

from __future__ import annotations

import logging
import time

from crawlhouse.config.definition import RetentionSettings
from crawlhouse.config.delta import DeltaSettings
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import own_definition
from crawlhouse.errors import Busy, UserError
from crawlhouse.frontier.pagerank import publish_ranks, update_ranks
from crawlhouse.lake.batch import finish_copying
from crawlhouse.lake.head import stored_definition
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.upkeep.compaction import compact
from crawlhouse.lake.upkeep.snapshot import write_snapshot
from crawlhouse.lake.upkeep.sweep import GRACE, sweep_abandoned, sweep_replaced
from crawlhouse.stages.amend.purge import delete_crawl, finish_purge
from crawlhouse.stages.maintain.indexing import index_words
from crawlhouse.stages.maintain.retention import expire_bodies
from crawlhouse.stages.sync import sync

log = logging.getLogger(__name__)


def maintain(
    lake: Lake,
    crawl_name: str,
    *,
    retention: RetentionSettings | None = None,
    delta: DeltaSettings | None = None,
    grace: float = GRACE,
) -> dict[str, int]:
    """Without a `retention` or a `delta`, that of the crawl's last batch applies."""
    lake.exists()
    crawl, counts = lake.crawl(crawl_name), {}
    if (head := finish_copying(crawl)).deleting:
        return {"files_deleted": delete_crawl(crawl)}
    if not head.is_purge_done:
        try:
            finish_purge(crawl)
            counts["purges_finished"] = 1
        except Busy as error:
            log.warning("A purge of %s is not finished, and has to wait. %s", crawl_name, error)
    if retention is None and head.definition:
        expires = stored_definition(head.definition).retention.raw_bodies is not None
        retention = stored_definition(head.definition, strict=expires).retention  # an unknown setting may keep bodies
    keep = retention.raw_bodies if retention else None
    counts["layers_compacted"] = compact(crawl)
    counts["batches_gathered"] = write_snapshot(crawl)
    counts["bodies_expired"] = 0 if keep is None else expire_bodies(crawl, time.time() - keep)
    counts["files_deleted"] = sweep_replaced(crawl, grace) + sweep_abandoned(crawl, grace)
    counts["pages_ranked"] = update_ranks(crawl)
    publish_ranks(crawl)
    counts["documents_indexed"] = index_words(crawl)
    if delta is None and head.definition:
        delta = stored_definition(head.definition).delta
    if delta and delta.tables:
        try:
            tables = list(sync(crawl, delta))
            counts["tables_synced"] = sum(table.is_updated for table in tables)
            counts["files_deleted"] += sum(table.files_deleted for table in tables)
        except Busy as error:
            log.warning("The Delta tables of %s have to wait. %s", crawl_name, error)
    return counts


def maintain_as_defined(deployment: Deployment, crawl: Crawl, given: str | None = None) -> dict[str, int]:
    """By the current definition, if readable, as an idle crawl has no batch to pick up a change.

    `given` is the definition's path, or else the crawl's name.
    """
    try:
        definition = own_definition(crawl.name, given or crawl.name, deployment.crawls)
    except UserError:
        definition = None
    if definition is None:
        return maintain(crawl.lake, crawl.name)
    return maintain(crawl.lake, crawl.name, retention=definition.retention, delta=definition.delta)
