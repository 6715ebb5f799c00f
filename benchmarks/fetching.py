"""The request rate, the politeness and the memory of one shard, on made-up news sites.

python benchmarks/fetching.py rate [--seconds N] [--shards N] [CASE ...]
python benchmarks/fetching.py memory PAGES
"""

from __future__ import annotations

import multiprocessing
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import click
import psutil
from news_web import DEAD, NETWORK, SILENT, Host, serving

from crawlhouse.cli.shard_process import ShardProcess
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.owners import local_owner
from crawlhouse.stages.fetch import fetch
from crawlhouse.stages.plan import plan

DELAY, LATENCY = 1.0, 0.2
CASES = {
    "wide": [LATENCY] * 2000,
    "narrow": [LATENCY] * 300,
    "troubled": [LATENCY, DEAD, SILENT, 10] * 300,
}


@contextmanager
def open_batch(hosts: Sequence[Host], **settings: Any) -> Iterator[tuple[Lake, Ticket, Deployment]]:
    definition = Definition(name="news", seeds=[host.url for host in hosts], **settings)
    with tempfile.TemporaryDirectory() as folder, local_owner() as owner:
        lake, deployment = Lake(folder), Deployment(lake=folder, allow_networks=NETWORK)
        ticket = plan(lake, definition, owner, deployment)
        assert isinstance(ticket, Ticket)
        yield lake, ticket, deployment


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--seconds", default=60, help="The length of the slice.")
@click.option("--shards", default=1)
def rate(cases: tuple[str, ...], seconds: int, shards: int) -> None:
    """Measure the rate in the healthy hosts' logs, over the slice's second half: robots.txt and sitemaps come first."""
    click.echo("| Case | Pages a second | Share of the allowed rate | Least pause, s |\n|---|---|---|---|")
    for name in cases or CASES:
        settings = {"batch": {"shards": shards, "duration": seconds}, "politeness": {"delay": DELAY}}
        pool = ProcessPoolExecutor(shards, multiprocessing.get_context("spawn"))
        with serving(CASES[name], 173) as hosts, open_batch(hosts, **settings) as (_, ticket, deployment), pool:
            list(pool.map(partial(_fetch, ticket, deployment), range(shards)))
        healthy = [host for host in hosts if host.latency == LATENCY]
        start = min(host.requests[0] for host in healthy) + seconds / 2
        pages = sum(start <= at < start + seconds / 2 for host in healthy for at in host.pages) / (seconds / 2)
        share = pages / (len(healthy) / (DELAY + LATENCY))
        click.echo(f"| {name} | {pages:.0f} | {share:.1%} | {min(host.least_pause for host in hosts):.3f} |")


def _fetch(ticket: Ticket, deployment: Deployment, shard: int) -> None:
    fetch(Lake(deployment.lake), ticket, shard, deployment)


@main.command()
@click.argument("pages", type=click.IntRange(1))
@click.option("--kilobytes", default=173, help="The size of a page.")
def memory(pages: int, kilobytes: int) -> None:
    """Measure the peak memory of a shard's processes, as it fetches and then extracts a slice with no delay."""
    settings = {
        "batch": {"shards": 1, "duration": "10h"},
        "scope": {"max_pages": pages},
        "politeness": {"delay": 0, "delay_factor": 0},
    }
    with serving([0] * 500, kilobytes) as hosts, open_batch(hosts, **settings) as (lake, ticket, deployment):
        others, peaks = set(psutil.Process().children()), {False: 0, True: 0}
        log = BatchContext(lake, ticket).shard_log(0)
        with ShardProcess(deployment) as shard:
            shard.start(ticket, 0)
            while shard.is_busy(wait=0.25):
                resident, is_fetched = (
                    _resident(set(psutil.Process().children(recursive=True)) - others),
                    log.read().fetched,
                )
                peaks[is_fetched] = max(peaks[is_fetched], resident)
        click.echo("| Pages | Fetching, MB | Extracting, MB |\n|---|---|---|")
        click.echo(f"| {log.read().progress.pages:,} | {peaks[False] / 1e6:.0f} | {peaks[True] / 1e6:.0f} |")


def _resident(processes: set[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


if __name__ == "__main__":
    main()
