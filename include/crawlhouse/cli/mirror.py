"""The `mirror` command."""

from __future__ import annotations

import click


@click.command()
def mirror() -> None:
    """Write a crawl's pages as a site to browse offline."""
    raise NotImplementedError
