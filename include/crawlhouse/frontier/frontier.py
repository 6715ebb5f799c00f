"""A shard's frontier: the URLs that wait, and those that its visits add during the slice."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from crawlhouse.frontier.assets import AssetQueue
from crawlhouse.frontier.budget import ShardBudget
from crawlhouse.frontier.following import ORDINARY_STEP, REDIRECT, STEPS, decide, target_of
from crawlhouse.frontier.queue import HostQueue, PriorityQueue, Rank
from crawlhouse.frontier.scope import Scope, ScopeRoot
from crawlhouse.frontier.visit import QueuedUrl, Visit, found_at
from crawlhouse.lake.state import UrlKind, UrlState
from crawlhouse.urls import host_of, key_of, site_of

# Links beyond these bounds are not lost: `merge` queues every link for a later batch.
MAX_WAITING = 300_000
MAX_WAITING_BYTES = 100_000_000
MAX_WAITING_FOR_A_HOST = 100_000
_MAX_REMEMBERED = 200_000
_MAX_REMEMBERED_LENGTH = 300


def has_key(sorted_keys: Sequence[int], key: int) -> bool:
    place = bisect_left(sorted_keys, key)
    return place < len(sorted_keys) and sorted_keys[place] == key


class Frontier:
    def __init__(
        self, scope: Scope, budget: ShardBudget, rank: Rank, known: Sequence[int], known_assets: Sequence[int] = ()
    ) -> None:
        """The last two hold the sorted keys of the URLs and the assets that earlier batches have queued or visited."""
        self.assets = AssetQueue(scope, budget, partial(has_key, known_assets))
        self.on_work: Callable[[str], None] = lambda host: None
        self._scope, self._budget, self._rank, self._known = scope, budget, rank, known
        self._queues: dict[str, HostQueue] = {}
        self._waiting: dict[str, tuple[QueuedUrl, PriorityQueue]] = {}
        self._waiting_bytes = 0
        self._taken: set[int] = set()
        self._ignored: set[str] = set()  # known or another shard's: saves checking a site's menu on every page

    def __len__(self) -> int:
        return len(self._waiting) + len(self.assets)

    def hosts(self) -> list[str]:
        return [*(host for host, queue in self._queues.items() if queue), *self.assets.hosts()]

    def owns(self, host: str) -> bool:
        return self._budget.owns(site_of(host))

    def only_checks(self, host: str, seed: str) -> bool:
        return self._scope.only_checks(host, seed)

    def waits(self, url: str) -> bool:
        return url in self._waiting

    def add(self, queued: QueuedUrl) -> None:
        host = host_of(queued.url)
        if queued.kind is UrlKind.ASSET:
            self.assets.add(queued)
        elif queued.url not in self._waiting:
            self._enqueue(queued, host)
        self.on_work(host)

    def first(self, host: str) -> QueuedUrl | None:
        """The host's best URL that the budgets allow. Its assets come after all the others."""
        while (queue := self._queues.get(host)) and (queued := queue.first()):
            if self._budget.allows(queued, host):
                return queued
            self.take(queued, asked=False)
        return self.assets.first(host)

    def take(self, queued: QueuedUrl, *, asked: bool) -> None:
        if queued.kind is UrlKind.ASSET:
            self.assets.take(queued, asked=asked)
            return
        if waiting := self._waiting.pop(queued.url, None):
            self._queues[host_of(queued.url)].remove(*waiting)
            self._waiting_bytes -= len(queued.url)
        self._taken.add(key_of(queued.url))
        if asked:
            self._budget.spend(queued)

    def queue_from(self, visit: Visit) -> int:
        """Queue a visit's retry or its links and assets, and say how many new URLs its links gave."""
        source = visit.queued
        if visit.assets or (source.kind is UrlKind.ASSET and not visit.is_browser_only):
            for host in self.assets.queue_from(visit):
                self.on_work(host)
        may_retry = visit.state is UrlState.QUEUED and visit.outcome and not visit.not_before
        if may_retry and source.kind.is_queued:
            self.add(replace(source, tries=visit.tries, is_new=False))
        if visit.link_kinds == [REDIRECT] and source.depth == 0 and source.kind is UrlKind.PAGE:
            self._scope.add(ScopeRoot(visit.targets[0], source.seed))
        return self._follow_links(visit) if visit.targets else 0

    def _follow_links(self, visit: Visit) -> int:
        """This runs for every link of every page, so it makes few calls."""
        source, waiting, ignored = visit.queued, self._waiting, self._ignored
        cash, added = source.cash / (visit.nofollow.count(False) or 1), []
        promise, detours = source.promise, source.detours
        for position, target in enumerate(visit.targets):
            if target in ignored or visit.nofollow[position]:
                continue
            if visit.promises:
                promise, detours = visit.promises[position], visit.detours[position]
            if place := waiting.get(target):
                queued, lane = place
                depth = source.depth + STEPS.get(visit.link_kinds[position], ORDINARY_STEP).depth
                queued.inlinks += 1
                queued.cash += cash
                if depth < queued.depth or promise > queued.promise or detours < queued.detours:
                    queued.depth, queued.promise = min(queued.depth, depth), max(queued.promise, promise)
                    queued.detours = min(queued.detours, detours)
                lane.put(queued)
            elif len(waiting) >= MAX_WAITING or self._waiting_bytes >= MAX_WAITING_BYTES:
                continue
            elif self.owns(host := host_of(target)) and self.is_unseen(target):
                queued = target_of(source, target, visit.link_kinds[position])
                queued.inlinks, queued.cash, queued.found = 1, cash, found_at(visit.began, position)
                queued.promise, queued.detours, queued.source = promise, detours, source.url
                if self._has_room(queued, host) and self._is_followed(queued):
                    self._enqueue(queued, host)
                    added.append(host)
            elif len(target) <= _MAX_REMEMBERED_LENGTH:
                ignored.add(target)
        if len(ignored) > _MAX_REMEMBERED:
            ignored.clear()
        for host in dict.fromkeys(added):
            self.on_work(host)
        return len(added)

    def may_fetch(self, queued: QueuedUrl) -> bool:
        return self._is_followed(queued) and self.owns(host_of(queued.url))

    def is_unseen(self, url: str) -> bool:
        """Whether neither this slice nor an earlier batch has dealt with the URL."""
        key = key_of(url)
        return key not in self._taken and not has_key(self._known, key)

    def _has_room(self, queued: QueuedUrl, host: str) -> bool:
        return len(self._queues.get(host, ())) < MAX_WAITING_FOR_A_HOST and self._budget.allows(queued, host)

    def _is_followed(self, queued: QueuedUrl) -> bool:
        """A link that is followed as another kind, such as an outside page that is only checked, is left to `merge`."""
        decision = decide(self._scope, queued.url, queued.kind, queued.depth, queued.hops, queued.seed)
        return decision.skip_reason is None and decision.kind == queued.kind

    def _enqueue(self, queued: QueuedUrl, host: str) -> None:
        if host not in self._queues:
            self._queues[host] = HostQueue(self._rank)
        self._waiting[queued.url] = queued, self._queues[host].add(queued)
        self._waiting_bytes += len(queued.url)
