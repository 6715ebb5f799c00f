"""Chooses a batch's hosts and URLs, and writes each shard's assignment."""

from __future__ import annotations

from collections import defaultdict

import pyarrow as pa

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.budget import ShardBudget, split
from crawlhouse.frontier.ordering import ORDERINGS
from crawlhouse.lake.batch import shard_folder
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import from_arrow
from crawlhouse.lake.state_files import attach_lookups, attach_state
from crawlhouse.stages.assignment import ASSET_QUEUE, ASSIGNMENT, HOSTS, KNOWN, KNOWN_ASSETS, QUEUE, SITES, Assignment
from crawlhouse.stages.plan.shard_assignment import ReadyHost, assign_shards
from crawlhouse.system.hardware import cores
from crawlhouse.web.politeness.delays import MAX_IDLE_FOR_FAILING_HOST

HOSTS_IN_A_SHARD = 10_000
URLS_IN_A_SHARD = 100_000


class BatchPlanner:
    def __init__(
        self, engine: Engine, crawl: Crawl, head: Head, definition: Definition, now: float, max_idle: float
    ) -> None:
        self._engine, self._store, self._definition = engine, crawl.store, definition
        self._now, self._max_idle = now, max_idle
        self._shards = definition.batch.shards or cores()
        # Some settings, such as budgets, can change without `admit` storing the new definition.
        attach_state(engine, {crawl: head.but(definition=definition.frozen())})
        attach_lookups(engine, crawl, head)
        engine.db.execute(f"CREATE MACRO score(queued) AS {ORDERINGS[definition.selection.order].sql('queued')}")
        engine.run("stages/plan/open_hosts")
        if engine.count("open_hosts") > HOSTS_IN_A_SHARD * self._shards:
            engine.run("stages/plan/drop_finished_hosts")
        # A topic's example pages get a batch of their own, as nothing can be ranked before they have been read.
        examples = self._ready_hosts(definition.selection.examples) if definition.selection.examples else []
        self.hosts, self._seeds_only = examples or self._ready_hosts(None), bool(examples)

    def _ready_hosts(self, only_seeds: list[str] | None) -> list[ReadyHost]:
        """Reads the queues of the hosts that have waited longest, and of more only if too few of those are ready."""
        limit, open_hosts = HOSTS_IN_A_SHARD * self._shards, self._engine.count("open_hosts")
        looked_at = limit + limit // 8
        while True:
            self._engine.run("stages/plan/waiting", now=self._now, only_seeds=only_seeds, hosts=looked_at)
            if len(ready := self._first_ready(limit)) == limit or looked_at >= open_hosts:
                return ready
            looked_at *= 4

    def _first_ready(self, limit: int) -> list[ReadyHost]:
        ready = self._engine.batches(
            "stages/plan/ready_hosts",
            now=self._now,
            duration=self._definition.batch.duration,
            max_idle=self._max_idle,
            max_idle_if_failing=min(self._max_idle, MAX_IDLE_FOR_FAILING_HOST),
            limit=limit,
        )
        return list(from_arrow(ReadyHost, ready))

    def next_at(self) -> float | None:
        """For a plan with no hosts, which has read every queue."""
        next_at: float | None = self._engine.records("stages/plan/next_time")[0]["next_at"]
        return next_at

    def assign(self, folder: str) -> int:
        """Writes the shards' files below `folder`, and returns the number of shards."""
        pages = self._pages_for_sites()
        hosts = [host for host in self.hosts if pages.get(host.site) != 0 or host.urls > host.fresh]
        shard_of = assign_shards(hosts, self._shards, self._definition.batch)
        shards, unplanned = max(shard_of.values()) + 1, None if self._definition.scope.max_pages is None else 0
        budgets = [
            ShardBudget(
                sites={},
                new_host=self._definition.scope.max_pages_per_host,
                detours=self._definition.selection.detour_limit,
                seeds_only=self._seeds_only,
            )
            for _ in range(shards)
        ]
        for site, shard in shard_of.items():
            budgets[shard].sites[site] = pages.get(site, unplanned)
        self._choose_urls(hosts, shard_of, pages, shards)
        self._add_host_and_seed_budgets(budgets)
        if self._definition.fetch.assets:
            self._add_asset_budgets(budgets)
        starts_at = min(host.next_allowed for host in hosts)
        for shard, budget in enumerate(budgets):
            self._write(folder, shard, Assignment(budget=budget, starts_at=starts_at, max_idle=self._max_idle))
        return shards

    def _pages_for_sites(self) -> dict[str, int]:
        """What is left of `max_pages`, split by the priority of the sites' seeds."""
        if (max_pages := self._definition.scope.max_pages) is None:
            return {}
        (spent,) = self._engine.db.execute("SELECT coalesce(sum(pages), 0) FROM spent").fetchall()[0]
        weights: dict[str, float] = {}
        for host in sorted(self.hosts, key=lambda host: -host.best):
            if host.fresh:
                weights[host.site] = max(host.priority, weights.get(host.site, 0))
        return split(max(0, max_pages - spent), weights)

    def _choose_urls(
        self, hosts: list[ReadyHost], shard_of: dict[str, int], pages: dict[str, int], shards: int
    ) -> None:
        planned = {
            "host_key": pa.array([host.host_key for host in hosts], pa.uint64()),
            "shard": [shard_of[host.site] for host in hosts],
            "has_budget": [pages.get(host.site) != 0 for host in hosts],
        }
        self._engine.load("planned_hosts", pa.table(planned))
        self._engine.load("planned_sites", pa.table({"site": list(shard_of), "shard": list(shard_of.values())}))
        each = _fair_share([host.urls for host in hosts], URLS_IN_A_SHARD * shards)
        self._engine.run("stages/plan/select", now=self._now, each=min(each, URLS_IN_A_SHARD))
        if self._definition.fetch.assets:
            kept_for = self._definition.retention.raw_bodies
            limits = {
                "each": min(each, URLS_IN_A_SHARD),
                "expired_before": 0 if kept_for is None else self._now - kept_for,
            }
            self._engine.run("stages/plan/select_assets", now=self._now, **limits)

    def _add_asset_budgets(self, budgets: list[ShardBudget]) -> None:
        """What is left of `fetch.max_assets`, split by how many new assets are known to wait for each shard."""
        if (max_assets := self._definition.fetch.max_assets) is None:
            return
        left = max(0, max_assets - self._engine.count("state_assets WHERE asked"))
        weights = {
            shard: 1 + self._engine.count(f"shard_assets WHERE fresh AND shard = {shard}")
            for shard in range(len(budgets))
        }
        for shard, assets in split(left, weights).items():
            budgets[shard].assets = assets

    def _add_host_and_seed_budgets(self, budgets: list[ShardBudget]) -> None:
        left_for_seed: dict[str, int] = {}
        shards_of_seed: dict[str, dict[int, float]] = defaultdict(dict)
        per_host = self._definition.scope.max_pages_per_host
        for row in self._engine.records("stages/plan/budgets_left", max_pages_per_host=per_host):
            if row["budget"] == "host":
                budgets[row["shard"]].hosts[row["name"]] = row["pages"]
                continue
            left_for_seed[row["name"]] = max(0, row["pages"])
            if row["shard"] is not None:
                shards_of_seed[row["name"]][row["shard"]] = 1
        for seed, left in left_for_seed.items():
            parts = split(left, shards_of_seed[seed])
            for shard, budget in enumerate(budgets):
                budget.seeds[seed] = parts.get(shard, 0)

    def _write(self, folder: str, shard: int, assignment: Assignment) -> None:
        selects = {
            QUEUE: f"FROM shard_queues WHERE shard = {shard}",
            HOSTS: f"FROM shard_hosts WHERE shard = {shard}",
            KNOWN: f"SELECT url_key FROM shard_known WHERE shard = {shard} ORDER BY url_key",
        }
        if self._definition.fetch.assets:
            selects[ASSET_QUEUE] = f"FROM shard_assets WHERE shard = {shard} ORDER BY found"
            selects[KNOWN_ASSETS] = f"SELECT url_key FROM shard_known_assets WHERE shard = {shard} ORDER BY url_key"
        if self._definition.renders:
            selects[SITES] = "SELECT DISTINCT key_of(site) AS site_key FROM state_hosts ORDER BY site_key"
        for name, select in selects.items():
            path = self._engine.export(select, self._engine.scratch / f"{shard}-{name}")
            self._store.put(f"{shard_folder(folder, shard)}/{name}", path)
        self._store.put(f"{shard_folder(folder, shard)}/{ASSIGNMENT}", assignment.model_dump_json().encode())


def _fair_share(wants: list[int], total: int) -> int:
    """Max-min fairness: the highest limit for each host that keeps the sum within `total`."""
    for served, want in enumerate(sorted(wants)):
        if want * (len(wants) - served) > total:
            return max(1, total // (len(wants) - served))
        total -= want
    return max(wants)
