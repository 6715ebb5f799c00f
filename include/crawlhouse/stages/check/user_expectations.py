"""The expectations that a definition adds. They see the rows themselves, a chunk of one column at a time."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from crawlhouse.config.quality import EXPECTATION_TYPES, Expectation
from crawlhouse.lake.engine import Engine, quote
from crawlhouse.lake.head import Finding
from crawlhouse.stages.check.validation import Verdict, validate

CHUNK_BYTES = 16_000_000
CHUNK_ROWS = 500_000


def run_user_expectation(engine: Engine, expectation: Expectation) -> Finding:
    arguments = expectation.arguments.given()
    suite = [(expectation.type, arguments)]
    if expectation.arguments.regex:  # matched in DuckDB, as a pattern can keep Python's engine busy for ever
        wanted = {"column": expectation.arguments.column, "value_set": ["_not_" not in expectation.type]}
        suite = [("expect_column_values_to_be_in_set", wanted)]
    verdicts = [validate(expectation.table, chunk.to_pandas(), suite)[0] for chunk in _chunks(engine, expectation)]
    passed, detail = _overall(expectation, verdicts)
    listed = ", ".join(f"{name}={value}" for name, value in arguments.items())
    check = f"{expectation.type}({listed[:200]})"
    return Finding(table=expectation.table, check=check, severity=expectation.severity, passed=passed, detail=detail)


def _overall(expectation: Expectation, verdicts: list[Verdict]) -> tuple[bool, str]:
    if raised := next((verdict.raised for verdict in verdicts if verdict.raised is not None), None):
        return False, f"could not be checked: {raised}"
    if not verdicts:
        return True, "no values"
    if not EXPECTATION_TYPES[expectation.type].takes_mostly:
        return verdicts[0].passed, f"it is {verdicts[0].observed}"
    judged, unexpected = sum(each.judged for each in verdicts), sum(each.unexpected for each in verdicts)
    mostly = expectation.arguments.mostly
    passed = (judged - unexpected) / judged >= (1 if mostly is None else mostly)  # of the batch, not of each chunk
    return passed, f"{unexpected:,} of {judged:,} rows fail"


def _chunks(engine: Engine, expectation: Expectation) -> Iterator[pa.Table]:
    form, column = EXPECTATION_TYPES[expectation.type], f'"{expectation.arguments.column}"'
    if not form.holds:  # only whether it is null matters
        select = f"SELECT CASE WHEN {column} IS NOT NULL THEN 1::TINYINT END AS {column} FROM {expectation.table}"
    else:
        value = f"md5({column}::VARCHAR)" if expectation.type.endswith("unique") else column
        if regex := expectation.arguments.regex:
            value = f"regexp_matches({column}, {quote(regex)})"
        select = f"SELECT {value} AS {column} FROM {expectation.table} t WHERE t.{column} IS NOT NULL"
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
