"""Chooses when a page was published and when it was last changed."""

import re
from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto

from turbohtml import Element

from crawlhouse.parsing.dates import find_date, parse_date
from crawlhouse.parsing.html.metadata.byline import MAX_LINE, Byline
from crawlhouse.parsing.html.metadata.declared import Declared
from crawlhouse.parsing.html.metadata.snippets import Snippet, heading_text, marks_of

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
_YEAR = re.compile(r"\d{4}|\d日")
_SAYS_PUBLISHED = re.compile(
    r"publi|posted|written|created|asked|submitted|started|veröffentlicht|erstellt|\bdate\b|datum"
    r"|发布|發布|發佈|发表|發表|公開|投稿|掲載|配信|입력|등록|작성|게시|نشر",
    re.IGNORECASE,
)
_SAYS_MODIFIED = re.compile(
    r"updat|modifi|edited|revised|aktualisiert|geändert|\bstand:|mise? à jour|actualiza|aggiorna|atualiza"
    r"|更新|修改|수정|업데이트|تحديث",
    re.IGNORECASE,
)
_SAYS_OTHER = re.compile(
    r"joined|join date|regist|since|reviewed|checked|verified|today|expire|deadline|until|starts|ends|effective|event"
    r"|copyright|©|as of|heute|aujourd|今天|今日|注册|오늘|가입|اليوم",
    re.IGNORECASE,
)
_MARKED_AS_DATE = re.compile(r"(?<!up)date|time|publish|posted|created|byline|meta|author")
_BY = re.compile(r"\b(?:by|von|par|por)\b|[|•·/–—»-]\s*$", re.IGNORECASE)
_MAX_LABEL = 30
_MAX_BESIDE_A_BARE_DATE = 22


class _Role(Enum):
    PUBLISHED = auto()
    MODIFIED = auto()


def dates_of(declared: Declared, byline: Byline) -> tuple[datetime | None, datetime | None]:
    """When the page was published, and when it was changed."""
    published = _first_date(_declared_published(declared, byline), declared.language)
    modified = _first_date(_declared_modified(declared, byline), declared.language)
    if published:
        return published, modified
    shown: dict[_Role, datetime] = {}
    for snippets in (byline.above, byline.below):
        for role, moment in _dates_in(snippets, byline, declared.language):
            shown.setdefault(role, moment)
    published = shown.get(_Role.PUBLISHED) or _first_date(_published_elsewhere(declared, byline), declared.language)
    return published, modified or shown.get(_Role.MODIFIED)


def _first_date(texts: Iterator[str], language: str | None) -> datetime | None:
    return next(filter(None, (parse_date(text, language) for text in texts if text)), None)


def _declared_published(declared: Declared, byline: Byline) -> Iterator[str]:
    yield from (declared.metas.get(name, "") for name in _PUBLISHED_METAS)
    for name in ("datePublished", "dateCreated"):
        for post in declared.posts:
            yield from declared.texts(post, name)
    yield from (declared.metas.get(name, "") for name in _DATE_METAS)
    yield from map(_value_of, byline.properties("datePublished"))


def _published_elsewhere(declared: Declared, byline: Byline) -> Iterator[str]:
    for page in declared.pages:
        yield from declared.texts(page, "datePublished")
    yield from map(_value_of, byline.marked("time:is([pubdate], .published, .dt-published, .entry-date)"))


def _declared_modified(declared: Declared, byline: Byline) -> Iterator[str]:
    yield from (declared.metas.get(name, "") for name in _MODIFIED_METAS)
    for entity in (*declared.posts, *declared.pages):
        yield from declared.texts(entity, "dateModified")
    yield from map(_value_of, byline.properties("dateModified"))
    yield from map(_value_of, byline.marked("time:is(.updated, .dt-updated)"))


def _value_of(element: Element) -> str:
    return element.attr("datetime") or element.attr("content") or heading_text(element)


def _dates_in(snippets: list[Snippet], byline: Byline, language: str | None) -> Iterator[tuple[_Role, datetime]]:
    for at, snippet in enumerate(snippets):
        if snippet.line.length > MAX_LINE or not _YEAR.search(snippet.text):
            continue
        earlier = [other.text for other in snippets[max(0, at - 3) : at] if not other.element.attr("datetime")]
        is_marked = snippet.element.tag == "time" or bool(_MARKED_AS_DATE.search(snippet.marks))
        english_only = language == "en" and not is_marked
        text = snippet.text
        found = find_date(text, language, english_only=english_only)
        while not found and earlier and len(text) < _MAX_LABEL:  # the day, the month and the year may be set apart
            text = f"{earlier.pop()[-_MAX_LABEL:]} {text}"
            found = find_date(text, language, english_only=True)
        if not found:
            continue
        label = found.before if len(found.before) > 4 else " ".join([*earlier[-1:], found.before])
        label = label if label == found.before or len(label) <= _MAX_LABEL else ""
        is_bare = len(found.before) + len(found.after) <= _MAX_BESIDE_A_BARE_DATE
        role = _role_of(
            label[-_MAX_LABEL:], snippet, is_marked or is_bare or bool(_BY.search(found.before + found.after))
        )
        if role and byline.is_own(snippet.element):
            is_attribute = snippet.element.attr("datetime") == snippet.text
            yield role, (is_attribute and parse_date(snippet.text, language)) or found.day


def _role_of(label: str, snippet: Snippet, is_in_byline: bool) -> _Role | None:
    if _SAYS_OTHER.search(label):
        return None
    if _SAYS_MODIFIED.search(label):
        return _Role.MODIFIED
    if _SAYS_PUBLISHED.search(label):
        return _Role.PUBLISHED
    marks = marks_of(snippet.element)
    if _SAYS_MODIFIED.search(marks) and "publi" not in marks:
        return _Role.MODIFIED
    return _Role.PUBLISHED if is_in_byline else None
