"""Explains why a run stored nothing."""

from __future__ import annotations

import re
from http import HTTPStatus
from typing import Any

from crawlhouse.lake.head import OpenBatch
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.views import open_views
from crawlhouse.query.why import in_words, outcome_in_words

_REASONS_SHOWN = 5
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}
_CAUSES = {
    "unchanged": "it has not changed",
    "redirect": "it redirects",
    "host": "its host could not be asked: {}",
    "listing": "it is a {}, which gives only links",
    "unwanted_type": "its type ({}) is not kept (extract.types)",
    "failed": "the request failed: {}",
    "waiting": "it waits for a later batch",
}


def explain_empty_run(crawl: Crawl, first: OpenBatch | None) -> list[str]:
    """The commonest reasons, each with an example. `first` is the run's first batch, if it had any."""
    if first is None and crawl.log.read().paused:
        return ["Nothing was stored, as the crawl is paused."]
    with open_views(crawl.lake, [crawl]) as views:
        since, batch = (first.opened_at, first.number) if first else (None, None)
        rows = views.records("query/empty_run", since=since, batch=batch, limit=_REASONS_SHOWN)
    lines = [f"  {_urls(row['urls'])}, such as {row['example']}: {_reason(row)}." for row in rows]
    if first is None:
        advice = "" if rows else f" `crawlhouse revisit {crawl.name}` queues the pages that may have changed."
        return [f"Nothing was stored, as nothing was due.{advice}", *lines]
    return ["Nothing was stored." + (" The commonest reasons:" if rows else " No page was due."), *lines]


def _urls(count: int) -> str:
    return "1 URL" if count == 1 else f"{count:,} URLs"


def _reason(row: dict[str, Any]) -> str:
    cause, detail = row["cause"], row["detail"] or "unknown"
    if cause == "failed" and (trouble := outcome_in_words(detail, row["error"])):
        return trouble
    if cause == "failed" and (status := re.fullmatch(r"(?!challenge)\w+ \((\d+)\)", detail)):
        return f"the server answered {status[1]}{_PHRASES.get(int(status[1]), '')}"
    if cause == "failed" and row["error"]:
        detail += f" ({row['error']})"
    return _CAUSES[cause].format(detail) if cause in _CAUSES else in_words(detail)
