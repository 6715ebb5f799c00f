"""Times the views over many small batches: `python benchmarks/views.py [--batches 10000]`.

The batches are made up, and are published with the real log entries, copying and upkeep.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from statistics import mean

import pyarrow as pa
import pyarrow.parquet as pq

from crawlhouse.lake.batch import finish_copying
from crawlhouse.lake.head import Commit, Copying, Files
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.upkeep import run_upkeep
from crawlhouse.lake.views import open_views
from crawlhouse.tables import PUBLISHED

PAGES = 10


def publish(crawl: Crawl, batch: int) -> None:
    ids = [f"{batch}-{n}" for n in range(PAGES)]
    pages = [{"id": each, "page_id": each, "document_id": each, "text": f"{each} " * 200} for each in ids]
    folder, sources = crawl.new_folder("staging", batch), {}
    for name, table in PUBLISHED.items():
        rows, sink = pages[:1] if name == "batches" else pages, pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(rows, table.schema), sink)
        crawl.store.put(f"{folder}/{name}", sink.getvalue().to_pybytes())
        sources[name] = Files(keys=[f"{folder}/{name}"], rows=len(rows))
    counts = {name: files.rows for name, files in sources.items()}
    done = Commit(batch=batch, date="2026-01-01", version=0, parts=dict.fromkeys(sources, 1), rows=counts)
    copying = Copying(commit=done, folder=folder, sources=sources)
    crawl.log.update("commit", lambda head: head.but(last_batch=batch, copying=copying))
    run_upkeep(crawl, finish_copying(crawl))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="Stop making batches after this long.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as folder:
        crawl, times, deadline = Lake(folder).crawl("bench"), list[float](), time.perf_counter() + options.seconds
        while len(times) < options.batches and (began := time.perf_counter()) < deadline:
            publish(crawl, len(times) + 1)
            times.append(time.perf_counter() - began)
        began = time.perf_counter()
        with open_views(Lake(folder)) as views:
            opened = time.perf_counter()
            pages = views.count("pages WHERE text LIKE '%-%'")
            queried = time.perf_counter()
        head = crawl.log.read()
    if pages != len(times) * PAGES:
        raise SystemExit(f"The views show {pages:,} pages, not {len(times) * PAGES:,}.")
    print(
        f"{len(times):,} batches in {len(head.snapshots)} snapshots; a log entry is {len(head.model_dump_json()):,} B"
    )
    print(f"Publishing: {mean(times[:100]):.3f} s each for the first 100, {mean(times[-100:]):.3f} s for the last")
    print(f"Opening the views: {opened - began:.2f} s. Scanning {pages:,} pages: {queried - opened:.2f} s")


if __name__ == "__main__":
    main()
