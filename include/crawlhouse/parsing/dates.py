"""Parses the dates that pages, feeds and files state.

The standard library parses ISO 8601 and RFC 2822. dateparser reads the names of months in languages other than English.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from crawlhouse.system.sandbox_child import loading

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

_MAX_LENGTH = 100
_PLAUSIBLE_YEARS = range(1900, 2100)
# The zeros of Unix and of SQL Server and spreadsheets. A site shows them in its own time zone.
_PLACEHOLDERS = (datetime(1970, 1, 1, tzinfo=UTC), datetime(1900, 1, 1, tzinfo=UTC))
_MAX_ZONE_OFFSET = timedelta(hours=14)
# Tried after the page's declared language. Each takes about 30 ms to load, and no month name is ambiguous among them.
_COMMON_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "ro", "id", "ru", "ar")
# English and Spanish are missing, since their writers in the United States put the month first.
_DAY_FIRST_LANGUAGES = frozenset(
    {"ar", "bg", "cs", "da", "de", "el", "fi", "fr", "he", "hr", "id", "it", "nb", "nl", "no", "pl", "pt", "ro", "ru"}
    | {"sk", "sl", "sr", "tr", "uk", "vi"}
)
_MONTH_NAMES = "january february march april may june july august september october november december"
_ENGLISH_MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
} | {"sept": 9}
_YEARS_BEFORE_ERA = {"令和": 2018, "平成": 1988}
_DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u061c"))
# The RFC 2822 parser would take "PM" for the name of a zone.
_TWELVE_HOUR_CLOCK = re.compile(r"\d ?[ap]\.?m\b", re.IGNORECASE)
_WEEK_WITHOUT_DAY = re.compile(r"\d{4}-?W\d\d(?!-?\d)")

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})(?:[-/]|\. ?| ?[年년] ?)(\d\d?)(?:[-/]|\. ?| ?[月월] ?)(\d\d?)(?!\d) ?[日일]?")
_IN_AN_ERA = re.compile(r"(令和|平成) ?(\d\d?|元)年 ?(\d\d?)月 ?(\d\d?)日")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4})(?!\d)")
# A day, a word and a four-digit year. dateparser gets only this part of a text: it is slow, it rejects a text with
# other words in it, and it would guess at the order of `01/02/2024`.
_DAY = r"(?<![\d:])(?P<day>\d\d?)[^\W\d]{0,2}\.?"
_WORD = r"(?P<month>(?:كانون |تشرين )?[^\W\d][^\s\d,،./-]{1,19})\.?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_WITH_MONTH_NAME = (
    re.compile(rf"{_DAY}[ -](?:de |of )?{_WORD} ?[,،]?[ -](?:del? )?{_YEAR}"),
    re.compile(rf"\b{_WORD} {_DAY}(?: ?[,،] ?| ){_YEAR}"),
    re.compile(rf"{_YEAR}\. {_WORD} {_DAY}\b"),
)


@dataclass(frozen=True)
class DateInText:
    day: datetime  # its midnight in UTC
    before: str
    after: str


def parse_date(text: str, language: str | None = None) -> datetime | None:
    """The time in UTC, which is also assumed if `text` has no zone. `language` is the page's ISO 639-1 code.

    Returns None for a date that is relative, incomplete, ambiguous or implausible.
    """
    text = " ".join(text.split())[:_MAX_LENGTH]
    for parse in (_parse_iso_8601, _parse_rfc_2822):
        with suppress(ValueError, OverflowError, IndexError):
            if moment := parse(text):
                moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
                return moment if _is_plausible(moment) else None
    found = find_date(text, language)
    return found.day if found else None


def find_date(
    text: str, language: str | None, *, english_only: bool = False, any_year: bool = False
) -> DateInText | None:
    """The first whole date in a line such as `Posted on May 1st, 2024 by Ann`.

    `english_only` skips other languages' month names, and so dateparser, for a line that may well hold no date.
    `any_year` is for a date that need not be the page's own, such as a birthday.
    """
    text = text.translate(_DIRECTION_MARKS)
    for match, year, month, day in sorted(_candidates_in(text, language, english_only), key=lambda c: c[0].start()):
        with suppress(ValueError):
            midnight = datetime(year, month, day, tzinfo=UTC)
            if any_year or _is_plausible(midnight):
                return DateInText(midnight, text[: match.start()], text[match.end() :])
    return None


def _parse_iso_8601(text: str) -> datetime | None:
    return None if _WEEK_WITHOUT_DAY.match(text) else datetime.fromisoformat(text)


def _parse_rfc_2822(text: str) -> datetime | None:
    return None if _TWELVE_HOUR_CLOCK.search(text) else parsedate_to_datetime(text)


def _is_plausible(moment: datetime) -> bool:
    return moment.year in _PLAUSIBLE_YEARS and all(abs(moment - zero) > _MAX_ZONE_OFFSET for zero in _PLACEHOLDERS)


def _candidates_in(
    text: str, language: str | None, english_only: bool
) -> Iterator[tuple[re.Match[str], int, int, int]]:
    """Each match with its year, month and day."""
    if match := _YEAR_FIRST.search(text):
        yield match, int(match[1]), int(match[2]), int(match[3])
    if match := _IN_AN_ERA.search(text):
        yield match, _YEARS_BEFORE_ERA[match[1]] + int(match[2].replace("元", "1")), int(match[3]), int(match[4])
    if match := _YEAR_LAST.search(text):
        first, second = int(match[1]), int(match[3])
        if second > 12:
            yield match, int(match[4]), first, second
        elif first > 12 or first == second or language in _DAY_FIRST_LANGUAGES:
            yield match, int(match[4]), second, first
    for pattern in _WITH_MONTH_NAME:
        if not (match := pattern.search(text)):
            continue
        name = match["month"].lower()
        # An abbreviation may mean another month in the page's own language.
        if name in _ENGLISH_MONTHS and (len(name) > 3 or language in (None, "en")):
            yield match, int(match["year"]), _ENGLISH_MONTHS[name], int(match["day"])
        elif not english_only and (found := _parse_with_month_name(match[0].replace("،", ","), language)):
            yield match, found.year, found.month, found.day


@lru_cache(maxsize=8192)  # a long sitemap repeats its days
def _parse_with_month_name(text: str, language: str | None) -> datetime | None:
    day: datetime | None = _parser_for(language).get_date_data(text).date_obj
    return day


@cache
def _parser_for(language: str | None) -> DateDataParser:
    with loading():
        from dateparser.data import language_order
        from dateparser.date import DateDataParser
    languages = [code for code in dict.fromkeys((language, *_COMMON_LANGUAGES)) if code in language_order]
    locales = ["ar-LB" if code == "ar" else code for code in languages]  # which adds the Levant's names of months
    settings = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True, "DATE_ORDER": "DMY", "TIMEZONE": "UTC"}
    return DateDataParser(locales=locales, use_given_order=True, settings=settings)
