"""Chooses a page's title, and its headline: the heading that agrees with the titles that the page declares."""

import html
import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Document, Element

from crawlhouse.parsing.html.metadata.byline import is_in_masthead
from crawlhouse.parsing.html.metadata.declared import MAX_TITLE, Declared, key_of
from crawlhouse.parsing.html.metadata.snippets import line_of
from crawlhouse.parsing.text.strings import one_line

_MAX_HEADINGS = 20
_MIN_SLUG = 8
_FIRST_LEVEL = "h1, .headertitle > .title"  # Doxygen gives its h1 to sections
_LESSER_HEADINGS = ("h2, h3", "h4, h5, [class*=title], [class*=subject], .p-name, .u-url")
_MAX_HEADLINE = 250
_MIN_AGREEMENT = 0.3
_SEPARATOR = re.compile(r"( [-–—·•»«›>/~]+ | ::? | ?[|｜] ?|(?<=[\u3040-\u9fff])[_–-]+|_(?=[\u3040-\u9fff]))")
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_CHROME = "nav, footer, aside, dialog, [role=dialog], [role=navigation], .site-title"
_HOME_LINK = "a[href='/'], a[rel~=home]"


def title_of(tree: Document, declared: Declared) -> str | None:
    title, og_title = declared.title, one_line(declared.metas.get("og:title", ""))
    # og:title is the title without the site's name, except where a site gives one og:title to all of its pages.
    if title.startswith(og_title) and 2 * len(og_title) > len(title):
        title = og_title
    if not (title := title or og_title) and (heading := tree.find("h1")):
        title = heading.text
    return one_line(title, MAX_TITLE) or None


def headline_of(tree: Document, declared: Declared) -> tuple[str | None, Element | None, bool]:
    """The headline, the heading that opens the page's content if there is one, and whether the URL had a say."""
    titles = list(dict.fromkeys(filter(None, (_without_site_name(title, declared) for title in _titles_of(declared)))))
    own_titles = [title for title in titles if not declared.is_site_name(title)]
    first_level = list(_headings_in(tree, _FIRST_LEVEL, declared))
    words = [_words_of(title) for title in own_titles]
    agreements = [max((_agreement(_words_of(text), title) for title in words), default=0) for text, _ in first_level]
    if agreements and (best := max(agreements)) >= _MIN_AGREEMENT:
        text, heading = first_level[agreements.index(best)]
        # A title of one part, over a heading in the masthead, is the name of a site that does not declare it.
        is_logo = not declared.is_article and key_of(text) == key_of(declared.title) and is_in_masthead(heading)
        return text, None if is_logo else heading, False
    keys, slug = {key_of(title) for title in (*own_titles, declared.title)} - {""}, key_of(declared.slug)
    depends_on_slug = any(len(key_of(text)) >= _MIN_SLUG for text, _ in first_level)
    for text, heading in first_level:
        if len(slug) >= _MIN_SLUG and key_of(text).startswith(slug):
            return text, heading, True
    for selector in _LESSER_HEADINGS[: 1 if first_level else None]:
        for text, heading in _headings_in(tree, selector, declared):
            if key_of(text) in keys:
                return text, heading, depends_on_slug
    # A heading that no title confirms may be a slogan or, in the masthead, the site's name.
    opening = next((candidate for candidate in first_level if not is_in_masthead(candidate[1])), None)
    if opening and (not own_titles or (len(first_level) == 1 and (declared.posts or opening[1].closest("article")))):
        return *opening, depends_on_slug
    return next(iter(own_titles or titles), None), opening[1] if opening else None, depends_on_slug


def _titles_of(declared: Declared) -> Iterator[str]:
    """Best first."""
    for post in declared.posts[:1]:
        yield from declared.texts(post, "headline")[:1]
    for title in (declared.metas.get("og:title", ""), declared.title, declared.metas.get("twitter:title", "")):
        yield one_line(html.unescape(title[: 2 * MAX_TITLE]), MAX_TITLE)


def _without_site_name(title: str, declared: Declared) -> str:
    # The parts, with the separators between them. In "vector< int > Class", the ">" is none.
    pieces = [title] if "<" in title and " > " in title else _SEPARATOR.split(title)
    endings = (size for size in (1, 3, 5) if size < len(pieces) and declared.is_site_name("".join(pieces[-size:])))
    if size := next(endings, None):
        pieces = pieces[: -size - 1]
    elif len(pieces) > 1 and declared.is_site_name(pieces[0]):
        pieces = pieces[2:]
    elif len(pieces) > 1 and not (title != declared.title and declared.title.startswith(title)):
        # A site that does not declare its name still puts it last, or else before a much longer part.
        is_name_first = len(pieces) == 3 and len(pieces[2]) > 3 * len(pieces[0])
        pieces = pieces[2:] if is_name_first else pieces[:-2]
    # What is left between bars is the page's title and the names of its sections.
    parts = re.split(r" ?[|｜] ?", "".join(pieces).strip())
    return parts[0] if 3 * len(parts[0]) >= max(map(len, parts)) else max(parts, key=len)


def _headings_in(tree: Document, selector: str, declared: Declared) -> Iterator[tuple[str, Element]]:
    for heading in islice(tree.select(selector), _MAX_HEADINGS):
        text = line_of(heading)
        if not (0 < len(text) <= _MAX_HEADLINE) or declared.is_site_name(text) or heading.closest(_CHROME):
            continue
        if not (heading.select_one(_HOME_LINK) or heading.closest(_HOME_LINK)):
            yield text, heading


def _words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _agreement(ours: set[str], theirs: set[str]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
