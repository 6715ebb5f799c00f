"""Extract: text and metadata from one shard's WARC files. It asks no site for anything."""

from __future__ import annotations

import tempfile
import uuid
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.batch import BatchContext, Segment, ShardState
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.rows import write_rows
from crawlhouse.lake.state import UrlKind
from crawlhouse.lake.stores import Store
from crawlhouse.stages.extract.extractor import Body, Extractor
from crawlhouse.stages.usage import Meter
from crawlhouse.system.hardware import cores
from crawlhouse.system.sandbox import Sandbox, sandbox_for
from crawlhouse.web.parser_tasks import Extracted


def extract(lake: Lake, ticket: Ticket, shard: int, *, warm: Sandbox | None = None) -> dict[str, int]:
    batch, meter = BatchContext(lake, ticket), Meter("extract", shard)
    log, settings = batch.shard_log(shard), batch.definition.extract
    if not log.read().fetched:
        raise CrawlhouseError(f"Shard {shard} of batch {ticket.batch} has not been fetched yet.")
    left = [segment for segment in log.read().segments if segment.warc and not segment.documents]
    workers, documents = _workers(batch, shard), 0
    with sandbox_for(warm, workers, settings.timeout) as sandbox:
        reader = Extractor(batch.definition, sandbox, workers, batch.open.topic)
        for segment in left:
            with tempfile.TemporaryDirectory(prefix="crawlhouse-") as folder:
                scratch = Path(folder)
                bodies = _unread_bodies(batch.store, segment, scratch)
                rows = reader.read(bodies, batch.store.local(str(segment.warc), scratch)) if bodies else ()
                key = segment.visits.replace("-visits.", f"-documents-{uuid.uuid4().hex[:12]}.")
                batch.store.put(key, write_rows(scratch / "documents", Extracted, rows))
            batch.crawl.log.read().held_by(ticket)
            log.update("extracted", partial(_with_documents, segment, key))
            documents += len(bodies)
    if left:
        log.update("measured", lambda state: state.but(usage=[*state.usage, meter.read()]))
    return {"documents": documents}


def _workers(batch: BatchContext, shard: int) -> int:
    """The shard's share of this machine's cores, by its share of the batch's pages so far."""
    pages = [state.progress.pages for state in batch.shards()]
    return max(1, round(cores() * pages[shard] / max(1, sum(pages))))


def _unread_bodies(store: Store, segment: Segment, scratch: Path) -> list[Body]:
    def values(key: str | None, *columns: str) -> Iterable[tuple[Any, ...]]:
        if key is None:
            return ()
        rows = pq.ParquetFile(store.local(key, scratch)).read(columns).flatten()
        return zip(*(rows[name].to_pylist() for name in columns), strict=True)

    described = {offset for (offset,) in values(segment.described, "warc_record_offset")}
    visits = values(segment.visits, "lead.kind", "lead.url", "body_hash", "warc_record_offset", "warc_record_length")
    return [
        Body(url, body_hash, offset, length)
        for kind, url, body_hash, offset, length in visits
        if kind == UrlKind.PAGE and body_hash is not None and offset is not None and offset not in described
    ]


def _with_documents(segment: Segment, key: str, state: ShardState) -> ShardState:
    """Where two attempts extract a segment at once, the first to finish counts."""
    return state.but(segments=[each.but(documents=key) if each == segment else each for each in state.segments])
