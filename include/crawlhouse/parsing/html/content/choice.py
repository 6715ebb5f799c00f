"""Turns each block's chance of being content into a choice. Losing content is worse than keeping some chrome."""

import numpy as np

from crawlhouse.parsing.html.blocks import BlockKind
from crawlhouse.parsing.html.content.arrays import Array, shifted, sum_alike, window_sums
from crawlhouse.parsing.html.content.characters import CURRENCY, DIGIT, QUESTION, STOP
from crawlhouse.parsing.html.content.outline import Outline
from crawlhouse.parsing.html.content.vetoes import vetoed

_CHROME = (
    "nav",
    "form",
    "dialog",
    "noscript",
    "comments",
    "related",
    "sharing",
    "promotion",
    "byline",
    "reviews",
)
_CHROME_IF_LINKED = ("menu", "sidebar", "meta", "signature", "filter", "slider")
_CHROME_OF_A_THREAD = ("menu", "meta", "signature")
_CHROME_OF_THE_BODY = ("header", "footer", "masthead", "foot", "sidebar")
_MAIN_SHARE = 0.9
_MAX_GROWTH = 0.2
_LITTLE = 400
_MIN_PEERS = 3
_PEER_SHARE = 0.6
_PRICE_REACH = 3
_MOSTLY_LINKS = 0.7
_MIN_SENTENCE = 40


def expected_f1(chances: Array, length: Array) -> float:
    """The F1 of the best choice, if the chances are true. It says how sure the model is of the page."""
    order = np.argsort(-chances)
    found = np.cumsum((chances * length)[order])
    return float((2 * found / (np.cumsum(length[order]) + found[-1])).max())


def choose(outline: Outline, chances: Array) -> Array:
    """Whether each block is main content."""
    is_vetoed = vetoed(outline, chances)
    chances = chances * ~is_vetoed
    # A block raises the expected F1 exactly when its chance is more than half of that F1.
    chosen = chances >= min(expected_f1(chances, outline.length) / 2, chances.max())
    return _settle_headline(outline, _completed(outline, chosen) & ~is_vetoed)


def _completed(outline: Outline, chosen: Array) -> Array:
    """Adds what belongs with the chosen blocks, whatever the model makes of it, unless it is named as chrome."""
    content, boxes = outline.totals(outline.length * chosen), np.arange(len(outline.parent))
    main = _main_box(outline, content)  # its ancestors come before it, and their names do not count
    is_free = ~outline.is_within(_is_chrome(outline, content) & (boxes > main)) & ~_pictures_captions(outline)
    chosen = chosen | (is_free & _like_the_chosen(outline, chosen) & outline.is_within(boxes == main))
    chosen = chosen | _prices_beside(outline, chosen, is_free)

    # The main box, and each box within it, is taken whole if that adds little.
    rest = is_free & ~chosen & _not_in_a_run_of_links(outline, chosen, is_free)
    allowed = np.maximum(_MAX_GROWTH * content, np.minimum(_LITTLE, content) * (boxes == main))
    is_in_main = (boxes >= main) & (outline.start < outline.end[main])
    return chosen | (rest & outline.is_within(is_in_main & (outline.totals(outline.length * rest) <= allowed)))


def _main_box(outline: Outline, content: Array) -> int:
    """The smallest box of several blocks with nearly all the content or, if that is one post of many, their thread."""
    holds_content = content >= _MAIN_SHARE * content[0]
    posts = np.flatnonzero(holds_content & outline.is_named("post", "card") & (outline.box_peers > 1))
    smallest = np.flatnonzero(holds_content & (outline.end - outline.start > 1)).max(initial=0)
    return int(outline.larger[posts[-1]] if len(posts) and not outline.claims.is_story else smallest)


def _pictures_captions(outline: Outline) -> Array:
    """A story reads on without them. The caption of a table or a listing says what it means."""
    is_exhibit = (outline.kind == BlockKind.TABLE) | (outline.kind == BlockKind.CODE)
    return outline.is_within(outline.is_named("caption")) & (window_sums(is_exhibit, 1) == 0) & outline.claims.is_story


def _like_the_chosen(outline: Outline, chosen: Array) -> Array:
    """If most of a listing's titles are chosen, so are the others."""
    look = outline.look[outline.holder]
    return sum_alike(look, chosen) >= np.maximum(_MIN_PEERS, _PEER_SHARE * sum_alike(look))


def _prices_beside(outline: Outline, chosen: Array, is_free: Array) -> Array:
    """A price has so few words that the model, which is scored by words, has hardly learned to keep it."""
    counts, content = outline.characters.counts, chosen | outline.is_headline
    is_named = outline.is_within(outline.by_box(["price" in name.words for name in outline.names]))
    is_price = (
        (counts[:, DIGIT] > 0) & (outline.length < _MIN_SENTENCE) & (is_named | (is_free & (counts[:, CURRENCY] > 0)))
    )
    return is_price & (window_sums(content, _PRICE_REACH) > 0) & (np.cumsum(content) > 0)


def _not_in_a_run_of_links(outline: Outline, chosen: Array, is_free: Array) -> Array:
    """A link counts as text if it is a sentence, a heading over text, between two texts, or in a section's list."""
    last = outline.characters.last
    is_sentence = (outline.length > _MIN_SENTENCE) & ((last == STOP) | (last == QUESTION))
    is_text = chosen | (is_free & ((outline.link_share < _MOSTLY_LINKS) | is_sentence))
    is_listed = (outline.kind == BlockKind.ITEM) & (is_text & outline.is_heading)[outline.last_heading]
    section = outline.surroundings[0][outline.last_heading]
    is_listed &= (outline.surroundings[0] == section) | (outline.surroundings[1] == section)
    return is_text | is_listed | ((shifted(is_text, 1) > 0) & ((shifted(is_text, -1) > 0) | outline.is_heading))


def _is_chrome(outline: Outline, content: Array) -> Array:
    """For each box, whether it is named as chrome. A thread's posts may be named comments, but are mostly content."""
    length, linked = outline.box_length, outline.box_linked
    is_named = outline.is_named(*_CHROME) | (outline.is_named(*_CHROME_IF_LINKED) & (linked > length / 4))
    is_named |= outline.is_named(*_CHROME_OF_THE_BODY) & (outline.larger == 0)
    is_named |= outline.is_named(*_CHROME_OF_A_THREAD) & outline.claims.is_thread
    return is_named & (sum_alike(outline.look, content) < sum_alike(outline.look, length) / 2)


def _settle_headline(outline: Outline, chosen: Array) -> Array:
    """A story's text is without its headline, which has a column of its own. Any other page keeps its heading."""
    if outline.claims.is_story and (chosen & ~outline.is_headline).any():
        return chosen & ~outline.is_headline
    if outline.is_headline.any() and not (chosen & outline.is_headline).any():
        chosen[np.argmax(outline.is_headline)] = True
    return chosen
