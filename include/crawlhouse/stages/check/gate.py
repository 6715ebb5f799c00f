"""Runs every check on a staged batch. DuckDB computes the measures, and Great Expectations validates them."""

from __future__ import annotations

import pyarrow as pa

from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Finding, Staged
from crawlhouse.stages.check.measures import COLUMNS, Measure, measure_files, measure_references, measure_rows
from crawlhouse.stages.check.suites import judge, value_sets
from crawlhouse.stages.check.trends import RECENT_BATCHES, Counts, measure_trends
from crawlhouse.stages.check.user_expectations import run_user_expectation
from crawlhouse.tables import BATCHES, COUNTS, PUBLISHED

_MEMORY = "400MB"  # DuckDB spills the rest
_WARCS = pa.schema([("warc_filename", pa.string()), ("size", pa.int64())])


def run_checks(batch: BatchContext, staged: Staged) -> list[Finding]:
    tables, quality = [PUBLISHED[name] for name in staged.tables], batch.definition.quality
    with Engine(_MEMORY) as engine:
        measures: list[Measure] = []
        paths = {
            name: [batch.store.local(key, engine.scratch) for key in files.keys]
            for name, files in staged.tables.items()
        }
        for table in tables:
            measures += measure_files(table, paths[table.name], staged.tables[table.name].rows)
        if any(measure.check == COLUMNS and measure.most for measure in measures):  # no query can be trusted to run
            return judge(measures)

        for table in tables:
            engine.view(table.name, paths[table.name], table.schema)
            measures += measure_rows(engine, table)
        _attach_warcs(engine, batch, staged)
        measures += measure_references(engine, has_fetches=batch.open.kind == "crawl")
        if (
            batch.open.kind == "crawl"
            and max(staged.counts["requests"], staged.counts["documents"]) >= quality.min_rows
        ):
            measures += measure_trends(staged.counts, _history(engine, batch), quality)
        findings = judge(measures, [each for table in tables for each in value_sets(engine, table)])
        findings.sort(key=lambda finding: list(PUBLISHED).index(finding.table))
        return findings + [run_user_expectation(engine, expectation) for expectation in quality.expectations]


def _attach_warcs(engine: Engine, batch: BatchContext, staged: Staged) -> None:
    stored = batch.store.files(batch.crawl.warc_folder(batch.open.number))
    rows = [{"warc_filename": file.key, "size": file.size} for file in stored if file.key in staged.warcs]
    engine.load("warcs", pa.Table.from_pylist(rows, _WARCS))


def _history(engine: Engine, batch: BatchContext) -> list[Counts]:
    keys = [key for done in batch.head.commits[-RECENT_BATCHES:] for key in batch.crawl.parts(BATCHES.name, done)]
    engine.view("recent", [batch.store.local(key, engine.scratch) for key in keys], BATCHES.schema)
    counts = engine.db.view("recent").filter("kind = 'crawl'").select(*(column.name for column in COUNTS))
    return list(counts.to_arrow_table().to_pylist())
