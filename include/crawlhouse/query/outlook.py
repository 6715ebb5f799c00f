"""What decides a URL's future and is in no table yet: the saved definition, pauses, and the open batch."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import duckdb

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds import Seed, read_seeds
from crawlhouse.errors import CrawlhouseError, StoreError
from crawlhouse.frontier.scope import Scope, stored_roots, stored_seeds
from crawlhouse.frontier.topic import example_seeds
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import shard_log
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import schema_of, to_arrow
from crawlhouse.lake.state import UrlKind
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.waits import Taken, waits_of
from crawlhouse.urls import host_of, key_of, origin_of
from crawlhouse.web.politeness.robots import Robots

_SEEDS_TRIED = 1000


@dataclass(frozen=True)
class Outlook:
    url: str
    head: Head
    scope: Scope | None  # that of the next run. None if the crawl has no definition at all.
    is_disabled_seed: bool
    host: dict[str, Any]  # a row of sql/query/why_host.sql; empty for a new host
    taken: Taken | None  # if the host waits for another crawl
    visit: dict[str, Any] | None  # in the open batch
    referrer: str | None  # likewise

    @classmethod
    def read(cls, engine: Engine, crawl: Crawl, head: Head, url: str, saved: Definition | None) -> Outlook:
        """Also attaches the crawl's state, with the budgets of the saved definition."""
        seeds = _saved_seeds(saved)
        attach_state(engine, {crawl: head.but(definition=saved.frozen()) if saved else head})
        if seeds is None:
            seeds = stored_seeds(crawl, head)
        else:
            engine.load("saved_seeds", to_arrow(Seed, [seed for seed in seeds if seed.max_pages is not None]))
            engine.run("query/why_seeds", crawl=crawl.name)
            engine.run("lake/limits")
        definition = saved or (stored_definition(head.definition) if head.definition else None)
        scope = Scope(definition, seeds, stored_roots(crawl, head), head.purges) if definition else None
        hosts = engine.records("query/why_host", host_key=key_of(host_of(url)), origin=origin_of(url))
        is_disabled = any(seed.url == url and not seed.enabled for seed in seeds)
        taken = waits_of(crawl, [host_of(url)]).get(host_of(url))
        return cls(
            url, head, scope, is_disabled, hosts[0] if hosts else {}, taken, *_in_open_batch(engine, crawl, head, url)
        )

    @property
    def is_seed(self) -> bool:
        return self.scope is not None and self.url in self.scope.seeds

    @property
    def is_disallowed(self) -> bool:
        """By the robots.txt that was last read."""
        return not Robots.parse((self.host.get("rules") or "").encode(), "*").allows(self.url)

    @property
    def open_batch(self) -> str:
        """Its number and state, in words."""
        assert self.head.open is not None
        return f"batch {self.head.open.number}, which is {'quarantined' if self.head.open.quarantine else 'still open'}"

    @property
    def holdups(self) -> list[str]:
        """What somebody has to lift before the URL is asked for."""
        batch = self.head.open
        reasons = {
            f"its host, {host_of(self.url)}, is paused": host_of(self.url) in self.head.paused_hosts,
            "the crawl is paused": self.head.paused,
            f"the crawl waits, as batch {batch and batch.number} is quarantined": batch and batch.quarantine,
        }
        return [reason for reason, holds in reasons.items() if holds]

    def skip_reason(self, row: dict[str, Any]) -> str | None:
        """What the next run will say of a known URL. It follows sql/stages/plan/admit.sql."""
        if self.scope is None or (row["held"] == "nofollow" and not self.is_seed):
            return str(row["held"]) if row["held"] else None
        seed = self.url if self.is_seed else self.scope.seed_for(self.url, row["seed"])
        is_settled = row["fetched_at"] and row["kind"] != UrlKind.CHECK_ONLY
        kind = row["kind"] if is_settled else self.scope.kind_for(self.url, row["kind"], seed)
        depth, hops = (0, 0) if self.is_seed else (row["depth"], row["hops"])
        return self.scope.skip_reason(self.url, kind, depth, hops, seed)

    def asset_skip_reason(self, page_url: str | None) -> str | None:
        if self.scope is None:
            return None
        seed = self.scope.seed_for(page_url or self.url, "") or next(iter(self.scope.seeds), "")
        return self.scope.skip_reason(self.url, UrlKind.ASSET, 0, 0, seed)

    def unseen_skip_reason(self) -> str | None:
        """What would keep the URL out, if a seed linked to it."""
        if (scope := self.scope) is None:
            return None
        if self.is_seed:
            return scope.skip_reason(self.url, UrlKind.PAGE, 0, 0, self.url)
        seeds = list(scope.seeds)[:_SEEDS_TRIED]
        reasons = {scope.skip_reason(self.url, UrlKind.PAGE, 1, 0, seed) for seed in seeds}
        return None if None in reasons else min(map(str, reasons), default="seeds")


def _saved_seeds(saved: Definition | None) -> list[Seed] | None:
    if saved is None:
        return None
    try:
        seeds = read_seeds(saved).seeds
    except CrawlhouseError:  # the crawl's next run reports that
        return None
    return [*seeds, *example_seeds(saved, seeds)]


def _in_open_batch(engine: Engine, crawl: Crawl, head: Head, url: str) -> tuple[dict[str, Any] | None, str | None]:
    if head.open and head.open.has_fetches:
        shards = (shard_log(crawl.store, head.open.folder, number).read() for number in range(head.open.shards))
        keys = [segment.visits for shard in shards for segment in shard.segments]
        with suppress(StoreError, OSError, duckdb.IOException):  # its files go when it is published
            engine.view("open_visits", [crawl.store.local(key, engine.scratch) for key in keys], schema_of(Visit))
            (row,) = engine.records("query/why_open_batch", url=url)
            return row["visit"], row["referrer"]
    return None, None
