"""Maintain: compact, snapshot, expire, sweep, rank and index. It may run beside anything, and be killed anywhere."""

from __future__ import annotations

import logging
import time
from contextlib import suppress

from crawlhouse.definition import Definition, Retention
from crawlhouse.definitions import find_definition
from crawlhouse.deployment import Deployment
from crawlhouse.errors import Busy, UserError
from crawlhouse.lake.commit import finish_copying
from crawlhouse.lake.lake import Lake
from crawlhouse.maintenance.compaction import compact
from crawlhouse.maintenance.indexing import index_words
from crawlhouse.maintenance.retention import expire_bodies
from crawlhouse.maintenance.snapshot import write_snapshot
from crawlhouse.maintenance.sweep import GRACE, sweep_abandoned, sweep_replaced
from crawlhouse.ranking.derived import publish_ranks
from crawlhouse.ranking.ranks import update_ranks
from crawlhouse.stages.purge import delete_crawl, finish_purge

log = logging.getLogger(__name__)


def maintain(
    lake: Lake, crawl_name: str, *, retention: Retention | None = None, grace: float = GRACE
) -> dict[str, int]:
    """Without a `retention`, that of the crawl's last batch holds."""
    lake.exists()
    crawl, counts = lake.crawl(crawl_name), {}
    if (head := finish_copying(crawl)).deleting:
        return {"files_deleted": delete_crawl(crawl)}
    if not head.is_settled:
        try:
            finish_purge(crawl)
            counts["purges_finished"] = 1
        except Busy as error:
            log.warning("A purge of %s is not finished, and has to wait. %s", crawl_name, error)
    if retention is None and head.definition:
        retention = Definition.model_validate(head.definition).retention
    keep = retention.raw_bodies if retention else None
    counts["layers_compacted"] = compact(crawl)
    counts["batches_gathered"] = write_snapshot(crawl)
    counts["bodies_expired"] = 0 if keep is None else expire_bodies(crawl, time.time() - keep)
    counts["files_deleted"] = sweep_replaced(crawl, grace) + sweep_abandoned(crawl, grace)
    counts["pages_ranked"] = update_ranks(crawl)
    publish_ranks(crawl)
    counts["documents_indexed"] = index_words(crawl)
    return counts


def defined_retention(deployment: Deployment, crawl: str) -> Retention | None:
    """What the crawl's definition says today, if it can be read. An idle crawl has no batch to bring a change in."""
    with suppress(UserError):
        return find_definition(crawl, deployment.crawls).retention
    return None
