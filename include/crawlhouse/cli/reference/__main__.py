"""`python -m crawlhouse.cli.reference [FOLDER]`"""

from pathlib import Path

import click

from crawlhouse.cli.reference import pages


@click.command()
@click.argument("folder", default="docs", type=click.Path(exists=True, file_okay=False, path_type=Path))
def write_pages(folder: Path) -> None:
    """Write the reference pages into FOLDER, which is docs by default."""
    for name, text in pages().items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_pages()
