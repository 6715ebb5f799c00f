"""Splits a tree that `visible` has simplified into blocks of text: paragraphs, headings, items, listings and tables."""

from crawlhouse.parsing.html.blocks.block import Block, BlockKind, to_markdown, to_text
from crawlhouse.parsing.html.blocks.chunking import to_chunks
from crawlhouse.parsing.html.blocks.headings import HeadingIds
from crawlhouse.parsing.html.blocks.splitter import Resolver, blocks_of

__all__ = ["Block", "BlockKind", "HeadingIds", "Resolver", "blocks_of", "to_chunks", "to_markdown", "to_text"]
