"""Turns each block's chance of being content into a choice. Losing content is worse than keeping some chrome."""

import numpy as np

from crawlhouse.parsing.html.content.features import shifted
from crawlhouse.parsing.html.content.names import bits_of
from crawlhouse.parsing.html.content.outline import Array, Outline

_CHROME = bits_of(
    *("nav", "menu", "form", "dialog", "noscript", "sidebar", "consent", "comments", "related", "sharing"),
    *("promotion", "byline", "meta", "caption", "signature", "filter", "reviews", "slider"),
)
_MAIN_SHARE = 0.9
_MIN_DENSITY = 0.7
_MOSTLY_LINKS = 0.7
FLOOR = 0.0
BIAS = 0.5
MODE = ""


def expected_f1(chances: Array, length: Array) -> float:
    """The F1 of the best choice, if the chances are true. It says how sure the model is of the page."""
    order = np.argsort(-chances)
    found = np.cumsum((chances * length)[order])
    return float((2 * found / (np.cumsum(length[order]) + found[-1])).max())


def choose(outline: Outline, chances: Array) -> Array:
    """Whether each block is main content."""
    # A block raises the expected F1 exactly when its chance is more than half of that F1.
    chosen = chances >= min(expected_f1(chances, outline.length) * BIAS, chances.max())
    chosen |= _rest_of_main_box(outline, chosen) & (chances >= FLOOR)
    return _settle_headline(outline, chosen)


def _rest_of_main_box(outline: Outline, chosen: Array) -> Array:
    """The other blocks of the box that holds the content, unless they are named as chrome or are bare links."""
    content = outline.totals(outline.length * chosen)
    box = np.flatnonzero((content >= _MAIN_SHARE * content[0]) & (outline.end - outline.start > 1)).max(initial=0)
    is_inside = (outline.start[box] <= outline.positions) & (outline.positions < outline.end[box])
    is_chrome = (np.arange(len(content)) > box) & (outline.groups & _CHROME > 0)
    rest = is_inside & outline.lowest_around(~is_chrome)[outline.opener]
    if "between" in MODE:
        rest &= (np.cumsum(chosen) > 0)
    if "first" in MODE:
        rest &= (np.cumsum(chosen) > 0) & (np.cumsum(chosen[::-1])[::-1] > 0)
    unlinked = rest & (outline.link_share < _MOSTLY_LINKS)
    in_flow = (shifted(unlinked | chosen, -1) > 0) & (shifted(unlinked | chosen, 1) > 0)
    rest = unlinked | (rest & in_flow)
    return rest & (content[box] >= _MIN_DENSITY * (outline.length * is_inside * (rest | chosen)).sum())


def _settle_headline(outline: Outline, chosen: Array) -> Array:
    """An article's text is its story, without the headline. Any other page keeps its heading."""
    claims = outline.claims
    matches = [n for n in np.flatnonzero(outline.is_heading) if " ".join(outline.words[n].split()) == claims.headline]
    if claims.is_article and not claims.is_thread and not claims.is_product and chosen.sum() > len(matches):
        chosen[matches] = False
    elif matches and not chosen[matches].any():
        chosen[matches[0]] = True
    return chosen
