"""The command for a crawl's seeds."""

from __future__ import annotations

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import print_table, printable
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import locate_definition
from crawlhouse.config.locations import read_bytes
from crawlhouse.config.seeds import Seed, SeedTable, parse_seeds
from crawlhouse.config.seeds.addresses import parse_urls, without_secrets
from crawlhouse.config.seeds.formats import MAX_TABLE_BYTES
from crawlhouse.errors import UserError
from crawlhouse.operations.definition_file import DefinitionFile
from crawlhouse.operations.seed_file import SeedFile
from crawlhouse.urls import ParameterRules


@click.command()
@click.argument("crawl")
@click.option("--add", "added", metavar="URL", multiple=True, help="Add a seed.")
@click.option("--add-table", "tables", metavar="FILE", multiple=True, help="Add the valid rows of a seed table.")
@click.option("--disable", metavar="URL", multiple=True, help="Disable a seed.")
@click.option("--enable", metavar="URL", multiple=True, help="Enable a seed again.")
@with_deployment
def seeds(
    deployment: Deployment,
    crawl: str,
    added: tuple[str, ...],
    tables: tuple[str, ...],
    disable: tuple[str, ...],
    enable: tuple[str, ...],
) -> None:
    """List, add, disable or enable a crawl's seed URLs.

    The list also shows the rows of the seed table that were rejected. Each option can be repeated.
    """
    location = locate_definition(crawl, deployment.crawls)

    def current() -> SeedFile:
        return SeedFile(DefinitionFile.at(location, deployment))

    file = current()
    new, off, on = (_urls(each, file.parameters) for each in (added, disable, enable))
    given = [
        parse_seeds(read_bytes(table, MAX_TABLE_BYTES), table, file.legacy_encoding, file.parameters)
        for table in tables
    ]
    if new or given:
        for table in given:
            _print_rejected(table)
        if not (rows := [*map(Seed, new), *(seed for table in given for seed in table.seeds)]):
            raise UserError("There is no good row to add.")
        click.echo(current().add(rows).describe("added"))
    if off:
        click.echo(current().switch(off, enabled=False).describe("switched off"))
    if on:
        click.echo(current().switch(on, enabled=True).describe("switched on"))
    if not (new or given or off or on):
        table, columns = file.table, ("priority", "stay_on", "max_depth", "max_pages", "delay")
        print_table(
            ("url", "enabled", "tags", *columns),
            (
                (seed.url, "yes" if seed.enabled else "no", ", ".join(seed.tags), *(getattr(seed, c) for c in columns))
                for seed in table.seeds
            ),
        )
        _print_rejected(table)


def _urls(given: tuple[str, ...], parameters: ParameterRules) -> list[str]:
    urls = []
    for each in given:
        try:
            urls += parse_urls(each, parameters)
        except ValueError as error:
            raise UserError(f"{without_secrets(each)!r} {error}") from None
    return urls


def _print_rejected(table: SeedTable) -> None:
    if report := table.report():
        click.echo(printable(report, lines=True))
