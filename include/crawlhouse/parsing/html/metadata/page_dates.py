"""Chooses when a page was published and when it was last changed."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from turbohtml import Element

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.html.metadata.byline import Byline
from crawlhouse.parsing.html.metadata.declared import Declared
from crawlhouse.parsing.html.metadata.shown_dates import Role, dates_in
from crawlhouse.parsing.html.metadata.snippets import line_of, opening_of

_PUBLISHED_METAS = ("article:published_time", "og:article:published_time", "og:published_time", "datepublished")
_DATE_METAS = (
    *("article:published", "citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued"),
    *("pubdate", "publishdate", "publish_date", "publish-date", "dcterms.created", "dcterms.date", "dc.date", "date"),
    *("parsely-pub-date", "sailthru.date", "article:published_date", "published_time", "publication_date"),
)
_MODIFIED_METAS = (
    *("article:modified_time", "og:article:modified_time", "og:updated_time", "datemodified", "article:modified"),
    *("dcterms.modified", "dc.date.modified"),
)
_PUBLISHED_TIMES = "time:is([pubdate], .published, .dt-published, .entry-date)"
_DATE_ELEMENTS = "article > time, article > footer time, [class*=publish], [class*=post-date], .dateline"
_MAX_DIFFERENCE_BY_ZONE = timedelta(days=2)
_MAX_CANDIDATES = 12


def dates_of(declared: Declared, byline: Byline) -> tuple[datetime | None, datetime | None]:
    """When the page was published, and when it was changed."""
    language = declared.language
    published = _first_date(_declared_published(declared, byline), language)
    modified = _first_date(_declared_modified(declared, byline), language)
    # Most pages declare both dates, and then their text need not be read.
    if published and (published < modified if modified else not declared.is_article):
        return published, modified
    shown = [*dates_in(byline.above, byline, language), *dates_in(byline.below, byline, language)]
    if not published and all(role is Role.MODIFIED for role, _ in shown):
        published = _first_date(map(_value_of, byline.marked(_PUBLISHED_TIMES)), language)
        shown += [] if published else _dates_elsewhere(declared, byline)
    labelled = [moment for role, moment in shown if role is Role.PUBLISHED]
    bare = (
        [] if declared.is_event or _is_listing(shown) else [moment for role, moment in shown if role is Role.UNLABELLED]
    )
    first = next(iter(labelled + bare), None)
    # Some sites declare the time of their last build, or of the request, for both. The byline then knows better.
    if not published or (first and published - first > _MAX_DIFFERENCE_BY_ZONE):
        published = first
    return published, modified or next((moment for role, moment in shown if role is Role.MODIFIED), None)


def _dates_elsewhere(declared: Declared, byline: Byline) -> Iterator[tuple[Role, datetime]]:
    """Far from the headline, a date needs a label, or an article's markup that calls it its date."""
    if declared.is_article or byline.is_in_article:
        for element in byline.marked(_DATE_ELEMENTS):
            yield from dates_in(opening_of(element), byline, declared.language)
    for time in byline.rare("time"):
        dates = dates_in(opening_of(time.parent or time), byline, declared.language)
        yield from (date for date in dates if date[0] is not Role.UNLABELLED)


def _is_listing(shown: list[tuple[Role, datetime]]) -> bool:
    """A list of posts has the newest first, and a thread the oldest."""
    days = list(dict.fromkeys(moment.date() for role, moment in shown if role is Role.UNLABELLED))
    return len(days) > 2 and days[0] > days[1] > days[2]


def _first_date(texts: Iterator[str], language: str | None) -> datetime | None:
    candidates = islice(filter(None, texts), _MAX_CANDIDATES)
    return next(filter(None, (parse_date(text, language) for text in candidates)), None)


def _declared_published(declared: Declared, byline: Byline) -> Iterator[str]:
    yield from (declared.metas.get(name, "") for name in _PUBLISHED_METAS)
    for entity in (*declared.posts, *declared.pages):
        yield from declared.texts(entity, "datePublished")
    yield from (declared.metas.get(name, "") for name in _DATE_METAS)
    yield from map(_value_of, byline.properties("datePublished"))
    for post in declared.posts:
        yield from declared.texts(post, "dateCreated")


def _declared_modified(declared: Declared, byline: Byline) -> Iterator[str]:
    yield from (declared.metas.get(name, "") for name in _MODIFIED_METAS)
    for entity in (*declared.posts, *declared.pages):
        yield from declared.texts(entity, "dateModified")
    yield from map(_value_of, byline.properties("dateModified"))
    yield from map(_value_of, byline.marked("time:is(.updated, .dt-updated)"))


def _value_of(element: Element) -> str:
    return element.attr("datetime") or element.attr("content") or line_of(element)
