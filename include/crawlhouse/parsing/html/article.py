"""Chooses the blocks that make up an article."""

import re
from collections import Counter
from collections.abc import Callable

from turbohtml import Element, Node

from crawlhouse.parsing.html.blocks import Block, BlockKind

_MIN_PROSE = 60
_MIN_ARTICLE = 200
_CONTAINER_SHARE = 0.8
_OBVIOUS_SHARE = 0.55
_MIN_OBVIOUS = 600
_BOXES = "div, figure, form, header"
_MOSTLY_LINKS = 0.75
_MATCHED_LENGTH = 40
_ASIDES = ("figcaption", "figure", "div", "p", "span", "ul", "section")
_ASIDE_NAME = re.compile(r"caption|credit|byline|newsletter|related|promo|advert", re.IGNORECASE)


def article_blocks(blocks: list[Block], title: str, find_text: Callable[[], str]) -> list[Block]:
    """Empty if the page has too little prose to be an article, whatever it claims.

    `find_text` costs more than all the rest, so it is called only when no element is obviously the article.
    """
    chosen = {id(block) for block in _obvious_article(blocks) or _found_in(blocks, find_text())}
    prose = [block for block in blocks if id(block) in chosen and _is_prose(block)]
    if _length_of(prose) < _MIN_ARTICLE:
        return []
    container = _container_of(prose)
    inside = set(container.iter_elements(include_self=True))
    if any(block.kind is BlockKind.CODE and block.element in inside for block in blocks):
        return [block for block in blocks if block.element in inside]  # a tutorial or a manual: every line counts

    style = _main_style(prose)
    chosen |= {id(block) for block in blocks if _matches_article(block, style, inside)}
    asides = _asides_in(container, _length_of(prose))
    kept = [
        block
        for block in blocks
        if id(block) in chosen
        and (block.element in inside or _style_of(block) == style)
        and block.element not in asides
        and not _is_headline(block, title)
        and (block.linked < _MOSTLY_LINKS * len(block.words) or block.kind is BlockKind.TABLE)
    ]
    return _trim(kept, style)


def _obvious_article(blocks: list[Block]) -> list[Block]:
    """The text of the one element whose own paragraphs are most of the page's prose, if there is one."""
    prose = [block for block in blocks if _is_prose(block)]
    lengths = _lengths_by_parent([block for block in prose if block.element.tag == "p"])
    for holder, length in lengths.most_common(1):
        if length >= max(_OBVIOUS_SHARE * _length_of(prose), _MIN_OBVIOUS):
            inside = set(holder.iter_elements(include_self=True))
            return [block for block in blocks if block.element in inside and _is_running_text(block, holder)]
    return []


def _is_running_text(block: Block, holder: Node) -> bool:
    """Whether the block is in the flow of `holder`, and not in a box set into it."""
    return block.element.closest(_BOXES) == holder.closest(_BOXES)


def _found_in(blocks: list[Block], text: str) -> list[Block]:
    found = _without_spaces(text)
    return [block for block in blocks if _is_in(block, found)]


def _lengths_by_parent(blocks: list[Block]) -> Counter[Node]:
    lengths: Counter[Node] = Counter()
    for block in blocks:
        if parent := block.element.parent:
            lengths[parent] += len(block.words)
    return lengths


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _is_in(block: Block, found: str) -> bool:
    text = _without_spaces(block.words)
    return text[:_MATCHED_LENGTH] in found or text[-_MATCHED_LENGTH:] in found


def _is_prose(block: Block) -> bool:
    return len(block.words) - block.linked >= _MIN_PROSE and block.kind is not BlockKind.HEADING


def _length_of(blocks: list[Block]) -> int:
    return sum(len(block.words) for block in blocks)


def _container_of(prose: list[Block]) -> Element:
    """The innermost element that holds nearly all of the prose."""
    totals: Counter[Node] = Counter()
    for holder, length in _lengths_by_parent(prose).items():
        for node in (holder, *holder.ancestors):
            totals[node] += length
    enough = _CONTAINER_SHARE * _length_of(prose)
    containers = [node for node, length in totals.items() if length >= enough and isinstance(node, Element)]
    return containers[0]  # they lie on one line of ancestors, which were counted from the inside out


def _style_of(block: Block) -> tuple[str | None, ...]:
    element, parent = block.element, block.element.parent
    around = (parent.tag, parent.attr("class")) if isinstance(parent, Element) else ()
    return (element.tag, element.attr("class"), *around)


def _main_style(prose: list[Block]) -> tuple[str | None, ...]:
    lengths: Counter[tuple[str | None, ...]] = Counter()
    for block in prose:
        lengths[_style_of(block)] += len(block.words)
    return lengths.most_common(1)[0][0]


def _matches_article(block: Block, style: tuple[str | None, ...], inside: set[Element]) -> bool:
    """Whether a block that trafilatura left out belongs all the same, as when advertisements split an article."""
    if block.element in inside and (block.kind is BlockKind.TABLE or block.element.closest("blockquote")):
        return block.linked < _MOSTLY_LINKS * len(block.words)
    return _is_prose(block) and _style_of(block) == style and (block.element in inside or any(style[1::2]))


def _asides_in(container: Element, prose_length: int) -> set[Element]:
    """Captions, bylines and promotions, and all that is in them."""
    asides: set[Element] = set()
    for element in container.iter_elements(_ASIDES):
        is_named = element.tag == "figcaption" or _ASIDE_NAME.search(element.attr("class") or "")
        if is_named and element not in asides and len(" ".join(element.stripped_strings)) < prose_length / 3:
            asides.update(element.iter_elements(include_self=True))
    return asides


def _is_headline(block: Block, title: str) -> bool:
    return len(block.words) > len(title) / 2 > 0 and block.words in title


def _trim(blocks: list[Block], style: tuple[str | None, ...]) -> list[Block]:
    """Drops the datelines, labels and headings that stand before the first words of the text and after its last."""
    body_positions = [
        position
        for position, block in enumerate(blocks)
        if block.kind is not BlockKind.HEADING
        and (_is_prose(block) or _style_of(block) == style or block.kind is BlockKind.ITEM)
    ]
    return blocks[body_positions[0] : body_positions[-1] + 1] if body_positions else []
