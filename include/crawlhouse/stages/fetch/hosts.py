"""What a shard knows of its hosts while it fetches."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable
from copy import deepcopy

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.traps import Traps
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.state import HostRecord, OriginRecord
from crawlhouse.stages.fetch.blocking import BlockDetector
from crawlhouse.urls import origin_of, site_of
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.politeness import delays
from crawlhouse.web.politeness.robots import Robots, product_token

MAX_PARTNERS = 50


class Host:
    def __init__(self, record: HostRecord, definition: Definition) -> None:
        self.record = record
        self.traps = Traps(record, definition.scope.trap_after)
        self.blocks = BlockDetector(record)
        self.policy_requests: deque[Visit] = deque()  # go first: retries and redirects of any host's policy files
        self.asset_requests: deque[Visit] = deque()  # go next, as pages are open in the browser for them
        self.forbidden_origins: set[str] = set()  # at an address that the deployment does not allow
        self.awaits_rules = False
        self.awaited_site: str | None = None  # another shard's, to which its robots.txt redirects
        self.has_said_to_wait = False  # by a 429 or Retry-After
        self.is_parked = False  # it gives no more pages, as the browser cannot take them
        self.seed_delay = 0.0
        self.last_took = 0.0
        self.pause_for_others = self.backoff_for_others = 0.0  # what other crawls wait after the last response
        self._token = product_token(definition.politeness.user_agent)
        self._rules: dict[str, Robots] = {}

    def origin(self, origin: str) -> OriginRecord:
        for record in self.record.origins:
            if record.origin == origin:
                return record
        self.record.origins.append(OriginRecord(origin))
        return self.record.origins[-1]

    def rules(self, origin: OriginRecord) -> Robots:
        text = origin.robots or ""
        if text not in self._rules:
            self._rules[text] = Robots.parse(text.encode(), self._token)
        return self._rules[text]

    def allows(self, url: str) -> bool:
        return self.rules(self.origin(origin_of(url))).allows(url)

    def answers_somewhere(self) -> bool:
        return any(origin.robots is not None and not origin.failures for origin in self.record.origins)

    def delay(self) -> float:
        return max(self.seed_delay, self.crawl_delay())

    def crawl_delay(self) -> float:
        return max((self.rules(origin).delay or 0 for origin in self.record.origins), default=0)

    def set_next_allowed(self, visit: Visit, delay_factor: float) -> None:
        record = self.record
        outcome, self.last_took = Outcome(str(visit.outcome)), visit.elapsed
        # A refusal is a failure only in a block. A closed page, or a closed robots.txt, says nothing of its host.
        is_refused = visit.is_refused and not visit.queued.kind.is_policy_file and visit.status not in (429, 503)
        has_failed = record.is_blocking if is_refused else outcome.transient
        if record.is_blocking:
            record.failures += has_failed
        elif is_refused:
            record.failures = 0
        else:
            is_retry = visit.queued.tries > 0
            record.failures = delays.failures_after(record.failures, outcome, visit.status, is_retry=is_retry)
        if has_failed:
            record.last_error = f"it blocks the crawler: {visit.error}" if is_refused else visit.error or visit.reason
        # Some servers put Retry-After on every response. It counts only where it has a meaning.
        retry_after = visit.retry_after if outcome.transient or is_refused or outcome is Outcome.redirect else None
        self.has_said_to_wait |= bool(retry_after) or outcome is Outcome.rate_limited
        record.delay = delays.steady_pause(self.delay(), delay_factor, visit.elapsed)
        for_others = max(min(record.delay, delays.MAX_DELAY_BETWEEN_CRAWLS), self.crawl_delay())
        self.pause_for_others = delays.pause(for_others, 0, retry_after)
        self.backoff_for_others = delays.backoff_for_others(record.failures * has_failed, visit.status)
        record.next_allowed = visit.ended + delays.pause(record.delay, record.failures * has_failed, retry_after)

    def await_partner(self, site: str) -> bool:
        """Have the next plan give that site to this host's shard. False if another partner had to make room."""
        others = [each for each in self.record.partners if each != site]
        self.record.partners = [*others, site][-MAX_PARTNERS:]
        return len(others) < MAX_PARTNERS

    def postpone_until(self, moment: float) -> None:
        self.record.next_allowed = max(self.record.next_allowed, moment)

    def snapshot(self) -> HostRecord:
        record = deepcopy(self.record)
        self.traps.save(record)
        if not self.answers_somewhere():  # no batch need be opened for it before one of its origins can be tried
            retries = [origin.retry_at for origin in record.origins if origin.failures]
            record.next_allowed = max(record.next_allowed, min(retries, default=0))
        return record


class Hosts:
    def __init__(
        self,
        records: Iterable[HostRecord],
        definition: Definition,
        owns: Callable[[str], bool],
        is_crawled: Callable[[str], bool] = lambda site: False,
    ) -> None:
        """Of several records for a host, the last holds. `owns` is of this shard's hosts, `is_crawled` of any site."""
        self._definition, self._owns, self._is_crawled = definition, owns, is_crawled
        self._began = time.time()
        self.lenders: set[str] = set()  # hosts outside the crawl, such as CDNs
        self._hosts = {record.host: Host(record, definition) for record in records}
        self._touched: set[str] = set()
        self._first_allowed: Callable[[str], float] = lambda name: 0

    def __getitem__(self, name: str) -> Host:
        if name not in self._hosts:
            self._hosts[name] = Host(HostRecord(name, site_of(name), self._first_allowed(name)), self._definition)
        return self._hosts[name]

    def touch(self, name: str) -> Host:
        """The host, which is about to change."""
        self._touched.add(name)
        return self[name]

    def borrow(self, name: str, delay: float) -> Host | None:
        """The host, for a request of a rendered page. None if it is the crawl's, and not this shard's."""
        if not (self._owns(name) or name in self.lenders):
            if self._is_crawled(site_of(name)):
                return None
            self.lenders.add(name)
            self[name].postpone_until(self._began + delay)  # the last slice may have only just asked it
        return self[name]

    def drain_changes(self) -> list[HostRecord]:
        touched, self._touched = self._touched, set()
        # With a record, a lender counts as the crawl's, and one shard gets all the pages that need it.
        return [self[name].snapshot() for name in touched if name not in self.lenders or self[name].has_said_to_wait]

    def expire_rules(self, read_before: float) -> None:
        for origin in (origin for host in self._hosts.values() for origin in host.record.origins):
            if origin.read_at < read_before:
                origin.expires = 0

    def assume_just_asked(self, now: float, delay_of: Callable[[str], float]) -> None:
        """An earlier attempt may have asked any of them at the last moment, and not lived to record it."""
        self._first_allowed = lambda name: now + delay_of(name)
        for name, host in self._hosts.items():
            host.postpone_until(now + max(host.delay(), host.record.delay or 0, delay_of(name)))
