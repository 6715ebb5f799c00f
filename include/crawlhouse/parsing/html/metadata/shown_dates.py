"""Finds the dates in the text that a page shows, and tells from their labels what they are the dates of."""

import re
from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto

from crawlhouse.parsing.dates import DateInText, find_date, parse_date
from crawlhouse.parsing.html.metadata.byline import MAX_LINE, Byline
from crawlhouse.parsing.html.metadata.snippets import Snippet, line_of, marks_of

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
_MARKED_AS_OTHER = re.compile(r"today|current-?(?:date|time)|clock|(?<![a-z])event(?!s-)|joined|start-?date")
_LABEL_AFTER = re.compile(r" ?(?:更新|公開)$")
_BY = re.compile(r"\b(?:by|von|par|por)\b|作者|来源|來源|[记記]者|기자|بقلم|[|•·/–—»-]\s*$", re.IGNORECASE)
_MAX_LABEL = 30
_MAX_FILLER = 2
_MAX_BEFORE_A_BARE_DATE = 20  # snippets
_MAX_BESIDE_A_BARE_DATE = 22


class Role(Enum):
    PUBLISHED = auto()
    MODIFIED = auto()
    UNLABELLED = auto()


def dates_in(snippets: list[Snippet], byline: Byline, language: str | None) -> Iterator[tuple[Role, datetime]]:
    for at, snippet in enumerate(snippets):
        if snippet.line.length > MAX_LINE or not _YEAR.search(snippet.text):
            continue
        if not snippet.is_attribute and _is_read_already(snippet, language):
            continue
        is_marked = snippet.element.tag == "time" or bool(_MARKED_AS_DATE.search(snippet.marks))
        earlier = [other.text for other in snippets[max(0, at - 3) : at]]
        if snippet.is_attribute:  # whose label may be inside the element
            earlier += _SAYS_MODIFIED.findall(line_of(snippet.element))[:1]
        found = _date_in(snippet.text, earlier, language, english_only=language == "en" and not is_marked)
        if not found or not byline.is_own(snippet.element):
            continue
        beside = found.before + found.after
        is_bare = at < _MAX_BEFORE_A_BARE_DATE and len(beside) <= _MAX_BESIDE_A_BARE_DATE
        is_in_byline = is_marked or is_bare or bool(_BY.search(beside))
        if role := _role_of(_label_of(found, earlier), snippet, is_in_byline=is_in_byline):
            yield role, (snippet.is_attribute and parse_date(snippet.text, language)) or found.day
        second = find_date(found.after, language, english_only=language == "en")
        if second and (role := _role_of(second.before, snippet, is_in_byline=False)):
            yield role, second.day


def _is_read_already(snippet: Snippet, language: str | None) -> bool:
    """Whether this is the text of a <time> whose attribute has the same date, with its hour and its zone."""
    time = snippet.element.closest("[datetime]")
    return bool(time and parse_date(time.attr("datetime") or "", language))


def _date_in(text: str, earlier: list[str], language: str | None, *, english_only: bool) -> DateInText | None:
    """Markup may set a date's day, month and year apart, so the `earlier` texts count. Those it needs are taken."""
    found = find_date(text, language, english_only=english_only)
    while not found and earlier and len(text) < _MAX_LABEL and not _YEAR.search(earlier[-1]):
        text = f"{earlier.pop()[-_MAX_LABEL:]} {text}"
        found = find_date(text, language, english_only=True)
    return found


def _label_of(found: DateInText, earlier: list[str]) -> str:
    """The words before a date. A label in an element of its own may be followed by a colon or an "on"."""
    if _LABEL_AFTER.match(found.after):
        return found.after
    label = found.before
    for text in reversed(earlier):
        if len(label.strip()) > _MAX_FILLER or len(text) > _MAX_LABEL or _YEAR.search(text):
            break
        label = f"{text} {label}"
    return label


def _role_of(label: str, snippet: Snippet, *, is_in_byline: bool) -> Role | None:
    label = label[-_MAX_LABEL:]
    if _SAYS_OTHER.search(label):
        return None
    if _SAYS_MODIFIED.search(label):
        return Role.MODIFIED
    if _SAYS_PUBLISHED.search(label):
        return Role.PUBLISHED
    marks = marks_of(snippet.element)
    if _MARKED_AS_OTHER.search(snippet.marks):
        return None
    if _SAYS_MODIFIED.search(marks) and "publi" not in marks:
        return Role.MODIFIED
    return Role.UNLABELLED if is_in_byline else None
