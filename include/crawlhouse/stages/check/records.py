"""Warns of record fields that are not being filled, and makes the views that expectations on records read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from crawlhouse.config.records import RecordRule
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import FillRate
from crawlhouse.lake.record_views import record_view
from crawlhouse.stages.check.findings import EXAMPLES, CheckResult

_MIN_PAGES = 3  # a field that fewer lack may simply not be on them


def check_records(engine: Engine, rules: Mapping[str, RecordRule], rates: Sequence[FillRate]) -> Iterator[CheckResult]:
    """Takes the staged `documents`."""
    ((count, examples),) = engine.select("stages/check/record_errors", examples=EXAMPLES).fetchall()
    detail = f"{count:,} {'page has' if count == 1 else 'pages have'} a records_error" if count else ""
    yield CheckResult.of("documents", "every page's records were read", not count, detail, examples or (), "warning")
    for rate in rates:
        if not ((field := rules[rate.name].fields.get(rate.field)) and field.optional):
            is_filled = not rate.emptied and (rate.filled > 0 or rate.pages < _MIN_PAGES)
            check = f"the field {rate.name}.{rate.field} is filled"
            yield CheckResult.of("documents", check, is_filled, _in_words(rate), severity="warning")


def attach_staged_records(engine: Engine, rules: Mapping[str, RecordRule]) -> None:
    engine.run("stages/check/records")
    for name, rule in rules.items():
        engine.db.execute(record_view(name, [(key, field.column_type) for key, field in rule.fields.items()]))


def _in_words(rate: FillRate) -> str:
    parts = [f"in {rate.filled:,} of {rate.records:,} records"]
    parts += [f"not of its type in {rate.invalid:,}"] if rate.invalid else []
    parts += [f"gone from {rate.emptied:,} of {rate.pages:,} pages"] if rate.emptied else []
    return "; ".join(parts)
