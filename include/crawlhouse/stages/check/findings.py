"""A check's result. Its finding is kept for ever, so the rows that fail are kept apart, where a purge reaches them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Literal, NamedTuple

from crawlhouse.lake.head import Finding, OpenBatch
from crawlhouse.lake.stores import Store

COLUMNS = "the files have the declared columns"
ROW_COUNT = "the files have the rows that were merged"
KEY = "the key is unique"
MANDATORY_CHECKS = (COLUMNS, ROW_COUNT, KEY)  # readers rely on these, so nobody can waive them

EXAMPLES = 100  # for each check
_EXAMPLES_IN_A_MESSAGE = 3
_MAX_URL, _MAX_VALUE = 500, 200
_QUOTED_ROWS = re.compile(r"(, such as |^found |(?<=could not be checked): ).*", re.DOTALL)


class FailingRow(NamedTuple):
    table: str
    check: str
    url: str
    value: str


@dataclass(frozen=True)
class CheckResult:
    finding: Finding  # holds no URL and no row's value
    rows: Sequence[FailingRow] = ()

    @classmethod
    def of(
        cls,
        table: str,
        check: str,
        passed: bool,
        detail: str,
        examples: Sequence[tuple[str | None, object]] = (),
        severity: Literal["error", "warning"] = "error",
    ) -> CheckResult:
        """`examples` are the URL and the value of rows that fail."""
        rows = [
            FailingRow(table, check, (url or "")[:_MAX_URL], _shown(value))
            for url, value in (() if passed else examples[:EXAMPLES])
        ]
        return cls(Finding(table=table, check=check, severity=severity, passed=passed, detail=detail), rows)


def save_failing_rows(store: Store, batch: OpenBatch, rows: Sequence[FailingRow]) -> None:
    store.put(_key(batch), json.dumps(rows).encode())


def failing_rows(store: Store, batch: OpenBatch | None) -> list[FailingRow]:
    """They go with the batch's staging folder, when it is published or discarded."""
    findings = batch.staged.findings if batch and batch.staged else None
    if batch is None or all(finding.passed for finding in findings or ()):
        return []
    return [FailingRow(*row) for row in json.loads(store.get(_key(batch)) or "[]")]


def list_rows(rows: Iterable[FailingRow], most: int = _EXAMPLES_IN_A_MESSAGE) -> str:
    """A line for each of the first rows of each check."""
    shown = (row for _, alike in groupby(rows, lambda row: (row.table, row.check)) for row in islice(alike, most))
    return "".join(f'\n  {row.table}, "{row.check}": {row.url or "no URL"} has {row.value}' for row in shown)


def without_rows(finding: Finding) -> Finding:
    """An older release quoted URLs and values in a finding's detail."""
    return finding.but(detail=_QUOTED_ROWS.sub("", finding.detail))


def _key(batch: OpenBatch) -> str:
    return f"{batch.folder}/failing-rows.json"


def _shown(value: object) -> str:
    """A text is quoted, with its control characters escaped, as it comes from a page and goes to a terminal."""
    text = "null" if value is None else repr(value) if isinstance(value, str | tuple | list) else str(value)
    return text if len(text) <= _MAX_VALUE else f"{text[:_MAX_VALUE]}…"
