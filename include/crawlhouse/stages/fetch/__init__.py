"""Fetch: one shard's slice of requests, into WARC files and a record of each visit."""

from __future__ import annotations

import gc
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import Event

import pyarrow.parquet as pq

from crawlhouse.config.deployment import Deployment
from crawlhouse.frontier.frontier import Frontier, has_key
from crawlhouse.frontier.ordering import ORDERINGS
from crawlhouse.frontier.scope import Scope, stored_scope
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.owners import local_owner
from crawlhouse.lake.rows import read_rows
from crawlhouse.lake.state import HostRecord, UrlKind
from crawlhouse.stages.assignment import ASSET_QUEUE, ASSIGNMENT, HOSTS, KNOWN, KNOWN_ASSETS, QUEUE, SITES, Assignment
from crawlhouse.stages.extract.background import BackgroundExtractor
from crawlhouse.stages.fetch.claim_keeper import ClaimKeeper
from crawlhouse.stages.fetch.hosts import Hosts
from crawlhouse.stages.fetch.lease import Lease
from crawlhouse.stages.fetch.recorder import Recorder
from crawlhouse.stages.fetch.slice import Slice
from crawlhouse.stages.fetch.visitor import Visitor
from crawlhouse.stages.usage import Meter
from crawlhouse.system.hardware import cores
from crawlhouse.system.sandbox import Sandbox, sandbox_for
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.urls import key_of
from crawlhouse.web.browser import browser_for
from crawlhouse.web.browser.browser import Browser
from crawlhouse.web.http.crawl_client import client_for
from crawlhouse.web.http.dialer import Resolver, system_resolver

log = logging.getLogger(__name__)


def fetch(
    lake: Lake,
    ticket: Ticket,
    shard: int,
    deployment: Deployment,
    *,
    stop: Event | None = None,
    resolver: Resolver = system_resolver,
    warm: Sandbox | None = None,
) -> dict[str, int]:
    """Setting `stop` ends the slice early, and keeps what was fetched."""
    batch, meter = BatchContext(lake, ticket), Meter("fetch", shard)
    with local_owner() as attempt, Lease(batch, shard, attempt, stop or Event()) as lease:
        if not lease.shard.fetched:
            scope = stored_scope(batch.crawl, batch.head)
            with (
                client_for(batch.definition, deployment, resolver) as client,
                sandbox_for(warm, max(2, cores() // ticket.shards), batch.definition.extract.timeout) as scanners,
                browser_for(batch.definition, deployment) as browser,
                scratch_folder() as scratch,
            ):
                visitor = Visitor(batch.definition, scope, client, scanners, batch.open.topic)
                keeper = ClaimKeeper(lake.store, batch.definition, shard, attempt, client.hang_up)
                _run_slice(batch, shard, lease, keeper, scope, visitor, browser, scratch)
            lease.update("fetched", lambda state: state.but(fetched=True, usage=[meter.read()]))
    done = lease.shard.progress
    log.debug("Shard %d made %d requests in %.0f s.", shard, done.requests, done.seconds)
    return {"requests": done.requests, "pages": done.pages, "errors": done.errors, "bytes": done.bytes}


def _run_slice(
    batch: BatchContext,
    shard: int,
    lease: Lease,
    keeper: ClaimKeeper,
    scope: Scope,
    visitor: Visitor,
    browser: Browser,
    scratch: Path,
) -> None:
    definition, segments = batch.definition, lease.shard.segments
    assignment = Assignment.model_validate_json(batch.planned(shard, ASSIGNMENT, scratch).read_bytes())
    frontier = _planned_frontier(batch, shard, assignment, scope, scratch)
    host_files = [
        batch.planned(shard, HOSTS, scratch),
        *(batch.store.local(str(done.hosts), scratch) for done in segments),
    ]
    records = (record for path in host_files for record in read_rows(path, HostRecord))
    sites = _planned_keys(batch, shard, SITES, scratch) if definition.renders else ()
    hosts = Hosts(records, definition, frontier.owns, lambda site: has_key(sites, key_of(site)))
    if batch.head.revisits:
        hosts.expire_rules(batch.head.revisits.rules_before)

    for done in segments:
        for visit in read_rows(batch.store.local(done.visits, scratch), Visit):
            if visit.queued.kind.is_queued or (visit.queued.kind is UrlKind.ASSET and not visit.is_browser_only):
                frontier.take(visit.queued, asked=visit.outcome is not None)
            frontier.queue_from(visit)
    if len(lease.shard.attempts) > 1:
        lease.wait_for_earlier_attempts()
        hosts.assume_just_asked(time.time(), scope.delay)

    seconds = definition.batch.duration - lease.shard.progress.seconds + max(0, assignment.starts_at - time.time())
    with (
        _background_extractor(batch) as background,
        Recorder(batch, shard, lease, hosts, scratch, background) as recorder,
        _fewer_collections(),
        keeper.claiming(assignment.budget.sites) as turns,
    ):
        shards = batch.ticket.shards
        work = Slice(
            definition, scope, frontier, hosts, recorder, visitor, browser, turns=turns, shards=shards, seconds=seconds
        )
        work.run(lease, assignment.max_idle)


def _background_extractor(batch: BatchContext) -> AbstractContextManager[BackgroundExtractor | None]:
    """None if Airflow has a pool for extraction, by which its operator says where that CPU is spent."""
    if batch.ticket.owner.dag_id and batch.definition.airflow.extract_pool:
        return nullcontext()
    workers = max(1, cores() // batch.ticket.shards - 1)  # fetching takes a core
    return BackgroundExtractor(batch.definition, workers, batch.open.topic)


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """A slice makes many queued URLs that stay alive, and little garbage that only the collector can free."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _planned_keys(batch: BatchContext, shard: int, name: str, scratch: Path) -> Sequence[int]:
    return memoryview(pq.ParquetFile(batch.planned(shard, name, scratch)).read().column(0).to_numpy())


def _planned_frontier(batch: BatchContext, shard: int, assignment: Assignment, scope: Scope, scratch: Path) -> Frontier:
    known = _planned_keys(batch, shard, KNOWN, scratch)
    keeps_assets, rank = batch.definition.fetch.assets, ORDERINGS[batch.definition.selection.order].rank(scope.seeds)
    known_assets = _planned_keys(batch, shard, KNOWN_ASSETS, scratch) if keeps_assets else ()
    frontier = Frontier(scope, assignment.budget, rank, known, known_assets)
    for name in (QUEUE, ASSET_QUEUE) if keeps_assets else (QUEUE,):
        for queued in read_rows(batch.planned(shard, name, scratch), QueuedUrl):
            frontier.add(queued)
    return frontier
