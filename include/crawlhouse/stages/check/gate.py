"""Runs every check on a staged batch. Great Expectations judges each table, and SQL the rules between tables."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from crawlhouse.config.quality import QualitySettings
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Staged
from crawlhouse.stages.check.files import check_files
from crawlhouse.stages.check.findings import EXAMPLES, CheckResult
from crawlhouse.stages.check.records import attach_staged_records, check_records
from crawlhouse.stages.check.suites import check_rows
from crawlhouse.stages.check.trends import RECENT_BATCHES, Counts, measure_trends
from crawlhouse.stages.check.user_expectations import run_user_expectation
from crawlhouse.tables import BATCHES, COUNTS, PUBLISHED

_MEMORY = "400MB"  # DuckDB spills the rest
_WARCS = pa.schema([("warc_filename", pa.string()), ("size", pa.int64())])


def run_checks(batch: BatchContext, staged: Staged) -> list[CheckResult]:
    quality, kind = batch.definition.quality, batch.open.kind
    with Engine(_MEMORY) as engine:
        results, readable = [], []
        for name, files in staged.tables.items():
            paths = [batch.store.local(key, engine.scratch) for key in files.keys]
            of_files, table = check_files(PUBLISHED[name], paths, files.rows)
            results += of_files
            if table:
                engine.view(name, paths, PUBLISHED[name].schema)
                readable.append(table)
        if len(readable) < len(staged.tables):
            return results

        for table in readable:
            results += check_rows(engine, table, engine.count(table.name))
        _attach_warcs(engine, batch, staged)
        results += _check_references(engine, has_fetches=batch.open.has_fetches)
        if kind == "crawl" and max(staged.counts["requests"], staged.counts["documents"]) >= quality.min_rows:
            results += _check_trends(engine, staged.counts, _history(engine, batch), quality)
        if rules := batch.definition.extract.records:
            results += check_records(engine, rules, staged.fill_rates)
            attach_staged_records(engine, rules)
        results.sort(key=lambda result: list(PUBLISHED).index(result.finding.table))
        if kind != "purge":  # which no rule of a user's may hold up
            results += [run_user_expectation(engine, expectation) for expectation in quality.expectations]
        return results


def _check_references(engine: Engine, *, has_fetches: bool) -> Iterator[CheckResult]:
    rows = engine.select("stages/check/references", has_fetches=has_fetches, examples=EXAMPLES).fetchall()
    for table, rule, count, examples in rows:
        detail = f"{count:,} {'row fails' if count == 1 else 'rows fail'}" if count else ""
        yield CheckResult.of(table, rule, not count, detail, examples or ())


def _check_trends(engine: Engine, counts: Counts, history: list[Counts], quality: QualitySettings) -> list[CheckResult]:
    results = measure_trends(counts, history, quality)
    if all(result.finding.passed for result in results):
        return results
    rows = engine.select("stages/check/rate_examples", examples=EXAMPLES)
    return measure_trends(counts, history, quality, dict(zip(rows.columns, rows.fetchall()[0], strict=True)))


def _attach_warcs(engine: Engine, batch: BatchContext, staged: Staged) -> None:
    stored = batch.store.files(batch.crawl.warc_folder(batch.open.number))
    rows = [{"warc_filename": file.key, "size": file.size} for file in stored if file.key in staged.warcs]
    engine.load("warcs", pa.Table.from_pylist(rows, _WARCS))


def _history(engine: Engine, batch: BatchContext) -> list[Counts]:
    keys = [key for done in batch.head.commits[-RECENT_BATCHES:] for key in batch.crawl.parts(BATCHES.name, done)]
    engine.view("recent", [batch.store.local(key, engine.scratch) for key in keys], BATCHES.schema)
    counts = engine.db.view("recent").filter("kind = 'crawl'").select(*(each.name for each in COUNTS), "asset_requests")
    return list(counts.to_arrow_table().to_pylist())
