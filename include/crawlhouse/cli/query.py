"""The command that queries the lake."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import click
import pyarrow as pa

from crawlhouse.cli.options import existing_crawl, existing_lake, with_deployment
from crawlhouse.cli.output import print_table
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.views import open_views
from crawlhouse.query.feed import require_as_of
from crawlhouse.query.results import json_objects, rows_of, user_query, write_csv
from crawlhouse.query.view_script import view_script

TABLE_ROWS = 1000


def with_crawl_and_batch(command: Callable[..., None]) -> Callable[..., None]:
    as_of = "Show the lake as it was after batch N. A lake with several crawls needs --crawl for it."
    click.option("--as-of", metavar="N", type=click.IntRange(0), help=as_of)(command)
    return click.option("--crawl", metavar="NAME", help="Read only this crawl's rows.")(command)


@contextmanager
def query_result(
    deployment: Deployment, query: str, crawl: str | None, as_of: int | None
) -> Iterator[pa.RecordBatchReader]:
    lake, crawls = chosen_crawls(deployment, crawl, as_of)
    text = sys.stdin.read() if query == "-" else query
    with open_views(lake, crawls, as_of=as_of, only_for=text) as views, user_query(views, text) as result:
        yield result


@click.command()
@click.argument("query", required=False)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help=f"The output format. A table shows {TABLE_ROWS:,} rows at most. JSON is one array of objects.",
)
@with_crawl_and_batch
@click.option("--print-views", is_flag=True, help="Print SQL that sets up the tables and views in your own DuckDB.")
@with_deployment
def sql(
    deployment: Deployment, query: str | None, layout: str, crawl: str | None, as_of: int | None, print_views: bool
) -> None:
    """Run a DuckDB SQL query on the lake.

    Start with the view pages, which has the current version of each page. The other views are corpus, current_links,
    urls, assets, hosts, freshness, page_ranks and host_ranks. The tables fetches, documents, links, changes and batches
    have the whole history. A QUERY of - is read from standard input.
    """
    if print_views == (query is not None):
        raise click.UsageError("Give either a QUERY or --print-views.")
    if query is None:
        _print_views(deployment, crawl, as_of)
        return
    with query_result(deployment, query, crawl, as_of) as result:
        if layout == "csv":
            write_csv(result, sys.stdout)
        elif layout == "json":
            sys.stdout.write("[")
            sys.stdout.writelines(f"{',' if n else ''}\n{row}" for n, row in enumerate(json_objects(result)))
            sys.stdout.write("\n]\n")
        else:
            rows = list(islice(rows_of(result), TABLE_ROWS + 1))
            print_table(result.schema.names, rows[:TABLE_ROWS])
            if len(rows) > TABLE_ROWS:
                click.echo(f"These are the first {TABLE_ROWS} rows. --format csv and json give them all.", err=True)


def _print_views(deployment: Deployment, crawl: str | None, as_of: int | None) -> None:
    lake, crawls = chosen_crawls(deployment, crawl, as_of)
    if not any(each.log.read().commits for each in crawls):
        raise UserError("No batch has been published yet, and DuckDB cannot make a view of no files.")
    click.echo(view_script(lake, None if crawl is None else crawls[0], as_of), nl=False)


def chosen_crawls(deployment: Deployment, crawl: str | None, as_of: int | None) -> tuple[Lake, list[Crawl]]:
    lake = existing_lake(deployment)
    crawls = lake.crawls() if crawl is None else [existing_crawl(deployment, crawl)]
    require_as_of(crawls, as_of)
    return lake, crawls
