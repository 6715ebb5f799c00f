"""A crawl's counters and timings, sent wherever Airflow sends its own metrics.

The crawl is in each name and not in a tag, as plain StatsD has no tags.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from airflow.sdk.observability import stats


def count(crawl: str, stage: str, counts: Mapping[str, int]) -> None:
    for name, value in counts.items():
        stats.incr(_name(crawl, stage, name), value)


@contextmanager
def timed(crawl: str, stage: str) -> Iterator[None]:
    """Sends nothing if the stage fails."""
    began = time.monotonic()
    yield
    stats.timing(_name(crawl, stage, "duration"), timedelta(seconds=time.monotonic() - began))


def _name(crawl: str, stage: str, name: str) -> str:
    # A dot separates the levels of a name. Airflow replaces those in its own ids in the same way.
    return f"crawlhouse.{crawl.replace('.', '__')}.{stage}.{name}"
