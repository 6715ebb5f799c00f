"""Redirect chains. Each hop is a lead like any other; this carries its cookies along, and ends loops."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.visit import REDIRECT, QueuedUrl, Visit
from crawlhouse.lake.state import UrlState
from crawlhouse.stages.fetch.visitor import Answer, Job
from crawlhouse.web.http.outcome import Outcome


class RedirectChains:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._next_hops: dict[str, tuple[QueuedUrl, Job]] = {}  # by URL: the chain's first lead, and the job so far
        self._first_leads: dict[str, QueuedUrl] = {}  # of the hops in flight
        self._gates: set[str] = set()  # URLs that redirected in a chain with cookies

    def continued(self, job: Job) -> Job:
        """The job, with the chain that it is a hop of."""
        if job.lead.url not in self._next_hops:
            return job
        self._first_leads[job.lead.url], hop = self._next_hops.pop(job.lead.url)
        return replace(job, chain=hop.chain, cookies=hop.cookies)

    def follow(self, answer: Answer) -> None:
        """Make a redirect the visit's one link, or its outcome a loop."""
        job, visit, target = answer.job, answer.visit, answer.visit.redirect_to
        first = self._first_leads.pop(job.lead.url, job.lead)
        if visit.outcome is not Outcome.redirect or target is None:
            return
        chain, has_cookies = (*job.chain, job.lead.url), len(job.cookies) > 0
        if chain.count(target) > has_cookies:  # with a new cookie, one return may get another answer
            visit.outcome = Outcome.redirect_loop
            return
        visit.leads_to(target, REDIRECT)
        hop = QueuedUrl(
            target, job.lead.seed, job.lead.kind, job.lead.depth, job.lead.hops + 1, job.lead.found, fresh=False
        )
        if not self._frontier.may_fetch(hop):
            return
        if has_cookies:
            self._gates.add(job.lead.url)
            if target in self._gates or target in chain or (first.tries and not self._frontier.is_new(target)):
                self._frontier.add(replace(first, hops=hop.hops, fresh=False) if target == first.url else hop)
        if self._frontier.waits(target) or self._frontier.is_new(target):
            self._next_hops[target] = first, Job(hop, chain=chain, cookies=job.cookies)

    def unfinished(self, now: float) -> Iterator[Visit]:
        """Cookies end with the slice, so a chain that has some starts again in the next."""
        for target, (first, hop) in self._next_hops.items():
            if len(hop.cookies) and self._frontier.waits(target) and first.tries < 2:
                yield Visit(first, now, UrlState.QUEUED, "the slice ended within its redirects", first.tries + 1)
