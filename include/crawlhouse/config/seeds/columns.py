"""A seed table's columns: what each may be called, and how its cells are read."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import get_args

from crawlhouse.config.definition import StayOn
from crawlhouse.config.values import MAX_COUNT, parse_duration

URL_NAMES = frozenset({"url", "urls", "seed", "seeds", "seedurl", "starturl", "uri"})
LIKELY_URL_NAMES = frozenset(
    {"link", "links", "website", "websites", "site", "sites", "domain", "domains", "address", "homepage", "host", "web"}
)
BLANKS = frozenset({"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none", "nan", "\\n"})

_YES = frozenset({"true", "t", "yes", "y", "on", "x", "✓", "✔", "enabled", "wahr", "ja", "vrai", "oui", "sí", "si"})
_NO = frozenset({"false", "f", "no", "n", "off", "disabled", "falsch", "nein", "faux", "non", "falso"})
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '’_])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]0+)?")
_COMMA_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}(?!\d)")


def name_of(heading: str) -> str:
    """A heading without its case, spacing and punctuation, nor a unit of seconds."""
    plain = unicodedata.normalize("NFKC", heading[:100]).casefold()
    return re.sub(r"[\W_]", "", re.sub(r"[\W_](?:s|secs?|seconds)\W*$", "", plain))


def setting_of(heading: str) -> str | None:
    return _SETTING_NAMED.get(name_of(heading))


def is_given(setting: str, cell: str) -> bool:
    """Whether a cell gives its setting a value. A word such as `NA` can be a tag."""
    return cell.lower() not in BLANKS or (setting == "tags" and cell.isalpha())


def _tags(cell: str) -> tuple[str, ...]:
    # Data frames write a list into a CSV cell as `['a', 'b']`.
    quotes = " '\"" if cell[0] + cell[-1] == "[]" else ""
    tags = (tag.strip().strip(quotes) for tag in re.split(r"[,;|\n]", cell[1:-1] if quotes else cell))
    return tuple(dict.fromkeys(unicodedata.normalize("NFC", tag) for tag in tags if tag))


def _with_decimal_point(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell)
    if _COMMA_OR_THOUSANDS.match(cell):
        raise ValueError("could hold a decimal comma or a thousands separator; write it with a point, or no comma")
    return cell.removeprefix("'").replace(",", ".")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _priority(cell: str) -> float:
    priority = _number(_with_decimal_point(cell))
    if not 0 <= priority <= 1e12:
        raise ValueError("should be a number from 0 to 1e12")
    return priority


def _count(cell: str) -> int:
    cell = " ".join(cell.removeprefix("'").split())
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    count = _number(cell.replace(",", "."))
    if not 0 <= count < MAX_COUNT or not count.is_integer():
        raise ValueError("should be a whole number, 0 or more")
    return int(count)


def _duration(cell: str) -> float:
    return parse_duration(_with_decimal_point(cell))


def _max_interval(cell: str) -> float:
    if not (seconds := _duration(cell)):
        raise ValueError("should be more than 0")
    return seconds


def _stay_on(cell: str) -> str:
    if cell.lower() not in get_args(StayOn):
        raise ValueError(f"should be one of {', '.join(get_args(StayOn))}")
    return cell.lower()


def _enabled(cell: str) -> bool:
    if cell.lower() in _YES or _number(cell.replace(",", ".")) == 1:
        return True
    if cell.lower() in _NO or _number(cell.replace(",", ".")) == 0:
        return False
    raise ValueError("should be yes or no")


SETTINGS: Mapping[str, Callable[[str], object]] = {
    "tags": _tags,
    "priority": _priority,
    "stay_on": _stay_on,
    "max_depth": _count,
    "max_pages": _count,
    "delay": _duration,
    "min_interval": _duration,
    "max_interval": _max_interval,
    "enabled": _enabled,
}
_SETTING_NAMED = {name_of(setting): setting for setting in SETTINGS} | {
    "tag": "tags",
    "crawldelay": "delay",
    "active": "enabled",
}
