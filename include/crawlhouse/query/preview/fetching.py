"""Fetches one URL as a batch does: a slice whose only seed it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Event

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override
from crawlhouse.config.seeds import Seed
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.frontier.budget import ShardBudget
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.ordering import ORDERINGS
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.head import Head
from crawlhouse.query.preview.turns import HostTurns
from crawlhouse.query.preview.visitor import PreviewVisitor, PreviewVisits
from crawlhouse.stages.fetch.hosts import Host
from crawlhouse.stages.fetch.slice import Slice
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.urls import host_of
from crawlhouse.web.browser import browser_for
from crawlhouse.web.http.crawl_client import client_for

MAX_IDLE = 30


class _Everywhere(ShardBudget):
    def owns(self, site: str) -> bool:
        return True


@dataclass
class _PreviewRecorder:
    """Replaces a shard's recorder and its lease, and keeps the visits in memory."""

    hosts: HostTurns
    paused_hosts: frozenset[str]
    visits: list[Visit] = field(default_factory=list)
    stop: Event = field(default_factory=Event)

    def add(self, visit: Visit) -> None:
        self.visits.append(visit)
        if visit.queued.kind.is_queued and not visit.redirect_to:
            self.stop.set()

    def tick(self, waiting: int) -> None:
        self.hosts.save()

    def is_valid(self) -> bool:
        return True


class _NoTurns:
    """A preview writes nothing to the lake, so it claims no host. It has `HostTurns` instead."""

    on_change: Callable[[], None]

    def is_waiting(self, now: float, deadline: float) -> bool:
        return False

    def take(self, name: str, delay: float, now: float) -> float:
        return now

    def release(self, host: Host, ended: float | None) -> None:
        pass

    def review(self, scheduled: Iterable[tuple[float, str]], now: float, *, is_ending: bool) -> list[str]:
        return []


def fetch_alone(
    definition: Definition,
    deployment: Deployment,
    head: Head,
    hosts: HostTurns,
    sandbox: Sandbox,
    url: str,
    *,
    delay: float,
    seconds: float,
) -> PreviewVisits:
    """Raises an error that says why, if the URL or the target of its redirect could not be asked for."""
    settings = {"scope.sitemaps": False, "scope.max_depth": 0, "fetch.assets": False}
    alone = override(definition, settings)
    scope = Scope(alone, [Seed(url, delay=delay)], purges=head.purges)
    recorder = _PreviewRecorder(hosts, frozenset(head.paused_hosts))
    _require_unpaused(host_of(url), head)
    frontier = Frontier(scope, _Everywhere(sites={}), ORDERINGS["breadth"].rank(scope.seeds), [])
    frontier.add(QueuedUrl(url, url))
    with client_for(alone, deployment) as client, browser_for(alone, deployment) as browser:
        visitor = PreviewVisitor(alone, scope, client, sandbox)
        work = Slice(
            alone, scope, frontier, hosts, recorder, visitor, browser, turns=_NoTurns(), shards=1, seconds=seconds
        )
        work.run(recorder, max_idle=max(MAX_IDLE, 2 * delay))
    last = next((visit for visit in reversed(recorder.visits) if visit.queued.kind.is_queued), None)
    if last and last.redirect_to and last.redirect_to in scope.purged:
        raise UserError(f"{last.queued.url} redirects to a URL that was purged, and is never fetched again.")
    if last is None or (last.redirect_to and not recorder.stop.is_set() and frontier.waits(last.redirect_to)):
        raise _unasked(host_of((last and last.redirect_to) or url), head, hosts)
    return PreviewVisits(last, recorder.visits, visitor.is_shell)


def _require_unpaused(host: str, head: Head) -> None:
    if host in head.paused_hosts:
        raise UserError(f"The host {host} is paused, so it is not asked.")


def _unasked(name: str, head: Head, hosts: HostTurns) -> CrawlhouseError:
    _require_unpaused(name, head)
    host = hosts[name]
    if host.awaits_rules:
        return CrawlhouseError(f"The URL was not asked for: robots.txt of {name} leads to a host that must wait.")
    if any(origin.failures for origin in host.record.origins):
        reason = str(host.record.last_error).removeprefix("robots.txt: ")
        return CrawlhouseError(f"The URL was not asked for, as robots.txt of {name} could not be read: {reason}.")
    when = f"{datetime.fromtimestamp(host.record.next_allowed, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return CrawlhouseError(
        f"The URL was not asked for: by its delay, a Retry-After or its failures, {name} must rest until {when}."
    )
