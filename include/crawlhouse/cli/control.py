"""The commands that control a crawl, wherever it runs: `start`, `pause`, `resume` and `stop`."""

from __future__ import annotations

import sys

import click

from crawlhouse.cli.options import author, existing_crawl, saved_definitions, with_deployment
from crawlhouse.cli.output import printable, warn
from crawlhouse.cli.runner import Runner
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import find_definition
from crawlhouse.errors import UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.operations import control
from crawlhouse.query.typed_urls import doubt_about
from crawlhouse.urls import typed_host

_host = click.option("--host", help="Apply this to one host, and not to the whole crawl.")


@click.command()
@click.argument("crawl")
@with_deployment
def start(deployment: Deployment, crawl: str) -> None:
    """Resume a crawl, and run it now without Airflow.

    This is `resume` followed by `run`.
    """
    definition, lake = find_definition(crawl, deployment.crawls), Lake(deployment.lake)
    control.resume(lake.crawl(definition.name), author())
    runner = Runner(lake, definition, deployment)
    runner.run(None, adopt=False)
    for line in runner.why_nothing_was_stored():
        click.echo(printable(line))


@click.command()
@click.argument("crawl")
@_host
@click.option("--yes", is_flag=True, help="Do not ask before pausing a host that the crawl does not have.")
@with_deployment
def pause(deployment: Deployment, crawl: str, host: str | None, yes: bool) -> None:
    """Pause a crawl or one host.

    A paused crawl finishes its open batch, then opens no more and queues no revisits. A paused host gets no more
    requests, and its URLs stay queued. If the crawl does not have the host, it warns, and at a terminal asks first.
    """
    found = existing_crawl(deployment, crawl)
    if host is None:
        control.pause(found, author())
        click.echo(f"{found.name} is paused.")
        return
    host = typed_host(host)
    if doubt := doubt_about(found, host, saved_definitions(deployment).get(found.name)):
        warn(doubt)
        can_ask = not yes and sys.stdin.isatty() and sys.stderr.isatty()
        if can_ask and not click.confirm(f"Pause {host} all the same?", err=True):
            raise UserError("Nothing was paused.")
    control.pause_host(found, host, author())
    click.echo(
        f"Nothing is held back now. {host} will not be asked if the crawl meets it." if doubt else f"{host} is paused."
    )


@click.command()
@click.argument("crawl")
@_host
@with_deployment
def resume(deployment: Deployment, crawl: str, host: str | None) -> None:
    """Let a paused crawl or host continue at the next run."""
    found = existing_crawl(deployment, crawl)
    if host is None:
        control.resume(found, author())
        click.echo(f"{found.name} will go on at the next run.")
        return
    head = found.log.read()
    if (host := control.host_to_resume(head, host)) in head.paused_hosts:
        control.pause_host(found, host, author(), paused=False)
        click.echo(f"{host} will go on {f'once {found.name} is resumed' if head.paused else 'at the next run'}.")
        return
    if doubt := doubt_about(found, host, saved_definitions(deployment).get(found.name)):
        warn(doubt)
    click.echo(f"{host} is not paused. Paused hosts: {', '.join(head.paused_hosts) or 'none'}.")


@click.command()
@click.argument("crawl")
@with_deployment
def stop(deployment: Deployment, crawl: str) -> None:
    """Pause a crawl, and stop its fetching within seconds.

    The pages that were already fetched are published.
    """
    found = existing_crawl(deployment, crawl)
    control.stop(found, author())
    click.echo(f"{found.name} is stopped.")
