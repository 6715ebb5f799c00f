"""When a host may next be asked."""

from __future__ import annotations

from crawlhouse.fetching.outcome import Outcome

LONGEST_ADAPTIVE_PAUSE = 60
LONGEST_RETRY_AFTER = 30 * 86400
PATIENCE_WITH_TROUBLE = 60  # the longest that a slice sits idle for a failing host
_BRIEF_BACKOFFS = (0, 1, 2, 4, 8, 16)
_HOST_WIDE = {Outcome.dns, Outcome.refused, Outcome.rate_limited}


def steady_pause(delay: float, delay_factor: float, elapsed: float) -> float:
    """A host that answers slowly is asked more slowly."""
    return max(delay, min(delay_factor * elapsed, LONGEST_ADAPTIVE_PAUSE))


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
    return max(steady, backoff(failures), min(retry_after or 0, LONGEST_RETRY_AFTER))
