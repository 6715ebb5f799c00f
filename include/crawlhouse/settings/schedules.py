"""A schedule as a definition gives it: a cron line or a preset."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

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
