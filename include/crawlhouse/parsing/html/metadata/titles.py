"""Chooses a page's title, and its headline: the heading that agrees with the titles that the page declares."""

import html
import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Document, Element

from crawlhouse.parsing.html.metadata.declared import MAX_TITLE, Declared, key_of
from crawlhouse.parsing.html.metadata.snippets import heading_text
from crawlhouse.parsing.text.strings import one_line

_MAX_HEADINGS = 12
_MAX_HEADLINE = 250
_MIN_AGREEMENT = 0.3
_SEPARATOR = re.compile(r"( [-–—·•»«›>/~]+ | ::? | ?[|｜] ?|(?<=[\u3040-\u9fff])[_–-]+|_(?=[\u3040-\u9fff]))")
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_CHROME = "nav, footer, aside, dialog, [role=dialog], [role=navigation]"


def title_of(tree: Document, declared: Declared) -> str | None:
    title, og_title = declared.title, one_line(declared.metas.get("og:title", ""))
    # og:title is the title without the site's name, except where a site gives one og:title to all of its pages.
    if title.startswith(og_title) and 2 * len(og_title) > len(title):
        title = og_title
    if not (title := title or og_title) and (heading := tree.find("h1")):
        title = heading.text
    return one_line(title, MAX_TITLE) or None


def headline_of(tree: Document, declared: Declared) -> tuple[str | None, Element | None]:
    """The headline, and the heading that opens the page's content, if there is one."""
    titles = list(dict.fromkeys(filter(None, (_without_site_name(title, declared) for title in _titles_of(declared)))))
    own_titles = [title for title in titles if not declared.is_site_name(title)]
    first_level = list(_headings_in(tree, "h1", declared))
    words = [_words_of(title) for title in own_titles]
    agreements = [max((_agreement(_words_of(text), title) for title in words), default=0) for text, _ in first_level]
    if agreements and (best := max(agreements)) >= _MIN_AGREEMENT:
        return first_level[agreements.index(best)]
    keys = set(map(key_of, own_titles))
    for text, heading in _headings_in(tree, "h2, h3", declared):
        if key_of(text) in keys:
            return text, heading
    if first_level and (not own_titles or (declared.posts and len(first_level) == 1)):
        return first_level[0]
    return next(iter(own_titles or titles), None), first_level[0][1] if first_level else None


def _titles_of(declared: Declared) -> Iterator[str]:
    """Best first."""
    for post in declared.posts[:1]:
        yield from declared.texts(post, "headline")[:1]
    for title in (declared.metas.get("og:title", ""), declared.title, declared.metas.get("twitter:title", "")):
        yield one_line(html.unescape(title[: 2 * MAX_TITLE]), MAX_TITLE)


def _without_site_name(title: str, declared: Declared) -> str:
    pieces = _SEPARATOR.split(title)  # the parts, with the separators between them
    count = len(pieces)
    for start in range(2, min(count, 8), 2):
        if declared.is_site_name("".join(pieces[-start + 1 :])):
            del pieces[-start:]
            break
    else:
        if count > 1 and declared.is_site_name(pieces[0]):
            del pieces[:2]
    # A site that does not declare its name still puts it, and its section's, beside the longer part.
    if len(pieces) == count > 1 and title != "".join(pieces[:-2]) and len(pieces[-1]) <= max(30, len(pieces[0])):
        del pieces[-2:]
    parts = re.split(r" ?[|｜] ?", "".join(pieces).strip())
    return parts[0] if 3 * len(parts[0]) >= max(map(len, parts)) else max(parts, key=len)


def _headings_in(tree: Document, selector: str, declared: Declared) -> Iterator[tuple[str, Element]]:
    for heading in islice(tree.select(selector), _MAX_HEADINGS):
        text = heading_text(heading)
        if 0 < len(text) <= _MAX_HEADLINE and not declared.is_site_name(text) and not heading.closest(_CHROME):
            yield text, heading


def _words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _agreement(ours: set[str], theirs: set[str]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
