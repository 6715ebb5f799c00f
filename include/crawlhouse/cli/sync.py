"""The `sync` command."""

from __future__ import annotations

import click


@click.command()
def sync() -> None:
    """Bring a crawl's Delta tables up to its last batch."""
    raise NotImplementedError
