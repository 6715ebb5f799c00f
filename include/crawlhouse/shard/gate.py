"""Decides what a host is asked next, reading its robots.txt before anything else (RFC 9309)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from crawlhouse.fetching import politeness
from crawlhouse.fetching.outcome import Outcome
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.lead import Lead, Visit
from crawlhouse.frontier.retries import FORBIDDEN_ADDRESS
from crawlhouse.lake.state import Kind, OriginRecord, UrlState
from crawlhouse.shard.hosts import Host, Hosts
from crawlhouse.shard.visitor import Answer, Job
from crawlhouse.urls import host_of, origin_of, site_of

RULES_LAST = 24 * 3600
MAX_REDIRECTS = 5
TRIES = 3
_NO_RULES = {Outcome.client_error, Outcome.bad_redirect, Outcome.redirect, Outcome.not_modified}


class Gate:
    def __init__(self, frontier: Frontier, hosts: Hosts, record: Callable[[Visit], None]) -> None:
        self._frontier, self._hosts, self._record = frontier, hosts, record
        self._forbidden: set[str] = set()  # origins at an address that the deployment does not allow

    def next_job(self, host: Host, now: float) -> Job | None:
        """Leads that may not be asked for are recorded and passed over."""
        if host.errands:
            return host.errands.popleft()
        while not host.awaits_rules and (lead := self._frontier.first(host.record.host)):
            origin = host.origin(origin_of(lead.url))
            if origin.origin in self._forbidden:
                self._pass_over(Visit(lead, now, UrlState.BLOCKED, FORBIDDEN_ADDRESS))
            elif origin.retry_at > now:
                if host.answers_somewhere():
                    self._pass_over(Visit(lead, now, UrlState.QUEUED, "no robots.txt yet", lead.tries, origin.retry_at))
                else:  # the whole host is put off, which needs no row for each URL
                    self._frontier.take(lead, asked=False)
            elif origin.expires <= now:
                host.awaits_rules = True
                url = f"{origin.origin}/robots.txt"
                return Job(Lead(url, lead.seed, Kind.ROBOTS, lead.depth, fresh=False))
            elif not host.rules(origin).allows(lead.url):
                self._pass_over(Visit(lead, now, UrlState.BLOCKED, "robots.txt"))
            else:
                self._frontier.take(lead, asked=True)
                return Job(lead)
        return None

    def learn(self, answer: Answer) -> str:
        """Take in the answer to a request for robots.txt, and name the host that can now go on."""
        job, visit = answer.job, answer.visit
        chain = (*job.chain, job.lead.url)
        host = self._hosts.touch(host_of(chain[0]))
        origin = host.origin(origin_of(chain[0]))
        if visit.outcome is Outcome.redirect and visit.redirect_to and len(chain) <= MAX_REDIRECTS:
            return self._follow(host, Job(replace(job.lead, url=visit.redirect_to), chain, job.cookies))
        host.awaits_rules = False
        if answer.rules or visit.outcome in _NO_RULES:
            origin.robots, origin.failures = answer.rules.rules if answer.rules else "", 0
            # The rules must outlast the host's delay, or a very long one would let nothing else be asked.
            origin.expires = answer.ended + max(RULES_LAST, 10 * host.delay())
        elif visit.outcome is Outcome.forbidden_address and not job.chain:
            self._forbidden.add(origin.origin)
        else:
            host.record.last_error = f"robots.txt: {visit.error or visit.reason}"
            _count_failure(origin, answer.ended)
        return host.record.host

    def _follow(self, host: Host, hop: Job) -> str:
        target = host_of(hop.lead.url)
        if self._frontier.owns(target):
            self._hosts[target].errands.append(hop)
        elif site_of(target) not in host.record.partners:
            # Another shard may be asking that site. The host waits for the next plan, which keeps the two together.
            host.record.partners = [*host.record.partners[-2 * MAX_REDIRECTS :], site_of(target)]
        return target

    def _pass_over(self, visit: Visit) -> None:
        self._frontier.take(visit.lead, asked=False)
        self._record(visit)


def _count_failure(origin: OriginRecord, now: float) -> None:
    origin.failures += 1
    if origin.failures >= TRIES:
        origin.retry_at = now + politeness.put_off(origin.failures - TRIES)
