"""Cuts blocks into chunks. Unlike their text, blocks can tell a heading from a paragraph that starts with `#`."""

from collections.abc import Callable, Iterator

from crawlhouse.parsing.html.blocks.block import Block, BlockKind, places_in_text, to_text
from crawlhouse.parsing.html.blocks.headings import is_callout_title
from crawlhouse.parsing.html.blocks.tables import has_header
from crawlhouse.parsing.text.chunks import chunks_of, excerpts_of
from crawlhouse.parsing.text.passages import Passage, PassageKind
from crawlhouse.tables import Chunk

AnchorFinder = Callable[[Block], str | None]


def to_chunks(url: str, blocks: list[Block], size: int, anchor_of: AnchorFinder = lambda _: None) -> list[Chunk]:
    return chunks_of(url, excerpts_of(to_text(blocks), _passages_of(blocks, anchor_of), size))


def _passages_of(blocks: list[Block], anchor_of: AnchorFinder) -> Iterator[Passage]:
    for block, start, end in places_in_text(blocks):
        if block.kind is BlockKind.HEADING and not is_callout_title(block.element):
            marks, _, title = block.text.partition(" ")
            yield Passage(PassageKind.HEADING, start, end, len(marks), title, anchor_of(block))
        elif block.kind is BlockKind.TABLE:
            yield Passage(PassageKind.TABLE if has_header(block.element) else PassageKind.ROWS, start, end)
        else:
            yield Passage(PassageKind.FENCE if block.kind is BlockKind.CODE else PassageKind.PROSE, start, end)
