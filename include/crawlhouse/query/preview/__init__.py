"""Shows what a crawl would store and follow for one URL, from its site or its stored body. It writes no lake."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Literal

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override
from crawlhouse.config.seeds import read_seeds
from crawlhouse.errors import UserError
from crawlhouse.frontier.following import Decision, decide, target_of
from crawlhouse.frontier.scope import Scope, ScopeRoot, stored_roots
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.purges import Purged
from crawlhouse.lake.state_files import attach_state
from crawlhouse.query.preview.fetching import fetch_alone
from crawlhouse.query.preview.stored import KnownUrl, NotStored, known_url, visit_stored
from crawlhouse.query.preview.turns import HostTurns
from crawlhouse.query.preview.visitor import PreviewVisits
from crawlhouse.query.typed_urls import url_in
from crawlhouse.query.versions import purged_error
from crawlhouse.query.why import in_words
from crawlhouse.stages.extract.extractor import Extractor
from crawlhouse.system.sandbox import Sandbox, sandbox_for
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import host_of

BodySource = Literal["site", "lake", "either"]  # the last is the lake, if that has the page


@dataclass(frozen=True)
class Preview:
    skip_reason: str | None  # why the crawl would not fetch the URL
    visits: list[Visit]  # the requests made: for policy files, each redirect, the page's assets and the page
    page: Visit
    document: DocumentRow | None
    links: list[tuple[str, Decision]]
    needs_browser: bool  # as its server sent it, the page is empty
    stored: KnownUrl | None  # if the site was not asked


def preview(
    definition: Definition,
    deployment: Deployment,
    given: str,
    source: BodySource = "site",
    *,
    seconds: float = 600,
    only_in_scope: bool = False,
    beside_batch: bool = False,
    warm: Sandbox | None = None,
) -> Preview:
    """`given` is as typed. No request starts after `seconds` or, with `only_in_scope`, if the crawl would skip it.

    With `beside_batch`, a host is asked even while a batch is fetching from it.
    """
    crawl = Lake(deployment.lake).crawl(definition.name)
    head, url = crawl.log.read(), url_in(crawl, given, definition)
    scope = Scope(definition, read_seeds(definition).seeds, stored_roots(crawl, head), head.purges)
    if url in scope.purged:
        raise purged_error(crawl, url)
    with Engine() as engine, sandbox_for(warm, 1, definition.extract.timeout) as sandbox:
        extractor = Extractor(definition, deployment.functions, sandbox, 1)  # it refuses a function that is not listed
        attach_state(engine, {crawl: head})
        known = known_url(engine, url)
        page = _place_of(url, known, scope)
        skip_reason = scope.skip_reason(url, page.kind, page.depth, page.hops, page.seed)
        try:
            found = None if source == "site" else visit_stored(crawl, definition, scope, sandbox, page, known)
        except NotStored:
            if source == "lake":
                raise
            found = None
        stored = known if found else None
        if found is None:
            if skip_reason and only_in_scope:
                raise UserError(f"The site is not asked, as the crawl would skip this URL: {in_words(skip_reason)}.")
            delay = scope.delay(host_of(url), page.seed if page.seed in scope.seeds else None)
            asking = definition if only_in_scope else override(definition, {"scope.exclude": []})
            with HostTurns(engine, crawl, head, definition, delay, beside_batch=beside_batch) as hosts:
                found = fetch_alone(asking, deployment, head, hosts, sandbox, url, delay=delay, seconds=seconds)
        document = _extract(extractor, found.page, scope.purged)
    if not page.depth:
        scope.add(ScopeRoot(found.page.queued.url, page.seed))
    # The URL may be in scope, and the target of its redirect not.
    skip_reason = skip_reason or scope.skip_reason(found.page.queued.url, page.kind, page.depth, page.hops, page.seed)
    links = list(_links(scope, page, found, document))
    return Preview(skip_reason, found.requests, found.page, document, links, found.is_shell, stored)


def _place_of(url: str, known: KnownUrl | None, scope: Scope) -> QueuedUrl:
    """A URL that the crawl has not seen is taken to be one link from a seed."""
    if url in scope.seeds:
        return QueuedUrl(url, url)
    if known and known.seed in scope.seeds:
        return QueuedUrl(url, known.seed, depth=known.depth)
    seed = scope.seed_for(url, url)
    return QueuedUrl(url, seed if seed in scope.seeds else next(iter(scope.seeds), url), depth=1)


def _extract(extractor: Extractor, visit: Visit, purged: Purged) -> DocumentRow | None:
    if not (visit.format and (record := visit.warc_record)):
        return None
    with scratch_folder() as folder:
        (warc := Path(folder, "warc")).write_bytes(record)
        visit.warc_record_offset, visit.warc_record_length = 0, len(record)
        (row,) = extractor.read([visit], warc)
    if purged.rules:  # as `merge` does
        row.markdown = purged.unlink(row.markdown)
        row.records = row.records and [
            replace(each, fields=purged.null_urls(each.fields) or "") for each in row.records
        ]
    return row


def _links(
    scope: Scope, page: QueuedUrl, visits: PreviewVisits, document: DocumentRow | None
) -> Iterator[tuple[str, Decision]]:
    last = visits.page
    found = list(zip(last.targets, last.link_kinds, last.nofollow, strict=True))
    found += zip(document.targets, document.link_kinds, repeat(last.is_nofollow)) if document else []
    for target, link_kind, nofollow in found:
        if target not in scope.purged:
            queued = target_of(page, target, link_kind)
            yield target, decide(scope, target, queued.kind, queued.depth, queued.hops, page.seed, nofollow)
