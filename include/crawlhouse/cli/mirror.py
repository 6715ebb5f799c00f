"""The command that writes a crawl as a site to browse offline."""

from __future__ import annotations

import os
from pathlib import Path

import click

from crawlhouse.cli.options import existing_crawl, last_definition, with_deployment
from crawlhouse.cli.output import printable
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.lake import Crawl
from crawlhouse.query.feed import require_as_of
from crawlhouse.query.mirror.bodies import MirrorSummary
from crawlhouse.query.mirror.folder import INDEX
from crawlhouse.query.mirror.writer import write_mirror
from crawlhouse.system.plurals import counted
from crawlhouse.tables import PUBLISHED


@click.command()
@click.argument("name", metavar="CRAWL")
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder, or one with this crawl's mirror.")
@click.option("--as-of", metavar="N", type=click.IntRange(0), help="Show the pages as they were after batch N.")
@with_deployment
def mirror(deployment: Deployment, name: str, out: str, as_of: int | None) -> None:
    """Write a crawl's pages as a site to browse offline.

    Open DIR/index.html in a browser. Links to stored pages, files and assets lead to their copies, and any other keeps
    its web address. No site is asked for anything. An earlier mirror in DIR is renewed, and your own files there stay.
    """
    root = _folder(out, deployment.lake)
    crawl = existing_crawl(deployment, name)
    require_as_of([crawl], as_of)
    summary = write_mirror(crawl, root, as_of)
    for line in _report(crawl, root, summary):
        click.echo(line, err=True)
    if summary.unreadable:
        faults = "".join(f"\n  {printable(fault)}" for fault in summary.faults)
        raise CrawlhouseError(f"The mirror lacks {counted(summary.unreadable, 'file')} that could not be read:{faults}")


def _folder(out: str, lake: str) -> Path:
    if not out or out == "-" or "://" in out:
        raise UserError(f"--out should be a folder on this machine, which {out!r} is not.")
    root = Path(os.path.realpath(os.path.expanduser(out)))
    if any(
        root.is_relative_to(os.path.realpath(Path(lake, part))) for part in (*PUBLISHED, "warc", "delta", "_crawls")
    ):
        raise UserError(f"{out} is among the lake's own files. Give a folder outside the lake.")
    return root


def _report(crawl: Crawl, root: Path, summary: MirrorSummary) -> list[str]:
    pages, assets = counted(summary.pages, "page"), counted(summary.assets, "asset")
    lines = [f"Mirrored {pages} and {assets}. Open {(root / INDEX).as_uri()}"]
    if summary.expired:
        lines.append(f"{summary.expired:,} old bodies have expired (retention.raw_bodies), and are left out.")
    definition = last_definition(crawl)
    if not summary.assets and definition and not definition.fetch.assets:
        lines.append("Offline, pages will lack their images, styles and scripts. To keep those, set fetch.assets.")
    elif summary.lacking_assets:
        lines.append(f"{summary.lacking_assets:,} pages or style sheets use assets that are not stored.")
    return lines
