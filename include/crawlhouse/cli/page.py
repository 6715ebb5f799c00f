"""The commands that show one stored page: `body` and `diff`."""

from __future__ import annotations

import sys
from typing import Any

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import printable
from crawlhouse.cli.query import chosen_crawls, with_crawl_and_batch
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.query.body import current_body
from crawlhouse.query.diff import diff_page
from crawlhouse.query.versions import find_versions

_COLOURS = {"-": "red", "+": "green"}


@click.command()
@click.argument("url")
@with_crawl_and_batch
@click.option("--rendered", is_flag=True, help="Write the page as the browser had it, and not as the server sent it.")
@with_deployment
def body(deployment: Deployment, url: str, crawl: str | None, as_of: int | None, rendered: bool) -> None:
    """Write a page's stored body to standard output.

    A file or a pipe gets the exact bytes of the page's current version. A terminal gets them as UTF-8 text, without
    control characters.
    """
    content = current_body(find_versions(chosen_crawls(deployment, crawl, as_of)[1], url, as_of), rendered=rendered)
    if sys.stdout.isatty():
        click.echo(_for_terminal(content.decode(errors="replace"), lines=True))
    else:
        click.echo(content, nl=False)


@click.command()
@click.argument("url")
@with_crawl_and_batch
@click.option("--since", metavar="N", type=click.IntRange(1), help="Compare with the page as it was after batch N.")
@with_deployment
def diff(deployment: Deployment, url: str, crawl: str | None, as_of: int | None, since: int | None) -> None:
    """Show what changed between a page's last two versions.

    This is a unified diff of its records, text, metadata and structured data. A line that starts with # is a note, such
    as that the page was removed, or was only extracted again. --since and --as-of choose other versions.
    """
    if since is not None and as_of is not None and since > as_of:
        raise UserError(f"--since {since} is after --as-of {as_of}.")
    page = find_versions(chosen_crawls(deployment, crawl, as_of)[1], url, as_of)
    found = diff_page(page, since)
    for note in found.notes:
        click.echo(f"# {printable(note)}")
    if found.last_edit:
        click.echo(f"# For the site's last change, add --crawl {page.crawl.name} --as-of {found.last_edit}.")
    if found.hunks:
        click.secho(f"--- {_label(found.old)}\n+++ {_label(found.new)}", bold=True)
    for hunk in found.hunks:
        is_text = hunk.part in ("text", "markdown")
        heading = f"@@ {hunk.place} @@ {hunk.part}" if is_text else f"@@ {hunk.part} @@ {hunk.place}"
        click.secho(printable(heading).rstrip(), fg="cyan")
        click.echo("\n".join(click.style(sign + _for_terminal(text), _COLOURS.get(sign)) for sign, text in hunk.lines))


def _label(version: dict[str, Any] | None) -> str:
    if version is None:
        return "/dev/null"
    return f"{printable(version['url'])}\tbatch {version['batch']}, {version['fetched_at']:%Y-%m-%d %H:%M:%S} UTC"


def _for_terminal(text: str, *, lines: bool = False) -> str:
    return "\t".join(printable(piece, lines=lines) for piece in text.split("\t"))
