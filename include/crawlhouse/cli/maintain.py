"""The commands that look after the lake: `maintain` and `purge`."""

from __future__ import annotations

import click

from crawlhouse.cli.options import author, existing_crawl, existing_lake, with_deployment
from crawlhouse.cli.output import printable, warn
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.operations import purge as purging
from crawlhouse.stages.alert import alert
from crawlhouse.stages.amend.purge import delete_crawl
from crawlhouse.stages.maintain import maintain_as_defined

_DRY_RUN = "Nothing was changed. Add --yes to go ahead; it cannot be undone."


@click.command()
@click.argument("crawl", required=False)
@with_deployment
def maintain(deployment: Deployment, crawl: str | None) -> None:
    """Compact, clean up, rank and index a crawl's data.

    This compacts the state, writes snapshots, expires old raw bodies, deletes unused files, computes PageRank,
    updates the word index and the Delta tables, and sends the alerts that wait. Without CRAWL, it does so for every
    crawl. It is safe while a crawl runs.
    """
    faults = []
    for each in [existing_crawl(deployment, crawl)] if crawl else existing_lake(deployment).crawls():
        alert(each, deployment.channel_url)
        try:
            click.echo(f"{each.name}: {_listed(maintain_as_defined(deployment, each, crawl))}.")
        except UserError as error:  # such as a missing extra, which must not hold up the other crawls
            faults.append(f"{each.name}: {error}")
    if faults:
        raise UserError("\n".join(faults))


@click.command()
@click.argument("crawl")
@click.option("--url", help="Erase this one page.")
@click.option("--host", help="Erase every URL of this host, on any port.")
@click.option("--site", help="Erase every URL of this registered domain and its subdomains.")
@click.option("--everything", is_flag=True, help="Delete the whole crawl, with its log.")
@click.option("--copies", is_flag=True, help="Also erase the live pages that have exactly the same text.")
@click.option("--yes", is_flag=True, help="Really erase. Without this flag, the command is a dry run.")
@with_deployment
def purge(
    deployment: Deployment,
    crawl: str,
    url: str | None,
    host: str | None,
    site: str | None,
    everything: bool,
    copies: bool,
    yes: bool,
) -> None:
    """Erase a URL, a host, a site or a whole crawl.

    An erased URL, host or site is never fetched again by this crawl. A purge cannot be undone.
    """
    named: dict[purging.Level, str | None] = {"url": url, "host": host, "site": site}
    targets = [(level, given) for level, given in named.items() if given is not None]
    if len(targets) + everything != 1:
        raise UserError("Give exactly one of --url, --host, --site and --everything.")
    stored = existing_crawl(deployment, crawl)
    if everything:
        click.echo(f"The crawl {stored.name} has {_listed(purging.crawl_size(stored))}.")
        if yes:
            delete_crawl(stored, author=author())
        click.echo("Deleted. Remove its definition too, or its next run starts afresh." if yes else _DRY_RUN)
        return
    target = purging.Target.typed(*targets[0], stored)
    reach = purging.preview_purge(stored, target)
    click.echo(f"In {stored.name}, the {target.level} {printable(target.name)} has {_listed(reach.counts)}.")
    for example in reach.examples:
        click.echo(f"  {printable(example)}")
    if reach.was_purged:
        click.echo("It has been purged before. Purging it again also searches every WARC file of the crawl.")
    if reach.copies.total:
        fate = "They go too" if copies else "They stay live, unless you add --copies"
        click.echo(f"Exact copies of its text: {reach.copies.total:,}. {fate}.")
        click.echo("\n".join(f"  {printable(copy)}" for copy in reach.copies.rows))
    if reach.doubt:
        warn(reach.doubt)
    if not yes:
        click.echo(_DRY_RUN)
        return
    while copies and reach.copies.rows:  # first, since only the target leads to them
        for copy in reach.copies.rows:
            purging.purge(stored, purging.Target("url", copy), author=author())
        reach = purging.preview_purge(stored, target)
    purging.purge(stored, target, author=author())
    if reach.doubt:
        click.echo(f"No page was erased. The crawl will never fetch {printable(target.name)}.")
    else:
        click.echo("Purged. It will not be fetched again.")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
