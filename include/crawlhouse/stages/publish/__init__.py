"""Publish: commit the checked batch, and copy its files into the tables."""

from __future__ import annotations

import json
import logging
import uuid
from datetime import UTC, datetime
from importlib.metadata import version

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from crawlhouse.errors import CrawlhouseError, Quarantined, Superseded
from crawlhouse.lake.batch import BatchContext, commit, finish_copying
from crawlhouse.lake.head import Files, Staged, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.upkeep import run_upkeep
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import BATCHES, PUBLISHED

log = logging.getLogger(__name__)


class Published(BaseModel):
    crawl: str
    batch: int
    paths: dict[str, list[str]]
    rows: dict[str, int]


def publish(lake: Lake, ticket: Ticket) -> Published:
    crawl = lake.crawl(ticket.crawl)
    try:
        _commit(BatchContext(lake, ticket))
    except Superseded:
        if crawl.log.read().commit_of(ticket.batch) is None:  # or else an earlier try has committed it
            raise
    head = finish_copying(crawl)
    done = head.commit_of(ticket.batch)
    assert done is not None
    try:
        run_upkeep(crawl, head)
    except Exception as error:  # the batch is published, whatever went wrong here
        log.warning("The upkeep of %s failed, and is left to the next batch: %s", crawl.name, error)
    paths = {table: [lake.store.address(part) for part in crawl.parts(table, done)] for table in PUBLISHED}
    return Published(crawl=crawl.name, batch=done.batch, paths=paths, rows=done.rows)


def _commit(batch: BatchContext) -> None:
    number, staged = batch.open.number, batch.open.staged
    if batch.open.quarantine:
        raise Quarantined.of(batch.crawl.name, number, batch.open.quarantine)
    if staged is None or staged.findings is None:
        raise CrawlhouseError(f"Batch {number} cannot be published until it has been checked.")
    stored = {file.key for file in batch.store.files(batch.crawl.warc_folder(number))}
    batch.store.delete(stored - set(staged.warcs))  # left by attempts that died before they logged them
    key = f"{batch.open.folder}/batches-{uuid.uuid4().hex[:12]}.parquet"
    with scratch_folder() as scratch:
        pq.write_table(_batch_row(batch, staged), scratch / "row", compression="zstd")
        batch.store.put(key, scratch / "row")
    commit(batch.crawl, batch.ticket, Files(keys=[key], rows=1))


def _batch_row(batch: BatchContext, staged: Staged) -> pa.Table:
    row = {
        "kind": batch.open.kind,
        "opened_at": datetime.fromtimestamp(batch.open.opened_at, UTC),
        "committed_at": datetime.now(UTC),
        "owner": str(batch.open.owner),
        "shards": batch.open.shards,
        "tasks": [usage.model_dump() for usage in staged.usage],
        "checks": [finding.model_dump() for finding in staged.findings or ()],
        "settings": json.dumps(batch.definition.model_dump(mode="json", exclude={"seeds"})),
        "crawlhouse_version": version("crawlhouse"),
        "fill_rates": [rate.model_dump() for rate in staged.fill_rates],
    }
    return pa.Table.from_pylist([row | staged.counts], BATCHES.schema)
