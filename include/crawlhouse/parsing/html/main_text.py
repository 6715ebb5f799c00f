"""Extracts a page's main text, and removes boilerplate such as menus, headers and footers.

The text always comes from the page's own tree, so lists, code and tables keep their structure. For an article, only its
body is kept, and trafilatura finds the body when the markup does not make it obvious. Any other page (a manual, an
index, a thread) is kept whole, without its boilerplate.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from turbohtml import Document, Element

from crawlhouse.parsing.html.article import article_blocks
from crawlhouse.parsing.html.blocks import Block, blocks_of, to_text
from crawlhouse.parsing.html.metadata import PageType
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import DocumentRow

# Trafilatura's time grows faster than the page, and a page beyond these is no article anyway.
_MAX_ELEMENTS = 8000
_MAX_CHARACTERS = 300_000
# What publishing systems usually call the body of an article.
_ARTICLE_BODY = ", ".join(
    f".{whole}{joint}{part}"
    for whole in ("entry", "article", "story")
    for joint in ("-", "_", "__")
    for part in ("content", "body", "text")
)


def main_text(tree: Document, row: DocumentRow, page_type: PageType) -> str:
    """Changes `tree`. Empty if the page has nothing but boilerplate."""
    body = tree.find("body")
    if body is None:
        return ""
    strip_boilerplate(body)
    is_article = page_type is PageType.ARTICLE or (page_type is PageType.UNKNOWN and _has_one_article(body, row))
    is_article = is_article and not _is_oversize(body)
    blocks = _article_in(body, row.title or "") if is_article else []
    return to_text(blocks or blocks_of(main_region(body)))


def _has_one_article(body: Element, row: DocumentRow) -> bool:
    """A listing or a thread has several."""
    if len(body.select(_ARTICLE_BODY)) == 1:
        return True
    return row.published_at is not None and len(body.select("article")) == 1


def _is_oversize(body: Element) -> bool:
    return len(list(body.iter_elements())) > _MAX_ELEMENTS or len(body.text) > _MAX_CHARACTERS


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


_NEVER_TEXT = (
    "select, textarea, datalist, dialog, audio, video, canvas, rp, rt, annotation, annotation-xml, "
    "button:not(h2 *, h3 *, h4 *, dt *), img, source, input, link, meta"
)
_LANDMARKS = (
    "nav, footer, aside, noscript, [role=navigation], [role=banner], [role=contentinfo], [role=search], "
    "[role=dialog], [role=alertdialog], [role=menu], [role=menubar], "
    "[itemprop][style*='display:none'], [itemscope][style*='display:none']"
)
_CONTAINERS = ("div", "ul", "ol", "table", "td", "header", "section", "p", "form")
_MAIN = "main, [role=main]"
_FOOTER_NAME = re.compile(r"(?:^|[ _-]|nav|site|page)footer|breadcrumb|cookie[_-]?(?:banner|notice|consent|bar)")
_MENU_NAME = re.compile(
    r"(?:^|[ _-])(?:(?:top|main|sub|side|site)?(?:nav(?:bar|igation|header)?|menu)|sidebar)(?:$|[ _-])"
)
_HEADER_NAME = re.compile(r"(?:^| )(?:(?:site|page|global)[_-]?header|masthead)(?:$| )|^header ")
_ANY_NAME = re.compile("footer|header|nav|menu|sidebar|breadcrumb|cookie|masthead")
_PERMALINK_SIGNS = {"¶", "#", "§", "🔗"}
_MAX_SHARE = 0.5


def strip_boilerplate(body: Element) -> None:
    """Markup is often wrong, so an element with most of the page's text is kept, whatever its tag or class."""
    body.remove(_NEVER_TEXT)
    for link in body.select("a[href^='#']"):
        if link.text.strip() in _PERMALINK_SIGNS:
            link.extract()
    most_prose = _MAX_SHARE * _unlinked_length(body)
    named = (element for element in body.iter_elements(_CONTAINERS) if _has_boilerplate_name(element))
    for element in [*filter(_is_boilerplate_landmark, body.select(_LANDMARKS)), *named]:
        if _unlinked_length(element) <= max(most_prose, 200) and not element.select_one(_MAIN):
            element.extract()


def main_region(body: Element) -> Element:
    """The element that the page marks as its main one, or else the body."""
    marked = body.select(_MAIN)
    return marked[0] if len(marked) == 1 and _unlinked_length(marked[0]) > 0.2 * _unlinked_length(body) else body


def _is_boilerplate_landmark(element: Element) -> bool:
    if element.tag == "aside":  # footnotes and tips belong to the text
        return not re.search("note|tip|topic|admonition|callout", f"{element.attr('class')} {element.attr('role')}")
    if element.tag == "footer":  # and so does the source of a quotation
        return element.closest("blockquote") is None
    return element.attr("role") != "doc-toc"


def _has_boilerplate_name(element: Element) -> bool:
    # A section's id is made from its heading, which may well be about menus.
    identifier = "" if element.tag == "section" else element.attr("id") or ""
    names = f"{identifier} {element.attr('class') or ''}".lower()
    if not _ANY_NAME.search(names):
        return False
    if _FOOTER_NAME.search(names):
        return True
    is_header = _HEADER_NAME.search(names) and not element.find("h1")
    return bool(is_header or _MENU_NAME.search(names)) and _linked_length(element) > 0.25 * _length_of(element)


def _unlinked_length(element: Element) -> int:
    return _length_of(element) - _linked_length(element)


def _linked_length(element: Element) -> int:
    return sum(map(_length_of, element.iter_elements("a")))


def _length_of(element: Element) -> int:
    return sum(map(len, element.stripped_strings))
