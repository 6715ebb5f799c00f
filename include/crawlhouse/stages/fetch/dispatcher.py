"""Decides what a host is asked next. An origin's house rules, robots.txt (RFC 9309) and tdmrep.json, come first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.visit import FORBIDDEN_ADDRESS, QueuedUrl, Visit
from crawlhouse.lake.state import OriginRecord, UrlKind, UrlState
from crawlhouse.stages.fetch.hosts import Host, Hosts
from crawlhouse.stages.fetch.visitor import Answer, Job
from crawlhouse.urls import host_of, normalize, origin_of, site_of
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.politeness import delays
from crawlhouse.web.politeness.tdmrep import is_reserved

RULES_LAST = 24 * 3600
MAX_REDIRECTS = 5
TRIES = 3
MAX_FEEDS = 20  # of a host, as many have one for the comments on each page
_TDMREP = "/.well-known/tdmrep.json"
_NO_RULES = {Outcome.client_error, Outcome.bad_redirect, Outcome.redirect, Outcome.not_modified}


class Dispatcher:
    def __init__(self, frontier: Frontier, hosts: Hosts, record: Callable[[Visit], None], *, sitemaps: bool) -> None:
        self._frontier, self._hosts, self._record, self._sitemaps = frontier, hosts, record, sitemaps
        self._forbidden: set[str] = set()  # origins at an address that the deployment does not allow

    def next_job(self, host: Host, now: float) -> Job | None:
        """Leads that may not be asked for are recorded and passed over."""
        if host.errands:
            return host.errands.popleft()
        while not host.awaits_rules and (lead := self._frontier.first(host.record.host)):
            origin = host.origin(origin_of(lead.url))
            if origin.origin in self._forbidden:
                self._pass_over(Visit(lead, now, UrlState.BLOCKED, FORBIDDEN_ADDRESS))
            elif origin.retry_at > now and host.answers_somewhere():
                self._pass_over(Visit(lead, now, UrlState.QUEUED, "no robots.txt yet", lead.tries, origin.retry_at))
            elif origin.retry_at > now:  # the whole host is put off, which needs no row for each URL
                self._frontier.take(lead, asked=False)
            elif origin.expires <= now:
                return _ask_for_rules(host, lead, UrlKind.ROBOTS, f"{origin.origin}/robots.txt")
            elif obstacle := _obstacle(host, origin, lead):
                self._pass_over(Visit(lead, now, UrlState.BLOCKED, obstacle))
            elif (
                origin.tdmrep is None
                and lead.kind is not UrlKind.LINK
                and host.rules(origin).allows(origin.origin + _TDMREP)
            ):
                return _ask_for_rules(host, lead, UrlKind.TDMREP, origin.origin + _TDMREP)
            else:
                self._frontier.take(lead, asked=True)
                host.record.feeds += lead.fresh and lead.kind is UrlKind.FEED
                return Job(lead, _opt_outs(host, origin, lead.url))
        return None

    def learn(self, answer: Answer) -> str:
        """Take in the answer to a request for house rules, and name the host that can now go on."""
        job, visit, target = answer.job, answer.visit, answer.visit.redirect_to
        chain = (*job.chain, job.lead.url)
        host = self._hosts.touch(host_of(chain[0]))
        origin = host.origin(origin_of(chain[0]))
        is_robots = job.lead.kind is UrlKind.ROBOTS
        if target and len(chain) <= MAX_REDIRECTS and (is_robots or target.endswith(_TDMREP)):
            return self._follow(host, Job(replace(job.lead, url=target), chain=chain, cookies=job.cookies))
        if is_robots:
            self._learn_robots(host, origin, answer)
        elif visit.state is UrlState.QUEUED and not visit.not_before:
            host.errands.append(Job(replace(job.lead, url=chain[0], tries=visit.tries)))
            return host.record.host
        else:
            origin.tdmrep = answer.rules or ""
        host.awaits_rules = False
        return host.record.host

    def _learn_robots(self, host: Host, origin: OriginRecord, answer: Answer) -> None:
        visit = answer.visit
        if answer.rules is not None or visit.outcome in _NO_RULES:
            origin.robots, origin.tdmrep, origin.failures = answer.rules or "", None, 0
            origin.read_at = answer.ended
            # The rules must outlast the host's delay, or a very long one would let nothing else be asked.
            origin.expires = answer.ended + max(RULES_LAST, 10 * host.delay())
            named = (normalize(url, visit.lead.url) for url in host.rules(origin).sitemaps)
            sitemaps = dict.fromkeys(filter(None, named)) or [f"{origin.origin}/sitemap.xml"]
            wants_sitemaps = self._sitemaps and not self._frontier.only_checks(host.record.host, visit.lead.seed)
            for url in sitemaps if wants_sitemaps else ():
                visit.leads_to(url, "sitemap")
        elif visit.outcome is Outcome.forbidden_address and not answer.job.chain:
            self._forbidden.add(origin.origin)
        else:
            host.record.last_error = f"robots.txt: {visit.error or visit.reason}"
            origin.failures += 1
            if origin.failures >= TRIES:
                origin.retry_at = answer.ended + delays.put_off(origin.failures - TRIES)
                self._give_up_links(host, origin, answer.ended)

    def _give_up_links(self, host: Host, origin: OriginRecord, now: float) -> None:
        """Pages wait for an origin to come back. Links to check do not, or each dead domain would be asked for ever."""
        while (lead := self._frontier.first(host.record.host)) and lead.kind is UrlKind.LINK:
            if origin_of(lead.url) != origin.origin:
                return
            self._pass_over(Visit(lead, now, UrlState.FAILED, host.record.last_error))

    def _follow(self, host: Host, hop: Job) -> str:
        target = host_of(hop.lead.url)
        if self._frontier.owns(target):
            self._hosts[target].errands.append(hop)
        else:  # Another shard may be asking that site. The host waits for the next plan, which keeps the two together.
            host.record.partners = [*host.record.partners[-2 * MAX_REDIRECTS :], site_of(target)]
        return target

    def _pass_over(self, visit: Visit) -> None:
        self._frontier.take(visit.lead, asked=False)
        self._record(visit)


def _ask_for_rules(host: Host, lead: QueuedUrl, kind: UrlKind, url: str) -> Job:
    host.awaits_rules = True
    return Job(QueuedUrl(url, lead.seed, kind, lead.depth, fresh=False))


def _obstacle(host: Host, origin: OriginRecord, lead: QueuedUrl) -> str | None:
    if not host.rules(origin).allows(lead.url):
        return "robots.txt"
    if lead.fresh and lead.kind is UrlKind.FEED and host.record.feeds >= MAX_FEEDS:
        return "too many feeds"
    pattern = host.traps.catch(lead)
    return pattern and f"trap {pattern}"


def _opt_outs(host: Host, origin: OriginRecord, url: str) -> tuple[str, ...]:
    declared = {"content-signal": host.rules(origin).opts_out(url), "tdmrep": is_reserved(origin.tdmrep or "", url)}
    return tuple(name for name, is_declared in declared.items() if is_declared)
