"""Crawls loopback hosts on the services of docker-compose.yaml, kills a worker mid-fetch, and checks the outcome."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.batch import shard_log
from crawlhouse.lake.lake import Lake
from crawlhouse.orchestration.local.launcher import LocalAirflow
from crawlhouse.orchestration.local.rest import Run
from crawlhouse.orchestration.names import MAINTENANCE_DAG, crawl_dag_id
from loopback import NETWORK
from statsd_listener import StatsdListener

from .checks import console_screens, stored_once
from .processes import S3_SERVERS, Cluster, cluster, scratch_folder
from .web import DELAY, Site

CRAWL = "drill"
PAGES = 30  # enough to outlast a shard's first segment
SHARDS = 4  # as many as the two workers have slots, so that each has some
VICTIM = "worker-1"
_BEGAN = time.monotonic()


def say(message: str) -> None:
    print(f"{time.monotonic() - _BEGAN:5.0f} s  {message}", flush=True)


def holds(claim: str, faults: Iterable[str]) -> bool:
    found = list(faults)
    say(f"{'FAILED' if found else 'ok'}: {claim}" + "".join(f"\n           {fault}" for fault in found[:10]))
    return not found


def failures(airflow: LocalAirflow, dag_id: str) -> list[str]:
    """Waits for the DAG's first run to end."""
    run: Run = airflow.wait_for(dag_id, lambda: [run for run in airflow.api.runs(dag_id)[:1] if run.is_over], 900)[0]
    tasks = [task for task in airflow.api.tasks(run) if task.task_id != "chain"]
    return [f"{task.task_id} {task.map_index} is {task.state}" for task in tasks if task.state != "success"]


def kill_mid_fetch(running: Cluster, lake: Lake) -> set[int]:
    """Kills the worker when its shards have work that is saved and work that is not. Gives those shards."""
    airflow, crawl = running.airflow, lake.crawl(CRAWL)
    batch = airflow.wait_for("the batch to open", lambda: crawl.log.read().open)
    logs = [shard_log(lake.store, batch.folder, shard) for shard in range(batch.shards)]
    airflow.wait_for("a segment of each shard", lambda: all(log.read().segments for log in logs))
    time.sleep(2 * DELAY)
    running.kill(VICTIM)
    folders = running.services[VICTIM].folder.glob("logs/*/*/task_id=shard.fetch/map_index=*")
    shards = {int(folder.name.partition("=")[2]) for folder in folders}
    return {shard for shard in shards if not logs[shard].read().fetched}


def drill(running: Cluster, sites: Sequence[Site], statsd: StatsdListener) -> bool:
    airflow, lake, dag_id = running.airflow, Lake(running.deployment.lake), crawl_dag_id(CRAWL)
    urls = [url for site in sites for url in site.urls()]
    run = airflow.api.trigger(dag_id)
    airflow.api.unpause(dag_id)
    say(f"Crawling {len(urls):,} pages on {len(sites)} hosts.")
    lost, killed_at = kill_mid_fetch(running, lake), time.time()
    say(f"Killed {VICTIM}, which was fetching the shards {sorted(lost)}.")
    if not holds("the batch is published", failures(airflow, dag_id)):
        return False

    retried = {task.map_index for task in airflow.api.tasks(run) if task.try_number > 1}
    again = [site for site in sites if len(site.server.pages_asked()) > PAGES]
    fault = f"{sorted(lost)} were interrupted, {sorted(retried)} were retried, and {len(again)} hosts were asked again"
    results = [holds("the other worker took over", [] if lost and retried == lost and again else [fault])]
    with suppress(ValueError):  # no host was asked again
        resumed = min(each.began for site in again for each in site.server.log if each.began > killed_at + 1)
        twice = sum(len(site.server.pages_asked()) - PAGES for site in again)
        say(f"Those shards stood still for {resumed - killed_at:.0f} s, and {twice} pages were asked for again.")
    results.append(holds("every page is stored once", stored_once(lake, CRAWL, urls)))
    breaches = (breach for site in sites for breach in site.breaches())
    results.append(holds(f"all {sum(len(site.server.log) for site in sites):,} requests were polite", breaches))
    sent = statsd.under(f"airflow.crawlhouse.{CRAWL}.")
    sums = {name: sum(sent.get(name, ())) for name in ("fetch.pages", "extract.documents", "publish.added")}
    miscounts = (f"{name} is {total:.0f}" for name, total in sums.items() if total != len(urls))
    results.append(holds("StatsD counted every page once", miscounts))

    airflow.api.unpause(MAINTENANCE_DAG)  # its last tick is due at once
    results.append(holds("the maintenance DAG succeeds", failures(airflow, MAINTENANCE_DAG)))
    results.append(holds("every page is still stored once", stored_once(lake, CRAWL, urls)))
    results.append(holds("the console's screens open", console_screens(running, CRAWL, urls[0], sites[0].server.host)))
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser("make cluster", description=__doc__)
    parser.add_argument("--s3", choices=S3_SERVERS, default="seaweedfs")
    parser.add_argument("--hosts", type=int, default=200)
    options = parser.parse_args()
    if options.hosts < SHARDS:
        parser.error(f"--hosts takes at least {SHARDS}, one for each shard")
    sites = [Site(number, PAGES) for number in range(options.hosts)]
    definition = {
        "name": CRAWL,
        "seeds": [site.server.url() for site in sites],
        "schedule": None,
        "politeness": {"delay": DELAY},
        "batch": {"shards": SHARDS},
    }
    say(f"Starting PostgreSQL, Redis, {options.s3}, Airflow and two workers.")
    with StatsdListener() as statsd, scratch_folder() as folder:
        variables = {"CRAWLHOUSE_ALLOW_NETWORKS": NETWORK, **statsd.settings}
        with cluster(folder, options.s3, definition, variables) as running:
            if not drill(running, sites, statsd):
                raise CrawlhouseError("A check failed.")


if __name__ == "__main__":
    try:
        main()
    except CrawlhouseError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
