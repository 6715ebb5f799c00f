"""The leads that wait for one host."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable

from crawlhouse.frontier.visit import QueuedUrl
from crawlhouse.lake.state import UrlKind

Rank = Callable[[QueuedUrl], tuple[float, ...]]  # the lowest goes first


class PriorityQueue:
    """A priority queue whose leads can change rank while they wait."""

    def __init__(self, rank: Rank) -> None:
        self._rank = rank
        self._heap: list[tuple[tuple[float, ...], str]] = []
        self._leads: dict[str, tuple[tuple[float, ...], QueuedUrl]] = {}

    def __len__(self) -> int:
        return len(self._leads)

    def put(self, lead: QueuedUrl) -> None:
        """Add a lead, or move it to its new rank."""
        rank, before = self._rank(lead), self._leads.get(lead.url)
        if before is not None and before[0] == rank:
            return
        self._leads[lead.url] = rank, lead
        heapq.heappush(self._heap, (rank, lead.url))
        if len(self._heap) > 2 * len(self._leads) + 64:  # mostly outdated ranks
            self._heap = [(rank, url) for url, (rank, _) in self._leads.items()]
            heapq.heapify(self._heap)

    def discard(self, url: str) -> None:
        self._leads.pop(url, None)

    def first(self) -> QueuedUrl | None:
        while self._heap:
            rank, url = self._heap[0]
            if (current := self._leads.get(url)) and current[0] == rank:
                return current[1]
            heapq.heappop(self._heap)
        return None


class HostQueue:
    """Redirect hops go first. New pages, revisits, retries and new sitemaps then take turns, so none starves."""

    def __init__(self, rank: Rank) -> None:
        self._hops, self._new, self._retries, self._listings = (PriorityQueue(rank) for _ in range(4))
        self._revisits = PriorityQueue(lambda lead: (-lead.worth, lead.depth, lead.found))
        self._turns = deque([self._new, self._revisits, self._retries, self._listings])
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def add(self, lead: QueuedUrl) -> PriorityQueue:
        """Gives the lead's lane, in which to put it again when its rank changes."""
        (lane := self._lane(lead)).put(lead)
        self._length += 1
        return lane

    def first(self) -> QueuedUrl | None:
        for lane in (self._hops, *self._turns):
            if lane:
                return lane.first()
        return None

    def remove(self, lead: QueuedUrl, lane: PriorityQueue) -> None:
        self._length -= 1
        lane.discard(lead.url)
        if lane is not self._hops:
            self._turns.remove(lane)
            self._turns.append(lane)

    def _lane(self, lead: QueuedUrl) -> PriorityQueue:
        if lead.tries:
            return self._retries
        if lead.body_hash is not None:
            return self._revisits
        if lead.kind is not UrlKind.PAGE:
            return self._listings
        return self._hops if lead.hops else self._new
