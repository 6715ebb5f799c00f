"""A time slice of fetching. One thread makes every decision, and the others only wait on the network."""

from __future__ import annotations

import resource
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from queue import Empty, SimpleQueue
from threading import Event
from typing import Protocol

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import Visit, settle
from crawlhouse.stages.fetch.dispatcher import Dispatcher
from crawlhouse.stages.fetch.hosts import Hosts
from crawlhouse.stages.fetch.redirects import RedirectChains
from crawlhouse.stages.fetch.visitor import Answer, Job, Visitor
from crawlhouse.urls import host_of
from crawlhouse.web.http.connection import MAX_IDLE_CONNECTIONS
from crawlhouse.web.parser_tasks import Extracted
from crawlhouse.web.politeness.delays import MAX_IDLE_FOR_FAILING_HOST, HostScheduler

_TICK = 0.25


class Records(Protocol):
    def add(self, visit: Visit, record: bytes | None = None, row: Extracted | None = None) -> None: ...

    def tick(self, waiting: int) -> None: ...


class Permit(Protocol):
    stop: Event
    paused_hosts: frozenset[str]

    def holds(self) -> bool: ...


class Slice:
    def __init__(
        self, definition: Definition, scope: Scope, frontier: Frontier, hosts: Hosts, recorder: Records, shards: int
    ) -> None:
        self._definition, self._scope, self._frontier = definition, scope, frontier
        self._hosts, self._recorder = hosts, recorder
        self._gate, self._chains = (
            Dispatcher(frontier, hosts, recorder.add, sitemaps=definition.scope.sitemaps),
            RedirectChains(frontier),
        )
        bandwidth = definition.politeness.max_bandwidth
        self._scheduler = HostScheduler(definition.politeness.connections_per_site, bandwidth and bandwidth / shards)
        self._answers: SimpleQueue[Future[Answer]] = SimpleQueue()
        self._in_flight = InFlight(definition.fetch.connections)

    def run(self, visitor: Visitor, lease: Permit, seconds: float, patience: float) -> None:
        """Fetch until the time is up, or no host can be asked within `patience` seconds."""
        deadline = time.time() + seconds
        self._frontier.on_work = self._wake
        for host in self._frontier.hosts():
            self._wake(host)
        with ThreadPoolExecutor(self._in_flight.most, "fetch") as threads:
            while True:
                may_ask = lease.holds() and not lease.stop.is_set()
                while may_ask and (now := time.time()) < deadline and self._in_flight.has_room(now):
                    if (name := self._scheduler.take(now)) is None:
                        break
                    if name in lease.paused_hosts:
                        self._scheduler.release(name)
                    else:
                        self._start(name, now, threads, visitor)
                if not self._in_flight and (lease.stop.is_set() or not self._worth_waiting(deadline, patience)):
                    break
                with suppress(Empty):
                    self._finish(self._answers.get(timeout=self._idle_time(may_ask, deadline)).result())
                self._recorder.tick(len(self._frontier))
        for visit in self._chains.unfinished(time.time()):
            self._recorder.add(visit)

    def _start(self, name: str, now: float, threads: ThreadPoolExecutor, visitor: Visitor) -> None:
        host = self._hosts.touch(name)
        if (job := self._gate.next_job(host, now)) is None:
            self._scheduler.release(name)
            return
        host.seed_delay = max(host.seed_delay, self._scope.delay(name, job.lead.seed))
        job = job if job.lead.kind.is_house_rules else self._chains.continued(job)
        self._in_flight.add(job, now, will_stall=host.last_took > STALLED_AFTER)
        threads.submit(visitor.visit, job).add_done_callback(self._answers.put)

    def _finish(self, answer: Answer) -> None:
        visit, name = answer.visit, host_of(answer.visit.lead.url)
        host = self._hosts.touch(name)
        if visit.lead.kind.is_house_rules:
            settle(visit, answer.ended)
            self._wake(self._gate.learn(answer))
        else:
            self._chains.follow(answer)
            settle(visit, answer.ended)
        for lead in host.traps.observe(visit, new_leads=self._frontier.absorb(visit)):
            self._frontier.add(lead)
        host.rest_after(answer, self._definition.politeness.delay_factor)
        self._scheduler.pay(visit.bytes, visit.began)
        self._recorder.add(visit, answer.record, answer.row)
        self._in_flight.remove(answer.job)
        self._scheduler.release(name)
        self._wake(name)

    def _wake(self, name: str) -> None:
        if self._frontier.owns(name) and (self._frontier.first(name) or self._hosts[name].errands):
            self._scheduler.add(name, self._hosts[name].record.next_allowed)

    def _worth_waiting(self, deadline: float, patience: float) -> bool:
        now = time.time()
        return now < deadline and any(
            at < min(deadline, now + (MAX_IDLE_FOR_FAILING_HOST if self._hosts[name].record.failures else patience))
            for at, name in self._scheduler.turns()
        )

    def _idle_time(self, may_ask: bool, deadline: float) -> float:
        now, turn = time.time(), self._scheduler.next_turn()
        if turn is None or not may_ask or now >= deadline or not self._in_flight.has_room(now):
            return _TICK
        return min(max(turn - now, 0), _TICK)


MAX_ACTIVE_REQUESTS = 256  # more would only hold more bodies in memory, waiting for a parser
STALLED_AFTER = 2.0
_OTHER_FILES = MAX_IDLE_CONNECTIONS + 128


class InFlight:
    """A request that stalls gives up its place among the brisk ones, so that dead hosts do not hold up the others."""

    def __init__(self, connections: int) -> None:
        self.most = min(connections, max(16, _open_files(connections + _OTHER_FILES) - _OTHER_FILES))
        self._brisk: dict[int, tuple[float, Job]] = {}  # oldest first
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, job: Job, now: float, *, will_stall: bool = False) -> None:
        if not will_stall:
            self._brisk[id(job)] = now, job
        self._count += 1

    def remove(self, job: Job) -> None:
        self._brisk.pop(id(job), None)
        self._count -= 1

    def has_room(self, now: float) -> bool:
        if len(self._brisk) >= MAX_ACTIVE_REQUESTS:
            old = takewhile(lambda each: each[0] < now - STALLED_AFTER, self._brisk.values())
            for stalled in [id(job) for _, job in old if not job.is_answered]:
                del self._brisk[stalled]
        return self._count < self.most and len(self._brisk) < MAX_ACTIVE_REQUESTS


def _open_files(wanted: int) -> int:
    """How many files this process may open, once it has asked for that many. The usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
