"""A block of text, and how blocks are joined."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain

from turbohtml import Element


class BlockKind(IntEnum):
    PARAGRAPH = 0
    HEADING = 1
    ITEM = 2
    CODE = 3
    TABLE = 4


@dataclass(slots=True)
class Block:
    kind: BlockKind
    words: str  # what a reader sees, without marks. Empty for a block of images.
    text: str  # as the column `text` has it
    markdown: str  # as the column `markdown` has it, if that was asked for
    linked: int  # how many characters of `words` are in links
    element: Element  # the block-level element that holds it
    opener: Element  # the element that holds its first words


def to_text(blocks: Iterable[Block]) -> str:
    return _join((block.kind, block.text) for block in blocks if block.words)


def places_in_text(blocks: Iterable[Block]) -> Iterator[tuple[Block, int, int]]:
    """Where each block starts and ends in what `to_text` gives."""
    worded, end = [block for block in blocks if block.words], 0
    for block, (gap, text) in zip(worded, _laid_out((block.kind, block.text) for block in worded), strict=True):
        start = end + len(gap)
        end = start + len(text)
        yield block, start, end


def to_markdown(blocks: Iterable[Block]) -> str:
    return _join(
        (block.kind, _as_markdown_item(block) if block.kind is BlockKind.ITEM else block.markdown) for block in blocks
    )


def _as_markdown_item(item: Block) -> str:
    """Markdown has no lists with letters."""
    return re.sub(r"^( *)(?=[A-Za-z])", r"\1- ", item.markdown, count=1)


def _join(written: Iterable[tuple[BlockKind, str]]) -> str:
    return "".join(chain.from_iterable(_laid_out(written)))


def _laid_out(written: Iterable[tuple[BlockKind, str]]) -> Iterator[tuple[str, str]]:
    """Each block's text, after the line breaks before it.

    A block is indented only as far as an item that is still open, or else Markdown would read it as code.
    """
    previous, open_items = None, [0]
    for kind, text in written:
        indent = len(text) - len(text.lstrip(" "))
        while open_items[-1] > indent:
            open_items.pop()
        if excess := indent - open_items[-1]:
            text = text[excess:].replace("\n" + " " * excess, "\n")
        if kind is BlockKind.ITEM and (gap := text.find(" ", open_items[-1])) > 0:
            open_items.append(gap + 1)
        yield "" if previous is None else "\n" if previous is kind is BlockKind.ITEM else "\n\n", text
        previous = kind
