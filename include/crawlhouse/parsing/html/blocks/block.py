"""A block of text, and how blocks are joined."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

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


def to_markdown(blocks: Iterable[Block]) -> str:
    return _join((block.kind, block.markdown) for block in blocks)


def _join(written: Iterable[tuple[BlockKind, str]]) -> str:
    parts: list[str] = []
    previous = None
    for kind, text in written:
        parts += ("\n" if previous is kind is BlockKind.ITEM else "\n\n", text)
        previous = kind
    return "".join(parts[1:])
