"""Places a value's history in a step chart. Positions are percentages, from the left and from the top."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

_LAST_X = 92  # which leaves room for the last value's step


class ChartStep(NamedTuple):
    at: datetime
    value: float
    x: float
    y: float
    end_x: float  # the value held until here
    next_y: float | None  # None if no value follows


@dataclass(frozen=True)
class StepChart:
    low: float
    high: float
    last: float | None
    steps: list[ChartStep]


def step_chart(points: Sequence[tuple[datetime, float | None]]) -> StepChart | None:
    """Takes the oldest point first. A point with no value is a gap, and without any value there is no chart."""
    if not (values := [value for _, value in points if value is not None]):
        return None
    low, high, times = min(values), max(values), [at.timestamp() for at, _ in points]
    first, last = min(times), max(times)
    xs = [*(round(_LAST_X * _share(time, first, last, 0), 2) for time in times), 100]
    ys = [
        *(None if value is None else round(100 - 100 * _share(value, low, high, 0.5), 2) for _, value in points),
        None,
    ]
    steps = [
        ChartStep(at, value, xs[n], y, xs[n + 1], ys[n + 1])
        for n, (at, value) in enumerate(points)
        if value is not None and (y := ys[n]) is not None
    ]
    return StepChart(low, high, points[-1][1], steps)


def _share(value: float, low: float, high: float, if_equal: float) -> float:
    return (value - low) / (high - low) if high > low else if_equal
