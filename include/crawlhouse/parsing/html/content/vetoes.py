"""What is no content, whatever the model says. It is least reliable where a page has few words of its own."""

import re

import numpy as np

from crawlhouse.parsing.html.blocks import BlockKind
from crawlhouse.parsing.html.content.arrays import Array
from crawlhouse.parsing.html.content.outline import Outline

_STEP = "(?:next|prev|previous|up|home|top|contents|index|page|chapter)"
_STEPS = re.compile(rf"(?:\W*{_STEP})+\W*|{_STEP}: .* {_STEP}: .*", re.IGNORECASE)
_MENU = re.compile("[|·•\\n].*[|·•\\n]")
_MAX_STEPS = 200  # characters
_PLAUSIBLE = 0.2
_SMALL = 1000


def vetoed(outline: Outline, chances: Array) -> Array:
    found = _lines_of_navigation(outline) | _around_the_content(outline, chances)
    if outline.claims.is_story:
        found |= _comments_on_the_story(outline, chances)
    return found & ~found.all()


def _lines_of_navigation(outline: Outline) -> Array:
    """Such as "Previous | Next" anywhere, or "Home | News | Contact" before any heading or prose."""
    is_linked = (outline.link_share > 0.4) & (outline.length < _MAX_STEPS) & ~outline.is_heading
    is_first = (np.cumsum(outline.is_heading | (outline.prose > 0)) == 0) & (outline.kind == BlockKind.PARAGRAPH)
    lines = zip(outline.words, is_linked.tolist(), is_first.tolist(), strict=True)
    return np.array(
        [linked and bool((first and _MENU.search(words)) or _STEPS.fullmatch(words)) for words, linked, first in lines]
    )


def _around_the_content(outline: Outline, chances: Array) -> Array:
    """Menus and footers of the whole page and, if it marks its content, the sidebars and dialogs outside that."""
    is_content = outline.is_named("main", "article")
    in_content = outline.is_within(is_content)
    length, linked = outline.box_length, outline.box_linked
    is_named = ((outline.is_named("menu") & (linked > length / 2)) | outline.is_named("foot")) & (outline.larger == 0)
    if (chances[in_content] > _PLAUSIBLE).any():
        is_named |= outline.is_named("aside", "sidebar", "dialog", "footer")
    is_apart = outline.totals(in_content | outline.is_headline) == 0
    expected = outline.totals(outline.length * chances)
    found = outline.is_within(is_named & is_apart & (expected < max(expected[0] / 3, _SMALL)))  # names are often wrong
    return found & (chances[~found & ~outline.is_heading] > _PLAUSIBLE).any()


def _comments_on_the_story(outline: Outline, chances: Array) -> Array:
    """To the model, comments look like a thread's posts. They may be much longer than the story that they follow."""
    top = int(np.argmax(outline.is_headline))
    # One box that is named "comment" may be the story itself, made ready for comments in its margin.
    are_many = (outline.box_peers > 1) | outline.by_box(
        ["comment" not in name.words or "<li>" in name.words for name in outline.names]
    )
    in_comments = outline.is_within(outline.is_named("comments") & are_many & ~outline.holds(top))
    is_paragraph = outline.by_box([name.words[0] == "<p>" for name in outline.names])[outline.holder]
    is_in_body = outline.is_within(outline.is_named("body") & ~outline.holds(top)) & is_paragraph
    story = (is_in_body | ((outline.prose > 0) & (chances > _PLAUSIBLE))) & (outline.positions > top) & ~in_comments
    return in_comments & (np.cumsum(story & (np.cumsum(in_comments * outline.prose) == 0)) > 0)
