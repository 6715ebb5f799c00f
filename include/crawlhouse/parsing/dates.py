"""Parses the dates that pages, feeds and files state.

The standard library parses ISO 8601 and RFC 2822. dateparser parses dates with the name of a month, in any language.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from crawlhouse.system.sandbox_child import loading

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

_MAX_LENGTH = 100
_PLAUSIBLE_YEARS = range(1500, 2100)
_PLACEHOLDER = datetime(1970, 1, 1, tzinfo=UTC)
# Tried after the page's declared language. Each takes about 30 ms to load, and no month name is ambiguous among them.
_COMMON_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "ro", "id", "ru")
# The only order of three numbers that is not ambiguous.
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年]|년 ?)(\d\d?)(?:[-/.月]|월 ?)(\d\d?)")
# A day, a word and a four-digit year. dateparser gets only this part of a text: it is slow, it rejects a text with
# other words in it, and it would guess at the order of `01/02/2024`.
_DAY, _WORD = r"(?<![\d:])\d\d?[^\W\d]{0,2}\.?", r"[^\W\d][^\s\d,./-]{2,19}\.?"
_WITH_MONTH_NAME = re.compile(
    rf"{_DAY}[ -](?:de |of )?{_WORD},?[ -](?:del? )?\d{{4}}|{_WORD} {_DAY},? \d{{4}}|\d{{4}}\. {_WORD} \d\d?\b"
)


def parse_date(text: str, language: str | None = None) -> datetime | None:
    """The time in UTC, which is also assumed if `text` has no zone. `language` is the page's ISO 639-1 code.

    Returns None for a date that is relative, incomplete, ambiguous or implausible.
    """
    text = " ".join(text.split())[:_MAX_LENGTH]
    parsers: tuple[Callable[[str], datetime], ...] = (
        datetime.fromisoformat,
        parsedate_to_datetime,
        lambda text: _find_day(text, language),
    )
    for parse in parsers:
        with suppress(ValueError, OverflowError, IndexError):
            moment = parse(text)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            return moment if moment.year in _PLAUSIBLE_YEARS and moment != _PLACEHOLDER else None
    return None


def _find_day(text: str, language: str | None) -> datetime:
    """Midnight of the first date in a text such as `Posted on May 1st, 2024 by Ann`."""
    if match := _YEAR_FIRST.search(text):
        return datetime(int(match[1]), int(match[2]), int(match[3]))
    if (match := _WITH_MONTH_NAME.search(text)) and (day := _parse_with_month_name(match[0], language)):
        return day
    raise ValueError(f"no date in {text!r}")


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
    settings = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True, "DATE_ORDER": "DMY", "TIMEZONE": "UTC"}
    return DateDataParser(languages=languages, use_given_order=True, settings=settings)
