"""The `import` command."""

from __future__ import annotations

import click


@click.command("import")
def import_archives() -> None:
    """Take other tools' WARC and WACZ files into a crawl."""
    raise NotImplementedError
