"""Times the quality gate on one made-up batch, whose pages have 40 links each.

python benchmarks/gate.py 100000

The gate runs twice in a new process. The first run includes the import of Great Expectations, as an Airflow task does.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crawlhouse.config.definition import Definition
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import OpenBatch, Owner, Staged, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.stages.check import check
from crawlhouse.tables import CHANGES, DOCUMENTS, FETCHES, LINKS

TICKET = Ticket(crawl="bench", batch=1, owner=Owner(id="benchmark"), shards=1)


def build(lake: Lake, pages: int) -> None:
    crawl = lake.crawl(TICKET.crawl)
    folder, warc = crawl.new_folder("staging", 1), f"{crawl.warc_folder(1)}/0.warc.gz"
    lake.store.put(warc, bytes(pages))
    with Engine() as engine:
        for statement in engine.db.extract_statements((Path(__file__).parent / "sql/gate.sql").read_text()):
            values = {"pages": pages, "warc": warc}
            engine.db.execute(statement, {key: values[key] for key in statement.named_parameters})
        tables = {
            table.name: engine.write(
                f"({engine.blank(table.schema)} UNION ALL BY NAME FROM made_{table.name})", table, lake.store, folder
            )
            for table in (FETCHES, DOCUMENTS, LINKS, CHANGES)
        }
    counts = {"requests": pages, "documents": pages, "errors": 0, "duplicates": 0, "removed": 0}
    staged = Staged(tables=tables, state={}, warcs=[warc], counts=counts, usage=[])
    batch = OpenBatch(number=1, opened_at=time.time(), owner=TICKET.owner, folder=folder, shards=1, staged=staged)
    definition = Definition(name=TICKET.crawl, seeds=["https://example.org/"]).frozen()
    crawl.log.update("made up", lambda head: head.but(open=batch, last_batch=1, definition=definition))


def measure(lake: Lake) -> None:
    for run in ("First", "Second"):
        batch = BatchContext(lake, TICKET)
        batch.update("reset", lambda now: now.but(staged=now.staged and now.staged.but(findings=None)))
        began, cpu = time.monotonic(), time.process_time()
        check(lake, TICKET)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{run} run: {time.monotonic() - began:.2f} s, {time.process_time() - cpu:.2f} CPU s, {peak:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=int)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        step, location = arguments.step
        build(Lake(location), arguments.pages) if step == "build" else measure(Lake(location))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for step in ("build", "measure"):  # apart, so that the peak memory is the gate's own
                subprocess.run([sys.executable, __file__, str(arguments.pages), "--step", step, scratch], check=True)
