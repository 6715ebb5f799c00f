"""Finds a page's main text.

The text is always written from the page's own tree, so lists, code and tables keep their shape. Of an article, only
the story is kept, and trafilatura finds it wherever that is not evident. Any other page (a manual, a listing, a
thread) is kept whole, less its chrome.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from turbohtml import Document, Element

from crawlhouse.parsing.article import article_blocks
from crawlhouse.parsing.blocks import Block, blocks_of, to_markdown
from crawlhouse.parsing.chrome import main_region, strip_chrome
from crawlhouse.parsing.html_metadata import Metadata
from crawlhouse.parsing.sandbox_child import loading

# Trafilatura's time grows faster than the page, and a page beyond these is no article anyway.
_MOST_ELEMENTS = 8000
_MOST_CHARACTERS = 300_000
# What publishing systems usually call the body of a story.
_STORY = ", ".join(
    f".{whole}{joint}{part}"
    for whole in ("entry", "article", "story")
    for joint in ("-", "_", "__")
    for part in ("content", "body", "text")
)


def main_text(tree: Document, metadata: Metadata) -> str:
    """Takes `tree` apart. Empty if the page has nothing but chrome."""
    body = tree.find("body")
    if body is None:
        return ""
    strip_chrome(body)
    is_article = not metadata.is_kept_whole and (metadata.is_article or _has_one_story(body, metadata))
    is_article = is_article and not _is_oversize(body)
    blocks = _article_in(body, metadata.title or "") if is_article else []
    return to_markdown(blocks or blocks_of(main_region(body)))


def _has_one_story(body: Element, metadata: Metadata) -> bool:
    """A listing or a thread has several."""
    if len(body.select(_STORY)) == 1:
        return True
    return metadata.published_at is not None and len(body.select("article")) == 1


def _is_oversize(body: Element) -> bool:
    return len(list(body.iter_elements())) > _MOST_ELEMENTS or len(body.text) > _MOST_CHARACTERS


def _article_in(body: Element, title: str) -> list[Block]:
    return article_blocks(blocks_of(body), title, lambda: _found_by_trafilatura(f"<html>{body.html}</html>"))


def _found_by_trafilatura(html: str) -> str:
    extracted = _load_trafilatura()(html)
    return "".join(extracted.body.itertext()) if extracted else ""


@cache
def _load_trafilatura() -> Callable[[str], Any]:
    with loading():
        from trafilatura import bare_extraction
        from trafilatura.settings import Extractor
    # `fast` leaves out the fallbacks for pages that are not articles, and those never come here.
    return partial(bare_extraction, options=Extractor(output_format="python", comments=False, fast=True))
