"""Merge: join the shards' work in DuckDB, into the rows to publish and the changes to the crawl's state.

`_stage` names the steps in their order. Each file in sql/stages/merge/ says which tables it takes and gives.
"""

from __future__ import annotations

import uuid

from crawlhouse.errors import CrawlhouseError
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import BatchContext, Segment
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Staged, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.rows import read_rows, schema_of, to_arrow
from crawlhouse.lake.state import STATE, HostRecord
from crawlhouse.lake.state_files import attach_lookups, attach_state_tables, write_deltas
from crawlhouse.lake.views import load_rows
from crawlhouse.stages.merge.assets import find_assets
from crawlhouse.stages.merge.duplicates import mark_duplicates
from crawlhouse.stages.merge.fill_rates import fill_rates
from crawlhouse.stages.merge.frames import join_frames
from crawlhouse.stages.merge.observations import record_observations
from crawlhouse.stages.merge.sick_hosts import flag_hosts, hold_back
from crawlhouse.stages.merge.urls import find_urls
from crawlhouse.stages.merge.verdicts import judge_visits
from crawlhouse.stages.usage import Meter
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.tables import CHANGES, DOCUMENTS, FETCHES, LINKS, DocumentRow

_MEMORY = "3GB"  # holds a batch of 100,000 pages; DuckDB spills the rest of a larger one
_SMALL_BATCH = 1_000_000  # bytes of staged files that are quicker loaded once than opened by each query


def merge(lake: Lake, ticket: Ticket, *, functions: str = "", warm: Sandbox | None = None) -> dict[str, int]:
    """`functions` is the deployment's setting of that name."""
    batch = BatchContext(lake, ticket)
    if batch.open.staged is None:
        with Engine(_MEMORY) as engine:
            staged = _stage(engine, batch, functions, warm)
        batch.update("merged", lambda now: now if now.staged else now.but(staged=staged))
    assert batch.open.staged is not None
    return batch.open.staged.counts


def _stage(engine: Engine, batch: BatchContext, functions: str, warm: Sandbox | None) -> Staged:
    meter, shards, number = Meter("merge"), batch.shards(), batch.open.number
    segments = [segment for shard in shards for segment in shard.segments]
    if not all(shard.fetched for shard in shards) or any(each.warc and not each.documents for each in segments):
        raise CrawlhouseError(f"Batch {number} cannot be merged until every shard is fetched and extracted.")
    attach_state_tables(engine, {batch.crawl: batch.head})
    attach_lookups(engine, batch.crawl, batch.head)
    register_purge_functions(engine, batch.head.purges)
    _attach_segments(engine, batch, segments)
    partition = f"date={batch.open.date}/batch={number}"

    # What each visit means for its page:
    engine.run("stages/merge/visits")
    join_frames(engine, batch.crawl, batch.definition.extract.chunks)
    judge_visits(engine, batch, functions, warm)
    hold_back(engine, batch)
    mark_duplicates(engine)
    engine.run("stages/merge/history", partition=partition, with_text=batch.definition.extract.text)
    engine.run("stages/merge/stale_framesets")

    # The deltas of the crawl's state, each named new_<table>:
    find_urls(engine, batch)
    find_assets(engine, batch)
    record_observations(engine, is_crawl=batch.open.has_fetches)
    engine.run("stages/merge/new_history", partition=partition)
    flag_hosts(engine, batch)
    engine.run("frontier/new_hosts")

    # The rows to publish, each named out_<table>:
    load_rows(engine, batch.crawl, DOCUMENTS, "duplicate_status_changed", "reclassified_documents")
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
    rates = fill_rates(engine) if batch.definition.extract.records else []
    return Staged(tables=tables, state=state, warcs=warcs, counts=counts, usage=usage, fill_rates=rates)


def _attach_segments(engine: Engine, batch: BatchContext, segments: list[Segment]) -> None:
    visits = [batch.store.local(segment.visits, engine.scratch) for segment in segments]
    keys = (key for segment in segments for key in (segment.described, segment.documents) if key)
    documents = [batch.store.local(key, engine.scratch) for key in keys]
    engine.view("visit_files", visits, schema_of(Visit))
    engine.view("document_files", documents, schema_of(DocumentRow))
    kind = "TABLE" if sum(path.stat().st_size for path in (*visits, *documents)) < _SMALL_BATCH else "VIEW"
    engine.db.execute(f"CREATE {kind} staged_visits AS SELECT * RENAME (lead AS queued) FROM visit_files")
    engine.db.execute(f"CREATE {kind} extracted AS FROM document_files")
    reports = (batch.store.local(segment.hosts, engine.scratch) for segment in segments if segment.hosts)
    latest = {record.host: record for path in reports for record in read_rows(path, HostRecord)}
    engine.load("staged_hosts", to_arrow(HostRecord, list(latest.values())))
