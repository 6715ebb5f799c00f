"""Turns each block's chance of being content into a choice. Losing content is worse than keeping some chrome."""

import numpy as np

from crawlhouse.parsing.html.content.arrays import Array, shifted, sum_alike, window_sums
from crawlhouse.parsing.html.content.characters import CURRENCY, DIGIT, QUESTION, STOP
from crawlhouse.parsing.html.content.names import bits_of
from crawlhouse.parsing.html.content.outline import Outline

_CHROME = bits_of("form", "dialog", "noscript", "consent", "comments", "related", "sharing", "promotion")
_CHROME |= bits_of("nav", "byline", "caption", "reviews")
_CHROME_IF_LINKED = bits_of("menu", "sidebar", "meta", "signature", "filter", "slider")
_CHROME_OF_A_THREAD = bits_of("menu", "meta", "signature")
_CHROME_OF_THE_BODY = bits_of("header", "footer", "masthead", "foot", "sidebar")
_MAIN_SHARE = 0.9
_MAX_GROWTH = 0.2
_LITTLE = 400
_MIN_PEERS = 3
_PEER_SHARE = 0.6
_PRICE_REACH = 3
_MOSTLY_LINKS = 0.7
_MIN_SENTENCE = 40
_PLAUSIBLE = 0.2


def expected_f1(chances: Array, length: Array) -> float:
    """The F1 of the best choice, if the chances are true. It says how sure the model is of the page."""
    order = np.argsort(-chances)
    found = np.cumsum((chances * length)[order])
    return float((2 * found / (np.cumsum(length[order]) + found[-1])).max())


def choose(outline: Outline, chances: Array) -> Array:
    """Whether each block is main content."""
    if outline.claims.is_story:
        chances = chances * ~_comments_on_the_story(outline, chances)
    # A block raises the expected F1 exactly when its chance is more than half of that F1.
    chosen = chances >= min(expected_f1(chances, outline.length) / 2, chances.max())
    return _settle_headline(outline, _completed(outline, chosen))


def _comments_on_the_story(outline: Outline, chances: Array) -> Array:
    """To the model, comments look like a thread's posts. They may be much longer than the story that they follow."""
    top = int(np.argmax(outline.is_headline))
    in_comments = outline.is_within((outline.groups & bits_of("comments") > 0) & ~outline.holds(top))
    is_prose = outline.prose > 0
    story = is_prose & (chances > _PLAUSIBLE) & (outline.positions > top) & (np.cumsum(in_comments & is_prose) == 0)
    return in_comments & (np.cumsum(story) > 0)


def _completed(outline: Outline, chosen: Array) -> Array:
    """Adds what belongs with the chosen blocks, whatever the model makes of it, unless it is named as chrome."""
    content, boxes = outline.totals(outline.length * chosen), np.arange(len(outline.names))
    main = boxes[(content >= _MAIN_SHARE * content[0]) & (outline.end - outline.start > 1)].max(initial=0)
    is_free = ~outline.is_within(_is_chrome(outline, content) & (boxes > main))
    chosen = chosen | (is_free & _like_the_chosen(outline, chosen) & outline.is_within(boxes == main))
    chosen = chosen | (is_free & _prices_beside(outline, chosen))

    # The main box, and each box within it, is taken whole if that adds little.
    rest = is_free & ~chosen & _not_in_a_run_of_links(outline, chosen, is_free)
    allowed = np.maximum(_MAX_GROWTH * content, np.minimum(_LITTLE, content) * (boxes == main))
    is_whole = (
        (outline.totals(outline.length * rest) <= allowed) & (boxes >= main) & (outline.start < outline.end[main])
    )
    return chosen | (rest & outline.is_within(is_whole))


def _like_the_chosen(outline: Outline, chosen: Array) -> Array:
    """If most of a listing's titles are chosen, so are the others."""
    look = outline.look[outline.holder]
    return sum_alike(look, chosen) >= np.maximum(_MIN_PEERS, _PEER_SHARE * sum_alike(look))


def _prices_beside(outline: Outline, chosen: Array) -> Array:
    """A price has so few words that the model, which is scored by words, has hardly learned to keep it."""
    is_price = outline.characters.counts[:, [CURRENCY, DIGIT]].all(axis=1) & (outline.length < _MIN_SENTENCE)
    content = chosen | outline.is_headline
    return is_price & (window_sums(content, _PRICE_REACH) > 0) & (np.cumsum(content) > 0)


def _not_in_a_run_of_links(outline: Outline, chosen: Array, is_free: Array) -> Array:
    """A link counts as text if it is a whole sentence, a heading over text, or stands between two texts."""
    is_sentence = (outline.length > _MIN_SENTENCE) & np.isin(outline.characters.last, (STOP, QUESTION))
    is_text = chosen | (is_free & ((outline.link_share < _MOSTLY_LINKS) | is_sentence))
    return is_text | ((shifted(is_text, 1) > 0) & ((shifted(is_text, -1) > 0) | outline.is_heading))


def _is_chrome(outline: Outline, content: Array) -> Array:
    """For each box, whether it is named as chrome. A thread's posts may be named comments, but are mostly content."""
    length, linked = outline.totals(outline.length), outline.totals(outline.length * outline.link_share)
    names = _CHROME | _CHROME_IF_LINKED * (linked > length / 4) | _CHROME_OF_THE_BODY * (outline.larger == 0)
    names |= _CHROME_OF_A_THREAD * outline.claims.is_thread
    is_doubted = sum_alike(outline.look, content) < sum_alike(outline.look, length) / 2
    return (outline.groups & names > 0) & is_doubted


def _settle_headline(outline: Outline, chosen: Array) -> Array:
    """A story's text is without its headline, which has a column of its own. Any other page keeps its heading."""
    if outline.claims.is_story and (chosen & ~outline.is_headline).any():
        return chosen & ~outline.is_headline
    if outline.is_headline.any() and not (chosen & outline.is_headline).any():
        chosen[np.argmax(outline.is_headline)] = True
    return chosen
