"""Explains why a URL was or was not stored."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.visit import FORBIDDEN_ADDRESS
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, stored_definition
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.purges import Purged
from crawlhouse.lake.state import UrlKind
from crawlhouse.lake.views import attach_tables
from crawlhouse.lake.waits import Taken
from crawlhouse.query.outlook import Outlook
from crawlhouse.query.typed_urls import doubt_about, similar_url, url_in
from crawlhouse.stages.check.findings import failing_rows
from crawlhouse.urls import host_of, key_of, path_of, typed_url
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
_POLICY_FILES: dict[str, str] = {UrlKind.ROBOTS: "/robots.txt", UrlKind.TDMREP: "/.well-known/tdmrep.json"}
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
    other_url: str | None = None  # where it redirects to, or what may have been meant
    open_batch: int | None = None  # if that has a part in the answer


def why(
    lake: Lake, given: str, crawls: Sequence[Crawl] | None = None, saved: Mapping[str, Definition] | None = None
) -> list[Explanation]:
    typed_url(given)  # a bad URL is refused even in an empty lake
    return [
        explain(each, given, (saved or {}).get(each.name)) for each in (lake.crawls() if crawls is None else crawls)
    ]


def explain(crawl: Crawl, given: str, saved: Definition | None = None) -> Explanation:
    """`saved` is the definition that the next run will use. By default it is the one that the last run used."""
    url, head = url_in(crawl, given, saved), crawl.log.read()
    with Engine(memory=None) as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        outlook = Outlook.read(engine, crawl, head, url, saved)
        engine.run("lake/views/frontier")
        (row,) = engine.records("query/why", url=url, host_key=key_of(host_of(url)), url_key=key_of(url))
    if url in Purged(head.purges):
        is_left = not head.is_purge_done and url not in Purged(head.purges[:-1])
        details = ["Its purge has not finished, so some of it may not be erased yet."] * is_left
        return Explanation(crawl.name, url, f"Not stored: {_REASONS['purged']}.", details)
    found = _from_tables(crawl.name, row, outlook) or _unseen(crawl, outlook, saved)
    return _with_open_batch(crawl, found, outlook)


def in_words(reason: str | None) -> str:
    if reason and reason.startswith("trap "):
        return f"pages like {reason.removeprefix('trap ')} stopped giving new content (scope.trap_after)"
    return _REASONS.get(reason or "", reason or "")


def outcome_in_words(outcome: str | None, error: str | None) -> str | None:
    """What kept a page from being rendered. None for any other outcome."""
    words = _RENDER_OUTCOMES.get(outcome or "")
    return f"{words} ({error})" if words and error else words


def _from_tables(crawl: str, row: dict[str, Any], outlook: Outlook) -> Explanation | None:
    url, asset, kept = outlook.url, row["asset"], row["kept_asset"]
    if kept and row["fetched_at"] is None and row["state"] in (None, "skipped"):  # a link to an image is skipped
        verdict, details = _asset_verdict(kept, asset, outlook), list(_asset_details(kept, asset))
        return Explanation(crawl, url, verdict, details, other_url=asset and asset["redirect_to"])
    if row["asked_as"] in _POLICY_FILES and (row["state"] is None or path_of(url) in _POLICY_FILES.values()):
        name = _POLICY_FILES[row["asked_as"]].rpartition("/")[2]
        verdict = f"Asked for as a host's {name}, which gives the crawler rules, and is never stored as a page."
        return Explanation(crawl, url, verdict, [_last_answer(row)], was_asked=True)
    if row["state"] is None and asset:
        start = "Stored as an asset," if asset["is_stored"] else "Not stored: it was only fetched as an asset,"
        return Explanation(crawl, url, f"{start} for rendering {asset['page_url']}", [_last_answer(asset)])
    if row["state"] is None:
        return None
    details = [*_details(row, outlook), *_rendering(outlook.head, row)]
    if kept:
        details.append(f"It is an asset too. {_asset_verdict(kept, asset, outlook)}")
    elif asset:
        details.append(f"It was fetched as an asset, for rendering {asset['page_url']}")
    is_stored, was_asked = row["batch"] is not None, row["fetched_at"] is not None
    return Explanation(crawl, url, _verdict(row, outlook), details, is_stored, was_asked, row["redirect_to"])


def _unseen(crawl: Crawl, outlook: Outlook, saved: Definition | None) -> Explanation:
    url, skipped = outlook.url, outlook.unseen_skip_reason() or ("robots.txt" if outlook.is_disallowed else None)
    found = Explanation(crawl.name, url, "", [])
    if path_of(url) == _POLICY_FILES[UrlKind.ROBOTS] and not outlook.is_seed:
        found = replace(found, verdict="Not read yet: a robots.txt is read before the first page of its host.")
    elif outlook.is_seed or outlook.referrer:
        verdict = f"Not fetched: {in_words(skipped)}." if skipped else _waiting(outlook) or "Not fetched yet."
        source = f"Linked from {outlook.referrer} in {outlook.open_batch}." if outlook.referrer else None
        return replace(found, verdict=verdict, details=[source or "It is a seed, which no run has read yet."])
    elif outlook.is_disabled_seed:
        return replace(
            found, verdict="Not fetched: it is a seed that is switched off, and no fetched page links to it."
        )
    elif skipped:
        found = replace(found, verdict=f"Never seen, and it would not be fetched: {in_words(skipped)}.")
    else:
        details = [f"It could not be fetched now: {each}." for each in _holdups(outlook)]
        found = replace(found, verdict="Never seen: no page that has been fetched so far links to it.", details=details)
    if (batch := outlook.head.open) and batch.has_fetches and not batch.staged:
        found.details.append(
            f"Batch {batch.number} is open, and what it has found in the last minute is not known yet."
        )
    if similar := similar_url(crawl, url):
        return replace(
            found, details=[*found.details, f"The crawl knows a URL much like it: {similar}"], other_url=similar
        )
    if not outlook.host and (doubt := doubt_about(crawl, host_of(url), saved)) and doubt.nearest:
        found.details.append(f"{doubt.reason} Its nearest is {doubt.nearest}")
    return found


def _with_open_batch(crawl: Crawl, found: Explanation, outlook: Outlook) -> Explanation:
    batch, visit = outlook.head.open, outlook.visit
    if batch is None:
        return found
    if visit is None:
        is_involved = outlook.referrer or "quarantined" in found.verdict
        return replace(found, open_batch=batch.number if is_involved else None)
    if visit["outcome"] is None:
        verdict, details = f"Not fetched in {outlook.open_batch}: {in_words(visit['reason'])}.", []
    else:
        verb = "Imported" if batch.kind == "import" else "Fetched" if visit["outcome"] == Outcome.ok else "Asked for"
        verdict = f"{verb} in {outlook.open_batch}. Nothing of that batch is published yet."
        details = [_last_answer(visit, "Its answer")]
    details += [f"It redirects to {visit['redirect_to']}"] * bool(visit["redirect_to"])
    failing = (row for row in failing_rows(crawl.store, batch) if row.url == found.url)
    details += [f'Its row of {row.table} fails "{row.check}", with {row.value}' for row in failing]
    if found.verdict.startswith("Stored"):
        return replace(found, details=[*found.details, verdict, *details], open_batch=batch.number)
    return replace(found, verdict=verdict, details=details, other_url=visit["redirect_to"], open_batch=batch.number)


def _waiting(outlook: Outlook, skipped: str | None = None) -> str | None:
    """The verdict on a queued URL, if something keeps it from being fetched."""
    if skipped:
        return f"Will not be fetched: by the saved definition, {in_words(skipped)}."
    if outlook.is_disallowed:
        return f"Will not be fetched: {_REASONS['robots.txt']}."
    holdups = _holdups(outlook)
    return f"Waiting: {', and '.join(holdups)}." if holdups else None


def _holdups(outlook: Outlook) -> list[str]:
    return [*outlook.holdups, _wait_in_words(outlook.taken)] if outlook.taken else outlook.holdups


def _wait_in_words(taken: Taken) -> str:
    if taken.rest_end is None:
        return f"its host waits for the crawl {taken.crawl}, whose turn it is"
    return f"its host waits for the crawl {taken.crawl}, after whose request it rests until {_time(taken.rest_end)}"


def _asset_verdict(kept: dict[str, Any], last_fetch: dict[str, Any] | None, outlook: Outlook) -> str:
    state, reason = kept["state"], in_words(kept["reason"])
    if state == "stored":
        return f"Stored as an asset at {_time(kept['stored_at'])}."
    if state == "redirected":
        target = last_fetch and last_fetch["redirect_to"]
        return f"An asset that redirects to {target or 'a purged URL.'}"
    if state == "queued":
        queued = f"Queued as an asset, after: {reason}." if reason else "Queued as an asset, for a later batch."
        return _waiting(outlook, outlook.asset_skip_reason(kept["page_url"])) or queued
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


def _verdict(row: dict[str, Any], outlook: Outlook) -> str:
    state, reason = row["state"], in_words(row["reason"])
    if row["duplicate_of"]:
        return f"Stored in batch {row['batch']}, as a duplicate ({row['duplicate_kind']}) of {row['duplicate_of']}"
    if row["batch"] is not None:
        return f"Stored in batch {row['batch']}" + (
            f", with no text: {row['extract_error']}" if row["extract_error"] else "."
        )
    skipped = outlook.skip_reason(row)
    if state == "skipped" and not skipped:
        return _waiting(outlook) or f"Not fetched yet: the saved definition lets it in. Until now, {reason}."
    if state in ("skipped", "capped", "blocked"):
        return f"Not fetched: {in_words(skipped) if state == 'skipped' else reason}."
    if state == "queued" and (waiting := _waiting(outlook, skipped)):
        return waiting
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
    if row["outcome"] == Outcome.redirect:
        return "Not stored here: it redirects to a purged URL."
    if row["outcome"] == "unwanted_type":
        return f"Not stored: its type ({row['content_type'] or 'unknown'}) is not kept (extract.types)."
    if row["kind"] != UrlKind.PAGE:
        return f"Read as a {row['kind']}, which gives links and no document."
    return f"Not stored: {in_words(row['left_out'] or row['change_reason'])}."


def _details(row: dict[str, Any], outlook: Outlook) -> Iterator[str]:
    yield from (f"{name.title()}: {row[name]}" for name in ("title", "headline", "author") if row[name])
    yield "It is a seed." if row["seed"] == row["url"] else f"Depth {row['depth']} from the seed {row['seed']}"
    if row["referrer"]:
        yield f"First linked from {row['referrer']}"
    if row["redirected_from"]:
        yield f"Reached by a redirect from {row['redirected_from']}"
    if row["fetched_at"]:
        yield _last_answer(row, "Imported from an archive. It was captured" if row["is_imported"] else "Last asked for")
    if row["batch"] is not None and row["redirect_to"]:
        yield f"It now redirects to {row['redirect_to']}"
    if row["batch"] is not None or row["state"] in ("fetched", "failed"):
        if skipped := outlook.skip_reason(row):
            yield f"It is no longer asked for: {in_words(skipped)}."
        else:
            yield from (f"It is not asked for again while {each}." for each in outlook.holdups if "paused" in each)
            if outlook.taken:
                yield f"For now, {_wait_in_words(outlook.taken)}."
    if row["reason"] == "held back":
        yield "Its last answer was held back, as its host is sick (quality.hold_sick_hosts)."
    if row["change"] == "removed":
        yield f"An earlier version was removed: {row['change_reason']}."
    if row["state"] == "queued" and row["not_before"]:
        yield f"Its next try is after {_time(row['not_before'])}."
    if error := outlook.host.get("error"):
        yield f"Its host is failing ({error}), and is next asked after {_time(outlook.host['next_allowed'])}."


def _last_answer(fetch: dict[str, Any], what: str = "Last asked for") -> str:
    error = None if fetch["error"] == f"HTTP {fetch['status']}" else fetch["error"]
    answer = " ".join(str(part) for part in (fetch["outcome"], fetch["status"], error) if part)
    return f"{what} at {_time(fetch['fetched_at'])}: {answer}"


def _rendering(head: Head, row: dict[str, Any]) -> Iterator[str]:
    trouble = outcome_in_words(row["outcome"], row["error"])
    if trouble and row["batch"] is not None:
        yield f"The stored version stays, because on its last visit {trouble}."
    if row["rendered"] or (row["was_run"] and not trouble):
        yield "It was rendered in a browser."
    elif row["is_shell"]:
        yield "It is empty until JavaScript runs, and was not rendered (render.when, or --render auto)."
    elif row["batch"] is not None and stored_definition(head.definition).renders:
        yield "It was not rendered, and is stored as its server sent it."
    for request in row["refused_requests"] or ():
        yield f"It asked in vain for {request['url']}: {in_words(request['reason'])}"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
