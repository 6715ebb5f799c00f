"""Chooses who wrote a page."""

import re
from collections.abc import Iterable, Iterator

from turbohtml import Element

from crawlhouse.parsing.html.metadata.byline import MAX_LINE, Byline, is_profile_link
from crawlhouse.parsing.html.metadata.declared import Declared, key_of
from crawlhouse.parsing.html.metadata.names import KOREAN_REPORTER, LABELLED, is_capitalised, names_in
from crawlhouse.parsing.html.metadata.snippets import Snippet, line_of, marks_of, opening_of

_MAX_AUTHORS = 50
_MAX_SPACES = 12
_METAS = (
    *("citation_author", "author", "article:author", "og:article:author", "dc.creator", "dcterms.creator"),
    *("parsely-author", "sailthru.author"),
)
_MARKED_AS_AUTHOR = re.compile(r"author(?!it|iz)|byline|writer|auteur|autor\b|user-?name|\bposter\b|creator")
_MARKED_AS_OTHER = re.compile(r"avatar|date|time|job|role|position|descr|review|editor\b|label")
_OTHER_CREDIT = re.compile(
    r"(?:review|edit|check|verifi|photo|image|illustrat|sponsor|present|power|sort)[\w ]{0,20}:?$", re.IGNORECASE
)
_AND = re.compile(r",|,? ?(?:and|&|und|et|y)|[、و]")
_AUTHOR_ELEMENTS = "a[rel~=author], [class*=author]"


def authors_of(declared: Declared, byline: Byline) -> list[str]:
    """The names from the best source that has any. The site's own name counts only if nobody else is named."""
    site: list[str] = []
    for texts in _sources(declared, byline):
        names = list({key_of(name): name for text in texts[:_MAX_AUTHORS] for name in names_in(text)}.values())
        if people := [name for name in names if not declared.is_site_name(name)]:
            return people[:_MAX_AUTHORS]
        site = site or names
    return site[:1] if declared.is_article or byline.is_in_article else []


def _sources(declared: Declared, byline: Byline) -> Iterator[list[str]]:
    """Best first."""
    for post in declared.posts:
        yield declared.texts(post, "author")
    yield [_name_of(element) for element in byline.properties("author")]
    yield from (declared.all_metas.get(name, []) for name in _METAS)
    yield _credit_in(byline.below, byline)
    yield _credit_in(byline.above, byline)
    for page in declared.pages:
        yield declared.texts(page, "author")
    if declared.metas.get("twitter:label1", "").lower() == "written by":
        yield [declared.metas.get("twitter:data1", "")]
    if declared.is_article or byline.is_in_article or not byline.below:
        for element in byline.marked(_AUTHOR_ELEMENTS):
            if element.tag not in ("body", "article", "main"):
                yield _credit_in(opening_of(element), byline)


def _name_of(person: Element) -> str:
    element = person.select_one("[itemprop~=name]") or person
    return element.attr("content") or line_of(element)


def _credit_in(snippets: list[Snippet], byline: Byline) -> list[str]:
    """What first follows a word such as "By", or is marked as an author. Later names may be those of replies."""
    for at, snippet in enumerate(snippets):
        if snippet.line.length > MAX_LINE:
            continue
        text, rest = snippet.text, snippets[at + 1 : at + _MAX_AUTHORS]
        if label := LABELLED.search(text):
            text = text[label.end() :]
            if not text and rest:
                if LABELLED.match(rest[0].text):
                    continue
                snippet, text, rest = rest[0], rest[0].text, rest[1:]
            is_credit = _looks_like_names(text) or (" " not in text and _is_marked(snippet, text))
        elif reporter := KOREAN_REPORTER.search(text):
            text, is_credit = reporter[0], snippet.line.length < MAX_LINE / 3
        else:
            is_credit = _is_marked(snippet, text)
        is_other = is_credit and at and _OTHER_CREDIT.search(snippets[at - 1].text[-40:])
        if is_credit and not is_other and byline.is_own(snippet.element):
            return [text, *_coauthors(rest)]
    return []


def _is_marked(snippet: Snippet, text: str) -> bool:
    element = snippet.element
    if len(text) < 2 or text.count(" ") > _MAX_SPACES or element.tag == "time":
        return False
    is_one_word = " " not in text
    if not is_one_word and text[0].islower():
        return False
    # A byline holds many single words, such as a section's name, so a name of one word needs a mark of its own.
    marks = marks_of(element) if is_one_word and text.isascii() and not element.closest("a") else snippet.marks
    is_author = _MARKED_AS_AUTHOR.search(marks) and not _MARKED_AS_OTHER.search(marks_of(element))
    if not (is_author or is_profile_link(element)):
        return False
    return bool(names_in(text) or "@" in text[1:]) if is_one_word else _looks_like_names(text)


def _looks_like_names(text: str) -> bool:
    names = names_in(text)
    return bool(names) and all(map(is_capitalised, names))


def _coauthors(snippets: list[Snippet]) -> Iterable[str]:
    for joint, name in zip(snippets[::2], snippets[1::2], strict=False):
        if not (
            _AND.fullmatch(joint.text)
            and _looks_like_names(name.text)
            and (joint.text != "," or name.element.tag == "a")
        ):
            return
        yield name.text
