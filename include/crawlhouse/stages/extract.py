"""Extract: text and metadata from one shard's WARC files. It asks no site for anything."""

from __future__ import annotations

import tempfile
import uuid
from functools import partial
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlhouse.errors import CrawlhouseError
from crawlhouse.hardware import cores
from crawlhouse.lake.batch import Batch, Segment, Shard
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.rows import write_rows
from crawlhouse.lake.state import Kind
from crawlhouse.lake.usage import Meter
from crawlhouse.parsing.sandbox import Sandbox, sandbox_for
from crawlhouse.shard.extracted import Extracted
from crawlhouse.shard.reading import Body, read_bodies


def extract(lake: Lake, ticket: Ticket, shard: int, *, warm: Sandbox | None = None) -> dict[str, int]:
    batch, meter = Batch(lake, ticket), Meter("extract", shard)
    log, settings = batch.shard_log(shard), batch.definition.extract
    if not log.read().fetched:
        raise CrawlhouseError(f"Shard {shard} of batch {ticket.batch} has not been fetched yet.")
    left = [segment for segment in log.read().segments if segment.warc and not segment.documents]
    workers, documents = _workers(batch, shard), 0
    with sandbox_for(warm, workers, settings.timeout) as sandbox:
        for segment in left:
            with tempfile.TemporaryDirectory(prefix="crawlhouse-") as folder:
                scratch = Path(folder)
                bodies = _bodies(batch.store.local(segment.visits, scratch))
                warc = batch.store.local(str(segment.warc), scratch)
                rows = read_bodies(bodies, warc, batch.definition, sandbox, workers, batch.open.topic)
                key = segment.visits.replace("-visits.", f"-documents-{uuid.uuid4().hex[:12]}.")
                batch.store.put(key, write_rows(scratch / "documents", Extracted, rows))
            batch.crawl.log.read().held_by(ticket)
            log.update("extracted", partial(_with_documents, segment, key))
            documents += len(bodies)
    if left:
        log.update("measured", lambda state: state.but(usage=[*state.usage, meter.read()]))
    return {"documents": documents}


def _workers(batch: Batch, shard: int) -> int:
    """The shard's share of this machine's cores, by its share of the batch's pages so far."""
    pages = [state.progress.pages for state in batch.shards()]
    return max(1, round(cores() * pages[shard] / max(1, sum(pages))))


def _bodies(visits_file: Path) -> list[Body]:
    columns = ["lead.url", "lead.kind", "body_hash", "warc_filename", "warc_record_offset", "warc_record_length"]
    visits = pq.ParquetFile(visits_file).read(columns).flatten()
    is_document = (pc.field("lead.kind") == Kind.PAGE.value) & pc.field("body_hash").is_valid()
    rows = visits.filter(is_document & pc.field("warc_filename").is_valid()).drop(["lead.kind", "body_hash"])
    return [Body(row.pop("lead.url"), **row) for row in rows.to_pylist()]


def _with_documents(segment: Segment, key: str, state: Shard) -> Shard:
    """Where two attempts extract a segment at once, the first to finish counts."""
    return state.but(segments=[each.but(documents=key) if each == segment else each for each in state.segments])
