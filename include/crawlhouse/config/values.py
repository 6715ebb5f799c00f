"""The base class of settings, and their types: durations (`1h30m`), sizes (`10MB`), counts, patterns, schedules."""

from __future__ import annotations

import math
import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

OneOrMany = BeforeValidator(lambda value: () if value is None else (value,) if isinstance(value, str) else value)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, given: object) -> object:
        return {} if given is None else given


MAX_SECONDS = 3650 * 86400
MAX_COUNT = 2**63 - 1

_SECONDS_IN = {
    name: seconds
    for seconds, names in {
        0.001: "ms millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_BYTES_IN = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmg", start=1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_AMOUNT = re.compile(r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20}) *([a-z]{0,12}) *")
_MAX_LENGTH = 60


def parse_duration(value: object) -> float:
    """Seconds, from a number of them or from amounts with units."""
    seconds = _number(value)
    if seconds is None and (amounts := _amounts(value)) and all(unit in _SECONDS_IN for _, unit in amounts):
        seconds = sum(amount * _SECONDS_IN[unit] for amount, unit in amounts)
    if seconds is None or seconds < 0:
        raise ValueError("should be a duration: seconds (0 or more), or such as 90s, 10m, 7d")
    if seconds > MAX_SECONDS:
        raise ValueError("should be at most ten years")
    return float(seconds)


def parse_size(value: object) -> int:
    """Bytes, from a number of them or from an amount with a unit. A kB is 1,000 bytes and a KiB is 1,024."""
    size = _number(value)
    if size is None and len(amounts := _amounts(value)) == 1 and amounts[0][1] in _BYTES_IN:
        size = amounts[0][0] * _BYTES_IN[amounts[0][1]]
    if size is None or not 1 <= size <= MAX_COUNT:
        raise ValueError("should be a size: bytes (1 or more), or such as 500kB, 10MB")
    return round(size)


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _amounts(value: object) -> list[tuple[float, str]]:
    if not isinstance(value, str) or len(value) > _MAX_LENGTH:
        return []
    text = " ".join(value.lower().split())
    return [] if _AMOUNT.sub("", text) else [(float(amount), unit) for amount, unit in _AMOUNT.findall(text)]


def _plain_number(value: object) -> object:
    # YAML reads `yes` and `off` as booleans, which pydantic would take for 1 and 0.
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if (_number(value) or 0) >= MAX_COUNT or (isinstance(value, int) and value > MAX_COUNT):
        raise ValueError("is too large")
    return value


Duration = Annotated[float, BeforeValidator(parse_duration)]
Size = Annotated[int, BeforeValidator(parse_size)]
Count = Annotated[int, BeforeValidator(_plain_number)]
Factor = Annotated[float, BeforeValidator(_plain_number)]


def _check_pattern(pattern: str) -> str:
    if not pattern:
        raise ValueError("is empty, so it would match every URL")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"should be a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_check_pattern)]
Patterns = Annotated[tuple[Pattern, ...], OneOrMany]

SCHEDULE_PRESETS = ("@once", "@hourly", "@daily", "@weekly", "@monthly", "@quarterly", "@yearly")


def _check_schedule(schedule: str) -> str:
    if schedule in SCHEDULE_PRESETS:
        return schedule
    from croniter import CroniterError, croniter

    if len(schedule.split()) != 5 or len(schedule) > 500 or not croniter.is_valid(schedule):
        raise ValueError(f"should be a cron line of five fields, null, or one of {', '.join(SCHEDULE_PRESETS)}")
    try:
        croniter(schedule).get_next()
    except CroniterError:
        raise ValueError("names a day that never comes") from None
    return schedule


Schedule = Annotated[str, AfterValidator(_check_schedule)]
