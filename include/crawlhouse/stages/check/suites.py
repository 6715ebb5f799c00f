"""The built-in suite. It runs on a small frame, with a row for each measure and for each value of a column with a set.

The library's cost is for each expectation and hardly for each row, so all the tables share three.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Finding
from crawlhouse.stages.check.measures import Measure
from crawlhouse.stages.check.validation import validate
from crawlhouse.system.columns import Table
from crawlhouse.tables import FETCHES
from crawlhouse.web.http.outcome import Outcome

_AT_LEAST = "expect_column_pair_values_a_to_be_greater_than_b"
_BOUNDS: list[tuple[str, Mapping[str, Any]]] = [
    (_AT_LEAST, {"column_A": greater, "column_B": lesser, "or_equal": True})
    for greater, lesser in (("least", "floor"), ("ceiling", "most"))
]


@dataclass(frozen=True)
class ValueSet:
    """The values that a column may have, and those that it has."""

    table: str
    column: str
    allowed: list[str]
    found: list[str]

    def label(self, value: str) -> str:
        return f"{self.table}.{self.column}={value}"


def value_sets(engine: Engine, table: Table) -> list[ValueSet]:
    """Any allowed set is far smaller than the query's limit, so an unknown value is never missed."""
    sets = {column.name: list(column.values) for column in table.columns if column.values}
    sets |= {"outcome": [outcome.value for outcome in Outcome]} if table is FETCHES else {}
    distinct = 'SELECT DISTINCT "{0}" FROM {1} WHERE "{0}" IS NOT NULL LIMIT 1000'.format
    return [
        ValueSet(
            table.name, name, allowed, [row[0] for row in engine.db.execute(distinct(name, table.name)).fetchall()]
        )
        for name, allowed in sets.items()
    ]


def judge(measures: Sequence[Measure], sets: Sequence[ValueSet] = ()) -> list[Finding]:
    figures = {
        name: pd.Series([getattr(measure, name) for measure in measures], dtype=float)
        for name in ("least", "most", "floor", "ceiling")
    }
    labels = [each.label(value) for each in sets for value in each.found]
    allowed = [each.label(value) for each in sets for value in each.allowed]
    # Shorter columns are padded with nulls, which these expectations skip.
    frame = pd.DataFrame(figures | {"label": pd.Series(labels, dtype=object)})
    in_set = ("expect_column_values_to_be_in_set", {"column": "label", "value_set": allowed})
    low, high, known = verdicts = validate("built-in", frame, [*_BOUNDS, in_set], list_rows=True)
    raised = next((f"could not be checked: {each.raised}" for each in verdicts if each.raised is not None), None)
    failing, unknown = {*low.unexpected_rows, *high.unexpected_rows}, {labels[row] for row in known.unexpected_rows}
    findings = [
        Finding(
            table=measure.table,
            check=measure.check,
            severity=measure.severity,
            passed=not raised and row not in failing,
            detail=raised or measure.detail,
        )
        for row, measure in enumerate(measures)
    ]
    for each in sets:
        unknown_values = [repr(value[:50]) for value in each.found if each.label(value) in unknown]
        detail = raised or (f"found {', '.join(unknown_values[:5])}" if unknown_values else "")
        findings.append(
            Finding(
                table=each.table, check=f"{each.column} is known", severity="error", passed=not detail, detail=detail
            )
        )
    return findings
