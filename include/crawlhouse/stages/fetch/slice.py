"""A time slice of fetching. One thread makes every decision, and the others only wait on the network."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Event
from typing import Protocol

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit, set_next_state
from crawlhouse.lake.state import UrlKind, UrlState
from crawlhouse.stages.fetch.clock import SliceClock
from crawlhouse.stages.fetch.dispatcher import Dispatcher
from crawlhouse.stages.fetch.hosts import Host, Hosts
from crawlhouse.stages.fetch.in_flight import STALLED_AFTER, InFlight
from crawlhouse.stages.fetch.redirects import RedirectChains
from crawlhouse.stages.fetch.renderer import Renderer
from crawlhouse.stages.fetch.visitor import Visitor
from crawlhouse.urls import host_of
from crawlhouse.web.browser.browser import Browser
from crawlhouse.web.politeness.delays import MAX_IDLE_FOR_FAILING_HOST, HostScheduler

_TICK = 0.25


class VisitSink(Protocol):
    """A shard's `Recorder`, or what a preview has in its place."""

    def add(self, visit: Visit) -> None: ...

    def tick(self, waiting: int) -> None: ...


class Permit(Protocol):
    """A shard's `Lease`, or what a preview has in its place."""

    stop: Event
    paused_hosts: frozenset[str]

    def is_valid(self) -> bool: ...


class TurnTaker(Protocol):
    """A shard's `Turns` with other crawls, or what a preview has in their place."""

    on_change: Callable[[], None]

    def is_waiting(self, now: float, deadline: float) -> bool: ...

    def take(self, name: str, delay: float, now: float) -> float: ...

    def release(self, host: Host, ended: float | None) -> None: ...

    def review(self, scheduled: Iterable[tuple[float, str]], now: float, *, is_ending: bool) -> list[str]: ...


