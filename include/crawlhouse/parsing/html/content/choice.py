"""Turns each block's chance of being content into a choice. Losing content is worse than keeping some chrome."""

import numpy as np

from crawlhouse.parsing.html.content.arrays import Array, shifted, sum_alike
from crawlhouse.parsing.html.content.characters import QUESTION, STOP
from crawlhouse.parsing.html.content.names import bits_of
from crawlhouse.parsing.html.content.outline import Outline

_CHROME = bits_of("form", "dialog", "noscript", "consent", "comments", "related", "sharing", "promotion")
_CHROME |= bits_of("nav", "byline", "caption", "reviews")
_CHROME_IF_LINKED = bits_of("menu", "sidebar", "meta", "signature", "filter", "slider")
_CHROME_OF_A_THREAD = bits_of("menu", "meta", "signature")
_CHROME_OF_THE_BODY = bits_of("header", "footer", "masthead", "foot", "sidebar")
_MAIN_SHARE = 0.9
_MIN_DENSITY = 0.7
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
    return _settle_headline(outline, chosen | _rest_of_main_box(outline, chosen))


def _comments_on_the_story(outline: Outline, chances: Array) -> Array:
    """To the model, comments look like a thread's posts. They may be much longer than the story that they follow."""
    top = int(np.argmax(outline.is_headline))
    in_comments = outline.is_within((outline.groups & bits_of("comments") > 0) & ~outline.holds(top))
    is_prose = outline.prose > 0
    story = is_prose & (chances > _PLAUSIBLE) & (outline.positions > top) & (np.cumsum(in_comments & is_prose) == 0)
    return in_comments & (np.cumsum(story) > 0)


def _rest_of_main_box(outline: Outline, chosen: Array) -> Array:
    """The other blocks of the box that holds the content, unless they are named as chrome or are a run of links.

    There are none if the box is not mostly content, as on a shop's page whose content is scattered.
    """
    content, boxes = outline.totals(outline.length * chosen), np.arange(len(outline.names))
    box = boxes[(content >= _MAIN_SHARE * content[0]) & (outline.end - outline.start > 1)].max(initial=0)
    is_inside = outline.is_within(boxes == box)
    length, linked = outline.totals(outline.length), outline.totals(outline.length * outline.link_share)
    names = _CHROME | _CHROME_IF_LINKED * (linked > length / 4) | _CHROME_OF_THE_BODY * (outline.larger == 0)
    names |= _CHROME_OF_A_THREAD * outline.claims.is_thread
    is_doubted = sum_alike(outline.look, content) < sum_alike(outline.look, length) / 2  # unlike a thread's "comments"
    rest = is_inside & ~outline.is_within((boxes > box) & (outline.groups & names > 0) & is_doubted)
    is_sentence = (outline.length > _MIN_SENTENCE) & np.isin(outline.characters.last, (STOP, QUESTION))
    is_text = chosen | (rest & ((outline.link_share < _MOSTLY_LINKS) | is_sentence))
    rest &= is_text | ((shifted(is_text, 1) > 0) & ((shifted(is_text, -1) > 0) | outline.is_heading))
    return rest & (content[box] >= _MIN_DENSITY * outline.length[is_inside & (rest | chosen)].sum())


def _settle_headline(outline: Outline, chosen: Array) -> Array:
    """A story's text is without its headline, which has a column of its own. Any other page keeps its heading."""
    if outline.claims.is_story and (chosen & ~outline.is_headline).any():
        return chosen & ~outline.is_headline
    if outline.is_headline.any() and not (chosen & outline.is_headline).any():
        chosen[np.argmax(outline.is_headline)] = True
    return chosen
