"""Deals sites out to shards. A site has one shard for the whole batch, which is all that politeness needs."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crawlhouse.lake.hashes import Hash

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


def deal(hosts: Sequence[ReadyHost], shards: int, duration: float) -> dict[str, int]:
    """Each site's shard, numbered from 0 with no gap. The busiest sites go first, each to the idlest shard."""
    leaders = _leaders(hosts)
    work: dict[str, float] = defaultdict(float)
    for host in hosts:
        work[leaders[host.site]] += min(host.urls, 1 + duration / max(host.delay or 0, _QUICKEST_REQUEST))
    loads, shard_of = [(0.0, shard) for shard in range(shards)], {}
    for leader, requests in Counter(work).most_common():
        load, shard_of[leader] = loads[0]
        heapq.heapreplace(loads, (load + requests, shard_of[leader]))
    return {site: shard_of[leader] for site, leader in leaders.items()}


def _leaders(hosts: Iterable[ReadyHost]) -> dict[str, str]:
    """For each site, the one that stands for its group: a site stays with those its robots.txt redirects through."""
    parents: dict[str, str] = {}

    def leader(site: str) -> str:
        while (parent := parents.setdefault(site, site)) != site:
            parents[site] = site = parents[parent]
        return site

    for host in hosts:
        for partner in (host.site, *host.partners):
            parents[leader(partner)] = leader(host.site)
    return {site: leader(site) for site in list(parents)}
