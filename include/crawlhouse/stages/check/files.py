"""The expectations on a staged table's columns and number of rows, which need only its files' footers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from crawlhouse.stages.check.findings import COLUMNS, ROW_COUNT, CheckResult
from crawlhouse.stages.check.validation import validate
from crawlhouse.system.columns import Table

_MATCH, _COUNT = "expect_table_columns_to_match_ordered_list", "expect_table_row_count_to_equal"
# Where the first release's tables end. A batch that an older release merged lacks the columns added since.
_ALWAYS_UP_TO = {
    "fetches": "warc_record_length",
    "documents": "markup_faults",
    "links": "fetched_at",
    "changes": "document_id",
}


def check_files(table: Table, paths: Sequence[Path], merged_rows: int) -> tuple[list[CheckResult], Table | None]:
    """Also gives the table with the columns that its files have, or None if no query can be trusted to read them."""
    layouts, rows, faults = {}, 0, []
    for path in paths:
        try:
            with pq.ParquetFile(path) as file:
                layouts[_typed_names(file.schema_arrow)] = path.name
                rows += file.metadata.num_rows
        except (pa.ArrowInvalid, FileNotFoundError):
            faults.append(f"{path.name} is missing, or is not Parquet")
    width = max([table.schema.names.index(_ALWAYS_UP_TO[table.name]) + 1, *map(len, layouts)])
    declared, is_counted = _typed_names(table.schema)[:width], False
    for found, name in layouts.items():
        matches, is_counted = _validate_shape(table.name, found, rows, declared, merged_rows)
        if not matches:
            differences = [
                *(f"lacks {column}" for column in declared if column not in found),
                *(f"has {column}" for column in found if column not in declared),
            ]
            faults.append(f"{name} {', '.join(differences) or 'has them in another order'}")
    results = [
        CheckResult.of(table.name, COLUMNS, not faults, f"{_MATCH}: {'; '.join(faults[:3]) or f'{width} columns'}"),
        CheckResult.of(table.name, ROW_COUNT, is_counted, f"{_COUNT}: {rows:,} of {merged_rows:,} rows"),
    ]
    return results, None if faults else Table(table.name, table.description, table.key, table.columns[:width])


@lru_cache(256)
def _validate_shape(
    name: str, found: tuple[str, ...], rows: int, declared: tuple[str, ...], merged_rows: int
) -> tuple[bool, bool]:
    frame = pd.DataFrame(np.broadcast_to(np.int8(0), (rows, len(found))), columns=list(found), copy=False)
    suite: list[tuple[str, dict[str, Any]]] = [
        (_MATCH, {"column_list": list(declared)}),
        (_COUNT, {"value": merged_rows}),
    ]
    columns, count = validate(name, frame, suite, explain=False)
    return columns.passed, count.passed


def _typed_names(schema: pa.Schema | pa.StructType) -> tuple[str, ...]:
    return tuple(f"{field.name} {_type_name(field.type)}" for field in schema)


def _type_name(kind: pa.DataType) -> str:
    """Writers differ in what they call a list's items."""
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(_typed_names(kind))}>"
    return f"list<{_type_name(kind.value_type)}>" if pa.types.is_list(kind) else str(kind)
