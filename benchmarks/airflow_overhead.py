"""What a batch costs through Airflow beyond its fetching: `python benchmarks/airflow_overhead.py [--cluster S3]`.

A real scheduler chains batches of a crawl whose hosts never run out of pages. A batch lasts from the start of its
`plan` to that of the next. All of that but `batch.duration` counts as overhead, the other stages' own work too.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from statistics import mean
from typing import Any

import yaml
from cluster.processes import S3_SERVERS, cluster, scratch_folder

from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError
from crawlhouse.orchestration.local.launcher import LocalAirflow, local_airflow
from crawlhouse.orchestration.local.runs import crawl_to_the_end
from loopback import NETWORK, Server, branching

CRAWL, HOSTS, SHARDS, SLICE, TARGET = "overhead", 10, 2, 3, 30
TASKS = ("plan", "shard.fetch", "shard.extract", "merge", "check", "publish", "chain")
Spans = dict[str, tuple[float, float]]  # each task's first start and last end


@contextmanager
def started(definition: dict[str, Any], s3: str | None) -> Iterator[LocalAirflow]:
    with scratch_folder() as folder:
        if s3:
            with cluster(folder, s3, definition, {"CRAWLHOUSE_ALLOW_NETWORKS": NETWORK}) as running:
                yield running.airflow
        else:
            (folder / f"{CRAWL}.yaml").write_text(yaml.safe_dump(definition))
            deployment = Deployment(lake=str(folder / "lake"), crawls=str(folder), allow_networks=NETWORK)
            with local_airflow(deployment, folder / "airflow") as airflow:
                yield airflow


def timed_runs(airflow: LocalAirflow, batches: int) -> list[Spans]:
    """The last has only its `plan`, which ends the batch before it."""
    paths = [run.path for _, run in zip(range(batches), crawl_to_the_end(airflow, CRAWL), strict=False)]
    following = airflow.wait_for("the next run", lambda: airflow.api.runs(f"crawl_{CRAWL}")[batches:])[0]
    airflow.wait_for("its plan", lambda: "plan" in spans(airflow, following.path))
    return [spans(airflow, path) for path in [*paths, following.path]]


def spans(airflow: LocalAirflow, run_path: str) -> Spans:
    moments: dict[str, list[float]] = {}
    for task in airflow.api.items(f"{run_path}/taskInstances", "task_instances"):
        if task["state"] == "success":
            times = (datetime.fromisoformat(task[key]).timestamp() for key in ("start_date", "end_date"))
            moments.setdefault(task["task_id"], []).extend(times)
    return {name: (min(times), max(times)) for name, times in moments.items()}


def print_spans(runs: list[Spans]) -> None:
    print(f"{'Mean seconds':<16}{'running':>9}{'until the next starts':>24}")
    for name, following in pairwise((*TASKS, None)):
        running = mean(run[name][1] - run[name][0] for run in runs[:-1])
        gap = mean((run[following] if following else after["plan"])[0] - run[name][1] for run, after in pairwise(runs))
        print(f"{name:<16}{running:>9.1f}{gap:>24.1f}")


def report(runs: list[Spans]) -> float:
    """Gives the greatest overhead."""
    print_spans(runs)
    overheads = [after["plan"][0] - run["plan"][0] - SLICE for run, after in pairwise(runs)]
    print(f"Beyond its {SLICE} s of fetching, each batch took: {', '.join(f'{each:.1f}' for each in overheads)} s")
    return max(overheads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, choices=range(1, 101), metavar="1..100", default=4)
    parser.add_argument("--cluster", choices=S3_SERVERS, help="Use Celery and this S3 server, as `make cluster` does.")
    options = parser.parse_args()
    servers = [Server(branching(f"site {n} page ", (options.batches + 2) * (SLICE + 1))) for n in range(HOSTS)]
    definition = {
        "name": CRAWL,
        "seeds": [server.url() for server in servers],
        "schedule": None,
        "batch": {"duration": SLICE, "shards": SHARDS},
    }
    with started(definition, options.cluster) as airflow:
        runs = timed_runs(airflow, options.batches)
    if report(runs) >= TARGET:
        sys.exit(f"That misses the target of {TARGET} s.")


if __name__ == "__main__":
    try:
        main()
    except CrawlhouseError as error:
        sys.exit(str(error))
