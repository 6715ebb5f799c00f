"""How busy and how polite several crawls of one lake keep the hosts that they all have.

python benchmarks/sharing.py [--crawls N] [--hosts N] [--seconds N]
"""

from __future__ import annotations

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click
from news_web import NETWORK, serving

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.owners import local_owner
from crawlhouse.stages.fetch import fetch
from crawlhouse.stages.plan import plan

DELAY, LATENCY = 1.0, 0.2


@click.command()
@click.option("--crawls", default=2)
@click.option("--hosts", "host_count", default=100)
@click.option("--seconds", default=120, help="The length of each crawl's slice.")
def main(crawls: int, host_count: int, seconds: int) -> None:
    """Measure, in the hosts' logs, one slice of each crawl. They all run at once."""
    settings = {"batch": {"shards": 1, "duration": seconds}, "politeness": {"delay": DELAY}, "extract": {"text": False}}
    pool = ProcessPoolExecutor(crawls, multiprocessing.get_context("spawn"))
    with serving([LATENCY] * host_count, 10) as hosts, tempfile.TemporaryDirectory() as lake, pool:
        seeds = [host.url for host in hosts]
        definitions = [Definition(name=f"crawl{n}", seeds=seeds, **settings) for n in range(crawls)]
        requests = list(pool.map(partial(_slice, Deployment(lake=lake, allow_networks=NETWORK)), definitions))
    busy = sum((len(host.requests) - 1) * (DELAY + LATENCY) for host in hosts)
    share = busy / sum(host.requests[-1] - host.requests[0] for host in hosts)
    parts = ", ".join(f"{count / sum(requests):.0%}" for count in requests)
    click.echo(
        "| Crawls | Hosts | Share of the allowed rate | Each crawl's part | Least pause, s |\n|---|---|---|---|---|"
    )
    click.echo(f"| {crawls} | {host_count} | {share:.1%} | {parts} | {min(host.least_pause for host in hosts):.3f} |")


def _slice(deployment: Deployment, definition: Definition) -> int:
    lake = Lake(deployment.lake)
    with local_owner() as owner:
        ticket = plan(lake, definition, owner, deployment)
        assert isinstance(ticket, Ticket)
        return fetch(lake, ticket, 0, deployment)["requests"]


if __name__ == "__main__":
    main()
