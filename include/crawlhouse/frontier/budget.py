"""Page budgets: how what is left of them is split, and how a shard keeps to its part."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel

from crawlhouse.frontier.visit import QueuedUrl
from crawlhouse.lake.state import UrlKind
from crawlhouse.urls import host_of, site_of

Claimant = TypeVar("Claimant")


class ShardBudget(BaseModel):
    """How many new pages and assets a shard may fetch. None, or no entry, means any number."""

    sites: dict[str, int | None]  # names every site of the shard
    hosts: dict[str, int] = {}
    new_host: int | None = None
    seeds: dict[str, int] = {}
    detours: int | None = None
    assets: int | None = None
    seeds_only: bool = False  # in the batch that fetches a topic's example pages

    def owns(self, site: str) -> bool:
        return site in self.sites

    def allows(self, queued: QueuedUrl, host: str) -> bool:
        if not queued.is_new:
            return True
        if self.seeds_only and (queued.depth or not queued.spends_budget):
            return False
        if queued.kind is UrlKind.CHECK_ONLY:
            return True
        if queued.kind is UrlKind.ASSET:
            return self.assets is None or self.assets > 0
        if self.detours is not None and queued.detours > self.detours:
            return False
        left = (self.sites.get(site_of(host)), self.hosts.get(host, self.new_host), self.seeds.get(queued.seed))
        return left == (None, None, None) or all(pages is None or pages > 0 for pages in left)

    def spend(self, queued: QueuedUrl) -> None:
        if self.assets is not None and queued.is_new and queued.kind is UrlKind.ASSET:
            self.assets -= 1
        if not queued.spends_budget:
            return
        host = host_of(queued.url)
        if (pages := self.sites.get(site_of(host))) is not None:
            self.sites[site_of(host)] = pages - 1
        if (pages := self.hosts.get(host, self.new_host)) is not None:
            self.hosts[host] = pages - 1
        if queued.seed in self.seeds:
            self.seeds[queued.seed] -= 1


def split(pages: int, weights: Mapping[Claimant, float]) -> dict[Claimant, int]:
    """One page each, heaviest first, so that nobody starves; the rest in proportion. The parts sum to `pages`."""
    ranked = sorted(weights, key=lambda claimant: -weights[claimant])
    parts = {claimant: int(rank < pages) for rank, claimant in enumerate(ranked)}
    rest, weight_left = max(0, pages - len(ranked)), sum(weights.values())
    for claimant in reversed(ranked[1:]):
        share = int(rest * weights[claimant] / weight_left) if weight_left > 0 else 0
        parts[claimant] += share
        rest, weight_left = rest - share, weight_left - weights[claimant]
    if ranked:
        parts[ranked[0]] += rest
    return parts
