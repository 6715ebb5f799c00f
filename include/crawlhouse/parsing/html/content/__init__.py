"""Chooses a page's main content with a small learned model over its blocks. docs/text.md has the method."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from turbohtml import Element

from crawlhouse.parsing.html.blocks import Block, Resolver, blocks_of
from crawlhouse.parsing.html.content import second_opinion
from crawlhouse.parsing.html.content.choice import choose, expected_f1
from crawlhouse.parsing.html.content.claims import Claims
from crawlhouse.parsing.html.content.frame import remove_frame
from crawlhouse.parsing.html.content.model import BlockModel
from crawlhouse.parsing.html.content.outline import outline_of
from crawlhouse.parsing.html.visible import simplify

_UNSURE = 0.6  # an expected F1, which one page in 25 is below


def candidate_blocks(body: Element, resolver: Resolver | None = None) -> list[Block]:
    """The blocks that the model chooses among. This changes `body`."""
    remove_frame(body)
    simplify(body)
    return blocks_of(body, resolver)


def main_blocks(body: Element, claims: Claims, model: BlockModel, resolver: Resolver | None) -> tuple[list[Block], str]:
    """The content, and the name of what chose it."""
    blocks, reader = candidate_blocks(body, resolver), "block-model"
    worded = [block for block in blocks if block.words]
    if not worded:
        return [], reader
    outline = outline_of(worded, body, claims)
    chances = model.chances(outline)
    if expected_f1(chances, outline.length) < _UNSURE and second_opinion.can_vote(outline):
        chances, reader = second_opinion.with_vote(outline, chances, body), "block-model+trafilatura"
    chosen = {id(block) for block, is_chosen in zip(worded, choose(outline, chances), strict=True) if is_chosen}
    chosen.update(map(id, _images_among(blocks, chosen)))
    return [block for block in blocks if id(block) in chosen], reader


def _images_among(blocks: Sequence[Block], chosen: set[int]) -> Iterator[Block]:
    """Images belong to the content if it is on both sides of them, or on one side and in the same box."""
    for has_words, run in groupby(range(len(blocks)), lambda number: bool(blocks[number].words)):
        if not has_words:
            numbers = list(run)
            beside = [blocks[n] for n in (numbers[0] - 1, numbers[-1] + 1) if 0 <= n < len(blocks)]
            boxes = [block.element.parent for block in beside if id(block) in chosen]
            for image in map(blocks.__getitem__, numbers):
                if len(boxes) == 2 or (boxes and boxes[0] in (image.element, *image.element.ancestors)):
                    yield image
