"""Each table's built-in suite. It runs on a small frame: a row for each measure, and a column for each set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from crawlhouse.fetching.outcome import Outcome
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Finding
from crawlhouse.lake.schema import Table
from crawlhouse.lake.tables import FETCHES
from crawlhouse.quality.library import validate
from crawlhouse.quality.measures import Measure

_AT_LEAST = "expect_column_pair_values_a_to_be_greater_than_b"
_BOUNDS = [
    (_AT_LEAST, {"column_A": greater, "column_B": lesser, "or_equal": True})
    for greater, lesser in (("least", "floor"), ("ceiling", "most"))
]


def distinct_values(engine: Engine, table: Table) -> dict[str, list[str]]:
    """Of the columns that have a set. Any set is far smaller than the limit, so a stranger is never cut off."""
    relation = engine.db.view(table.name)
    return {name: [row[0] for row in relation.select(name).distinct().limit(1000).fetchall()] for name in _sets(table)}


def judge(table: Table, measures: Sequence[Measure], distinct: Mapping[str, list[str]]) -> list[Finding]:
    figures = {
        name: pd.Series([getattr(measure, name) for measure in measures], dtype=float)
        for name in ("least", "most", "floor", "ceiling")
    }
    # Shorter columns are padded with nulls, which these expectations skip.
    frame = pd.DataFrame(figures | {name: pd.Series(values, dtype=object) for name, values in distinct.items()})
    sets: list[tuple[str, Mapping[str, Any]]] = [
        ("expect_column_values_to_be_in_set", {"column": name, "value_set": _sets(table)[name]}) for name in distinct
    ]
    low, high, *known = validate(table.name, frame, [*_BOUNDS, *sets], list_rows=True)
    raised, failing = low.raised or high.raised, {*low.unexpected_rows, *high.unexpected_rows}
    findings = [
        Finding(
            table=table.name,
            check=measure.check,
            severity=measure.severity,
            passed=not raised and row not in failing,
            detail=f"could not be checked: {raised}" if raised else measure.detail,
        )
        for row, measure in enumerate(measures)
    ]
    for (name, values), verdict in zip(distinct.items(), known, strict=True):
        strangers = ", ".join(repr(values[row][:50]) for row in verdict.unexpected_rows[:5])
        detail = f"could not be checked: {verdict.raised}" if verdict.raised else strangers and f"found {strangers}"
        findings.append(
            Finding(table=table.name, check=f"{name} is known", severity="error", passed=verdict.passed, detail=detail)
        )
    return findings


def _sets(table: Table) -> dict[str, list[str]]:
    declared = {column.name: list(column.values) for column in table.columns if column.values}
    return declared | ({"outcome": [outcome.value for outcome in Outcome]} if table is FETCHES else {})
