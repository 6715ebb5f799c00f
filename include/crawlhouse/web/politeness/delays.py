"""When a host may next be asked."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict, deque

from crawlhouse.urls import site_of
from crawlhouse.web.http.outcome import Outcome

MAX_ADAPTIVE_PAUSE = 60
MAX_RETRY_AFTER = 30 * 86400
MAX_IDLE_FOR_FAILING_HOST = 60  # the longest that a slice sits idle for a failing host
_BRIEF_BACKOFFS = (0, 1, 2, 4, 8, 16)
_HOST_WIDE = {Outcome.dns, Outcome.refused, Outcome.rate_limited}


def steady_pause(delay: float, delay_factor: float, elapsed: float) -> float:
    """A host that answers slowly is asked more slowly."""
    return max(delay, min(delay_factor * elapsed, MAX_ADAPTIVE_PAUSE))


def failures_after(failures: int, outcome: Outcome, status: int | None, *, is_retry: bool) -> int:
    """A host's run of trouble. One broken page that fails again says nothing new about its host."""
    if not outcome.transient:
        return 0
    return failures + 1 if not is_retry or outcome in _HOST_WIDE or status == 503 else max(failures, 1)


def backoff(failures: int) -> float:
    """Seconds at first, in case it was a hiccup."""
    brief = len(_BRIEF_BACKOFFS)
    return _BRIEF_BACKOFFS[failures] if failures < brief else put_off(failures - brief)


def put_off(times_before: int) -> float:
    """Two minutes, and four times longer each time, up to a day."""
    return min(120 << 2 * min(times_before, 5), 86400)


def pause(steady: float, failures: int, retry_after: float | None) -> float:
    return max(steady, backoff(failures), min(retry_after or 0, MAX_RETRY_AFTER))


class HostScheduler:
    def __init__(self, connections_per_site: int, bytes_per_second: float | None = None) -> None:
        self._per_site, self._rate = connections_per_site, bytes_per_second
        self._turns: list[tuple[float, str]] = []
        self._present: set[str] = set()  # waiting for a turn, or taken
        self._taken: Counter[str] = Counter()  # by site
        self._crowded_out: dict[str, deque[tuple[float, str]]] = defaultdict(deque)
        self._paid_until = 0.0

    def add(self, host: str, allowed_at: float) -> None:
        """Give the host a turn, unless it has one."""
        if host not in self._present:
            self._present.add(host)
            heapq.heappush(self._turns, (allowed_at, host))

    def take(self, now: float) -> str | None:
        """The host that has been ready for longest. It gets no other turn until it is released."""
        while self._turns and max(self._turns[0][0], self._paid_until) <= now:
            turn = heapq.heappop(self._turns)
            site = site_of(turn[1])
            if self._taken[site] < self._per_site:
                self._taken[site] += 1
                return turn[1]
            self._crowded_out[site].append(turn)
        return None

    def release(self, host: str) -> None:
        site = site_of(host)
        self._present.remove(host)
        self._taken[site] -= 1
        if self._crowded_out.get(site):
            heapq.heappush(self._turns, self._crowded_out[site].popleft())

    def pay(self, size: int, began: float) -> None:
        """Hold back further requests until a download fits within the bandwidth cap."""
        if self._rate:
            self._paid_until = max(self._paid_until, began) + size / self._rate

    def next_turn(self) -> float | None:
        return max(self._turns[0][0], self._paid_until) if self._turns else None

    def turns(self) -> list[tuple[float, str]]:
        return self._turns
