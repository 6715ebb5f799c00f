"""The command that queries the lake."""

from __future__ import annotations

import sys
from itertools import islice

import click

from crawlhouse.cli.options import existing_lake, with_deployment
from crawlhouse.cli.output import print_table
from crawlhouse.deployment import Deployment
from crawlhouse.lake.results import json_objects, rows_of, user_query, write_csv
from crawlhouse.lake.views import open_views

TABLE_ROWS = 1000


@click.command()
@click.argument("query")
@click.option("--format", "layout", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@with_deployment
def sql(deployment: Deployment, query: str, layout: str) -> None:
    """Query the lake with DuckDB's SQL.

    The tables are fetches, documents, links, changes and batches. The views are pages, corpus, current_links, urls
    and hosts. A QUERY of - is read from standard input.
    """
    with (
        open_views(existing_lake(deployment)) as views,
        user_query(views, sys.stdin.read() if query == "-" else query) as result,
    ):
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
