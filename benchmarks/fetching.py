"""The rate, the manners and the memory of one shard, on made-up news sites.

python benchmarks/fetching.py rate [--seconds N] [CASE ...]
python benchmarks/fetching.py memory PAGES
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import click
import psutil
from news_web import DEAD, NETWORK, SILENT, Host, serving

from crawlhouse.cli.shard_process import ShardProcess
from crawlhouse.definition import Definition
from crawlhouse.deployment import Deployment
from crawlhouse.lake.batch import Batch
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.machine import local_owner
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
def rate(cases: tuple[str, ...], seconds: int) -> None:
    """By the servers' logs, over the whole slice. Each host's first three requests are for its rules and sitemap."""
    click.echo("| Case | Pages a second | Share of the allowed requests | Least pause, s |\n|---|---|---|---|")
    for name in cases or CASES:
        settings = {"batch": {"shards": 1, "duration": seconds}, "politeness": {"delay": DELAY}}
        with serving(CASES[name], 173) as hosts, open_batch(hosts, **settings) as (lake, ticket, deployment):
            fetch(lake, ticket, 0, deployment)
        healthy = [host for host in hosts if host.latency == LATENCY]
        pages = sum(host.pages for host in healthy) / seconds
        share = sum(len(host.requests) for host in healthy) / (len(healthy) * seconds / (DELAY + LATENCY))
        click.echo(f"| {name} | {pages:.0f} | {share:.1%} | {min(host.least_pause for host in hosts):.3f} |")


@main.command()
@click.argument("pages", type=click.IntRange(1))
@click.option("--kilobytes", default=173, help="The size of a page.")
def memory(pages: int, kilobytes: int) -> None:
    """The peak of a shard's processes together, as it fetches and then extracts a slice with no delay."""
    settings = {
        "batch": {"shards": 1, "duration": "10h"},
        "scope": {"max_pages": pages},
        "politeness": {"delay": 0, "delay_factor": 0},
    }
    with serving([0] * 500, kilobytes) as hosts, open_batch(hosts, **settings) as (lake, ticket, deployment):
        others, peaks = set(psutil.Process().children()), {False: 0, True: 0}
        log = Batch(lake, ticket).shard_log(0)
        with ShardProcess(deployment) as shard:
            shard.start(ticket, 0)
            while shard.is_busy(wait=0.25):
                held, is_fetched = (
                    _resident(set(psutil.Process().children(recursive=True)) - others),
                    log.read().fetched,
                )
                peaks[is_fetched] = max(peaks[is_fetched], held)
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
