"""Extract: text and metadata from one shard's WARC files. It asks no site for anything."""

from __future__ import annotations

import uuid
from functools import partial
from pathlib import Path

from crawlhouse.errors import CrawlhouseError
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import BatchContext, Segment, ShardState
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.rows import read_rows, write_rows
from crawlhouse.lake.state import UrlKind
from crawlhouse.lake.stores import Store
from crawlhouse.stages.extract.extractor import Extractor
from crawlhouse.stages.usage import Meter
from crawlhouse.system.hardware import cores
from crawlhouse.system.sandbox import Sandbox, sandbox_for
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import DocumentRow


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
                visits = _visits_to_extract(batch.store, segment, scratch)
                rows = extractor.read(visits, batch.store.local(str(segment.warc), scratch)) if visits else ()
                key = segment.visits.replace("-visits.", f"-documents-{uuid.uuid4().hex[:12]}.")
                batch.store.put(key, write_rows(scratch / "documents", DocumentRow, rows))
            batch.crawl.log.read().require_owner(ticket)
            log.update("extracted", partial(_with_documents, segment, key))
            documents += len(visits)
    if left:
        log.update("measured", lambda state: state.but(usage=[*state.usage, meter.read()]))
    return {"documents": documents}


def _workers(batch: BatchContext, shard: int) -> int:
    """The shard's share of this machine's cores, by its share of the batch's pages so far."""
    pages = [state.progress.pages for state in batch.shards()]
    return max(1, round(cores() * pages[shard] / max(1, sum(pages))))


def _visits_to_extract(store: Store, segment: Segment, scratch: Path) -> list[Visit]:
    """Those that stored a page's body, unless the scan has made its row already. Their links are left unread."""
    done = read_rows(store.local(segment.described, scratch), DocumentRow) if segment.described else ()
    offsets = {None, *(row.warc_record_offset for row in done)}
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
    return [
        visit
        for visit in read_rows(store.local(segment.visits, scratch), Visit, columns)
        if visit.queued.kind is UrlKind.PAGE and visit.body_hash is not None and visit.warc_record_offset not in offsets
    ]


def _with_documents(segment: Segment, key: str, state: ShardState) -> ShardState:
    """Where two attempts extract a segment at once, the first to finish counts."""
    return state.but(segments=[each.but(documents=key) if each == segment else each for each in state.segments])
