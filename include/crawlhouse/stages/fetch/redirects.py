"""Redirect chains. Each hop is queued like any other URL; this carries the chain's session along, and ends loops."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from requests.cookies import RequestsCookieJar

from crawlhouse.frontier.following import REDIRECT, target_of
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.state import UrlState
from crawlhouse.web.http.outcome import Outcome


class _Chain(NamedTuple):
    start: QueuedUrl
    urls: tuple[str, ...]
    cookies: RequestsCookieJar | None
    request_url: str | None  # the next hop with the parameters that its normal form drops, such as a session id


class RedirectChains:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._waiting: dict[str, _Chain] = {}  # by the URL of their next hop
        self._starts: dict[str, QueuedUrl] = {}  # of the chains whose hop is in flight, by its URL
        self._cookie_checks: set[str] = set()  # URLs that redirected in a chain with cookies

    def resume(self, visit: Visit) -> None:
        """Give the visit the chain that it is a hop of, if any."""
        if chain := self._waiting.pop(visit.queued.url, None):
            self._starts[visit.queued.url], visit.chain, visit.cookies, visit.request_url = chain

    def follow(self, visit: Visit) -> None:
        """Make a redirect the visit's one link, or its outcome a loop."""
        source, target = visit.queued, visit.redirect_to
        start = self._starts.pop(source.url, source)
        if visit.outcome is not Outcome.redirect or target is None:
            return
        request_url = visit.location if visit.location != target else None
        urls, has_session = (*visit.chain, source.url), bool(visit.cookies or request_url)
        if urls.count(target) > has_session:  # with a new session, one return may get another answer
            visit.outcome, visit.warc_record = Outcome.redirect_loop, None
            return
        visit.add_link(target, REDIRECT)
        hop = replace(target_of(source, target, REDIRECT), found=source.found, is_new=False)
        if not self._frontier.may_fetch(hop):
            return
        if visit.cookies:
            self._cookie_checks.add(source.url)
        is_retried = start.tries and not self._frontier.is_unseen(target)
        if has_session and (target in urls or (visit.cookies and (target in self._cookie_checks or is_retried))):
            self._frontier.add(replace(start, hops=hop.hops, is_new=False) if target == start.url else hop)
        if self._frontier.waits(target) or self._frontier.is_unseen(target):
            self._waiting[target] = _Chain(start, urls, visit.cookies, request_url)

    def unfinished(self, now: float) -> Iterator[Visit]:
        """Sessions end with the slice, so a chain that has one starts again in the next."""
        for target, (start, urls, cookies, request_url) in self._waiting.items():
            if (cookies or (request_url and target in urls)) and self._frontier.waits(target) and start.tries < 2:
                yield Visit(start, now, UrlState.QUEUED, "the slice ended within its redirects", start.tries + 1)
