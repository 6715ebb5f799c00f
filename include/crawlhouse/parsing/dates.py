"""Reads the dates that pages state."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_PLAUSIBLE_YEARS = range(1500, 2100)
_PLACEHOLDER = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)")
_IN_WORDS = re.compile(r"(?:(\d\d?)\w{0,2} )?([a-z]{3})[a-z]*\.?(?: (\d\d?)\w{0,2})?,? (\d{4})", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def parse_date(text: str) -> datetime | None:
    """The moment in UTC, which is also assumed where no zone is given. None unless the date is whole and plausible."""
    text = " ".join(text.split())[:100]
    parsers: tuple[Callable[[str], datetime], ...] = (datetime.fromisoformat, parsedate_to_datetime, _day_in)
    for parse in parsers:
        with suppress(ValueError, OverflowError, IndexError):
            moment = parse(text)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            return moment if moment.year in _PLAUSIBLE_YEARS and moment != _PLACEHOLDER else None
    return None


def _day_in(text: str) -> datetime:
    if match := _YEAR_FIRST.search(text):
        return datetime(int(match[1]), int(match[2]), int(match[3]))
    if match := _IN_WORDS.search(text):
        return datetime(int(match[4]), _MONTHS.index(match[2].lower()) + 1, int(match[1] or match[3] or 0))
    raise ValueError(f"no date in {text!r}")
