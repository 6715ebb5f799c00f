"""The command that writes a crawl as a web archive."""

from __future__ import annotations

import sys

import click

from crawlhouse.cli.export import destination, replacing
from crawlhouse.cli.options import existing_crawl, last_definition, with_deployment
from crawlhouse.cli.output import printable
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.lake import Crawl
from crawlhouse.query.archive import write_archive
from crawlhouse.query.archive.records import ArchiveSummary
from crawlhouse.query.feed import require_as_of
from crawlhouse.system.plurals import counted


@click.command()
@click.argument("name", metavar="CRAWL")
@click.option("--out", required=True, metavar="FILE.wacz", help="The file to write, or - for standard output.")
@click.option("--as-of", metavar="N", type=click.IntRange(0), help="Leave out the batches after batch N.")
@with_deployment
def archive(deployment: Deployment, name: str, out: str, as_of: int | None) -> None:
    """Write a crawl as a WACZ file, for replay tools.

    It holds every stored version of each page, with the redirects and assets, an index and a list of the live pages.
    No site is asked for anything. The file appears whole or not at all.
    """
    if out == "-" and sys.stdout.isatty():
        raise UserError("An archive is not for a terminal. Pipe it to a program, or name a file with --out.")
    if out != "-" and not out.lower().endswith(".wacz"):
        raise UserError(f"Replay tools know an archive by its name, so end {out} with .wacz.")
    crawl = existing_crawl(deployment, name)
    require_as_of([crawl], as_of)
    if out == "-":
        summary = write_archive(crawl, sys.stdout.buffer, as_of)
    else:
        with replacing(destination(out, deployment.lake)) as draft, draft.open("wb") as file:
            summary = write_archive(crawl, file, as_of)
    for line in _report(crawl, summary):
        click.echo(line, err=True)
    if summary.unreadable:
        faults = "".join(f"\n  {printable(fault)}" for fault in summary.faults)
        raise CrawlhouseError(
            f"The archive lacks {counted(summary.unreadable, 'response')} that could not be read:{faults}"
        )


def _report(crawl: Crawl, summary: ArchiveSummary) -> list[str]:
    lines = [f"Archived {counted(summary.responses, 'response')}, and listed {counted(summary.pages, 'live page')}."]
    if summary.made_up:
        lines.append(f"{summary.made_up:,} redirects had no stored record, and were made up from the table fetches.")
    if summary.expired:
        lines.append(f"{summary.expired:,} old bodies have expired (retention.raw_bodies), and are left out.")
    if (definition := last_definition(crawl)) and not definition.fetch.assets:
        lines.append("Pages will replay without their images, styles and scripts. To keep those, set fetch.assets.")
    return lines
