"""The assets that wait in a shard. They are kept apart from its pages, as one URL may be both."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import replace

from crawlhouse.frontier.budget import ShardBudget
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit, found_at
from crawlhouse.lake.state import UrlKind, UrlState
from crawlhouse.urls import host_of, key_of, site_of

MAX_WAITING_BYTES = 50_000_000  # assets beyond this are not lost: `merge` queues every one for a later batch
_BYTES_BESIDE_A_URL = 400


class AssetQueue:
    """A host's assets go in the order of their discovery, but for redirects' targets, whose addresses may expire."""

    def __init__(self, scope: Scope, budget: ShardBudget, is_known: Callable[[int], bool]) -> None:
        """`is_known` says whether an earlier batch has queued the asset with that key."""
        self._scope, self._budget, self._is_known = scope, budget, is_known
        self._queues: dict[str, OrderedDict[str, QueuedUrl]] = defaultdict(OrderedDict)
        self._seen: set[int] = set()
        self._length = self._bytes = 0

    def __len__(self) -> int:
        return self._length

    def hosts(self) -> list[str]:
        return [host for host, queue in self._queues.items() if queue]

    def add(self, queued: QueuedUrl, *, goes_first: bool = False) -> None:
        if queued.url not in (queue := self._queues[host_of(queued.url)]):
            queue[queued.url] = queued
            queue.move_to_end(queued.url, last=not goes_first)
            self._seen.add(key_of(queued.url))
            self._length += 1
            self._bytes += _BYTES_BESIDE_A_URL + len(queued.url)

    def first(self, host: str) -> QueuedUrl | None:
        while queue := self._queues.get(host):
            if self._budget.allows(queued := next(iter(queue.values())), host):
                return queued
            self.take(queued, asked=False)
        return None

    def take(self, queued: QueuedUrl, *, asked: bool) -> None:
        if self._queues[host_of(queued.url)].pop(queued.url, None):
            self._length -= 1
            self._bytes -= _BYTES_BESIDE_A_URL + len(queued.url)
        self._seen.add(key_of(queued.url))
        if asked:
            self._budget.spend(queued)

    def claim(self, wanted: QueuedUrl) -> QueuedUrl | None:
        """Takes an asset that a browser is about to request, which saves a second request. None if it is not due."""
        host = host_of(wanted.url)
        queued = self._queues[host].get(wanted.url) or (wanted if self._is_new(wanted) else None)
        if queued is None or not self._budget.allows(queued, host):
            return None
        self.take(queued, asked=True)
        return queued

    def queue_from(self, visit: Visit) -> set[str]:
        """Queues an asset's retry, or the assets that a page, a style sheet or a redirect needs. Gives their hosts."""
        source, hosts = visit.queued, set()
        is_asset = source.kind is UrlKind.ASSET
        if is_asset and visit.state is UrlState.QUEUED and visit.outcome and not visit.not_before:
            self.add(replace(source, tries=visit.tries, is_new=False))
            return {host_of(source.url)}
        page_url, hops = (source.source, source.hops + 1) if is_asset else (source.url, 0)
        for position, url in enumerate(visit.assets or ()):
            if self._bytes >= MAX_WAITING_BYTES:
                break
            queued = QueuedUrl(url, source.seed, UrlKind.ASSET, source.depth, hops, source=page_url)
            if self._budget.owns(site_of(host := host_of(url))) and self._is_new(queued):
                queued.found = found_at(visit.began, position)
                self.add(queued, goes_first=visit.redirect_to is not None)
                hosts.add(host)
        return hosts

    def _is_new(self, queued: QueuedUrl) -> bool:
        """Whether it is in scope, and neither this slice nor an earlier batch has queued it."""
        if (key := key_of(queued.url)) in self._seen or self._is_known(key):
            return False
        return self._scope.skip_reason(queued.url, queued.kind, queued.depth, queued.hops, queued.seed) is None
