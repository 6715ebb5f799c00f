"""The visits that a slice has under way, and whether there is room for another."""

from __future__ import annotations

import resource
from contextlib import suppress
from itertools import takewhile

from crawlhouse.fetching.connection import MAX_IDLE_CONNECTIONS
from crawlhouse.shard.visitor import Job

MOST_BRISK = 256  # more would only hold more bodies in memory, waiting for a parser
STALLED_AFTER = 2.0
_OTHER_FILES = MAX_IDLE_CONNECTIONS + 128


class InFlight:
    """A request that stalls gives up its place among the brisk ones, so that dead hosts do not hold up the others."""

    def __init__(self, connections: int) -> None:
        self.most = min(connections, max(16, _open_files(connections + _OTHER_FILES) - _OTHER_FILES))
        self._brisk: dict[int, tuple[float, Job]] = {}  # oldest first
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, job: Job, now: float, *, will_stall: bool = False) -> None:
        if not will_stall:
            self._brisk[id(job)] = now, job
        self._count += 1

    def remove(self, job: Job) -> None:
        self._brisk.pop(id(job), None)
        self._count -= 1

    def has_room(self, now: float) -> bool:
        if len(self._brisk) >= MOST_BRISK:
            old = takewhile(lambda each: each[0] < now - STALLED_AFTER, self._brisk.values())
            for stalled in [id(job) for _, job in old if not job.is_answered]:
                del self._brisk[stalled]
        return self._count < self.most and len(self._brisk) < MOST_BRISK


def _open_files(wanted: int) -> int:
    """How many files this process may open, once it has asked for that many. The usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
