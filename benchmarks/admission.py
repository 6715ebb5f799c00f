"""Times the admission of a large seed table, a later batch with the same table, and edits to a large crawl.

python benchmarks/admission.py [--seeds 1000000] [--hosts N] [--known 5000000]

Nothing is fetched. Each step runs in a process of its own, so that the peak memory is its own.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override
from crawlhouse.frontier.scope import stored_scope
from crawlhouse.frontier.visit import QueuedUrl
from crawlhouse.lake.batch import BatchContext, ShardState
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Owner, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.rows import read_rows
from crawlhouse.lake.state import URLS
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.stages.assignment import QUEUE
from crawlhouse.stages.merge import merge
from crawlhouse.stages.plan import plan
from crawlhouse.stages.plan.admission import admit
from crawlhouse.urls import host_of

URLS_OF_A_SEED = 1000
# Each is made on top of those before it.
EDITS: dict[str, dict[str, object]] = {
    "a seed added": {},
    "a seed removed": {},
    "an exclusion that matches 1%": {"scope.exclude": [r"/story-\d*77$"]},
    "a depth limit that stops 1%": {"scope.max_depth": 99},
    "a first inclusion, which can affect all": {"scope.include": ["/story-"]},
}


def write_table(path: Path, numbers: range, hosts: int) -> None:
    with path.open("w") as table:
        table.write("url,tags,priority\n")
        table.writelines(f"https://www.site{n % hosts}.com/section-{n}/,tag{n % 50},{1 + n % 3}\n" for n in numbers)


class Bench:
    def __init__(self, folder: Path, name: str) -> None:
        self.lake, self.table = Lake(str(folder / "lake")), folder / f"{name}.csv"
        self.definition = override(Definition(name=name, seeds=str(self.table)), {"batch.shards": 2})
        self.crawl = self.lake.crawl(name)

    def admit(self) -> None:
        admit(self.crawl, self.crawl.log.read(), self.definition, Deployment())

    def plan(self) -> Ticket:
        ticket = plan(self.lake, self.definition, Owner(id="benchmark"), Deployment())
        assert isinstance(ticket, Ticket)
        return ticket

    def ask_scope(self) -> None:
        """What a shard asks of the scope about each URL of its queue."""
        batch = BatchContext(self.lake, self.plan())
        scope = stored_scope(self.crawl, batch.head)
        for queued in read_rows(batch.planned(0, QUEUE, self.table.parent), QueuedUrl):
            assert scope.skip_reason(queued.url, queued.kind, queued.depth, queued.hops, queued.seed) is None
            scope.delay(host_of(queued.url), queued.seed)

    def merge_nothing(self) -> None:
        batch = BatchContext(self.lake, ticket := self.plan())
        for shard in range(ticket.shards):
            batch.shard_log(shard).update("made up", lambda _: ShardState(fetched=True))
        merge(self.lake, ticket)

    def make_up_urls(self) -> None:
        self.admit()
        with Engine() as engine:
            attach_state(engine, {self.crawl: (head := self.crawl.log.read())})
            engine.db.execute(
                f"""CREATE VIEW new_urls AS
                SELECT urls.* EXCLUDE (version) REPLACE (
                    url || 'story-' || n AS url, key_of(url || 'story-' || n) AS url_key, 1 + n % 100 AS depth
                )
                FROM state_urls urls, range({URLS_OF_A_SEED}) stories(n)"""
            )
            deltas = write_deltas(engine, self.crawl, head, [URLS])
        layers = [deltas[URLS.name], *head.state[URLS.name]]  # the large one is the base
        self.crawl.log.update("made up", lambda now: now.with_deltas({}).but(state=now.state | {URLS.name: layers}))

    def edit(self, name: str, seeds: int) -> None:
        for each, changes in EDITS.items():
            self.definition = override(self.definition, changes)
            if each == name:
                break
        write_table(self.table, range(name != "a seed added", seeds + 1), seeds + 1)
        self.admit()


def steps(options: argparse.Namespace) -> dict[str, Callable[[], object]]:
    seeded, edited = Bench(options.folder, "seeded"), Bench(options.folder, "edited")
    seeds = options.known // URLS_OF_A_SEED
    of_table: dict[str, Callable[[], object]] = {
        "writing the table": lambda: write_table(seeded.table, range(options.seeds), options.hosts or options.seeds),
        f"admitting {options.seeds:,} seeds": seeded.admit,
        "admitting them again, unchanged": seeded.admit,
        "the whole plan": seeded.plan,
        "a shard's scope": seeded.ask_scope,
        "the merge of an empty batch": seeded.merge_nothing,
    }
    of_edits: dict[str, Callable[[], object]] = {
        f"making up {options.known:,} known URLs": lambda: (
            write_table(edited.table, range(seeds), seeds),
            edited.make_up_urls(),
        ),
        **{name: partial(edited.edit, name, seeds) for name in EDITS},
    }
    return (of_table if options.seeds else {}) | (of_edits if seeds else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1_000_000, help="rows of the seed table; 0 leaves that part out")
    parser.add_argument("--hosts", type=int, help="of those seeds; by default each has its own")
    parser.add_argument("--known", type=int, default=5_000_000, help="URLs of the edited crawl; 0 leaves it out")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--step", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        work, began, cpu = steps(options)[options.step], time.monotonic(), time.process_time()
        work()
        seconds, cpu = time.monotonic() - began, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{options.step}: {seconds:.1f} s, {cpu:.1f} CPU s, {peak:.2f} GB")
        return
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as folder:
        options.folder = Path(folder)
        for step in steps(options):
            subprocess.run([sys.executable, __file__, *sys.argv[1:], "--folder", folder, "--step", step], check=True)


if __name__ == "__main__":
    main()
