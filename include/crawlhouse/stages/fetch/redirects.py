"""Redirect chains. Each hop is queued like any other URL; this carries the chain's cookies along, and ends loops."""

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


class RedirectChains:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._waiting: dict[str, _Chain] = {}  # by the URL of their next hop
        self._starts: dict[str, QueuedUrl] = {}  # of the chains whose hop is in flight, by its URL
        self._cookie_checks: set[str] = set()  # URLs that redirected in a chain with cookies

    def resume(self, visit: Visit) -> None:
        """Give the visit the chain that it is a hop of, if any."""
        if chain := self._waiting.pop(visit.queued.url, None):
            self._starts[visit.queued.url], visit.chain, visit.cookies = chain

    def follow(self, visit: Visit) -> None:
        """Make a redirect the visit's one link, or its outcome a loop."""
        source, target = visit.queued, visit.redirect_to
        start = self._starts.pop(source.url, source)
        if visit.outcome is not Outcome.redirect or target is None:
            return
        urls, has_cookies = (*visit.chain, source.url), bool(visit.cookies)
        if urls.count(target) > has_cookies:  # with a new cookie, one return may get another answer
            visit.outcome = Outcome.redirect_loop
            return
        visit.add_link(target, REDIRECT)
        hop = replace(target_of(source, target, REDIRECT), found=source.found, is_new=False)
        if not self._frontier.may_fetch(hop):
            return
        if has_cookies:
            self._cookie_checks.add(source.url)
            if (
                target in self._cookie_checks
                or target in urls
                or (start.tries and not self._frontier.is_unseen(target))
            ):
                self._frontier.add(replace(start, hops=hop.hops, is_new=False) if target == start.url else hop)
        if self._frontier.waits(target) or self._frontier.is_unseen(target):
            self._waiting[target] = _Chain(start, urls, visit.cookies)

    def unfinished(self, now: float) -> Iterator[Visit]:
        """Cookies end with the slice, so a chain that has some starts again in the next."""
        for target, (start, _, cookies) in self._waiting.items():
            if cookies and self._frontier.waits(target) and start.tries < 2:
                yield Visit(start, now, UrlState.QUEUED, "the slice ended within its redirects", start.tries + 1)
