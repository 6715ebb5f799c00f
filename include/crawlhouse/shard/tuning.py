"""Settings of the process that suit hundreds of threads and a great many long-lived leads."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def tuned_for_fetching() -> Iterator[None]:
    """The threads and processes that start within the block inherit its scheduling."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, 20)
    with _without_preemption():
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)


@contextmanager
def _without_preemption() -> Iterator[None]:
    """A thread that is woken waits for a free core. Otherwise each release of Python's lock costs a switch."""
    if sys.platform != "linux" or os.sched_getscheduler(0) != os.SCHED_OTHER or os.environ.get("NOB"):
        yield
        return
    _schedule(os.SCHED_BATCH)
    try:
        yield
    finally:
        _schedule(os.SCHED_OTHER)


def _schedule(policy: int) -> None:
    with suppress(OSError):  # a sandbox may forbid it
        os.sched_setscheduler(0, policy, os.sched_param(0))
