"""The command that writes the webmetrics report."""

from __future__ import annotations

import click

from crawlhouse.cli.export import destination, replacing
from crawlhouse.cli.options import existing_crawl, with_deployment
from crawlhouse.config.deployment import Deployment


@click.command()
@click.argument("crawl")
@click.option("--out", metavar="FILE", help="The file to write, on this machine.  [default: CRAWL-report.html]")
@with_deployment
def report(deployment: Deployment, crawl: str, out: str | None) -> None:
    """Write an HTML report on the crawled sites.

    It covers sites, pages, HTTP statuses, the link graph, broken links, redirects and markup faults. CRAWL is a crawl's
    name or its definition's path. The lake is only read, and the file appears whole or not at all.
    """
    found = existing_crawl(deployment, crawl)
    path = destination(out or f"{found.name}-report.html", deployment.lake)
    with replacing(path) as draft:
        from crawlhouse.query.report import render_report  # scipy is slow to import

        draft.write_text(render_report(found.lake, found.name), encoding="utf-8")
    click.echo(f"Wrote {path}", err=True)
