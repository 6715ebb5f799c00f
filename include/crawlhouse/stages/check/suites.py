"""Each table's built-in suite, made from its declaration in tables.py, and run on every one of its rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from crawlhouse.lake.engine import Engine
from crawlhouse.stages.check.findings import KEY, CheckResult
from crawlhouse.stages.check.validation import Verdict, validate
from crawlhouse.system.columns import Table
from crawlhouse.tables import FETCHES, LINKS
from crawlhouse.web.http.outcome import Outcome

CHUNK_ROWS = 1_000_000
_NOT_NULL = "expect_column_values_to_not_be_null"


@dataclass(frozen=True)
class _Rule:
    check: str
    type: str
    columns: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def expectation(self) -> tuple[str, Mapping[str, Any]]:
        columns = {"column_list": list(self.columns)} if self.columns[1:] else {"column": self.columns[0]}
        return self.type, {**columns, **self.options}


@dataclass
class Tally:
    """One expectation's verdicts on the chunks of a table, added up."""

    passed: bool = True
    raised: str | None = None
    judged: int = 0
    unexpected: int = 0
    examples: list[tuple[str | None, object]] = field(default_factory=list)

    def add(self, verdict: Verdict, chunk: pa.Table, url: str, columns: Sequence[str]) -> None:
        self.passed &= verdict.passed
        self.raised = self.raised or verdict.raised
        self.judged += verdict.judged
        self.unexpected += verdict.unexpected
        if verdict.raised is not None:  # the message may quote a row
            self.examples.insert(0, (None, verdict.raised))
        for row in verdict.unexpected_rows:
            values = tuple(chunk[name][row].as_py() for name in columns)
            self.examples.append((chunk[url][row].as_py(), values if values[1:] else values[0]))

    @property
    def detail(self) -> str:
        return (
            "could not be checked" if self.raised is not None else f"{self.unexpected:,} of {self.judged:,} rows fail"
        )


def url_column(table: str) -> str:
    return "source" if table == LINKS.name else "url"


def check_rows(engine: Engine, table: Table, rows: int) -> list[CheckResult]:
    """Takes the relation that has the table's name, and how many rows it has."""
    rules, url = list(_suite(table)), url_column(table.name)
    tallies = {rule.check: Tally() for rule in rules}
    valued = {name for rule in rules if rule.type != _NOT_NULL for name in rule.columns}
    for chunk in _chunks(engine, table, rules, valued | {url}, rows):
        frame = _frame(chunk, table)
        # An expectation takes milliseconds however few the rows, and one that skips nulls may have nothing to judge.
        due = [rule for rule in rules if rule.type == _NOT_NULL or _has_values(chunk, rule)]
        verdicts = validate(table.name, frame, [rule.expectation for rule in due], explain=False)
        for rule, verdict in zip(due, verdicts, strict=True):
            if not verdict.passed:
                (verdict,) = validate(table.name, frame, [rule.expectation])
            tallies[rule.check].add(verdict, chunk, url, rule.columns)
    results = []
    for rule in rules:
        tally = tallies[rule.check]
        tally.judged = rows
        detail = f"{rule.type}: {tally.detail}"
        results.append(CheckResult.of(table.name, rule.check, tally.passed, detail, tally.examples))
    return results


def _suite(table: Table) -> Iterator[_Rule]:
    for column in table.columns:
        name = column.name
        if column.required:
            yield _Rule(f"{name} is never null", _NOT_NULL, (name,))
        if column.between:
            low, high = column.between
            check = f"{name} is at least {low}" if high is None else f"{name} is from {low} to {high}"
            yield _Rule(check, "expect_column_values_to_be_between", (name,), {"min_value": low, "max_value": high})
        is_outcome = (table.name, name) == (FETCHES.name, "outcome")
        if known := [each.value for each in Outcome] if is_outcome else column.values:
            yield _Rule(f"{name} is known", "expect_column_values_to_be_in_set", (name,), {"value_set": list(known)})
    if table.key:
        kind = "expect_compound_columns_to_be_unique" if table.key[1:] else "expect_column_values_to_be_unique"
        yield _Rule(KEY, kind, table.key)


def _has_values(chunk: pa.Table, rule: _Rule) -> bool:
    return any(chunk[name].null_count < chunk.num_rows for name in rule.columns)


def _chunks(engine: Engine, table: Table, rules: list[_Rule], valued: set[str], rows: int) -> Iterator[pa.Table]:
    """Rows with the same key are in the same chunk. Of a column that is not `valued`, only the nulls are read."""
    names = dict.fromkeys(name for rule in rules for name in rule.columns)
    columns = [f'{_selected(table, name, name in valued)} AS "{name}"' for name in names]
    count, spread = math.ceil(rows / CHUNK_ROWS), table.key[0] if table.key else url_column(table.name)
    for n in range(count):
        share = f" WHERE hash({spread}) % {count} = {n}" if count > 1 else ""
        if chunk := engine.db.sql(f"SELECT {', '.join(columns)} FROM {table.name}{share}").to_arrow_table():
            yield chunk


def _selected(table: Table, name: str, is_valued: bool) -> str:
    if not is_valued:
        return f'CASE WHEN "{name}" IS NOT NULL THEN 1::TINYINT END'
    if table.column(name).type is float:  # pandas would take NaN for a null, and skip it
        return f"""if(isnan("{name}"), '-inf'::DOUBLE, "{name}")"""
    return f'"{name}"'


def _frame(chunk: pa.Table, table: Table) -> pd.DataFrame:
    """Keys and URLs are given as their numbers in a dictionary. That loses nothing, and is far faster in pandas."""
    for name in {*table.key, url_column(table.name)}:
        codes = pa.chunked_array([part.indices for part in chunk[name].dictionary_encode().chunks], pa.int32())
        chunk = chunk.set_column(chunk.schema.get_field_index(name), name, codes)
    return chunk.to_pandas(use_threads=False)
