"""Finds a page's main text."""

from turbohtml import Document

from crawlhouse.parsing.blocks import blocks_of, to_markdown
from crawlhouse.parsing.html_metadata import Metadata


def main_text(tree: Document, metadata: Metadata) -> str:
    body = tree.remove("nav, footer, aside").find("body")
    return to_markdown(blocks_of(body)) if body else ""
