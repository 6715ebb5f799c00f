"""A time slice of fetching. One thread makes every decision, and the others only wait on the network."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event
from typing import Protocol

from crawlhouse.definition import Definition
from crawlhouse.fetching.politeness import PATIENCE_WITH_TROUBLE
from crawlhouse.fetching.scheduler import HostScheduler
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.lead import Visit
from crawlhouse.frontier.retries import settle
from crawlhouse.frontier.scope import Scope
from crawlhouse.shard.chains import Chains
from crawlhouse.shard.extracted import Extracted
from crawlhouse.shard.gate import Gate
from crawlhouse.shard.hosts import Hosts
from crawlhouse.shard.in_flight import STALLED_AFTER, InFlight
from crawlhouse.shard.visitor import Answer, Visitor
from crawlhouse.urls import host_of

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
            Gate(frontier, hosts, recorder.add, sitemaps=definition.scope.sitemaps),
            Chains(frontier),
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
            at < min(deadline, now + (PATIENCE_WITH_TROUBLE if self._hosts[name].record.failures else patience))
            for at, name in self._scheduler.turns()
        )

    def _idle_time(self, may_ask: bool, deadline: float) -> float:
        now, turn = time.time(), self._scheduler.next_turn()
        if turn is None or not may_ask or now >= deadline or not self._in_flight.has_room(now):
            return _TICK
        return min(max(turn - now, 0), _TICK)
