"""Times `crawlhouse sync` on a large lake: `python benchmarks/delta_sync.py FOLDER [--pages 1000000] [--tables pages]`.

The lake is made up, and is kept in FOLDER with its Delta tables. Each run adds a batch of 5,000 new pages and 5,000
changed ones, so share FOLDER with no other benchmark. The changed pages are drawn at random, which is the worst case:
every file of a table holds some of them.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable
from synthetic_lake import CRAWL, add_batch, build

from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import open_views
from crawlhouse.stages.sync import batches_reached

SECONDS, MEGABYTES = 120, 2000  # the targets for a sync after one batch
_FINGERPRINTS = {"pages": ("pages", "id"), "links": ("current_links", "source, target, batch")}


def timed_sync(label: str, lake: Lake, table: str) -> bool:
    """Runs the real command, so that the time and the peak memory are its own. Says whether it met the targets."""
    definition, folder = Path(lake.location, "_sync.yaml"), f"delta/{CRAWL}/{table}"
    definition.write_text(json.dumps({"name": CRAWL, "seeds": ["https://example.org/"], "delta": {"tables": [table]}}))
    before, began = set(lake.store.files(folder)), time.perf_counter()
    command = [Path(sys.executable).with_name("crawlhouse"), "sync", definition, "--lake", lake.location]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit("The sync failed.")
    seconds, peak = time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6
    written = sum(file.size for file in set(lake.store.files(folder)) - before) / 1e6
    print(f"{table:6} {label:22} {seconds:6.1f} s {peak:6,.0f} MB of memory {written:6,.0f} MB written", flush=True)
    return seconds < SECONDS and peak < MEGABYTES


def require_current(lake: Lake, table: str) -> None:
    view, columns = _FINGERPRINTS[table]
    stored = DeltaTable(lake.store.address(f"delta/{CRAWL}/{table}")).scan(columns=columns.split(", "))
    with open_views(lake) as views:
        views.db.register("stored", pa.RecordBatchReader.from_stream(stored))
        found, wanted = (
            views.db.sql(f"SELECT count(*), sum(hash({columns})) FROM {rows}").fetchall() for rows in ("stored", view)
        )
    if found != wanted:
        raise SystemExit(f"The table {table} does not have the rows of the view {view}.")
    print(f"{table:6} has the view's {found[0][0]:,} rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--tables", nargs="+", choices=_FINGERPRINTS, default=list(_FINGERPRINTS))
    options = parser.parse_args()
    # In a process of its own, as a child's peak memory starts from that of its parent.
    with ProcessPoolExecutor(1, get_context("spawn")) as maker:
        lake = maker.submit(build, options.folder, options.pages).result()
        reached = batches_reached(lake.crawl(CRAWL))
        for table in options.tables:
            timed_sync("catching up" if table in reached else "the first sync", lake, table)
        maker.submit(add_batch, lake, new=5_000, changed=5_000).result()
    met = [timed_sync("after 10,000 pages", lake, table) for table in options.tables]
    for table in options.tables:
        timed_sync("with nothing new", lake, table)
    for table in options.tables:
        require_current(lake, table)
    if not all(met):
        raise SystemExit(f"A sync after one batch should take under {SECONDS} s and {MEGABYTES:,} MB.")


if __name__ == "__main__":
    main()
