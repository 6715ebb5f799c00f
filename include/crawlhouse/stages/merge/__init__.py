"""Merge: join the shards' work in DuckDB, into the rows to publish and the changes to the crawl's state."""

from __future__ import annotations

import uuid

import pyarrow as pa

from crawlhouse.errors import CrawlhouseError
from crawlhouse.frontier.following import register_scope_functions
from crawlhouse.frontier.scope import ScopeRoot, stored_scope
from crawlhouse.frontier.visit import STEPS, Visit
from crawlhouse.lake.batch import BatchContext, Segment
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Staged, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.rows import from_arrow, read_rows, schema_of, to_arrow
from crawlhouse.lake.state import STATE, HostRecord
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.lake.views import load_rows
from crawlhouse.stages.merge.duplicates import mark_duplicates
from crawlhouse.stages.merge.frames import join_frames
from crawlhouse.stages.merge.urls import shorten_paths
from crawlhouse.stages.revisit.stored import record_visits
from crawlhouse.stages.usage import Meter
from crawlhouse.tables import CHANGES, DOCUMENTS, FETCHES, LINKS
from crawlhouse.web.parser_tasks import Extracted

NOTICE_PAGES = 3
NOTICE_RETRY_AFTER = 6 * 3600
_MEMORY = "3GB"  # holds a batch of 100,000 pages; DuckDB spills the rest of a larger one


def merge(lake: Lake, ticket: Ticket) -> dict[str, int]:
    batch = BatchContext(lake, ticket)
    if batch.open.staged is None:
        with Engine(_MEMORY) as engine:
            staged = _stage(engine, batch)
        batch.update("merged", lambda now: now if now.staged else now.but(staged=staged))
    assert batch.open.staged is not None
    return batch.open.staged.counts


def _stage(engine: Engine, batch: BatchContext) -> Staged:
    meter, shards, number = Meter("merge"), batch.shards(), batch.open.number
    segments = [segment for shard in shards for segment in shard.segments]
    if not all(shard.fetched for shard in shards) or any(each.warc and not each.documents for each in segments):
        raise CrawlhouseError(f"Batch {number} cannot be merged until every shard is fetched and extracted.")
    attach_state(engine, {batch.crawl: batch.head})
    register_purge_functions(engine, batch.head.purges)
    _attach_segments(engine, batch, segments)

    engine.run("stages/merge/visits")
    join_frames(engine, batch.crawl)
    engine.run("stages/merge/latest")
    engine.run("stages/merge/verdicts", with_text=batch.definition.extract.text)
    is_crawl = batch.open.kind == "crawl"
    least = NOTICE_PAGES if is_crawl and batch.definition.quality.hold_sick_hosts else None
    engine.run("stages/merge/sick_hosts", least=least, retry_after=NOTICE_RETRY_AFTER)
    mark_duplicates(engine)
    partition = f"date={batch.open.date}/batch={number}"
    engine.run("stages/merge/history", partition=partition)
    if engine.count("remarked"):
        engine.run("stages/merge/remark", partition=partition)
    load_rows(engine, batch.crawl, DOCUMENTS, "remarked", "remarked_documents")
    _find_urls(engine, batch)
    record_visits(engine, is_crawl=is_crawl)
    engine.run("stages/merge/flag_hosts", is_reextraction=batch.open.kind == "reextract")
    engine.run("stages/merge/stale_framesets")
    if engine.count("stale_framesets"):
        engine.run("stages/merge/requeue_framesets")
    engine.run("stages/merge/tables", crawl=batch.crawl.name, batch=number)

    folder = f"{batch.open.folder}/merged-{uuid.uuid4().hex[:12]}"
    published = (FETCHES, DOCUMENTS, LINKS, CHANGES)
    tables = {table.name: engine.write(f"out_{table.name}", table, batch.store, folder) for table in published}
    state = write_deltas(engine, batch.crawl, batch.head, STATE.values())
    counts = engine.records("stages/merge/counts")[0] | {
        table.name: tables[table.name].rows for table in (DOCUMENTS, LINKS)
    }
    usage = [*(usage for shard in shards for usage in shard.usage), meter.read()]
    warcs = [segment.warc for segment in segments if segment.warc]
    return Staged(tables=tables, state=state, warcs=warcs, counts=counts, usage=usage)


def _attach_segments(engine: Engine, batch: BatchContext, segments: list[Segment]) -> None:
    visits = [batch.store.local(segment.visits, engine.scratch) for segment in segments]
    keys = (key for segment in segments for key in (segment.described, segment.documents) if key)
    documents = [batch.store.local(key, engine.scratch) for key in keys]
    engine.view("staged_visits", visits, schema_of(Visit))
    engine.view("extracted", documents, schema_of(Extracted))
    reports = (batch.store.local(segment.hosts, engine.scratch) for segment in segments if segment.hosts)
    latest = {record.host: record for path in reports for record in read_rows(path, HostRecord)}
    engine.load("reported_hosts", to_arrow(HostRecord, list(latest.values())))


def _find_urls(engine: Engine, batch: BatchContext) -> None:
    scope = stored_scope(batch.crawl, batch.head)
    engine.run("stages/merge/anchors")
    for anchor in from_arrow(ScopeRoot, engine.db.table("new_anchors").to_arrow_reader()):
        scope.add(anchor)
    register_scope_functions(engine, scope)
    engine.load("steps", pa.Table.from_pylist([{"link_kind": kind, **step._asdict()} for kind, step in STEPS.items()]))
    engine.run("stages/merge/links")
    engine.run("stages/merge/urls", is_crawl=batch.open.kind == "crawl", check_links=batch.definition.scope.check_links)
    if scope.limits_depth():
        shorten_paths(engine, batch.crawl)
    engine.run("frontier/new_hosts")
