"""A shard's frontier: the leads that wait, and the ones that its visits add as the slice goes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from crawlhouse.frontier.budget import Allowance
from crawlhouse.frontier.lead import ORDINARY_STEP, REDIRECT, STEPS, Lead, Visit, found_at
from crawlhouse.frontier.queue import HostQueue, Rank
from crawlhouse.frontier.scope import Anchor, Scope
from crawlhouse.lake.state import Kind, UrlState
from crawlhouse.urls import host_of, key_of, site_of

# Links beyond these bounds are not lost: `merge` queues every link for a later batch.
MAX_WAITING = 300_000
MAX_WAITING_FOR_A_HOST = 100_000
_MAX_REMEMBERED = 200_000


class Frontier:
    def __init__(self, scope: Scope, allowance: Allowance, rank: Rank, known: Sequence[int]) -> None:
        """`known` holds the sorted keys of the URLs that earlier batches have queued or settled."""
        self.on_work: Callable[[str], None] = lambda host: None
        self._scope, self._allowance, self._rank, self._known = scope, allowance, rank, known
        self._queues: dict[str, HostQueue] = {}
        self._waiting: dict[str, Lead] = {}
        self._taken: set[int] = set()
        self._not_ours: set[str] = set()  # spares a second look at the links that every page of a site repeats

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

    def add(self, lead: Lead) -> None:
        host = host_of(lead.url)
        if lead.url not in self._waiting:
            if host not in self._queues:
                self._queues[host] = HostQueue(self._rank)
            self._waiting[lead.url] = lead
            self._queues[host].put(lead)
            self.on_work(host)

    def first(self, host: str) -> Lead | None:
        """The host's best lead that the budgets allow."""
        while (queue := self._queues.get(host)) and (lead := queue.first()):
            if self._allowance.allows(lead, host):
                return lead
            self.take(lead, asked=False)
        return None

    def take(self, lead: Lead, *, asked: bool) -> None:
        if waiting := self._waiting.pop(lead.url, None):
            self._queues[host_of(lead.url)].remove(waiting)
        self._taken.add(key_of(lead.url))
        if asked:
            self._allowance.spend(lead)

    def absorb(self, visit: Visit) -> int:
        """Queue what follows from a visit, and say how many new leads its links gave."""
        source = visit.lead
        may_retry = visit.state is UrlState.QUEUED and visit.outcome and not visit.not_before
        if may_retry and not source.kind.is_house_rules:
            self.add(replace(source, tries=visit.tries, fresh=False))
        if visit.link_kinds == [REDIRECT] and source.depth == 0 and source.kind is Kind.PAGE:
            self._scope.add(Anchor(visit.targets[0], source.seed))
        followed = visit.nofollow.count(False)
        cash, added = source.cash / (followed or 1), 0
        steering = list(zip(visit.promises, visit.detours, strict=True))
        for position, target in enumerate(visit.targets):
            if visit.nofollow[position] or target in self._not_ours:
                continue
            step = STEPS.get(visit.link_kinds[position], ORDINARY_STEP)
            depth = source.depth + step.depth
            promise, detours = steering[position] if steering else (source.promise, source.detours)
            if lead := self._waiting.get(target):
                lead.inlinks, lead.cash, lead.depth = lead.inlinks + 1, lead.cash + cash, min(lead.depth, depth)
                lead.promise, lead.detours = max(lead.promise, promise), min(lead.detours, detours)
                self._queues[host_of(target)].put(lead)
            elif self._is_new_and_ours(target):
                lead = Lead(target, source.seed, step.kind or source.kind, depth, inlinks=1, cash=cash)
                lead.hops, lead.found = 0 if step.depth else source.hops + 1, found_at(visit.began, position)
                lead.promise, lead.detours, lead.source = promise, detours, source.url
                added += self._admit(lead)
        return added

    def may_fetch(self, lead: Lead) -> bool:
        held = self._scope.held_by(lead.url, lead.kind, lead.depth, lead.hops, lead.seed)
        return held is None and self.owns(host_of(lead.url))

    def is_new(self, url: str) -> bool:
        """Whether neither this slice nor an earlier batch has dealt with the URL."""
        key = key_of(url)
        place = bisect_left(self._known, key)
        return key not in self._taken and (place == len(self._known) or self._known[place] != key)

    def _is_new_and_ours(self, url: str) -> bool:
        if self.owns(host_of(url)) and self.is_new(url):
            return True
        if len(self._not_ours) >= _MAX_REMEMBERED:
            self._not_ours.clear()
        self._not_ours.add(url)
        return False

    def _admit(self, lead: Lead) -> bool:
        host = host_of(lead.url)
        has_room = len(self._waiting) < MAX_WAITING and len(self._queues.get(host, ())) < MAX_WAITING_FOR_A_HOST
        admitted = has_room and self._allowance.allows(lead, host) and self.may_fetch(lead)
        if admitted:
            self.add(lead)
        return admitted
