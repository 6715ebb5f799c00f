"""Explains why a URL was or was not stored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from crawlhouse.frontier.scope import stored_scope
from crawlhouse.frontier.visit import FORBIDDEN_ADDRESS
from crawlhouse.lake.head import stored_definition
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.state import UrlKind
from crawlhouse.lake.views import open_views
from crawlhouse.query.typed_urls import url_in
from crawlhouse.urls import host_of, key_of, typed_url
from crawlhouse.web.http.outcome import Outcome

_REASONS = {
    "scope.stay_on": "it is outside every seed's scope (scope.stay_on)",
    "scope.exclude": "it is excluded by a pattern in scope.exclude",
    "scope.drop_parameters": "it has a query parameter that is now dropped (scope.drop_parameters)",
    "render": "it is a route within a page, and its host is no longer rendered (render.when)",
    "scope.include": "it matches no pattern in scope.include",
    "scope.max_depth": "it is more links from its seed than max_depth allows (scope.max_depth, or the seed's own)",
    "scope.max_pages": "the crawl has used up scope.max_pages",
    "scope.max_pages_per_host": "its host has used up scope.max_pages_per_host",
    "selection.max_detours": "it lies behind too many irrelevant pages in a row (selection.max_detours)",
    "max_pages of its seed": "its seed has used up its max_pages",
    "extract.types": "its extension is of a type that is not kept (extract.types)",
    "seeds": "its seed is no longer in the seed table, or is switched off (seeds)",
    "nofollow": "every link to it is marked nofollow",
    "too many redirects": "it lies at the end of too many redirects",
    "scope.sitemaps": "feeds are not looked for (scope.sitemaps)",
    "too many feeds": "its host has more feeds than are read",
    "held back": "its host showed a notice in its place (quality.hold_sick_hosts)",
    "purged": "it was purged, and is never fetched again",
    "noindex": "the page asks not to be indexed (noindex)",
    "opted_out": "the page opts out of AI training (extract.skip_opted_out)",
    "type": "HTML is read only for its links (extract.types)",
    "fetch.assets": "assets are no longer kept (fetch.assets)",
    "fetch.max_assets": "the crawl has used up fetch.max_assets",
    "unwanted_type": "it is a web page, a sound or a video",
    "robots.txt": "the site's robots.txt disallows it",
    FORBIDDEN_ADDRESS: f"its address is not public, and not in {FORBIDDEN_ADDRESS}",
}
_RENDER_OUTCOMES: dict[str, str] = {
    Outcome.render_failed: "the browser could not render it",
    Outcome.render_incomplete: "a request that it needs for rendering failed",
    Outcome.render_postponed: "its rendering had to wait for another batch",
}


@dataclass(frozen=True)
class Explanation:
    crawl: str
    url: str
    verdict: str
    details: list[str]
    is_stored: bool = False
    was_asked: bool = False


def why(lake: Lake, given: str, crawls: Sequence[Crawl] | None = None) -> list[Explanation]:
    typed_url(given)  # a bad URL is refused even in an empty lake
    crawls = lake.crawls() if crawls is None else crawls
    urls = {crawl.name: url_in(crawl, given) for crawl in crawls}
    known: dict[str, Explanation] = {}
    with open_views(lake, crawls) as views:
        for url in set(urls.values()):
            rows = views.records("query/why", url=url, host_key=key_of(host_of(url)), url_key=key_of(url))
            known |= {row["crawl"]: _explain(lake, url, row) for row in rows if urls[row["crawl"]] == url}
    return [
        known.get(crawl.name) or Explanation(crawl.name, urls[crawl.name], _unseen(crawl, urls[crawl.name]), [])
        for crawl in crawls
    ]


def in_words(reason: str | None) -> str:
    if reason and reason.startswith("trap "):
        return f"pages like {reason.removeprefix('trap ')} stopped giving new content (scope.trap_after)"
    return _REASONS.get(reason or "", reason or "")


def outcome_in_words(outcome: str | None, error: str | None) -> str | None:
    """What kept a page from being rendered. None for any other outcome."""
    words = _RENDER_OUTCOMES.get(outcome or "")
    return f"{words} ({error})" if words and error else words


def _explain(lake: Lake, url: str, row: dict[str, Any]) -> Explanation:
    asset, kept = row["asset"], row["kept_asset"]
    if kept and row["fetched_at"] is None and row["state"] in (None, "skipped"):  # a link to an image is skipped
        details = list(_asset_details(kept, asset))
        return Explanation(row["crawl"], url, _asset_verdict(kept, asset), details, was_asked=asset is not None)
    if row["state"] is None:
        start = "Stored as an asset," if asset["is_stored"] else "Not stored: it was only fetched as an asset,"
        return Explanation(row["crawl"], url, f"{start} for rendering {asset['page_url']}", [_last_answer(asset)])
    details = [*_details(row), *_rendering(lake.crawl(row["crawl"]), row)]
    if kept:
        details.append(f"It is an asset too. {_asset_verdict(kept, asset)}")
    elif asset:
        details.append(f"It was fetched as an asset, for rendering {asset['page_url']}")
    is_stored, was_asked = row["batch"] is not None, row["fetched_at"] is not None
    return Explanation(row["crawl"], url, _verdict(row), details, is_stored, was_asked)


def _asset_verdict(kept: dict[str, Any], last_fetch: dict[str, Any] | None) -> str:
    state, reason = kept["state"], in_words(kept["reason"])
    if state == "stored":
        return f"Stored as an asset at {_time(kept['stored_at'])}."
    if state == "redirected":
        target = last_fetch and last_fetch["redirect_to"]
        return f"An asset that redirects to {target or 'a purged URL.'}"
    if state == "queued":
        return f"Queued as an asset, after: {reason}." if reason else "Queued as an asset, for a later batch."
    return f"Not stored as an asset: {'the request ended in ' * (state == 'failed')}{reason}."


def _asset_details(kept: dict[str, Any], last_fetch: dict[str, Any] | None) -> Iterator[str]:
    if kept["page_url"]:
        yield f"First needed by {kept['page_url']}"
    if last_fetch:
        yield _last_answer(last_fetch)
    if kept["stored_at"] and kept["state"] not in ("stored", "redirected"):
        yield f"What it gave at {_time(kept['stored_at'])} is still stored."
    if kept["state"] == "queued" and kept["not_before"]:
        yield f"Its next try is after {_time(kept['not_before'])}."


def _verdict(row: dict[str, Any]) -> str:
    state, reason = row["state"], in_words(row["reason"])
    if row["duplicate_of"]:
        return f"Stored in batch {row['batch']}, as a duplicate ({row['duplicate_kind']}) of {row['duplicate_of']}"
    if row["batch"] is not None:
        return f"Stored in batch {row['batch']}" + (
            f", with no text: {row['extract_error']}" if row["extract_error"] else "."
        )
    if state in ("skipped", "capped", "blocked"):
        return f"Not fetched: {reason}."
    if trouble := outcome_in_words(row["outcome"], row["error"]):
        return f"{'Queued to be tried again' if state == 'queued' else 'Not stored'}: {trouble}."
    if state == "queued":
        return f"Queued to be tried again, after: {reason}." if reason else "Queued for a later batch."
    if state == "failed":
        return f"Not stored: the request ended in {reason}."
    if row["kind"] == UrlKind.CHECK_ONLY and not row["redirect_to"]:
        return "Not stored: it is outside the scope, and was only checked (scope.check_links)."
    if row["redirect_to"]:
        return f"Not stored here: it redirects to {row['redirect_to']}"
    if row["outcome"] == "unwanted_type":
        return f"Not stored: its type ({row['content_type'] or 'unknown'}) is not kept (extract.types)."
    if row["kind"] != UrlKind.PAGE:
        return f"Read as a {row['kind']}, which gives links and no document."
    return f"Not stored: {in_words(row['left_out'] or row['change_reason'])}."


def _details(row: dict[str, Any]) -> Iterator[str]:
    yield from (f"{name.title()}: {row[name]}" for name in ("title", "headline", "author") if row[name])
    yield "It is a seed." if row["seed"] == row["url"] else f"Depth {row['depth']} from the seed {row['seed']}"
    if row["referrer"]:
        yield f"First linked from {row['referrer']}"
    if row["fetched_at"]:
        yield _last_answer(row)
    if row["held"] and row["state"] != "skipped":
        yield f"It is no longer asked for: {in_words(row['held'])}."
    if row["reason"] == "held back":
        yield "Its last answer was held back, as its host is sick (quality.hold_sick_hosts)."
    if row["change"] == "removed":
        yield f"An earlier version was removed: {row['change_reason']}."
    if row["state"] == "queued" and row["not_before"]:
        yield f"Its next try is after {_time(row['not_before'])}."
    if row["host_error"]:
        yield f"Its host is failing ({row['host_error']}), and is next asked after {_time(row['host_next_allowed'])}."


def _last_answer(fetch: dict[str, Any]) -> str:
    answer = " ".join(str(part) for part in (fetch["outcome"], fetch["status"], fetch["error"]) if part)
    return f"Last asked for at {_time(fetch['fetched_at'])}: {answer}"


def _rendering(crawl: Crawl, row: dict[str, Any]) -> Iterator[str]:
    trouble = outcome_in_words(row["outcome"], row["error"])
    if trouble and row["batch"] is not None:
        yield f"The stored version stays, because on its last visit {trouble}."
    if row["rendered"] or (row["was_run"] and not trouble):
        yield "It was rendered in a browser."
    elif row["is_shell"]:
        yield "It is empty until JavaScript runs, and was not rendered (render.when, or --render auto)."
    elif row["batch"] is not None and stored_definition(crawl.log.read().definition).renders:
        yield "It was not rendered, and is stored as its server sent it."
    for request in row["refused_requests"] or ():
        yield f"It asked in vain for {request['url']}: {in_words(request['reason'])}"


def _unseen(crawl: Crawl, url: str) -> str:
    head = crawl.log.read()
    scope = stored_scope(crawl, head) if head.definition else None
    if scope and url in scope.purged:
        return f"Not stored: {_REASONS['purged']}."
    verdicts = (
        {scope.skip_reason(url, UrlKind.PAGE, 1, 0, seed) for seed in list(scope.seeds)[:1000]} if scope else set()
    )
    if None in verdicts or not verdicts:
        return "Never seen: no page that has been fetched so far links to it."
    return f"Never seen, and it would not be fetched: {_REASONS[str(min(map(str, verdicts)))]}."


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
