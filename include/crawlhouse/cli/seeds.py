"""The command for a crawl's seeds."""

from __future__ import annotations

from collections.abc import Sequence

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import print_table, printable
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import locate_definition
from crawlhouse.config.locations import read_bytes
from crawlhouse.config.seeds import SeedTable
from crawlhouse.config.seeds.addresses import parse_urls, without_secrets
from crawlhouse.config.seeds.cells import Cells, seeds_of, shown_cells
from crawlhouse.config.seeds.columns import SETTINGS, setting_of
from crawlhouse.config.seeds.formats import MAX_TABLE_BYTES
from crawlhouse.config.seeds.grid import SeedGrid
from crawlhouse.config.seeds.table import parse_sheet
from crawlhouse.errors import UserError
from crawlhouse.operations.definition_file import DefinitionFile
from crawlhouse.operations.seed_file import Saved, SeedFile
from crawlhouse.urls import ParameterRules


@click.command()
@click.argument("crawl")
@click.option("--add", "added", metavar="URL", multiple=True, help="Add a seed.")
@click.option(
    "--add-table", "tables", metavar="FILE", multiple=True, help="Add a seed table's rows, and update the known seeds."
)
@click.option("--edit", "edited", metavar="URL", multiple=True, help="Change a seed, as `--set` says.")
@click.option(
    "--set",
    "settings",
    metavar="COLUMN=VALUE",
    multiple=True,
    help="A value for the seeds of `--add` and `--edit`, such as `tags=news` or `max_depth=2`. No value clears it.",
)
@click.option("--disable", metavar="URL", multiple=True, help="Disable a seed.")
@click.option("--enable", metavar="URL", multiple=True, help="Enable a seed again.")
@click.option("--delete", "deleted", metavar="URL", multiple=True, help="Delete a seed. Its stored pages stay.")
@click.option("--delete-rejected", is_flag=True, help="Delete the rejected rows.")
@with_deployment
def seeds(
    deployment: Deployment,
    crawl: str,
    added: tuple[str, ...],
    tables: tuple[str, ...],
    edited: tuple[str, ...],
    settings: tuple[str, ...],
    disable: tuple[str, ...],
    enable: tuple[str, ...],
    deleted: tuple[str, ...],
    delete_rejected: bool,
) -> None:
    """List, add, edit, disable, enable or delete a crawl's seed URLs.

    The list also shows the rows of the seed table that were rejected. Each option can be repeated.
    """
    location = locate_definition(crawl, deployment.crawls)

    def current() -> SeedFile:
        return SeedFile(DefinitionFile.at(location, deployment))

    file = current()
    new, changed, off, on, gone = (_urls(each, file.parameters) for each in (added, edited, disable, enable, deleted))
    values = _values(settings, file)
    if (edited and not values) or (values and not (added or edited)):
        raise UserError("Give --set together with --edit or --add, as in: --edit example.org --set tags=news")
    if "url" in values and (added or len(changed) > 1):
        raise UserError("--set url= takes one --edit, and no --add.")
    given = [
        SeedGrid(parse_sheet(read_bytes(table, MAX_TABLE_BYTES), table, file.encoding, file.parameters))
        for table in tables
    ]
    # So that a mistyped URL stops the command before its first change.
    coming = {*new, *(url for grid in given for url in grid.seeds)}
    file.require(url for url in (*changed, *off, *on, *gone) if url not in coming)
    if new or given:
        for grid in given:
            _print_rejected(grid.table)
        if not coming:
            raise UserError("There is no good row to add.")
        _say(file.add(given, dict.fromkeys(new, values)))
    for url in changed:
        _say(current().update(url, values))
    if off:
        _say(current().switch(off, enabled=False))
    if on:
        _say(current().switch(on, enabled=True))
    if gone:
        _say(current().delete(gone))
    if delete_rejected:
        _say((file := current()).delete(list(file.grid.rejected)))
    if not (new or given or changed or off or on or gone or delete_rejected):
        _print_seeds(file)


def _urls(given: Sequence[str], parameters: ParameterRules) -> list[str]:
    urls = []
    for each in given:
        try:
            urls += parse_urls(each, parameters)
        except ValueError as error:
            raise UserError(f"{without_secrets(each)!r} {error}") from None
    return urls


def _values(settings: Sequence[str], file: SeedFile) -> Cells:
    values, columns = {}, ["url", *SETTINGS, *file.grid.own_columns]
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals or (name := setting_of(name) or name) not in columns:
            raise UserError(f"--set takes COLUMN=VALUE, and the columns are {', '.join(columns)}.")
        values[name] = value.strip()
    seeds_of(values, file.parameters)
    return values


def _say(saved: Saved) -> None:
    click.echo(printable(str(saved)))


def _print_seeds(file: SeedFile) -> None:
    if file.fault:
        raise UserError(file.fault)
    grid, columns = file.grid, ("priority", "stay_on", "max_depth", "max_pages", "delay")
    own = grid.own_columns
    print_table(
        ("url", "enabled", "tags", *columns, *map(printable, own)),
        (
            (
                *(seed.url, "yes" if seed.enabled else "no", ", ".join(seed.tags)),
                *(getattr(seed, column) for column in columns),
                *map(shown_cells(grid.cells(seed.url)).get, own),
            )
            for seed in grid.table.seeds
        ),
    )
    _print_rejected(grid.table)


def _print_rejected(table: SeedTable) -> None:
    if report := table.report():
        click.echo(printable(report, lines=True))
