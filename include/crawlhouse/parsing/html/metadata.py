"""Reads an HTML page's metadata and page type from its head, its JSON-LD and its <time> elements."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain
from typing import Any

from turbohtml import Document

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.links import resolve
from crawlhouse.parsing.text.strings import one_line
from crawlhouse.tables import DocumentRow

_MIN_IN_A_LISTING = 4
_MAX_TITLE = 500
_MAX_DESCRIPTION = 2000
_PUBLISHED_METAS = ("article:published_time", "og:article:published_time", "og:published_time", "datepublished")
_DATE_METAS = (
    *("article:published", "citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued"),
    *("pubdate", "publishdate", "publish_date", "publish-date", "dcterms.created", "dcterms.date", "dc.date", "date"),
)
_DATE_ELEMENTS = ("[itemprop~=datePublished], time[pubdate], time.published", "article time, main time, header time")
_LANGUAGE = re.compile(r"\s*([a-z]{2})(?![a-z])")
_ARTICLE_TYPE = re.compile(r"(?<!Tech)Article|BlogPosting")
_THREAD_TYPE = re.compile(r"DiscussionForumPosting|QAPage")
# Programs that make forums, wikis and manuals, and often call each of their pages an article.
_NO_NEWS_GENERATOR = re.compile(
    r"discourse|phpbb|vbulletin|xenforo|flarum|nodebb|wiki|sphinx|docutils|mkdocs|docusaurus|docbook|doxygen|gitbook"
    r"|antora|asciidoctor|vitepress|starlight",
    re.IGNORECASE,
)


class PageType(Enum):
    """What the page's markup says that it is."""

    ARTICLE = auto()
    KEPT_WHOLE = auto()  # a thread, a wiki's page or a manual's
    UNKNOWN = auto()


def read_metadata(tree: Document, base: str) -> tuple[DocumentRow, PageType]:
    metas = _metas_of(tree)
    entities = list(_json_ld_of(tree))
    declared = _LANGUAGE.match(((tree.root and tree.root.attr("lang")) or metas.get("content-language", "")).lower())
    language = declared[1] if declared else None
    canonical = tree.select_one("link[rel~=canonical i][href]")
    description = metas.get("description") or metas.get("og:description", "")
    row = DocumentRow(
        title=next(filter(None, (one_line(title, _MAX_TITLE) for title in _titles_of(tree, metas))), None),
        description=one_line(description, _MAX_DESCRIPTION) or None,
        language=language,
        published_at=next(
            filter(None, (parse_date(date, language) for date in _dates_of(tree, metas, entities))), None
        ),
        canonical=resolve(canonical.attr("href") or "", base, tree.encoding) if canonical else None,
    )
    return row, _type_of(tree, metas, entities)


def _type_of(tree: Document, metas: dict[str, str], entities: list[dict[str, Any]]) -> PageType:
    types = [str(entity.get("@type")) for entity in entities]
    types += [item.attr("itemtype") or "" for item in tree.select("[itemtype]")]
    if any(map(_THREAD_TYPE.search, types)) or _NO_NEWS_GENERATOR.search(metas.get("generator", "")):
        return PageType.KEPT_WHOLE
    articles = sum(1 for name in types if _ARTICLE_TYPE.search(name))
    is_article = metas.get("og:type", "").lower() == "article" or 0 < articles < _MIN_IN_A_LISTING
    return PageType.ARTICLE if is_article else PageType.UNKNOWN


def _metas_of(tree: Document) -> dict[str, str]:
    metas: dict[str, str] = {}
    for meta in tree.iter_elements("meta"):
        name = meta.attr("property") or meta.attr("name") or meta.attr("itemprop") or meta.attr("http-equiv")
        if name and (content := meta.attr("content")):
            metas.setdefault(name.strip().lower(), content)
    return metas


def _json_ld_of(tree: Document) -> Iterator[dict[str, Any]]:
    """The entities that the page describes, without those that are only mentioned, such as a list's items."""
    for script in tree.select("script[type*='ld+json' i]"):
        try:
            pending = [json.loads(script.text, strict=False)]
        except (ValueError, RecursionError):
            continue
        for value in pending:
            if isinstance(value, list):
                pending.extend(value)
            elif isinstance(value, dict):
                pending.extend((value.get("@graph"), value.get("mainEntity")))
                yield value


def _titles_of(tree: Document, metas: dict[str, str]) -> Iterator[str]:
    """The candidates, best first."""
    element = tree.select_one("title:not(svg *)")
    title, og_title = one_line(element.text) if element else "", one_line(metas.get("og:title", ""))
    # og:title is the title without the site's name, except where a site gives one og:title to all of its pages.
    if title.startswith(og_title) and 2 * len(og_title) > len(title):
        yield og_title
    yield title
    yield og_title
    if heading := tree.find("h1"):
        yield heading.text


def _dates_of(tree: Document, metas: dict[str, str], entities: list[dict[str, Any]]) -> Iterator[str]:
    """The candidates, best first."""
    stated = chain(
        map(metas.get, _PUBLISHED_METAS),
        (entity.get("datePublished") for entity in entities),
        map(metas.get, _DATE_METAS),
    )
    yield from (date for date in stated if isinstance(date, str))
    for selector in _DATE_ELEMENTS:
        if element := tree.select_one(selector):
            yield element.attr("datetime") or element.attr("content") or element.text
