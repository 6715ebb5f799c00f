"""The commands that bring stored pages up to date: `revisit` and `reextract`."""

from __future__ import annotations

import click

from crawlhouse.cli.options import author, existing_crawl, last_definition, with_deployment
from crawlhouse.cli.output import warn
from crawlhouse.cli.runner import Runner
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import find_definition
from crawlhouse.errors import Busy, NoDefinition, UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.query.typed_urls import doubt_about
from crawlhouse.stages import revisit as stage
from crawlhouse.stages.amend.reextract import open_each, request
from crawlhouse.stages.extract.records import require_functions
from crawlhouse.urls import typed_host


@click.command()
@click.argument("crawl")
@click.option("--all", "everything", is_flag=True, help="Queue every live page, due or not, and read robots.txt again.")
@with_deployment
def revisit(deployment: Deployment, crawl: str, everything: bool) -> None:
    """Queue the pages that are due to be fetched again.

    This fetches nothing. The crawl's next batches do, so follow it with `run` or leave it to Airflow. A crawl
    that has no definition file, as after `crawlhouse run URL`, is revisited by the settings of its last batch.
    """
    definition = _definition(deployment, crawl)
    lake = existing_crawl(deployment, definition.name).lake
    waiting = stage.revisit(lake, definition, everything=everything)
    click.echo("1 URL waits for a revisit." if waiting == 1 else f"{waiting:,} URLs wait for a revisit.")


def _definition(deployment: Deployment, given: str) -> Definition:
    try:
        return find_definition(given, deployment.crawls)
    except NoDefinition:
        found = (last_definition(crawl) for crawl in Lake(deployment.lake).crawls() if crawl.name == given)
        if (definition := next(found, None)) is None:
            raise
        warn(f"{given} has no definition in {deployment.crawls}, so the settings of its last batch apply.")
        return definition


@click.command()
@click.argument("crawl")
@click.option("--host", help="Extract only the pages of this host or site.")
@with_deployment
def reextract(deployment: Deployment, crawl: str, host: str | None) -> None:
    """Extract text, records and chunks again from the stored raw bodies.

    This applies the current definition to the live pages, and fetches nothing. A page that comes out differently gets
    a change with the reason `reextracted`. With --host, a sick host's pages that were held back are accepted.
    """
    definition = find_definition(crawl, deployment.crawls)
    found = existing_crawl(deployment, definition.name)
    require_functions(definition, deployment)
    place = None if host is None else typed_host(host)
    if place and (doubt := doubt_about(found, place, or_site=True)):
        if found.log.read().open is None:  # an open batch may yet bring the host's first pages
            raise UserError(str(doubt))
        warn(doubt)
    request(found, place, author())
    try:
        done = Runner(found.lake, definition, deployment).finish_each(lambda owner: open_each(found, definition, owner))
    except Busy as error:
        click.echo(f"{error} The pages will be extracted again before the crawl fetches any more.")
        return
    if not done:
        raise UserError(f"{definition.name} has no live pages{f' on {place}' if place else ''}.")
