"""The `archive` command."""

from __future__ import annotations

import click


@click.command()
def archive() -> None:
    """Write a crawl as a WACZ file, for replay tools."""
    raise NotImplementedError
