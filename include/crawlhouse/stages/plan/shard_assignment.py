"""Assigns sites to shards. A site has one shard for the whole batch, so shards need not take turns."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from crawlhouse.config.definition import BatchSettings
from crawlhouse.system.columns import Hash
from crawlhouse.urls import key_of

_QUICKEST_REQUEST = 0.01


@dataclass(slots=True)
class ReadyHost:
    host_key: Hash
    site: str
    partners: list[str]
    urls: int
    fresh: int
    priority: float
    best: float
    next_allowed: float
    delay: float | None


def assign_shards(hosts: Sequence[ReadyHost], shards: int, settings: BatchSettings) -> dict[str, int]:
    """Each site's shard. The shards that get any are numbered from 0, with no gap."""
    leaders = _leaders(hosts)
    work: dict[str, float] = defaultdict(float)
    for host in hosts:
        work[leaders[host.site]] += min(host.urls, 1 + settings.duration / max(host.delay or 0, _QUICKEST_REQUEST))
    is_static = settings.assignment == "static"
    shard_of = {leader: key_of(leader) % shards for leader in work} if is_static else _balanced(work, shards)
    numbers = {shard: number for number, shard in enumerate(sorted(set(shard_of.values())))}
    return {site: numbers[shard_of[leader]] for site, leader in leaders.items()}


def _balanced(work: Mapping[str, float], shards: int) -> dict[str, int]:
    """The busiest go first, each to the shard that has least so far."""
    loads, shard_of = [(0.0, shard) for shard in range(shards)], {}
    for leader in sorted(work, key=lambda leader: -work[leader]):
        load, shard_of[leader] = loads[0]
        heapq.heapreplace(loads, (load + work[leader], shard_of[leader]))
    return shard_of


def _leaders(hosts: Iterable[ReadyHost]) -> dict[str, str]:
    """Union-find: maps each site to its group's leader. A site joins its hosts' `partners`."""
    parents: dict[str, str] = {}

    def leader(site: str) -> str:
        while (parent := parents.setdefault(site, site)) != site:
            parents[site], site = parents[parent], parent
        return site

    for host in hosts:
        for partner in (host.site, *host.partners):
            parents[leader(partner)] = leader(host.site)
    return {site: leader(site) for site in list(parents)}
