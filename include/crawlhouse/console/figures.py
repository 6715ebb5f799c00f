"""A crawl's figures. Screens refresh themselves every few seconds, so these are kept until the crawl moves on."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.views import open_views

Rows = Sequence[Mapping[str, Any]]

_KEPT_SECONDS = 600  # freshness falls with time alone
_kept: dict[tuple[str, str, str], tuple[Head, float, Rows]] = {}


def figures(crawl: Crawl, head: Head, *queries: str) -> list[Rows]:
    """The rows of these files in sql/console/, which take no values."""
    published, now = head.but(open=None, last_batch=0, paused=False, stopped_batch=None), time.monotonic()
    keys = {name: (crawl.lake.location, crawl.name, name) for name in queries}
    stale = [name for name, key in keys.items() if not (old := _kept.get(key)) or old[0] != published or old[1] < now]
    if stale:
        with open_views(crawl.lake, [crawl]) as views:
            for name in stale:
                _kept[keys[name]] = (published, now + _KEPT_SECONDS, views.records(f"console/{name}"))
    return [_kept[key][2] for key in keys.values()]
