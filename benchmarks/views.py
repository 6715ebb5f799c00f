"""Times the views of a crawl with many batches, in a folder, and counts their requests on S3.

python benchmarks/views.py [--batches 10000] [--pages 10]

One real batch is the pattern of all the others. The first half add pages, and the second half change them. The crawl
has never had maintenance, and is at its worst: just before `publish` would write a snapshot and compact the state.
The snapshots are those that `publish` would have left. No view reads the parts that they replace, so those are
not written.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from batches import DEFINITION, PAGES, move_to_s3, run_batch, serve_sites, start

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Commit, Files, Snapshot
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.snapshots import SnapshotIndex, index_key
from crawlhouse.lake.state import HISTORY, HOSTS, URLS
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.upkeep import MAX_LAYERS, MAX_LOOSE_COMMITS
from crawlhouse.lake.upkeep.snapshot import KEPT_COMMITS, next_snapshots
from crawlhouse.lake.views import attach_tables, open_views
from crawlhouse.system.columns import Table
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.tables import BATCHES, PARTITION_KEYS, PUBLISHED

COUNT = "SELECT count(*) FROM pages"


class Copier:
    """Makes a crawl's batches and state out of its first."""

    def __init__(self, engine: Engine, crawl: Crawl, batches: int, copies: int) -> None:
        self._engine, self._crawl, self._batches, self._copies = engine, crawl, batches, copies
        self._head = crawl.log.read()
        attach_tables(engine, crawl.lake, {crawl: self._head})
        attach_state(engine, {crawl: self._head})
        for name in (*PUBLISHED, "state_urls", "state_history", "state_hosts"):
            engine.db.execute(f"CREATE TABLE first_{name} AS FROM {name}")

    def run(self) -> None:
        (first,) = self._head.commits
        rows = {name: count * (1 if name == BATCHES.name else self._copies) for name, count in first.rows.items()}
        commits = [first.but(batch=number, rows=rows) for number in range(1, self._batches + 1)]
        gathered, snapshots = commits[: 1 - MAX_LOOSE_COMMITS], list[Snapshot]()
        for at in range(0, len(gathered), MAX_LOOSE_COMMITS):
            folder = self._crawl.new_folder("snapshots", at)
            snapshots = next_snapshots(snapshots, gathered[at : at + MAX_LOOSE_COMMITS], folder)
        for snapshot in snapshots:
            self._write_snapshot(snapshot)
        for commit in commits[len(gathered) :]:
            self._write_parts(commit)
        head = self._head.but(
            last_batch=self._batches,
            commits=commits[len(gathered) - KEPT_COMMITS :],
            snapshots=snapshots,
            state={table.name: self._write_layers(table) for table in (URLS, HISTORY, HOSTS)},
        )
        self._crawl.log.update("made up", lambda _: head)

    def _rows(self, table: Table, first: int, last: int) -> str:
        """Each copy of a page has a URL of its own, which comes round again after half of the batches."""
        mark = f"'-' || (number - 1) % {self._batches // 2} || '-' || copy"
        values = {
            **{name: f"{name} || {mark}" for name in ("url", "source", "target")},
            **{name: f"md5({name} || number || '-' || copy)" for name in ("id", "document_id")},
            "page_id": f"md5(page_id || {mark})",
            "change": f"if(number > {self._batches // 2}, 'changed', 'added')",
        }
        replaced = "".join(f"{value} AS {name}, " for name, value in values.items() if name in table.schema.names)
        return f"""(SELECT first.* REPLACE ({replaced} number AS batch)
            FROM range({first}, {last + 1}) numbers(number), first_{table.name} first,
                range({1 if table is BATCHES else self._copies}) copies(copy) ORDER BY number)"""

    def _write_snapshot(self, snapshot: Snapshot) -> None:
        index, store = SnapshotIndex(gathered={}, large={}), self._crawl.store
        for name, table in PUBLISHED.items():
            keyed = replace(table, columns=table.columns + PARTITION_KEYS.columns)
            rows = self._rows(table, snapshot.first, snapshot.last)
            index.gathered[name] = self._engine.write(rows, keyed, store, snapshot.folder).keys
        store.put(index_key(snapshot.folder), index.model_dump_json().encode())

    def _write_parts(self, commit: Commit) -> None:
        for name, table in PUBLISHED.items():
            rows = f"SELECT * EXCLUDE (crawl, date, batch) FROM {self._rows(table, commit.batch, commit.batch)}"
            (key,) = self._crawl.parts(name, commit)
            self._crawl.store.put(key, self._engine.export(rows, self._engine.scratch / "part", table))

    def _write_layers(self, table: Table) -> list[Files]:
        """A base with every page, and then deltas of a batch's size."""
        keys = "" if table is HOSTS else ", url || '-' || copy AS url, key_of(url || '-' || copy) AS url_key"
        layers = []
        for version in range(1, MAX_LAYERS + 1):
            copies = 1 if table is HOSTS else self._copies * (self._batches // 2 if version == 1 else 1)
            rows = f"""(SELECT first.* REPLACE ({version} AS version{keys})
                FROM first_state_{table.name} first, range({copies}) copies(copy))"""
            folder = self._crawl.new_folder("state", version)
            layers.append(self._engine.write(rows, table, self._crawl.store, folder, sort=True))
        return layers


def count_pages(location: str, only_for: str | None, expected: int) -> None:
    with open_views(Lake(location), only_for=only_for) as views:
        if (pages := views.count("pages")) != expected:
            raise SystemExit(f"The views show {pages:,} pages, not {expected:,}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=10_000, help="at least 40")
    parser.add_argument("--pages", type=int, default=PAGES, choices=range(PAGES, 1001, PAGES), metavar="10 TO 1000")
    options = parser.parse_args()
    live, ways = options.batches // 2 * options.pages, {"every view": None, "as `crawlhouse sql` does": COUNT}
    start(serve_sites)
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as scratch:
        os.environ["XDG_CACHE_HOME"], folder = f"{scratch}/cache", f"{scratch}/lake"
        with Sandbox(1, timeout=20) as warm:
            run_batch(Lake(folder), warm, gated=False)
        with Engine() as engine:
            Copier(engine, crawl := Lake(folder).crawl(DEFINITION.name), options.batches, options.pages // PAGES).run()
        print(f"{options.batches:,} batches, {live:,} live pages, {len(crawl.log.read().snapshots)} snapshots")
        for name, query in ways.items():
            began, cpu = time.perf_counter(), time.process_time()
            count_pages(folder, query, live)
            print(f"In a folder, {name}: {time.perf_counter() - began:.2f} s, {time.process_time() - cpu:.2f} CPU s")
        requests = move_to_s3(Path(folder))
        for name, query in ways.items():
            before = requests.value
            count_pages("s3://old", query, live)
            print(f"On S3, with nothing cached, {name}: {requests.value - before} requests")


if __name__ == "__main__":
    main()
