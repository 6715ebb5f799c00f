"""The expectations that a definition adds. They see the rows themselves, a chunk of one column at a time."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from crawlhouse.config.quality import EXPECTATION_TYPES, Expectation, as_number
from crawlhouse.lake.engine import Engine, identifier, quote
from crawlhouse.stages.check.findings import CheckResult
from crawlhouse.stages.check.suites import Tally, url_column
from crawlhouse.stages.check.validation import validate

CHUNK_BYTES = 64_000_000
CHUNK_ROWS = 500_000


def run_user_expectation(engine: Engine, expectation: Expectation) -> CheckResult:
    arguments = expectation.arguments.given()
    if "value_set" in arguments and _column_type(engine, expectation) in ("bigint", "double"):
        arguments["value_set"] = list(map(as_number, arguments["value_set"]))
    suite = [(expectation.type, arguments)]
    if expectation.arguments.regex:  # matched in DuckDB, as a pattern can keep Python's engine busy for ever
        wanted = {"column": expectation.arguments.column, "value_set": ["_not_" not in expectation.type]}
        suite = [("expect_column_values_to_be_in_set", wanted)]
    tally, observed = Tally(), None
    for chunk in _chunks(engine, expectation):
        (verdict,) = validate(expectation.table, chunk.select([expectation.arguments.column]).to_pandas(), suite)
        tally.add(verdict, chunk, "_url", ["_value"])
        observed = verdict.observed
    passed, detail = _overall(expectation, tally, observed)
    listed = ", ".join(f"{name}={value}" for name, value in arguments.items())
    check = f"{expectation.type}({listed[:200]})"
    return CheckResult.of(expectation.table, check, passed, detail, tally.examples, expectation.severity)


def _overall(expectation: Expectation, tally: Tally, observed: object) -> tuple[bool, str]:
    if tally.raised is not None:
        return False, tally.detail
    if observed is not None and not EXPECTATION_TYPES[expectation.type].takes_mostly:
        return tally.passed, f"it is {observed}"
    if not tally.judged:
        return tally.passed, "no values"
    mostly = expectation.arguments.mostly
    share = (tally.judged - tally.unexpected) / tally.judged  # of the batch, not of each chunk
    return share >= (1 if mostly is None else mostly), tally.detail


def _column_type(engine: Engine, expectation: Expectation) -> str:
    column, table = identifier(expectation.arguments.column), identifier(expectation.table)
    return str(engine.db.sql(f"SELECT {column} FROM {table}").types[0].id)


def _chunks(engine: Engine, expectation: Expectation) -> Iterator[pa.Table]:
    """Beside what is judged, each row has the `_url` and the `_value` to show if it fails."""
    form, name = EXPECTATION_TYPES[expectation.type], identifier(expectation.arguments.column)
    column = value = f"t.{name}"
    if not form.holds:  # only whether it is null matters
        value = f"CASE WHEN {column} IS NOT NULL THEN 1::TINYINT END"
    elif regex := expectation.arguments.regex:
        value = f"regexp_matches({column}, {quote(regex)})"
    elif expectation.type.endswith("unique"):
        value = f"md5({column}::VARCHAR)"
    is_number = _column_type(engine, expectation) in (
        "bigint",
        "double",
        "boolean",
    )
    shown = column if is_number else f"left({column}::VARCHAR, 200)"
    select = f"SELECT {value} AS {name}, t.{url_column(expectation.table)} AS _url, {shown} AS _value"
    select += f" FROM {identifier(expectation.table)} t" + (f" WHERE {column} IS NOT NULL" if form.holds else "")
    chunk: list[pa.RecordBatch] = []
    size = rows = 0
    for batch in engine.db.sql(select).to_arrow_reader(2048):
        chunk.append(batch)
        size, rows = size + batch.nbytes, rows + batch.num_rows
        if form.by_row and (size >= CHUNK_BYTES or rows >= CHUNK_ROWS):
            yield pa.Table.from_batches(chunk)
            chunk, size, rows = [], 0, 0
    if rows:
        yield pa.Table.from_batches(chunk)
