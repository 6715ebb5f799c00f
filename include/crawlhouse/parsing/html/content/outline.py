"""A page's blocks and the elements around them, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from turbohtml import Element

from crawlhouse.parsing.html.blocks import Block, BlockKind
from crawlhouse.parsing.html.content.arrays import Array, numbered, sum_alike
from crawlhouse.parsing.html.content.characters import COMMA, QUESTION, STOP, Characters, count_characters
from crawlhouse.parsing.html.content.claims import Claims
from crawlhouse.parsing.html.content.names import Name, bits_of, name_of

_MIN_PROSE = 70
_LEVELS = 5
_TITLED = {"section", "h1", "h2", "h3", "h4", "dt"}
_Markup = tuple[str, str | None, str | None, str | None, str | None]  # what `name_of` takes


@dataclass(frozen=True)
class Outline:
    """A box is an element that holds text. Box 0 is the body, and a box comes after its parent."""

    claims: Claims
    names: list[Name]  # the distinct ones
    # Of each block:
    words: list[str]
    characters: Characters
    kind: Array
    link_share: Array
    holder: Array  # the box of its block-level element
    opener: Array  # the box of its first words
    # Of each box:
    name: Array  # its place in `names`
    parent: Array
    start: Array  # its first block
    end: Array  # the block after its last

    @property
    def length(self) -> Array:
        return self.characters.length

    @cached_property
    def positions(self) -> Array:
        return np.arange(len(self.words))

    @cached_property
    def is_heading(self) -> Array:
        return self.kind == BlockKind.HEADING

    @cached_property
    def is_headline(self) -> Array:
        return self.is_heading & np.array([words == self.claims.headline for words in self.words])

    @cached_property
    def last_heading(self) -> Array:
        return np.maximum.accumulate(np.where(self.is_heading, self.positions, 0))

    @cached_property
    def prose(self) -> Array:
        """Each block's length without its links, if it has the length and the punctuation of a sentence."""
        is_prose = (self.length > _MIN_PROSE) & self.characters.counts[:, [STOP, QUESTION, COMMA]].any(axis=1)
        return np.where(is_prose, self.length * (1 - self.link_share), 0)

    @cached_property
    def box_length(self) -> Array:
        return self.totals(self.length)

    @cached_property
    def box_linked(self) -> Array:
        return self.totals(self.length * self.link_share)

    @cached_property
    def groups(self) -> Array:
        return self.by_box([name.groups for name in self.names])

    @cached_property
    def look(self) -> Array:
        """For each box, a number that it shares with the boxes of the same style whose parents are alike too."""
        style = self.by_box(numbered(name.style for name in self.names))
        return numbered((style * len(self.names) + style[self.parent]).tolist())

    @cached_property
    def box_peers(self) -> Array:
        """For each box, how many have its look."""
        return sum_alike(self.look)

    @cached_property
    def larger(self) -> Array:
        """For each box, its nearest ancestor with more blocks."""
        count = self.end - self.start
        outermost = np.where(count[self.parent] == count, self.parent, np.arange(len(count)))
        while ((further := outermost[outermost]) != outermost).any():
            outermost = further
        return self.parent[outermost]

    @cached_property
    def surroundings(self) -> list[Array]:
        """For each block, ever larger boxes around it, each with more than one block."""
        levels = [np.where((self.end - self.start)[self.holder] > 1, self.holder, self.larger[self.holder])]
        while len(levels) < _LEVELS:
            levels.append(self.larger[levels[-1]])
        return levels

    def by_box(self, values: ArrayLike) -> Array:
        """`values`, which has one for each of `names`, with one for each box."""
        return np.asarray(values).take(self.name, axis=0)

    def is_named(self, *groups: str) -> Array:
        """For each box, whether it has a name of one of these groups."""
        return self.groups & bits_of(*groups) > 0

    def holds(self, block: int) -> Array:
        """For each box, whether the block is in it."""
        return (self.start <= block) & (block < self.end)

    def is_within(self, boxes: Array) -> Array:
        """For each block, whether its first words are in one of the boxes that `boxes` marks."""
        return ~self.lowest_around(~boxes)[self.opener]

    def totals(self, values: Array) -> Array:
        """For each box, the sum of `values` over its blocks."""
        running = np.zeros((len(values) + 1, *values.shape[1:]))
        values.cumsum(axis=0, dtype=np.float64, out=running[1:])
        return running[self.end] - running[self.start]

    def lowest_around(self, values: Array) -> Array:
        """For each box, the lowest of `values` among itself and its ancestors."""
        for ancestors in self._leaps:
            values = np.minimum(values, values.take(ancestors, axis=0))
        return values

    @cached_property
    def _leaps(self) -> list[Array]:
        """Each box's ancestor 1, 2, 4 and so on levels up, until all reach the body."""
        leaps = [self.parent]
        while leaps[-1].any():
            leaps.append(leaps[-1][leaps[-1]])
        return leaps


def outline_of(blocks: Sequence[Block], body: Element, claims: Claims) -> Outline:
    """`blocks` are in `body`, and each has words."""
    hidden = set(body.select("[hidden], [aria-hidden=true]"))
    boxes: dict[Any, int] = {body: 0}
    numbers: dict[_Markup, int] = {("body", None, None, None, None): 0}
    names, parents, starts, ends = [0], [0], [0], [len(blocks)]

    def box_of(element: Any, position: int) -> int:
        new = []
        while (box := boxes.get(element)) is None:
            new.append(element)
            element = element.parent
        for element in reversed(new):
            parents.append(box)
            box = boxes[element] = len(names)
            names.append(numbers.setdefault(_markup_of(element, element in hidden), len(numbers)))
            starts.append(position)
            ends.append(position)
        if ends[box] <= position:
            ends[box] = position + 1
        return box

    holders, openers = [], []
    for position, block in enumerate(blocks):
        holders.append(box_of(block.element, position))
        openers.append(holders[-1] if block.opener is block.element else box_of(block.opener, position))
    for box in range(len(names) - 1, 0, -1):
        if ends[box] > ends[parents[box]]:
            ends[parents[box]] = ends[box]
    words = [block.words for block in blocks]
    kinds = np.array([int(block.kind) for block in blocks])
    link_shares = np.minimum([block.linked / len(block.words) for block in blocks], 1)
    of_blocks = words, count_characters(words), kinds, link_shares, np.array(holders), np.array(openers)
    of_boxes = np.array(names), np.array(parents), np.array(starts), np.array(ends)
    return Outline(claims, list(starmap(name_of, numbers)), *of_blocks, *of_boxes)


def _markup_of(element: Element, is_hidden: bool) -> _Markup:
    tag, attr = element.tag, element.attr
    classes = attr("class")
    # The id of a heading or of a manual's section is made from its title, which may well be about menus.
    identifier = None if tag in _TITLED or classes == "section" else attr("id")
    role = "hidden" if is_hidden else attr("role")
    return tag, classes, identifier, attr("itemprop") or attr("data-testid"), role
