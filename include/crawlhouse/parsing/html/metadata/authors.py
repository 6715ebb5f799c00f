"""Chooses who wrote a page."""

import re
from collections.abc import Iterable, Iterator

from turbohtml import Element

from crawlhouse.parsing.html.metadata.byline import MAX_LINE, Byline, is_profile_link
from crawlhouse.parsing.html.metadata.declared import Declared, key_of
from crawlhouse.parsing.html.metadata.names import KOREAN_REPORTER, LABELLED, is_capitalised, names_in
from crawlhouse.parsing.html.metadata.snippets import Snippet, heading_text, snippets_in

_MAX_AUTHORS = 50
_MAX_NODES = 60
_METAS = (
    *("citation_author", "author", "article:author", "og:article:author", "dc.creator", "dcterms.creator"),
    *("parsely-author", "sailthru.author"),
)
_MARKED_AS_AUTHOR = re.compile(r"author(?!it|iz)|byline|writer|auteur|autor\b|user-?name|\bposter\b|creator|hnuser")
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
    return site[:1] if declared.posts else []


def _sources(declared: Declared, byline: Byline) -> Iterator[list[str]]:
    """Best first."""
    for post in declared.posts:
        yield declared.texts(post, "author")
    yield [_name_of(element) for element in byline.properties("author")]
    yield from (declared.all_metas.get(name, []) for name in _METAS)
    yield from _credits_in(byline.below, byline)
    yield from _credits_in(byline.above, byline)
    for page in declared.pages:
        yield declared.texts(page, "author")
    if declared.metas.get("twitter:label1", "").lower() == "written by":
        yield [declared.metas.get("twitter:data1", "")]
    for element in byline.marked(_AUTHOR_ELEMENTS):
        if element.tag not in ("body", "article", "main"):
            yield from _credits_in(list(snippets_in([element], _MAX_NODES))[:4], byline)


def _name_of(person: Element) -> str:
    element = person.select_one("[itemprop~=name]") or person
    return element.attr("content") or heading_text(element)


def _credits_in(snippets: list[Snippet], byline: Byline) -> Iterator[list[str]]:
    """The texts that follow a word such as "By", or that the markup calls an author."""
    for at, snippet in enumerate(snippets):
        if snippet.line.length > MAX_LINE or (at and _OTHER_CREDIT.search(snippets[at - 1].text[-40:])):
            continue
        text, rest = snippet.text, snippets[at + 1 :]
        if label := LABELLED.search(text):
            text = text[label.end() :]
            if not text and rest:
                snippet, text, rest = rest[0], rest[0].text, rest[1:]
            is_credit = _looks_like_names(text) or _is_marked(snippet)
        elif reporter := KOREAN_REPORTER.search(text):
            text, is_credit = reporter[0], snippet.line.length < MAX_LINE / 3
        else:
            is_credit = _is_marked(snippet) and (" " not in text or _looks_like_names(text)) and len(text) > 1
        if is_credit and byline.is_own(snippet.element):
            yield [text, *_coauthors(rest)]


def _is_marked(snippet: Snippet) -> bool:
    if snippet.element.tag == "time":
        return False
    if is_profile_link(snippet.element):
        return True
    marks = snippet.marks
    return bool(_MARKED_AS_AUTHOR.search(marks)) and not _MARKED_AS_OTHER.search(marks[:40])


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
