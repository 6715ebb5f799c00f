"""The command that brings a crawl's Delta tables up to date."""

from __future__ import annotations

import click

from crawlhouse.cli.options import existing_crawl, with_deployment
from crawlhouse.cli.output import print_table
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import load_definition, locate_definition
from crawlhouse.errors import UserError
from crawlhouse.lake.head import stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.stages import sync as stage
from crawlhouse.stages.sync.progress import table_progress


@click.command()
@click.argument("name", metavar="CRAWL")
@click.option("--status", is_flag=True, help="Only show the batch that each table has reached. It needs no extra.")
@with_deployment
def sync(deployment: Deployment, name: str, status: bool) -> None:
    """Bring a crawl's Delta tables up to its last batch.

    The tables are those in the definition's `delta.tables`, and are kept at `<lake>/delta/<crawl>/<table>`. Each gets
    one commit. It is safe while a crawl or another sync runs, and maintenance does the same.
    """
    crawl = existing_crawl(deployment, name)
    definition = _definition(deployment, name, crawl)
    named = definition.delta.tables if definition else ()
    if status and (tables := table_progress(crawl, head := crawl.log.read(), named)):
        rows = ([each.name, each.batch, head.last_published, each.state, each.synced_at] for each in tables)
        print_table(["table", "batch", "of", "state", "written"], rows)
        return
    if definition is None or not definition.delta.tables:
        raise UserError(
            f"{crawl.name} has no Delta tables. Name them in its definition, as in `delta: {{tables: [pages, links]}}`."
        )
    for table in stage.sync(crawl, definition.delta):
        if table.batch is None:
            click.echo(f"{table.name}: waits for a batch that makes this view.")
        else:
            address = crawl.store.address(f"{crawl.delta}/{table.name}")
            click.echo(f"{table.name}: {'now' if table.is_updated else 'already'} at batch {table.batch}, in {address}")
    if "chunks" in definition.delta.tables and not definition.extract.chunks:
        click.echo("Pages get no chunks until the definition sets extract.chunks.", err=True)


def _definition(deployment: Deployment, given: str, crawl: Crawl) -> Definition | None:
    """The one in the crawl's file or, if it has no file here, that of its last batch."""
    try:
        location = locate_definition(given, deployment.crawls)
    except UserError:
        location = None
    if location and (definition := load_definition(location)).name == crawl.name:
        return definition
    stored = crawl.log.read().definition
    return stored_definition(stored) if stored else None
