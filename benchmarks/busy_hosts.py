"""How busy Airflow keeps 100 hosts at a 1 s delay: `python benchmarks/busy_hosts.py [--batches N] [--seconds N]`.

A real scheduler chains default batches on made-up news sites. Their logs are counted from the first batch's first
request to that of the batch after the last, so each slice comes with the pause that follows it.
"""

from __future__ import annotations

import argparse
import sys
import time

from airflow_overhead import CRAWL, Spans, print_spans, spans, started
from news_web import serving

from crawlhouse.config.definition import BatchSettings
from crawlhouse.errors import CrawlhouseError
from crawlhouse.orchestration.local.launcher import LocalAirflow
from crawlhouse.orchestration.names import crawl_dag_id

HOSTS, DELAY, LATENCY, TARGET = 100, 1.0, 0.2, 0.9
_POLL_SECONDS = 15  # seldom, as the API server takes from the same cores


def chained_runs(airflow: LocalAirflow, batches: int) -> list[Spans]:
    """One more than `batches`. The last has only just begun to fetch."""
    api, dag_id = airflow.api, crawl_dag_id(CRAWL)
    api.trigger(dag_id)
    api.unpause(dag_id)
    while len(runs := api.runs(dag_id)) <= batches or "plan" not in spans(airflow, runs[batches].path):
        if any(run.state == "failed" for run in runs):
            raise CrawlhouseError(f"A run of {dag_id} failed.")
        time.sleep(_POLL_SECONDS)
    time.sleep(2 * _POLL_SECONDS)
    return [spans(airflow, run.path) for run in runs[: batches + 1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=BatchSettings().duration, help="The length of a slice.")
    parser.add_argument("--kilobytes", type=int, default=173, help="The size of a page.")
    options = parser.parse_args()
    with serving([LATENCY] * HOSTS, options.kilobytes) as hosts:
        definition = {
            "name": CRAWL,
            "seeds": [host.url for host in hosts],
            "schedule": None,
            "batch": {"duration": options.seconds},
            "politeness": {"delay": DELAY},
        }
        with started(definition, s3=None) as airflow:
            runs = chained_runs(airflow, options.batches)
    print_spans(runs)
    requests = sorted(at for host in hosts for at in host.requests)
    end = next(at for at in requests if at > runs[-1]["plan"][1])
    made, seconds = requests.index(end), end - requests[0]
    share = made / (HOSTS * seconds / (DELAY + LATENCY))
    print(f"{made:,} requests in {seconds:.0f} s: {share:.1%} of what politeness allows.")
    print(f"The least pause was {min(host.least_pause for host in hosts):.3f} s.")
    if share < TARGET:
        sys.exit(f"That misses the target of {TARGET:.0%}.")


if __name__ == "__main__":
    try:
        main()
    except CrawlhouseError as error:
        sys.exit(str(error))
