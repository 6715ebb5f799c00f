"""A shard's frontier: the leads that wait, and the ones that its visits add as the slice goes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from crawlhouse.frontier.budget import ShardBudget
from crawlhouse.frontier.queue import HostQueue, PriorityQueue, Rank
from crawlhouse.frontier.scope import Scope, ScopeRoot
from crawlhouse.frontier.visit import ORDINARY_STEP, REDIRECT, STEPS, QueuedUrl, Visit, found_at
from crawlhouse.lake.state import UrlKind, UrlState
from crawlhouse.urls import host_of, key_of, site_of

# Links beyond these bounds are not lost: `merge` queues every link for a later batch.
MAX_WAITING = 300_000
MAX_WAITING_FOR_A_HOST = 100_000
_MAX_REMEMBERED = 200_000


class Frontier:
    def __init__(self, scope: Scope, allowance: ShardBudget, rank: Rank, known: Sequence[int]) -> None:
        """`known` holds the sorted keys of the URLs that earlier batches have queued or settled."""
        self.on_work: Callable[[str], None] = lambda host: None
        self._scope, self._allowance, self._rank, self._known = scope, allowance, rank, known
        self._queues: dict[str, HostQueue] = {}
        self._waiting: dict[str, tuple[QueuedUrl, PriorityQueue]] = {}
        self._taken: set[int] = set()
        self._settled: set[str] = set()  # spares a second look at the links that every page of a site repeats

    def __len__(self) -> int:
        return len(self._waiting)

    def hosts(self) -> list[str]:
        return [host for host, queue in self._queues.items() if queue]

    def owns(self, host: str) -> bool:
        return self._allowance.owns(site_of(host))

    def only_checks(self, host: str, seed: str) -> bool:
        return self._scope.only_checks(host, seed)

    def waits(self, url: str) -> bool:
        return url in self._waiting

    def add(self, lead: QueuedUrl) -> None:
        if lead.url not in self._waiting:
            self._enqueue(lead, host := host_of(lead.url))
            self.on_work(host)

    def first(self, host: str) -> QueuedUrl | None:
        """The host's best lead that the budgets allow."""
        while (queue := self._queues.get(host)) and (lead := queue.first()):
            if self._allowance.allows(lead, host):
                return lead
            self.take(lead, asked=False)
        return None

    def take(self, lead: QueuedUrl, *, asked: bool) -> None:
        if waiting := self._waiting.pop(lead.url, None):
            self._queues[host_of(lead.url)].remove(*waiting)
        self._taken.add(key_of(lead.url))
        if asked:
            self._allowance.spend(lead)

    def absorb(self, visit: Visit) -> int:
        """Queue what follows from a visit, and say how many new leads its links gave."""
        source = visit.lead
        may_retry = visit.state is UrlState.QUEUED and visit.outcome and not visit.not_before
        if may_retry and not source.kind.is_house_rules:
            self.add(replace(source, tries=visit.tries, fresh=False))
        if visit.link_kinds == [REDIRECT] and source.depth == 0 and source.kind is UrlKind.PAGE:
            self._scope.add(ScopeRoot(visit.targets[0], source.seed))
        return self._follow_links(visit) if visit.targets else 0

    def _follow_links(self, visit: Visit) -> int:
        """This runs for every link of every page, so it makes few calls."""
        source, waiting, settled = visit.lead, self._waiting, self._settled
        cash, added = source.cash / (visit.nofollow.count(False) or 1), []
        promise, detours = source.promise, source.detours
        for position, target in enumerate(visit.targets):
            if target in settled or visit.nofollow[position]:
                continue
            step = STEPS.get(visit.link_kinds[position], ORDINARY_STEP)
            depth = source.depth + step.depth
            if visit.promises:
                promise, detours = visit.promises[position], visit.detours[position]
            if place := waiting.get(target):
                lead, lane = place
                lead.inlinks += 1
                lead.cash += cash
                if depth < lead.depth or promise > lead.promise or detours < lead.detours:
                    lead.depth, lead.promise = min(lead.depth, depth), max(lead.promise, promise)
                    lead.detours = min(lead.detours, detours)
                lane.put(lead)
            elif len(waiting) >= MAX_WAITING:
                continue
            elif self.owns(host := host_of(target)) and self.is_new(target):
                lead = QueuedUrl(target, source.seed, step.kind or source.kind, depth, inlinks=1, cash=cash)
                lead.hops, lead.found = 0 if step.depth else source.hops + 1, found_at(visit.began, position)
                lead.promise, lead.detours, lead.source = promise, detours, source.url
                if self._admits(lead, host):
                    self._enqueue(lead, host)
                    added.append(host)
            else:
                settled.add(target)
        if len(settled) > _MAX_REMEMBERED:
            settled.clear()
        for host in dict.fromkeys(added):
            self.on_work(host)
        return len(added)

    def may_fetch(self, lead: QueuedUrl) -> bool:
        held = self._scope.held_by(lead.url, lead.kind, lead.depth, lead.hops, lead.seed)
        return held is None and self.owns(host_of(lead.url))

    def is_new(self, url: str) -> bool:
        """Whether neither this slice nor an earlier batch has dealt with the URL."""
        key = key_of(url)
        place = bisect_left(self._known, key)
        return key not in self._taken and (place == len(self._known) or self._known[place] != key)

    def _admits(self, lead: QueuedUrl, host: str) -> bool:
        if len(self._queues.get(host, ())) >= MAX_WAITING_FOR_A_HOST or not self._allowance.allows(lead, host):
            return False
        return self._scope.held_by(lead.url, lead.kind, lead.depth, lead.hops, lead.seed) is None

    def _enqueue(self, lead: QueuedUrl, host: str) -> None:
        if host not in self._queues:
            self._queues[host] = HostQueue(self._rank)
        self._waiting[lead.url] = lead, self._queues[host].add(lead)
