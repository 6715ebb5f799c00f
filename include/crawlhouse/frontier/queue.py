"""The URLs that wait for one host."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable

from crawlhouse.frontier.visit import QueuedUrl
from crawlhouse.lake.state import UrlKind

Rank = Callable[[QueuedUrl], tuple[float, ...]]  # the lowest goes first


class PriorityQueue:
    """A priority queue whose URLs can change rank while they wait.

    They are ranked only when the first is asked for, and all at once if most have changed, as a site's menu does
    with every page.
    """

    def __init__(self, rank: Rank) -> None:
        self._rank = rank
        self._heap: list[tuple[tuple[float, ...], str]] = []  # with outdated ranks, and URLs that have left
        self._entries: dict[str, QueuedUrl] = {}
        self._changed: dict[str, QueuedUrl] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def put(self, queued: QueuedUrl) -> None:
        """Add a URL, or move it to its new rank. One whose rank changes without this would never be first."""
        self._entries[queued.url] = self._changed[queued.url] = queued

    def discard(self, url: str) -> None:
        self._entries.pop(url, None)
        self._changed.pop(url, None)

    def first(self) -> QueuedUrl | None:
        if self._changed:
            self._rank_changed()
        while self._heap:
            rank, url = self._heap[0]
            if (queued := self._entries.get(url)) and self._rank(queued) == rank:
                return queued
            heapq.heappop(self._heap)
        return None

    def _rank_changed(self) -> None:
        rank, changed, self._changed = self._rank, self._changed, {}
        if 2 * len(changed) > len(self._entries) or len(self._heap) > 2 * len(self._entries):
            self._heap = [(rank(queued), url) for url, queued in self._entries.items()]
            heapq.heapify(self._heap)
        else:
            for url, queued in changed.items():
                heapq.heappush(self._heap, (rank(queued), url))


class HostQueue:
    """Redirect hops go first. New pages, revisits, retries and new sitemaps then take turns, so none starves."""

    def __init__(self, rank: Rank) -> None:
        self._hops, self._new, self._retries, self._listings = (PriorityQueue(rank) for _ in range(4))
        self._revisits = PriorityQueue(lambda queued: (-queued.worth, queued.depth, queued.found))
        self._turns = deque([self._new, self._revisits, self._retries, self._listings])
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def add(self, queued: QueuedUrl) -> PriorityQueue:
        """Gives the URL's lane, in which to put it again when its rank changes."""
        (lane := self._lane(queued)).put(queued)
        self._length += 1
        return lane

    def first(self) -> QueuedUrl | None:
        for lane in (self._hops, *self._turns):
            if lane:
                return lane.first()
        return None

    def remove(self, queued: QueuedUrl, lane: PriorityQueue) -> None:
        self._length -= 1
        lane.discard(queued.url)
        if lane is not self._hops:
            self._turns.remove(lane)
            self._turns.append(lane)

    def _lane(self, queued: QueuedUrl) -> PriorityQueue:
        if queued.tries:
            return self._retries
        if queued.body_hash is not None:
            return self._revisits
        if queued.kind is not UrlKind.PAGE:
            return self._listings
        return self._hops if queued.hops else self._new
