"""The commands that inspect a crawl: `why` and `status`."""

from __future__ import annotations

import click

from crawlhouse.cli.options import existing_crawl, existing_lake, saved_definitions, with_deployment
from crawlhouse.cli.output import print_table, printable
from crawlhouse.config.deployment import Deployment
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.views import open_views
from crawlhouse.query import why as reasons
from crawlhouse.query.progress import describe, live_progress

HOSTS_SHOWN = 30


@click.command()
@click.argument("url")
@with_deployment
def why(deployment: Deployment, url: str) -> None:
    """Explain why a URL was or was not stored.

    There is an answer for each crawl in the lake. It takes in the open batch, pauses and the saved definition.
    """
    for explanation in reasons.why(existing_lake(deployment), url, saved=saved_definitions(deployment)):
        click.echo(f"{explanation.crawl}: {explanation.url}")
        for line in (explanation.verdict, *explanation.details):
            click.echo(f"  {printable(line)}")


@click.command()
@click.argument("crawl", required=False)
@with_deployment
def status(deployment: Deployment, crawl: str | None) -> None:
    """Show each crawl's totals and what it is doing now.

    With CRAWL, show only that crawl, and list its hosts.
    """
    crawls = [existing_crawl(deployment, crawl)] if crawl else existing_lake(deployment).crawls()
    with open_views(existing_lake(deployment), crawls) as views:
        totals = {row["crawl"]: row for row in views.records("query/totals")}
        columns = ["pages", "queued", "capped", "failed", "hosts", "failing_hosts", "batches", "last_batch_at"]
        rows = ([each.name, *map(totals.get(each.name, {}).get, columns), _activity(each)] for each in crawls)
        print_table(["crawl", *(name.replace("_", " ") for name in columns), "now"], rows)
        if crawl:
            click.echo()
            print_hosts(views)
            for row in views.records("query/shell_hosts")[:HOSTS_SHOWN]:
                click.echo(f"{row['host']} needs `render: auto`. Pages that are empty without it: {row['shells']:,}.")


def print_hosts(views: Engine) -> None:
    hosts = views.records("query/hosts", limit=HOSTS_SHOWN)
    columns = ["host", "status", "pages", "waiting", "failed", "blocked", "skipped", "reason"]
    print_table(columns, ([host[name] for name in columns] for host in hosts))
    if hosts and (more := hosts[0]["of_hosts"] - len(hosts)):
        click.echo(f"The view `hosts` has these and {more:,} more.")


def _activity(crawl: Crawl) -> str:
    head = crawl.log.read()
    if head.deleting:
        return "being deleted"
    if (batch := head.open) is None and not head.is_purge_done:
        return "a purge is not finished"
    if batch is None:
        return "paused" if head.paused else "idle"
    if batch.quarantine:
        return f"batch {batch.number} is quarantined: {batch.quarantine}"
    if batch.kind != "crawl":
        return f"batch {batch.number} ({batch.kind}) is owned by {batch.owner}"
    return f"batch {batch.number} is owned by {batch.owner}: {describe(live_progress(crawl, batch))}"
