"""Plan: open a batch, or take over the one that an earlier run left open."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import discard_hint
from crawlhouse.frontier.topic import current_topic
from crawlhouse.lake.batch import finish_copying, remove_folder
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, OpenBatch, Owner, Ticket
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.owners import is_dead
from crawlhouse.stages.amend.reextract import open_requested
from crawlhouse.stages.plan.admission import admit
from crawlhouse.stages.plan.cash import cash_is_stale, renew_cash
from crawlhouse.stages.plan.planner import BatchPlanner

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Idle:
    """Nothing can be fetched now."""

    next_at: float | None  # None if nothing waits at all


def plan(
    lake: Lake,
    definition: Definition,
    owner: Owner,
    deployment: Deployment,
    *,
    is_gone: Callable[[Owner], bool] = lambda _: False,
    max_idle: float = 60,
) -> Ticket | Idle:
    """`max_idle` is how long a slice may sit idle for a host's delay. Raises `Busy` or `Quarantined`."""
    lake.exists()
    crawl = lake.crawl(definition.name)
    while True:  # again whenever another run changes the log first
        head = finish_copying(crawl)
        if head.open:
            head = _adopt(crawl, head, head.open, owner, is_gone)
        elif head.paused:
            log.info("%s is paused. `crawlhouse resume %s` lets it go on.", crawl.name, crawl.name)
            return Idle(None)
        elif head.reextractions:
            if ticket := open_requested(crawl, head, definition, owner):
                return ticket
        else:
            head = admit(crawl, head, definition, deployment)
            if not head.open:
                with Engine() as engine:
                    planner = BatchPlanner(engine, crawl, head, definition, time.time(), max_idle)
                    if not planner.hosts:
                        return Idle(planner.next_at())
                    if definition.selection.order == "pagerank" and cash_is_stale(crawl, head):
                        renew_cash(crawl)
                        continue
                    head = _open(crawl, head, definition, owner, planner, current_topic(engine, crawl, definition))
        if head.open and head.open.owner == owner and not head.open.quarantine:
            return Ticket(crawl=crawl.name, batch=head.open.number, owner=owner, shards=head.open.shards)


def has_work(lake: Lake, definition: Definition, max_idle: float) -> bool:
    """Whether a batch that was planned now would have something to do."""
    crawl = lake.crawl(definition.name)
    if (head := crawl.log.read()).paused or head.reextractions:
        return not head.paused
    with Engine() as engine:
        return bool(BatchPlanner(engine, crawl, head, definition, time.time(), max_idle).hosts)


def _adopt(crawl: Crawl, head: Head, batch: OpenBatch, owner: Owner, is_gone: Callable[[Owner], bool]) -> Head:
    if batch.quarantine or not (batch.released or batch.owner == owner or is_dead(batch.owner) or is_gone(batch.owner)):
        head.require_idle(crawl.name)
    if batch.owner != owner:
        log.info("Taking over batch %d from %s. %s", batch.number, batch.owner, discard_hint(crawl.name))
    adopted = batch.but(owner=owner, released=False)
    return crawl.log.update("adopt", lambda now: now.but(open=adopted) if now.open == batch else now)


def _open(
    crawl: Crawl,
    head: Head,
    definition: Definition,
    owner: Owner,
    planner: BatchPlanner,
    topic: dict[str, float] | None,
) -> Head:
    crawl.lake.prepare()
    number = head.last_batch + 1
    folder = crawl.new_folder("staging", number)
    batch = OpenBatch(
        number=number, opened_at=time.time(), owner=owner, folder=folder, shards=planner.assign(folder), topic=topic
    )
    opened = crawl.log.update("open", lambda now: now.opening(batch, definition.frozen(), planned_from=head))
    if opened.open is None or opened.open.folder != folder:
        remove_folder(crawl.store, folder)
    return opened
