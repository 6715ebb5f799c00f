"""The command that writes a view or a query to a file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.query import query_result, with_crawl_and_batch
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.query.results import json_objects, write_csv, write_parquet
from crawlhouse.tables import PUBLISHED

FORMATS = {".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}


@click.command()
@click.argument("source")
@click.option("--out", required=True, metavar="FILE", help="The file to write, on this machine.")
@click.option(
    "--format", "layout", type=click.Choice(["parquet", "jsonl", "csv"]), help="By default, FILE's extension decides."
)
@with_crawl_and_batch
@with_deployment
def export(
    deployment: Deployment, source: str, out: str, layout: str | None, crawl: str | None, as_of: int | None
) -> None:
    """Write a table, a view or a query's result to a file.

    SOURCE is a name such as corpus, a query, or - for a query on standard input. The file appears whole or not at all.
    CSV is for spreadsheets: it starts with a byte order mark, and text that would be run as a formula gets an
    apostrophe in front.
    """
    path = destination(out, deployment.lake)
    if (layout := layout or FORMATS.get(Path(out).suffix.lower())) is None:
        raise UserError(
            f"Cannot tell a format from the name {out}. End it with {', '.join(FORMATS)}, or give --format."
        )
    query = f'FROM "{source}"' if source.isidentifier() else source
    with replacing(path) as draft, query_result(deployment, query, crawl, as_of) as result:
        if layout == "parquet":
            write_parquet(result, draft)
            return
        with draft.open("w", encoding="utf-8-sig" if layout == "csv" else "utf-8", newline="") as file:
            if layout == "csv":
                write_csv(result, file)
            else:
                file.writelines(f"{row}\n" for row in json_objects(result))


def destination(out: str, lake: str) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(out)))
    if "://" in out or (path.exists() and not path.is_file()):
        raise UserError(f"--out should be a regular file on this machine, which {out} is not.")
    if any(path.is_relative_to(os.path.realpath(Path(lake, table))) for table in PUBLISHED):
        raise UserError(f"{out} is inside one of the lake's tables, whose readers would take its rows for their own.")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which replaces the file atomically if the block succeeds."""
    try:
        folder = tempfile.TemporaryDirectory(prefix=".crawlhouse-", dir=path.parent)
    except OSError as error:
        raise UserError(f"Cannot write in {path.parent}: {str(error.strerror).lower()}.") from None
    with folder:
        draft = Path(folder.name, "draft")
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
