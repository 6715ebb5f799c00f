"""Shows what a crawl would store and follow for one URL. It fetches as a batch does, and writes nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from threading import Event

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override
from crawlhouse.config.seeds import Seed, read_seeds
from crawlhouse.frontier.budget import ShardBudget
from crawlhouse.frontier.following import Decision, decide, target_of
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.ordering import ORDERINGS
from crawlhouse.frontier.scope import Scope, ScopeRoot
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.stages.extract.extractor import Extractor
from crawlhouse.stages.extract.records import require_functions
from crawlhouse.stages.fetch.hosts import Hosts
from crawlhouse.stages.fetch.slice import Slice
from crawlhouse.stages.fetch.visitor import Visitor
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import host_of
from crawlhouse.web.browser import browser_for
from crawlhouse.web.http.crawl_client import client_for, require_secrets

MAX_IDLE = 30


@dataclass(frozen=True)
class Preview:
    skip_reason: str | None  # why the crawl would not fetch the URL
    visits: list[Visit]  # the policy files, each redirect, the page's assets and the page
    page: Visit
    document: DocumentRow | None
    links: list[tuple[str, Decision]]


def preview(definition: Definition, deployment: Deployment, url: str) -> Preview:
    require_secrets(definition, deployment)
    require_functions(definition, deployment)
    scope = Scope(definition, read_seeds(definition).seeds)
    seed = scope.seed_for(url, url)
    seed = seed if seed in scope.seeds else next(iter(scope.seeds), url)
    page = QueuedUrl(url, seed, depth=int(url != seed))
    skip_reason = scope.skip_reason(url, page.kind, page.depth, page.hops, seed)
    visits = _fetch(definition, deployment, url, scope.delay(host_of(url), seed if seed in scope.seeds else None))
    last = next(visit for visit in reversed(visits) if visit.page_url is None)  # an asset may outlast its page
    if not page.depth:
        scope.add(ScopeRoot(last.queued.url, seed))
    document = _extract(definition, deployment, last, last.warc_record) if last.format and last.warc_record else None
    found = list(zip(last.targets, last.link_kinds, last.nofollow, strict=True))
    found += zip(document.targets, document.link_kinds, repeat(False)) if document else []
    links = []
    for target, link_kind, nofollow in found:
        queued = target_of(page, target, link_kind)
        links.append((target, decide(scope, target, queued.kind, queued.depth, queued.hops, seed, nofollow)))
    return Preview(skip_reason, visits, last, document, links)


class _Everywhere(ShardBudget):
    def owns(self, site: str) -> bool:
        return True


@dataclass
class _PreviewRecorder:
    """Replaces a shard's recorder and its lease, and keeps the visits in memory."""

    visits: list[Visit] = field(default_factory=list)
    stop: Event = field(default_factory=Event)
    paused_hosts: frozenset[str] = frozenset()

    def add(self, visit: Visit) -> None:
        self.visits.append(visit)
        if visit.queued.kind.is_queued and not visit.redirect_to:
            self.stop.set()

    def tick(self, waiting: int) -> None:
        pass

    def is_valid(self) -> bool:
        return True


def _fetch(definition: Definition, deployment: Deployment, url: str, delay: float) -> list[Visit]:
    settings = {"scope.sitemaps": False, "scope.exclude": [], "scope.max_depth": 0, "fetch.assets": False}
    alone = override(definition, settings)
    scope, recorder = Scope(alone, [Seed(url, delay=delay)]), _PreviewRecorder()
    frontier = Frontier(scope, _Everywhere(sites={}), ORDERINGS["breadth"].rank(scope.seeds), [])
    frontier.add(QueuedUrl(url, url))
    with (
        client_for(alone, deployment) as client,
        Sandbox(1, timeout=alone.extract.timeout) as sandbox,
        browser_for(alone, deployment) as browser,
    ):
        hosts, visitor = Hosts([], alone, frontier.owns), Visitor(alone, scope, client, sandbox)
        work = Slice(alone, scope, frontier, hosts, recorder, visitor, browser, shards=1, seconds=20 * MAX_IDLE)
        work.run(recorder, max_idle=max(MAX_IDLE, 2 * delay))
    return recorder.visits


def _extract(definition: Definition, deployment: Deployment, visit: Visit, record: bytes) -> DocumentRow:
    with scratch_folder() as folder, Sandbox(1, timeout=definition.extract.timeout) as sandbox:
        (warc := Path(folder, "warc")).write_bytes(record)
        visit.warc_record_offset, visit.warc_record_length = 0, len(record)
        return next(Extractor(definition, deployment.functions, sandbox, 1).read([visit], warc))
