"""The command that brings a crawl's Delta tables up to date."""

from __future__ import annotations

import click

from crawlhouse.cli.options import existing_crawl, last_definition, with_deployment
from crawlhouse.cli.output import print_table
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import own_definition
from crawlhouse.errors import UserError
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
    definition = own_definition(crawl.name, name, deployment.crawls) or last_definition(crawl)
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
