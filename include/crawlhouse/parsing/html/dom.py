"""Parses the DOM that a browser has written out, into the tree that the browser showed."""

from turbohtml import Document

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.visible import slots


def parse_dom(body: bytes) -> Document:
    """It is in UTF-8 whatever its <meta> still says, and no reader saw its <noscript>."""
    tree = parse_html(body, "text/html; charset=utf-8", scripting=True).remove("noscript")
    tree.remove("template style")  # a component's rules, once out of their shadow root, would hide other text
    slots.show_shadow_roots(tree)
    return tree