class Slice:
    def __init__(
        self,
        definition: Definition,
        scope: Scope,
        frontier: Frontier,
        hosts: Hosts,
        recorder: VisitSink,
        visitor: Visitor,
        browser: Browser,
        *,
        turns: TurnTaker,
        shards: int,
        seconds: float,
    ) -> None:
        self._definition, self._scope, self._frontier = definition, scope, frontier
        self._hosts, self._recorder, self._visitor = hosts, recorder, visitor
        self._turns, self._clock = turns, SliceClock(seconds, definition.airflow.task_timeout)
        self._dispatcher = Dispatcher(definition, scope.purged, frontier, hosts, recorder.add)
        self._chains = RedirectChains(frontier)
        bandwidth = definition.politeness.max_bandwidth
        self._scheduler = HostScheduler(definition.politeness.connections_per_site, bandwidth and bandwidth / shards)
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()  # that other threads leave for this one
        self._in_flight = InFlight(definition.fetch.connections)
        self._threads = ThreadPoolExecutor(self._in_flight.limit, "fetch")
        self._renderer = Renderer(
            definition,
            scope,
            hosts,
            self._clock,
            browser=browser,
            visitor=visitor,
            threads=self._threads,
            post=self._calls.put,
            wake=self._wake,
            conclude=self._record_rendered,
        )

    def run(self, lease: Permit, max_idle: float) -> None:
        """Fetch until the time is up, or no host can be asked within `max_idle` seconds."""
        self._frontier.on_work = self._wake
        self._turns.on_change = lambda: self._calls.put(lambda: None)
        for host in self._frontier.hosts():
            self._wake(host)
        with self._threads:
            while True:
                may_ask = lease.is_valid() and not lease.stop.is_set()
                self._renderer.tick(is_stopped=lease.stop.is_set())
                self._review_turns(is_stopped=lease.stop.is_set())
                while may_ask and (now := time.time()) < self._clock.deadline and self._in_flight.has_room(now):
                    if (name := self._scheduler.take(now)) is None:
                        break
                    if name in lease.paused_hosts:
                        self._scheduler.release(name)
                        self._renderer.requests.review(self._hosts[name], is_paused=True)
                    elif self._take_turn(name, now):
                        self._start(name, now)
                is_busy = len(self._in_flight) + len(self._renderer) > 0
                if not is_busy and (lease.stop.is_set() or not self._worth_waiting(max_idle)):
                    break
                with suppress(Empty):
                    self._calls.get(timeout=self._idle_time(may_ask))()
                self._recorder.tick(len(self._frontier))
        for visit in self._chains.unfinished(time.time()):
            self._recorder.add(visit)

    def _review_turns(self, *, is_stopped: bool) -> None:
        now = time.time()
        for name in self._turns.review(
            self._scheduler.turns(), now, is_ending=is_stopped or now >= self._clock.deadline
        ):
            self._wake(name)

    def _take_turn(self, name: str, now: float) -> bool:
        """False if the host has to wait for another crawl, or to rest after that crawl's last request."""
        host, first = self._hosts[name], self._frontier.first(name)
        delay = max(host.delay(), self._scope.delay(name, first.seed if first else None))
        if (allowed_at := self._turns.take(name, delay, now)) <= now:
            return True
        self._scheduler.release(name)
        self._clock.note_holdup()
        if allowed_at < math.inf:
            self._hosts.touch(name).postpone_until(allowed_at)  # which is stored, so no batch is opened for it sooner
            self._renderer.requests.review(host)
            self._wake(name)
        return False

    def _start(self, name: str, now: float) -> None:
        host = self._hosts.touch(name)
        if (visit := self._dispatcher.next_visit(host, now)) is None:
            self._turns.release(host, None)
            self._scheduler.release(name)
            return
        self._clock.note_request(now)
        host.seed_delay = max(host.seed_delay, self._scope.delay(name, visit.queued.seed))
        if visit.page_url:  # a seed's shorter delay is not for the hosts that its pages call on
            host.seed_delay = max(host.seed_delay, self._scope.delay(name))
        if visit.asset and (asset := self._frontier.assets.claim(visit.asset)):
            visit.queued, visit.is_browser_only = asset, False
        if visit.queued.kind.is_queued:
            self._chains.resume(visit)
            if visit.request_url and not host.allows(visit.request_url):
                visit.request_url = None
        self._in_flight.add(visit, now, will_stall=host.last_took > STALLED_AFTER)
        work = self._threads.submit(self._visitor.fetch, visit)
        work.add_done_callback(lambda _: self._calls.put(lambda: self._finish(work.result())))

    def _finish(self, visit: Visit) -> None:
        name = host_of(visit.queued.url)
        host = self._hosts.touch(name)
        if visit.is_refused and visit.queued.kind is UrlKind.PAGE:
            host.record.probe_url = host.record.probe_url or self._dispatcher.likely_page(host, visit.queued)
        for queued in host.blocks.observe(visit):
            self._queue_again(queued, visit)
        ready = name if visit.served else self._conclude(visit)
        host.set_next_allowed(visit, self._definition.politeness.delay_factor)
        self._turns.release(host, visit.ended)
        self._scheduler.pay(visit.bytes, visit.began)
        is_held = visit.request is not None and self._renderer.requests.answer(visit)
        if visit.served:
            self._renderer.add(visit)
        elif not is_held:
            self._recorder.add(visit)
        self._in_flight.remove(visit)
        self._scheduler.release(name)
        for each in {name, ready}:
            self._renderer.requests.review(self._hosts[each])
            self._wake(each)

    def _conclude(self, visit: Visit) -> str:
        """Decide what becomes of the URL, and queue what it leads to. Returns the host that may have more to do now."""
        name, kind = host_of(visit.queued.url), visit.queued.kind
        host = self._hosts.touch(name)
        if kind.is_queued:
            self._chains.follow(visit)
        set_next_state(visit, is_host_blocking=host.record.is_blocking and not kind.is_policy_file)
        ready = self._dispatcher.apply_policy_file(visit) if kind.is_policy_file else name
        for queued in host.traps.observe(visit, new_urls=self._frontier.queue_from(visit)):
            self._frontier.add(queued)
        return ready

    def _record_rendered(self, visit: Visit) -> None:
        self._conclude(visit)
        self._recorder.add(visit)

    def _queue_again(self, queued: QueuedUrl, probe: Visit) -> None:
        """Take back the verdict on a URL that was refused at the start of a block."""
        self._recorder.add(Visit(queued, probe.ended, UrlState.QUEUED, "its host blocks the crawler", queued.tries + 1))
        self._frontier.add(replace(queued, tries=queued.tries + 1, is_new=False))

    def _wake(self, name: str) -> None:
        if self._frontier.owns(name) or name in self._hosts.lenders:
            host = self._hosts[name]
            if (not host.is_parked and self._frontier.first(name)) or self._dispatcher.has_request(host):
                self._scheduler.add(name, host.record.next_allowed)

    def _worth_waiting(self, max_idle: float) -> bool:
        now, deadline = time.time(), self._clock.deadline
        if now >= deadline:
            return False
        return self._turns.is_waiting(now, deadline) or any(
            at < min(deadline, now + (MAX_IDLE_FOR_FAILING_HOST if self._hosts[name].record.failures else max_idle))
            for at, name in self._scheduler.turns()
        )

    def _idle_time(self, may_ask: bool) -> float:
        now, turn = time.time(), self._scheduler.next_turn()
        if turn is None or not may_ask or now >= self._clock.deadline or not self._in_flight.has_room(now):
            return _TICK
        return min(max(turn - now, 0), _TICK)
