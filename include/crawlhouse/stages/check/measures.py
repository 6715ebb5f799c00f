"""Reduces a staged table to a few figures, so that judging it costs the same for ten rows as for ten million."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from crawlhouse.lake.engine import Engine, query
from crawlhouse.system.columns import Table

COLUMNS = "the files have the declared columns"
ROW_COUNT = "the files have the rows that were merged"
KEY = "the key is unique"
MANDATORY_CHECKS = (COLUMNS, ROW_COUNT, KEY)  # readers rely on these, so nobody can waive them


@dataclass(frozen=True)
class Measure:
    """A figure, and the bounds that it is expected to keep. By default it counts faults."""

    table: str
    check: str
    least: float
    most: float
    detail: str
    floor: float = -math.inf
    ceiling: float = 0
    severity: Literal["error", "warning"] = "error"


def faults(table: str, check: str, count: int, example: str | None = None) -> Measure:
    detail = f"{count:,} {'row fails' if count == 1 else 'rows fail'}" + (
        f", such as {example[:200]}" if example else ""
    )
    return Measure(table, check, count, count, detail if count else "")


def measure_files(table: Table, paths: Sequence[Path], merged_rows: int) -> list[Measure]:
    """From the files' footers alone."""
    declared = [f"{field.name} {_type_name(field.type)}" for field in table.schema]
    wrong, rows = [], 0
    for path in paths:
        try:
            with pq.ParquetFile(path) as file:
                found = [f"{field.name} {_type_name(field.type)}" for field in file.schema_arrow]
                rows += file.metadata.num_rows
        except (pa.ArrowInvalid, FileNotFoundError):
            wrong.append(f"{path.name} is missing, or is not Parquet")
            continue
        if found != declared:
            differences = [
                *(f"lacks {column}" for column in declared if column not in found),
                *(f"has {column}" for column in found if column not in declared),
            ]
            wrong.append(f"{path.name} {', '.join(differences) or 'has them in another order'}")
    return [
        Measure(table.name, COLUMNS, len(wrong), len(wrong), "; ".join(wrong[:3])),
        Measure(table.name, ROW_COUNT, rows, rows, f"{rows:,} of {merged_rows:,} rows", merged_rows, merged_rows),
    ]


def measure_rows(engine: Engine, table: Table) -> list[Measure]:
    """The key, nulls and ranges of the relation that has the table's name."""
    required = [column.name for column in table.columns if column.required]
    ranges = {column.name: column.between for column in table.columns if column.between}
    figures = [
        *(f'count(*) - count("{name}")' for name in required),
        *(f'[min("{name}"), max("{name}")]' for name in ranges),
    ]
    row = engine.db.execute(f"SELECT {', '.join(figures)} FROM {table.name}").fetchall()[0]
    measures = [faults(table.name, f"{name} is never null", nulls) for name, nulls in zip(required, row, strict=False)]
    for (name, (low, high)), (least, most) in zip(ranges.items(), row[len(required) :], strict=True):
        if least is not None:
            check = f"{name} is at least {low}" if high is None else f"{name} is from {low} to {high}"
            ceiling = math.inf if high is None else high
            measures.append(Measure(table.name, check, least, most, f"from {least:g} to {most:g}", low, ceiling))
    if table.key:
        key = ", ".join(table.key)
        engine.db.execute(f"CREATE OR REPLACE VIEW keyed AS SELECT row({key}) AS key FROM {table.name}")
        measures.append(faults(table.name, KEY, *engine.db.execute(query("stages/check/doubled_keys")).fetchall()[0]))
    return measures


def measure_references(engine: Engine, *, has_fetches: bool) -> list[Measure]:
    rows = engine.records("stages/check/references", has_fetches=has_fetches)
    return [faults(row["table_name"], row["rule"], row["failing"], row["example"]) for row in rows]


def _type_name(kind: pa.DataType) -> str:
    """Writers differ in what they call a list's items."""
    return f"list<{_type_name(kind.value_type)}>" if pa.types.is_list(kind) else str(kind)
