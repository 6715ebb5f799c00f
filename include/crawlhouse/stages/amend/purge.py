"""Purge: erase a URL, a host or a site from a crawl, for good; or delete the whole crawl.

The rule is recorded first, and keeps the pages out from then on. A batch announces their removal. Then they are erased.
"""

from __future__ import annotations

import shutil
import time
from dataclasses import dataclass
from typing import Literal

from crawlhouse.config.definition import Definition
from crawlhouse.errors import UserError
from crawlhouse.frontier.pagerank import RANK_TABLES, withdraw_ranks
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import finish_copying
from crawlhouse.lake.head import Head, Owner, Purge, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.owners import is_dead, local_owner
from crawlhouse.lake.purges import digest_of
from crawlhouse.lake.rows import from_arrow
from crawlhouse.lake.state_cache import state_cache
from crawlhouse.lake.state_files import attach_state
from crawlhouse.stages.amend import open_amendment
from crawlhouse.stages.amend.erasure import erase_leftovers, erase_published, erase_state, purge_views
from crawlhouse.stages.merge import merge
from crawlhouse.stages.publish import publish
from crawlhouse.tables import PUBLISHED
from crawlhouse.urls import host_of, normalize, path_of, site_of

Level = Literal["url", "host", "site"]
PAGES_IN_A_BATCH = 100_000
_ABANDONED_AFTER = 3600  # for a purge's batch whose owner is on another machine


@dataclass(frozen=True)
class Target:
    level: Level
    name: str

    @classmethod
    def typed(cls, level: Level, given: str) -> Target:
        """In its normal form. Whatever could be taken for more than was meant is refused."""
        url = normalize(given if "://" in given or level == "url" else f"http://{given}")
        if url is None or "*" in host_of(url):
            raise UserError(f"{given!r} is not {'an http or https URL' if level == 'url' else 'a host name'}.")
        if level == "url":
            return cls(level, url)
        host = host_of(url)
        if path_of(url) != "/":
            raise UserError(f"{given!r} names a page. Purge it as a URL, or give the {level} alone.")
        if level == "site" and site_of(host) != host:
            raise UserError(f"{host} is a host of the site {site_of(host)}. Purge it as a host, or name the site.")
        return cls(level, host)

    def rule(self, head: Head) -> Purge:
        return Purge(level=self.level, digest=digest_of(self.name), after_batch=head.last_batch)


@dataclass(frozen=True)
class Reach:
    """What a purge would erase."""

    counts: dict[str, int]
    examples: list[str]


def reach(crawl: Crawl, target: Target) -> Reach:
    """The dry run. It writes nothing."""
    head = crawl.log.read()
    with purge_views(crawl, head.but(purges=[target.rule(head)])) as engine:
        attach_state(engine, {crawl: head})
        engine.run("operations/purge_target", name=target.name)
        (counts,) = engine.records("operations/purge_preview")
    return Reach(examples=counts.pop("examples") or [], counts=counts)


def purge(crawl: Crawl, target: Target, *, author: str) -> None:
    """Raises `Busy` or `Quarantined` while a batch is open. After any failure, it can be called again."""

    def record(head: Head) -> Head:
        if head.deleting:
            raise UserError(f"{crawl.name} is being deleted. Finish that with `crawlhouse purge --everything`.")
        rule = target.rule(head)
        if not head.is_settled or any((each.level, each.digest) == (rule.level, rule.digest) for each in head.purges):
            return head
        if head.definition is None:
            raise UserError(f"The crawl {crawl.name} has stored nothing yet.")
        head.require_idle(crawl.name)
        # The new version voids any plan under way. The ranks name the pages, so they go whole, to be computed anew.
        return head.with_deltas({}).but(purges=[*head.purges, rule], ranks=None, cashed_at=0)

    while not crawl.log.update("purge", record, author=author).is_settled:  # an earlier one is finished first
        finish_purge(crawl)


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
                _advance(crawl, head, "done")


def crawl_size(crawl: Crawl) -> dict[str, int]:
    """The dry run of `delete_crawl`."""
    sizes = [file.size for folder in _folders(crawl) for file in crawl.store.files(folder)]
    return {"files": len(sizes), "bytes": sum(sizes)}


def delete_crawl(crawl: Crawl, *, author: str | None = None) -> int:
    """Delete all that the lake has of the crawl, and say how many files that was. Its log goes last."""

    def empty(head: Head) -> Head:
        if head.open and not head.open.quarantine and not is_dead(head.open.owner):
            head.require_idle(crawl.name)
        return Head(deleting=True, last_batch=head.last_batch, version=head.version)

    crawl.log.update("delete", empty, author=author)
    shutil.rmtree(state_cache(crawl), ignore_errors=True)
    keys = [file.key for folder in _folders(crawl) for file in crawl.store.files(folder)]
    log = [key for key in keys if key.startswith(f"{crawl.folder}/log/")]
    for some in (sorted(set(keys) - set(log)), log[:-2], log[-2:-1], log[-1:]):  # the last entry, then its hint
        crawl.store.delete(some)
    return len(keys)


def _folders(crawl: Crawl) -> list[str]:
    return [*(f"{table}/crawl={crawl.name}" for table in (*PUBLISHED, *RANK_TABLES)), crawl.warcs, crawl.folder]


def _announce(crawl: Crawl, head: Head, owner: Owner) -> None:
    """One step towards a state with no live page that the rule covers."""
    batch = head.open
    if batch and batch.kind == "purge":
        if batch.quarantine or not (is_dead(batch.owner) or batch.opened_at < time.time() - _ABANDONED_AFTER):
            head.require_idle(crawl.name)
        crawl.log.update("adopt", lambda now: now.but(open=batch.but(owner=owner)) if now.open == batch else now)
        return _finish(crawl, Ticket(crawl=crawl.name, batch=batch.number, owner=owner, shards=batch.shards))
    with purge_views(crawl, head) as engine:
        attach_state(engine, {crawl: head})
        rows = engine.select("stages/amend/purge_visits", now=time.time(), limit=PAGES_IN_A_BATCH).to_arrow_table()
    if not rows and head.last_batch > head.purges[-1].after_batch:
        return _advance(crawl, head, "announced")
    definition, visits = Definition.model_validate(head.definition), from_arrow(Visit, rows.to_batches())
    return _finish(crawl, open_amendment(crawl, head, definition, "purge", owner, visits))


def _finish(crawl: Crawl, ticket: Ticket) -> None:
    from crawlhouse.stages.check import check  # Great Expectations takes seconds to import

    merge(crawl.lake, ticket)
    check(crawl.lake, ticket)
    publish(crawl.lake, ticket)


def _advance(crawl: Crawl, head: Head, step: Literal["announced", "done"]) -> None:
    crawl.log.update(f"purge {step}", lambda now: now.purging(step) if now.purges == head.purges else now)
