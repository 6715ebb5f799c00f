"""Limits how many requests a slice has in flight."""

from __future__ import annotations

import resource
from contextlib import suppress
from itertools import takewhile

from crawlhouse.frontier.visit import Visit
from crawlhouse.web.http.connection import MAX_IDLE_CONNECTIONS

MAX_ACTIVE_REQUESTS = 256  # more would only hold more bodies in memory, waiting for a parser
STALLED_AFTER = 2.0
_OTHER_FILES = MAX_IDLE_CONNECTIONS + 128


class InFlight:
    """A request that has stalled no longer counts as active, so that dead hosts do not slow down the others."""

    def __init__(self, connections: int) -> None:
        self.limit = min(connections, max(16, _open_files(connections + _OTHER_FILES) - _OTHER_FILES))
        self._active: dict[int, tuple[float, Visit]] = {}  # oldest first
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, visit: Visit, now: float, *, will_stall: bool = False) -> None:
        if not will_stall:
            self._active[id(visit)] = now, visit
        self._count += 1

    def remove(self, visit: Visit) -> None:
        self._active.pop(id(visit), None)
        self._count -= 1

    def has_room(self, now: float) -> bool:
        if len(self._active) >= MAX_ACTIVE_REQUESTS:
            old = takewhile(lambda each: each[0] < now - STALLED_AFTER, self._active.values())
            for stalled in [id(visit) for _, visit in old if not visit.is_answered]:
                del self._active[stalled]
        return self._count < self.limit and len(self._active) < MAX_ACTIVE_REQUESTS


def _open_files(wanted: int) -> int:
    """How many files this process may open, once it has asked for that many. The usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
