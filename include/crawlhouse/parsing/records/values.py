"""Turns what a page says into a value of a field's type. What is not clearly such a value gives None."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from babel import Locale, UnknownLocaleError
from babel.dates import parse_date

from crawlhouse.config.records import FieldRule
from crawlhouse.parsing.dates import find_date
from crawlhouse.parsing.links import absolute
from crawlhouse.parsing.records.numbers import MAX_LENGTH, parse_number

Value = str | int | float | bool

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_ALL_DIGITS_DATE = re.compile(r"(?<![\d./-])\d\d?([-/]|\. ?)\d\d?\1\d{4}(?!\d)")
_WITH_A_SHORT_YEAR = re.compile(r"(?<![\d./-])\d\d?([-/]|\. ?)\d\d?\1(?:\d\d){1,2}(?!\d)")
_YEARS = range(1500, 2200)  # others are of the Thai, Persian or Islamic calendar
_UNTIL = r"[-–—/&~～]|to|till|until|through|thru|and|or|bis|und|au?|al|et|e|y|t/m|tot|do|по|до"
_START_OF_A_RANGE = re.compile(rf"(?<![\d:])\d\d?(?:\.|st|nd|rd|th)?(?: ?[^\W\d]{{3,9}}\.?)? ?(?:{_UNTIL}) ?$")
_END_OF_A_RANGE = re.compile(r" ?[-–—~～] ?\d\d? ?[月日월일]")
_AS_UNIX_PRINTS_IT = re.compile(r"\w{3} \w{3} \d\d? [\d:]+ (?:\S+ )?\d{4}")
_PLAIN_DECIMAL = re.compile(r"\d+\.\d{3}")


@dataclass(frozen=True)
class Notation:
    """How a page writes its numbers, dates and links."""

    base: str
    charset: str | None = None
    locale: Locale | None = None
    is_stated: bool = False  # by the rule's `locale`, and not by the page's language
    is_for_machines: bool = False  # such as structured data, where a point should be a decimal point, and may not be

    def for_machines(self) -> "Notation":
        return replace(self, is_for_machines=True)


def locale_of(*tags: str | None) -> Locale | None:
    """Of the first language tag that is known."""
    for tag in filter(None, tags):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(tag.strip().replace("-", "_"))
    return None


def convert(found: object, rule: FieldRule, notation: Notation) -> Value | None:
    """`found` is a text that is not empty, or another JSON value."""
    if isinstance(found, dict | list):
        return None
    if isinstance(found, int | float) and not isinstance(found, bool):
        if rule.type in ("number", "integer") and not rule.pattern:
            return _as_type(Decimal(str(found)), rule.type)
        if rule.type == "url":
            return None
    text = str(found).lower() if isinstance(found, bool) else str(found)
    if rule.pattern:
        match = re.search(rule.pattern, text)
        if rule.type == "boolean":
            return match is not None
        text = (match[1 if match.re.groups else 0] or "").strip() if match else ""
    if rule.type in ("number", "integer"):
        return _as_type(_number(text, notation), rule.type)
    return _READERS[rule.type](text, notation) if text else None


def _number(text: str, notation: Notation) -> Decimal | None:
    number = parse_number(text, notation.locale, is_stated=notation.is_stated)
    if notation.is_for_machines and _PLAIN_DECIMAL.fullmatch(text):
        return Decimal(text) if number in (None, Decimal(text)) else None
    return number


def _as_type(number: Decimal | None, kind: str) -> int | float | None:
    if number is None or not math.isfinite(number):
        return None
    if kind == "number":
        return float(number)
    return int(number) if abs(number) < 2**63 and number == number.to_integral_value() else None


def _date(text: str, notation: Notation) -> str | None:
    """The day as it is written, whatever its time zone. A range, or two days that differ, is no date."""
    if len(text) > MAX_LENGTH:
        return None
    text, locale = " ".join(text.split()), notation.locale
    with suppress(ValueError):
        if text.isdigit():
            return date.fromisoformat(text).isoformat() if len(text) == len("20240305") else None
        if notation.is_stated:
            text = _WITH_A_SHORT_YEAR.sub(lambda day: parse_date(day[0], locale, "short").isoformat(), text)
        if _AS_UNIX_PRINTS_IT.fullmatch(text):
            text = f"{' '.join(text.split()[1:3])} {text[-4:]}"
        days = set()
        while found := find_date(text, locale.language if locale else None, any_year=True):
            if _START_OF_A_RANGE.search(found.before) or _ALL_DIGITS_DATE.search(found.before):
                return None
            if _END_OF_A_RANGE.match(found.after) or found.day.year not in _YEARS:
                return None
            days.add(found.day.date().isoformat())
            text = found.after
        return days.pop() if len(days) == 1 and not _ALL_DIGITS_DATE.search(text) else None
    return None


_READERS: dict[str, Callable[[str, Notation], Value | None]] = {
    "text": lambda text, _: text,
    "boolean": lambda text, _: _BOOLEANS.get(text.lower().rpartition("schema.org/")[2]),
    "date": _date,
    "url": lambda text, notation: absolute(text, notation.base, notation.charset),
}
