"""Parses a page as it was served, or the DOM that a browser has written out, into the tree that a browser shows."""

import re

from turbohtml import Document

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html import slots

_DOCSIFY_INDEX = re.compile(r"^(#/(?:[^?#]*/)?)README(?:\.md)?(?=\?|$)")
_OTHER_HOME = re.compile("homepage|onlyCover|alias")  # settings with which `#/` is not the README


def parse_page(body: bytes, content_type: str | None, is_rendered: bool) -> Document:
    if is_rendered:
        return parse_dom(body)
    tree = parse_html(body, content_type)
    # An <iframe/> in a tracker's <noscript> never ends, and hides the rest of the page from all but browsers.
    is_swallowed = any(
        "</noscript>" in frame.text and frame.closest("noscript") for frame in tree.iter_elements("iframe")
    )
    return parse_html(body, content_type, scripting=True).remove("noscript") if is_swallowed else tree


def parse_dom(body: bytes) -> Document:
    """It is in UTF-8 whatever its <meta> still says, and no reader saw its <noscript>."""
    tree = parse_html(body, "text/html; charset=utf-8", scripting=True).remove("noscript")
    tree.remove("template style")  # a component's rules, once out of their shadow root, would hide other text
    slots.show_shadow_roots(tree)
    resolve_aliases(tree)
    return tree


def resolve_aliases(tree: Document) -> None:
    """Rewrites the links that look like routes of their own, and only lead into another page."""
    for link in tree.select(".swagger-ui a[href^='#/']"):  # each scrolls to a tag or an operation
        link.attrs["href"] = "#" + (link.attr("href") or "")[2:]
    settings = [text for script in tree.iter_elements("script") if "$docsify" in (text := script.text)]
    if settings and not any(map(_OTHER_HOME.search, settings)):
        for link in tree.select("a[href*=README]"):
            link.attrs["href"] = _DOCSIFY_INDEX.sub(r"\1", link.attr("href") or "")
