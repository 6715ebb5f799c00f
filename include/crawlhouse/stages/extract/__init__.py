"""Extract: text and metadata from one shard's WARC files, for the pages that its slice has left.

It asks no site for anything.
"""

from __future__ import annotations

import uuid
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from crawlhouse.errors import CrawlhouseError
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import BatchContext, Segment, ShardState
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.rows import read_rows, write_rows
from crawlhouse.lake.stores import Store
from crawlhouse.stages.extract.extractor import Extractor
from crawlhouse.stages.usage import Meter
from crawlhouse.system.hardware import cores
from crawlhouse.system.sandbox import Sandbox, sandbox_for
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import DocumentRow

_PAGES_FOR_A_WORKER = 10  # fewer are seldom worth the start of another process


def extract(
    lake: Lake, ticket: Ticket, shard: int, *, functions: str = "", warm: Sandbox | None = None
) -> dict[str, int]:
    """`functions` is the deployment's setting of that name."""
    batch, meter = BatchContext(lake, ticket), Meter("extract", shard)
    log, settings = batch.shard_log(shard), batch.definition.extract
    if not log.read().fetched:
        raise CrawlhouseError(f"Shard {shard} of batch {ticket.batch} has not been fetched yet.")
    left = [segment for segment in log.read().segments if segment.warc and not segment.documents]
    workers, documents = _workers(batch, shard), 0
    with sandbox_for(warm, workers, settings.timeout) as sandbox:
        extractor = Extractor(batch.definition, functions, sandbox, workers, batch.open.topic)
        for segment in left:
            with scratch_folder() as scratch:
                stored = _stored_pages(batch.store, segment, scratch)
                done = _extracted_offsets(batch.store, segment, scratch)
                visits = [visit for visit in stored if visit.warc_record_offset not in done]
                rows = extractor.read(visits, batch.store.local(str(segment.warc), scratch)) if visits else ()
                key = segment.visits.replace("-visits.", f"-documents-{uuid.uuid4().hex[:12]}.")
                batch.store.put(key, write_rows(scratch / "documents", DocumentRow, rows))
            batch.crawl.log.read().require_owner(ticket)
            log.update("extracted", partial(_with_documents, segment, key))
            documents += len(stored)
    if left:
        log.update("measured", lambda state: state.but(usage=[*state.usage, meter.read()]))
    return {"documents": documents}


def _workers(batch: BatchContext, shard: int) -> int:
    """Twice the shard's share of the cores, by its pages so far, so that it can use those of a shard that is done."""
    pages = [state.progress.pages for state in batch.shards()]
    share = round(2 * cores() * pages[shard] / max(1, sum(pages)))
    return max(1, min(share, cores(), pages[shard] // _PAGES_FOR_A_WORKER))


def _extracted_offsets(store: Store, segment: Segment, scratch: Path) -> set[int | None]:
    """The WARC offsets of the pages whose rows the slice has made."""
    if not segment.described:
        return set()
    with pq.ParquetFile(store.local(segment.described, scratch)) as rows:
        return set(rows.read(["warc_record_offset"]).column(0).to_pylist())


def _stored_pages(store: Store, segment: Segment, scratch: Path) -> list[Visit]:
    """Their links are left unread."""
    columns = [
        "lead.url",
        "lead.seed",
        "lead.kind",
        "began",
        "format",
        "body_hash",
        "warc_record_offset",
        "warc_record_length",
    ]
    return [visit for visit in read_rows(store.local(segment.visits, scratch), Visit, columns) if visit.gives_document]


def _with_documents(segment: Segment, key: str, state: ShardState) -> ShardState:
    """Where two attempts extract a segment at once, the first to finish counts."""
    return state.but(segments=[each.but(documents=key) if each == segment else each for each in state.segments])
