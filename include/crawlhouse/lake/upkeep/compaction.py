"""Merges the layers of each state table, so that reading it costs the same however many batches wrote it."""

from __future__ import annotations

from collections.abc import Sequence

from crawlhouse.lake.batch import remove_folder
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Files, Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.state import STATE
from crawlhouse.lake.state_files import current_rows
from crawlhouse.lake.views import layer_version
from crawlhouse.system.columns import Table

_RATIO = 4
_SMALL_LAYER = 10_000  # rows that take less time to rewrite than to open again and again


def first_to_merge(rows: Sequence[int]) -> int:
    """A layer is rewritten only once those after it have grown to a share of its size."""
    return next((n for n, own in enumerate(rows) if own <= max(_SMALL_LAYER, _RATIO * sum(rows[n + 1 :]))), len(rows))


def compact(crawl: Crawl) -> int:
    """Returns the number of layers that were replaced."""
    return sum(_compact(crawl, crawl.log.read(), table) for table in STATE.values())


def _compact(crawl: Crawl, head: Head, table: Table) -> int:
    layers = head.state.get(table.name, [])
    start = first_to_merge([layer.rows for layer in layers])
    if len(old := layers[start:]) < 2 or not head.is_purge_done:
        return 0
    version = layer_version(old[-1])
    folder = crawl.new_folder("state", version)
    with Engine() as engine:
        merged = engine.write(f"({current_rows(engine, crawl, table, old)})", table, crawl.store, folder, sort=True)

    def apply(now: Head) -> Head:
        current: list[Files] = now.state.get(table.name, [])
        if current[: len(layers)] != layers or now.purges != head.purges:
            return now
        state = now.state | {table.name: [*layers[:start], merged, *current[len(layers) :]]}
        return now.but(state=state, compacted=max(now.compacted, version))

    if merged in crawl.afresh().log.update("compacted", apply).state.get(table.name, []):
        return len(old)
    remove_folder(crawl.store, folder)
    return 0
