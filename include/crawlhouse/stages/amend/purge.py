"""Purge: erase a URL, a host or a site from a crawl, for good; or delete the whole crawl.

The rule is recorded first, and keeps the pages out from then on. A batch announces their removal. Then they are erased.
"""

from __future__ import annotations

import shutil
import time
from typing import Literal

from crawlhouse.frontier.pagerank import RANK_TABLES, withdraw_ranks
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import finish_copying
from crawlhouse.lake.head import Head, Owner, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.owners import adopt, is_dead, local_owner
from crawlhouse.lake.rows import from_arrow
from crawlhouse.lake.state_cache import state_cache
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.upkeep.sweep import sweep_temporary
from crawlhouse.stages.amend import open_amendment
from crawlhouse.stages.amend.erasure import erase_leftovers, erase_published, erase_state, purge_views
from crawlhouse.stages.merge import merge
from crawlhouse.stages.publish import publish
from crawlhouse.stages.sync import erase_from_tables
from crawlhouse.stages.sync.fence import wait_for_writes
from crawlhouse.tables import PUBLISHED

PAGES_IN_A_BATCH = 100_000
_ABANDONED_AFTER = 3600  # for a purge's batch whose owner is on another machine


def finish_purge(crawl: Crawl) -> None:
    """Take the newest purge through the steps that it has left."""
    with local_owner() as owner:
        while (head := finish_copying(crawl)).purges and (step := head.purges[-1].step) != "done":
            if step == "recorded":
                _announce(crawl, head, owner)
            elif step == "announced":
                erase_published(crawl)
                erase_state(crawl, head)
            else:
                erase_leftovers(crawl)
                withdraw_ranks(crawl)
                erase_from_tables(crawl, head)
                _advance(crawl, head, "done")


def delete_crawl(crawl: Crawl, *, author: str | None = None) -> int:
    """Deletes all of the crawl's files, its log last, and returns their number."""

    def empty(head: Head) -> Head:
        if head.open and not head.open.quarantine and not is_dead(head.open.owner):
            head.require_idle(crawl.name)
        return Head(deleting=True, last_batch=head.last_batch, version=head.version)

    crawl.log.update("delete", empty, author=author)
    wait_for_writes(crawl)
    shutil.rmtree(state_cache(crawl), ignore_errors=True)
    sweep_temporary(crawl, grace=0)
    keys = [file.key for folder in folders_of(crawl) for file in crawl.store.files(folder)]
    log = [key for key in keys if key.startswith(f"{crawl.folder}/log/")]
    for some in (sorted(set(keys) - set(log)), log[:-2], log[-2:-1], log[-1:]):  # the last entry, then its hint
        crawl.store.delete(some)
    return len(keys)


def folders_of(crawl: Crawl) -> list[str]:
    tables = (f"{table}/crawl={crawl.name}" for table in (*PUBLISHED, *RANK_TABLES))
    return [*tables, crawl.delta, crawl.warcs, crawl.folder]


def _announce(crawl: Crawl, head: Head, owner: Owner) -> None:
    """Runs one batch of removal events for the purged pages, or marks this step done if none is left."""
    batch = head.open
    if batch and batch.kind == "purge":
        is_free = batch.quarantine or batch.released or is_dead(batch.owner)
        if not (is_free or batch.opened_at < time.time() - _ABANDONED_AFTER):
            head.require_idle(crawl.name)
        # A quarantined one is checked again, as an older release applied the user's rules to it.
        staged = batch.staged.but(findings=None) if batch.quarantine and batch.staged else batch.staged
        if ticket := adopt(crawl, batch, owner, quarantine=None, staged=staged):
            _finish(crawl, ticket)
        return None
    with purge_views(crawl, head) as engine:
        attach_state(engine, {crawl: head})
        rows = engine.select("stages/amend/purge_visits", now=time.time(), limit=PAGES_IN_A_BATCH).to_arrow_table()
    if not rows and head.last_batch > head.purges[-1].after_batch:
        return _advance(crawl, head, "announced")
    assert head.definition is not None
    visits = from_arrow(Visit, rows.to_batches())
    return _finish(crawl, open_amendment(crawl, head, head.definition, "purge", owner, visits))


def _finish(crawl: Crawl, ticket: Ticket) -> None:
    from crawlhouse.stages.check import check  # Great Expectations takes seconds to import

    merge(crawl.lake, ticket)
    check(crawl.lake, ticket)
    publish(crawl.lake, ticket)


def _advance(crawl: Crawl, head: Head, step: Literal["announced", "done"]) -> None:
    crawl.log.update(f"purge {step}", lambda now: now.purging(step) if now.purges == head.purges else now)
