"""Each table's expectations, which come from its declared schema."""

from __future__ import annotations

import os

os.environ["GX_ANALYTICS_ENABLED"] = "false"  # read as the library is imported

import great_expectations as gx
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.expectation import Expectation

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Finding
from crawlhouse.lake.schema import Table


def validate(engine: Engine, table: Table) -> list[Finding]:
    """Check the relation that has the table's name."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    source = context.data_sources.add_pandas("staged").add_dataframe_asset(table.name)
    frame = engine.db.execute(f"SELECT {', '.join(_projection(table))} FROM {table.name}").df()
    batch = source.add_batch_definition_whole_dataframe("batch").get_batch({"dataframe": frame})
    results = batch.validate(gx.ExpectationSuite(table.name, list(_expectations(table))), result_format="BASIC")
    return [
        Finding(
            table=table.name,
            check=result.expectation_config.description,
            severity="error",
            passed=bool(result.success),
            detail=f"{result.result.get('unexpected_count')} of {len(frame)} rows fail",
        )
        for result in results.results
    ]


def _projection(table: Table) -> list[str]:
    """Text that is only checked for being there is reduced to a flag, so that memory does not grow with it."""
    selected = [f"hash({', '.join(table.key)}) AS key"] if table.key else []
    for column in table.columns:
        if column.values or column.between:
            selected.append(f'"{column.name}"')
        elif column.required:
            selected.append(f'CASE WHEN "{column.name}" IS NOT NULL THEN 1::TINYINT END AS "{column.name}"')
    return selected


def _expectations(table: Table) -> list[Expectation]:
    expect = gx.expectations
    suite: list[Expectation] = []
    if table.key:
        suite.append(expect.ExpectColumnValuesToBeUnique(column="key", description=f"{', '.join(table.key)} is unique"))
    for column in table.columns:
        name = column.name
        if column.required:
            suite.append(expect.ExpectColumnValuesToNotBeNull(column=name, description=f"{name} is never null"))
        if column.values:
            values = list(column.values)
            suite.append(
                expect.ExpectColumnValuesToBeInSet(column=name, value_set=values, description=f"{name} is known")
            )
        if column.between:
            low, high = column.between
            suite.append(
                expect.ExpectColumnValuesToBeBetween(
                    column=name, min_value=low, max_value=high, description=f"{name} is in range"
                )
            )
    return suite
