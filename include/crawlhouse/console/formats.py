"""The templates' filters. Each shows a missing value as a dash."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

_ORIGIN = re.compile(r"(https?://[\w.:\[\]-]{1,48}+(?![\w.:-]))")  # a longer one has to break, or it would not fit


def number(value: float) -> str:
    return f"{value:,.1f}" if isinstance(value, float) and 0 < value < 100 else f"{value:,.0f}"


def percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%")


def size(count: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count:.0f} B"


def duration(seconds: float) -> str:
    for unit, scale in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:,.0f} {unit}"
    return f"{round(seconds, 2 if seconds < 1 else 1):g} s"


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def day(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d}"


def field_value(value: object) -> str:
    """A record's value. Numbers are neither rounded nor grouped, as they may be prices or years."""
    match value:
        case bool():
            return str(value).lower()
        case float():
            return str(value).removesuffix(".0")
        case datetime():
            return moment(value)
        case list():
            return ", ".join(field_value(item) for item in value if item is not None) or "–"
    return str(value)


def ago(at: datetime) -> str:
    seconds = time.time() - at.timestamp()
    return "just now" if seconds < 120 else f"{duration(seconds)} ago"


def whole_hosts(text: str) -> Markup:
    """A URL, or a text with URLs in it, in which no line ends within a host name."""
    parts = enumerate(_ORIGIN.split(text))
    return Markup().join(Markup('<span class="nowrap">{}</span>').format(part) if n % 2 else part for n, part in parts)


def _or_dash(show: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "–" if value is None else show(value)


FILTERS = {
    show.__name__: _or_dash(show)
    for show in (number, percent, size, duration, moment, day, field_value, ago, whole_hosts)
}
