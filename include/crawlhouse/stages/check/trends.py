"""A batch's rates, against the definition's limits and the crawl's own recent batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from crawlhouse.config.quality import QualitySettings, Trend
from crawlhouse.stages.check.findings import CheckResult

RECENT_BATCHES = 20
MIN_HISTORY = 5

Counts = Mapping[str, int]
Examples = Mapping[str, Sequence[tuple[str, object]] | None]  # of the rows behind a count


@dataclass(frozen=True)
class Rate:
    name: str
    part: str
    whole: str

    def of(self, counts: Counts, min_rows: int) -> float | None:
        """None where there are too few rows for a rate to mean anything."""
        return counts[self.part] / counts[self.whole] if (counts[self.whole] or 0) >= min_rows else None


_ERRORS = Rate("error rate", "errors", "requests")
_DUPLICATES = Rate("duplicate rate", "duplicates", "documents")
_REMOVALS = Rate("removal rate", "removed", "requests")


def _without_assets(counts: Counts) -> Counts:
    """The rates are of pages, and the many requests for their assets would hide a rise."""
    return {**counts, "requests": (counts["requests"] or 0) - (counts.get("asset_requests") or 0)}


def measure_trends(
    counts: Counts, history: Sequence[Counts], quality: QualitySettings, examples: Examples | None = None
) -> list[CheckResult]:
    # A missing URL that is asked for again is expected to fail, and says nothing about the batch.
    counts = {**counts, **{name: counts[name] - counts.get("still_missing", 0) for name in ("requests", "errors")}}
    counts, history = _without_assets(counts), list(map(_without_assets, history))
    limits: list[tuple[Trend, Rate, str, float, str]] = [
        ("error_rate", _ERRORS, "is within its limit", quality.max_error_rate, ""),
        ("duplicate_rate", _DUPLICATES, "is within its limit", quality.max_duplicate_rate, ""),
    ]
    for rate in (_ERRORS, _DUPLICATES, _REMOVALS):
        earlier = [share for batch in history if (share := rate.of(batch, quality.min_rows)) is not None]
        if len(earlier) >= MIN_HISTORY:
            usual = median(earlier)
            limits.append(("drift", rate, "has not drifted", usual + quality.max_drift, f", and {usual:.1%} is usual"))
    return [
        CheckResult.of(
            "batches",
            f"the {rate.name} {claim}",
            share <= limit,
            f"{share:.1%} of {counts[rate.whole]:,} {rate.whole}; the limit is {limit:.1%}{note}",
            (examples or {}).get(rate.part) or (),
            severity="error" if trend in quality.stop_on else "warning",
        )
        for trend, rate, claim, limit, note in limits
        if (share := rate.of(counts, quality.min_rows)) is not None
    ]
