"""What a crawl would make of one URL. It is fetched by the same rules as in a batch, and nothing is written."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override
from crawlhouse.config.seeds import Seed, read_seeds
from crawlhouse.frontier.budget import ShardBudget
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.ordering import ORDERINGS
from crawlhouse.frontier.scope import Scope, ScopeRoot
from crawlhouse.frontier.visit import ORDINARY_STEP, STEPS, QueuedUrl, Visit
from crawlhouse.lake.state import UrlKind
from crawlhouse.stages.extract.extractor import Body, Extractor
from crawlhouse.stages.fetch.hosts import Hosts
from crawlhouse.stages.fetch.slice import Slice
from crawlhouse.stages.fetch.visitor import Visitor
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.urls import host_of
from crawlhouse.web.http.crawl_client import client_for, require_secrets
from crawlhouse.web.parser_tasks import Extracted

PATIENCE = 30


@dataclass(frozen=True)
class Preview:
    held: str | None  # what would keep the crawl from the URL
    visits: list[Visit]  # the house rules, each redirect, and last the page
    document: Extracted | None
    links: list[tuple[str, str | None]]  # each target, and what would keep it from being followed


def preview(definition: Definition, deployment: Deployment, url: str) -> Preview:
    require_secrets(definition, deployment)
    scope = Scope(definition, read_seeds(definition).seeds)
    seed = scope.seed_for(url, url)
    seed = seed if seed in scope.seeds else next(iter(scope.seeds), url)
    depth = int(url != seed)
    held = scope.held_by(url, UrlKind.PAGE, depth, 0, seed)
    notes = _fetch(definition, deployment, url, scope.delay(host_of(url), seed if seed in scope.seeds else None))
    last = notes.visits[-1]
    if not depth:
        scope.add(ScopeRoot(last.lead.url, seed))
    document = _read(definition, last, notes.record) if last.format and notes.record else None
    found = list(zip(last.targets, last.link_kinds, last.nofollow, strict=True))
    found += [(target, "anchor", False) for target in document.targets] if document else []
    links = []
    for target, kind, nofollow in found:
        step = STEPS.get(kind, ORDINARY_STEP)
        obstacle = scope.held_by(target, step.kind or UrlKind.PAGE, depth + step.depth, 0, seed)
        links.append((target, obstacle or ("nofollow" if nofollow else None)))
    return Preview(held, notes.visits, document, links)


class _Everywhere(ShardBudget):
    def owns(self, site: str) -> bool:
        return True


@dataclass
class _Notes:
    """Stands where a shard has its recorder and its lease."""

    visits: list[Visit] = field(default_factory=list)
    record: bytes | None = None
    stop: Event = field(default_factory=Event)
    paused_hosts: frozenset[str] = frozenset()

    def add(self, visit: Visit, record: bytes | None = None, row: Extracted | None = None) -> None:
        self.visits.append(visit)
        self.record = record
        if not visit.lead.kind.is_house_rules and not visit.redirect_to:
            self.stop.set()

    def tick(self, waiting: int) -> None:
        pass

    def holds(self) -> bool:
        return True


def _fetch(definition: Definition, deployment: Deployment, url: str, delay: float) -> _Notes:
    alone = override(definition, {"scope.sitemaps": False, "scope.exclude": [], "scope.max_depth": 0})
    scope, notes = Scope(alone, [Seed(url, delay=delay)]), _Notes()
    frontier = Frontier(scope, _Everywhere(sites={}), ORDERINGS["breadth"].rank(scope.seeds), [])
    frontier.add(QueuedUrl(url, url))
    with client_for(alone, deployment) as client, Sandbox(1, timeout=alone.extract.timeout) as sandbox:
        work = Slice(alone, scope, frontier, Hosts([], alone), notes, shards=1)
        work.run(
            Visitor(alone, scope, client, sandbox), notes, seconds=20 * PATIENCE, patience=max(PATIENCE, 2 * delay)
        )
    return notes


def _read(definition: Definition, visit: Visit, record: bytes) -> Extracted:
    with tempfile.TemporaryDirectory() as folder, Sandbox(1, timeout=definition.extract.timeout) as sandbox:
        (warc := Path(folder, "warc")).write_bytes(record)
        return next(Extractor(definition, sandbox, 1).read([Body(visit.lead.url, "", 0, len(record))], warc))
