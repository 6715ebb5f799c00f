"""The command for a crawl's alerts."""

from __future__ import annotations

from dataclasses import astuple

import click

from crawlhouse.cli.options import existing_crawl, with_deployment
from crawlhouse.cli.output import print_table
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError
from crawlhouse.stages.alert import discard_waiting, send_alerts, send_test
from crawlhouse.stages.alert.listing import describe_alerts


@click.command()
@click.argument("crawl", required=False)
@click.option("--send", is_flag=True, help="First send the messages that wait. The command fails if any is left.")
@click.option("--discard", metavar="CHANNEL", help="First drop the messages that wait for this channel.")
@click.option("--test", metavar="CHANNEL", help="Only send a test message to this channel. It needs no CRAWL.")
@with_deployment
def alerts(deployment: Deployment, crawl: str | None, send: bool, discard: str | None, test: str | None) -> None:
    """List a crawl's alerts, send those that wait, or test a channel."""
    if test is not None:
        if send or discard is not None:
            raise click.UsageError("--test goes with neither --send nor --discard.")
        send_test(test, deployment.channel_url)
        click.echo(f"A test message was sent to {test}.")
        return
    if crawl is None:
        raise click.UsageError("Give a CRAWL, or --test CHANNEL.")
    found = existing_crawl(deployment, crawl)
    if discard is not None:
        click.echo(f"Messages discarded: {discard_waiting(found, discard):,}.")
    if send:
        click.echo(f"Messages sent: {send_alerts(found, deployment.channel_url):,}.")
    if listed := describe_alerts(found):
        print_table(("batch", "rule", "channel", "about", "state", "since", "tries", "reason"), map(astuple, listed))
    else:
        click.echo(f"{found.name} has had nothing to tell of.")
    if send and (left := sum(each.state == "waiting" for each in listed)):
        raise CrawlhouseError(f"Messages that still wait: {left:,}.")
