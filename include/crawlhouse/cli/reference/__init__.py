"""The reference pages in docs/, written from the declarations that the program itself runs on."""

from crawlhouse.cli.reference.commands import commands_page
from crawlhouse.cli.reference.settings import settings_page
from crawlhouse.cli.reference.tables import tables_page

_NOTICE = "<!-- Written by `make docs`. Edit the declarations in the source, not this page. -->"


def pages() -> dict[str, str]:
    """Each page's text, by its file name."""
    blocks = {"tables.md": tables_page(), "settings.md": settings_page(), "commands.md": commands_page()}
    return {name: "\n\n".join([_NOTICE, *page]) + "\n" for name, page in blocks.items()}
