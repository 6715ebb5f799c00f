"""Politeness delays: the pause after each response, the backoff after failures, and the scheduler of hosts."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict, deque

from crawlhouse.urls import site_of
from crawlhouse.web.http.outcome import Outcome

MAX_ADAPTIVE_PAUSE = 60
MAX_RETRY_AFTER = 30 * 86400
MAX_IDLE_FOR_FAILING_HOST = 60  # the longest that a slice sits idle for a failing host
MAX_BACKOFF_FOR_OTHERS = 120
MAX_DELAY_BETWEEN_CRAWLS = 240  # a slice sits that out, where a longer one would let a crawl keep the others away
_BRIEF_BACKOFFS = (0, 1, 2, 4, 8, 16)
_HOST_WIDE = {Outcome.dns, Outcome.refused, Outcome.rate_limited}


def steady_pause(delay: float, delay_factor: float, elapsed: float) -> float:
    """A host that answers slowly is asked more slowly."""
    return max(delay, min(delay_factor * elapsed, MAX_ADAPTIVE_PAUSE))


def failures_after(failures: int, outcome: Outcome, status: int | None, *, is_retry: bool) -> int:
    """The host's count of consecutive failures. A retried page that fails again counts only for a host-wide error."""
    if not outcome.transient:
        return 0
    return failures + 1 if not is_retry or outcome in _HOST_WIDE or status == 503 else max(failures, 1)


def backoff(failures: int) -> float:
    """The seconds to wait after consecutive failures. The first waits are short, as many failures are brief."""
    brief = len(_BRIEF_BACKOFFS)
    return _BRIEF_BACKOFFS[failures] if failures < brief else put_off(failures - brief)


def put_off(times_before: int) -> float:
    """The long backoff in seconds: two minutes, then four times longer each time, up to a day."""
    return min(120 << 2 * min(times_before, 5), 86400)


def pause(steady: float, failures: int, retry_after: float | None) -> float:
    return max(steady, backoff(failures), min(retry_after or 0, MAX_RETRY_AFTER))


def backoff_for_others(failures: int, status: int | None) -> float:
    """What other crawls wait. A refusal or a failed connection may be due to one crawl's credentials, proxy or port."""
    is_overloaded = status is not None and (status == 429 or status >= 500)
    return backoff(failures) if is_overloaded else min(backoff(failures), MAX_BACKOFF_FOR_OTHERS)


class HostScheduler:
    """Picks the next host to request, within its delay, the connections per site and the bandwidth limit."""

    def __init__(self, connections_per_site: int, bytes_per_second: float | None = None) -> None:
        self._per_site, self._rate = connections_per_site, bytes_per_second
        self._turns: list[tuple[float, str]] = []
        self._scheduled: set[str] = set()  # waiting for a turn, or taken
        self._taken: Counter[str] = Counter()  # by site
        self._waiting_for_site: dict[str, deque[tuple[float, str]]] = defaultdict(deque)
        self._throttled_until = 0.0

    def add(self, host: str, allowed_at: float) -> None:
        """Schedule the host, unless it is already scheduled or taken."""
        if host not in self._scheduled:
            self._scheduled.add(host)
            heapq.heappush(self._turns, (allowed_at, host))

    def take(self, now: float) -> str | None:
        """The host that has been ready for longest. It gets no other turn until it is released."""
        while self._turns and max(self._turns[0][0], self._throttled_until) <= now:
            turn = heapq.heappop(self._turns)
            site = site_of(turn[1])
            if self._taken[site] < self._per_site:
                self._taken[site] += 1
                return turn[1]
            self._waiting_for_site[site].append(turn)
        return None

    def release(self, host: str) -> None:
        site = site_of(host)
        self._scheduled.remove(host)
        self._taken[site] -= 1
        if self._waiting_for_site.get(site):
            heapq.heappush(self._turns, self._waiting_for_site[site].popleft())

    def pay(self, size: int, began: float) -> None:
        """Count a download against the bandwidth limit, which delays later requests."""
        if self._rate:
            self._throttled_until = max(self._throttled_until, began) + size / self._rate

    def next_turn(self) -> float | None:
        return max(self._turns[0][0], self._throttled_until) if self._turns else None

    def turns(self) -> list[tuple[float, str]]:
        return self._turns
