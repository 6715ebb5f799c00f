"""A mirror's own pages: `index.html` with the seeds, and the lists of all pages, some of which no link leads to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, islice
from pathlib import Path

from crawlhouse.query.mirror.catalog import Catalog, MirrorFile
from crawlhouse.query.mirror.folder import INDEX
from crawlhouse.query.mirror.rewriting import link_between

PAGES_IN_A_LIST = 2000

_HEAD = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 1rem/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }}
li {{ margin: .4rem 0; overflow-wrap: anywhere }}
small {{ display: block; opacity: .7 }}
</style>
<h1>{title}</h1>
"""


def write_contents(
    catalog: Catalog, drafts: Path, crawl: str, batch: int, seeds: Iterable[MirrorFile], pages: Iterator[MirrorFile]
) -> list[tuple[Path, str]]:
    """Each draft, with its path in the mirror."""
    files: list[tuple[Path, str]] = []
    lists, total = [], 0
    while listed := list(islice(pages, PAGES_IN_A_LIST)):
        span = f"Pages {total + 1:,} to {total + len(listed):,}"
        path = catalog.new_path(f"http://_pages/{len(files) + 1}", ".html")
        back = f'<p><a href="{link_between(path, INDEX)}">Back to the start</a></p>\n'
        files.append((_write(drafts / f"list-{len(files)}", f"{crawl}: {span}", [back, *_items(path, listed)]), path))
        lists.append(_item(INDEX, path, span, f"From {listed[0].url}"))
        total += len(listed)
    about = f"<p>An offline copy of {total:,} pages, as of batch {batch}.</p>\n<h2>Seeds</h2>\n"
    body = chain([about], _items(INDEX, seeds), ["<h2>All pages</h2>\n<ul>\n", *lists, "</ul>\n"])
    return [*files, (_write(drafts / "index", crawl, body), INDEX)]


def _write(draft: Path, title: str, body: Iterable[str]) -> Path:
    with draft.open("w", encoding="utf-8") as file:
        file.write(_HEAD.format(title=escape(title)))
        file.writelines(body)
    return draft


def _items(source: str, pages: Iterable[MirrorFile]) -> Iterator[str]:
    yield "<ul>\n"
    yield from (_item(source, page.path, page.title or page.url, page.url) for page in pages)
    yield "</ul>\n"


def _item(source: str, path: str, label: str, detail: str) -> str:
    return f'<li><a href="{link_between(source, path)}">{escape(label)}</a><small>{escape(detail)}</small></li>\n'
