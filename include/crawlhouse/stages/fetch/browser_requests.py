"""The requests of pages that are being rendered. Each waits for its host's turn, as any other request does."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from cachetools import LRUCache
from requests.cookies import RequestsCookieJar
from requests.structures import CaseInsensitiveDict

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import FORBIDDEN_ADDRESS, QueuedUrl, Visit
from crawlhouse.lake.state import UrlKind
from crawlhouse.stages.fetch.clock import SliceClock
from crawlhouse.stages.fetch.completeness import FailedRequest
from crawlhouse.stages.fetch.hosts import Host, Hosts
from crawlhouse.stages.fetch.in_flight import STALLED_AFTER
from crawlhouse.urls import ALL_PARAMETERS, host_of, normalize, origin_of, site_of
from crawlhouse.web.browser.job import PageReply, PageRequest
from crawlhouse.web.http.client import Request, Response
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.politeness.delays import MAX_IDLE_FOR_FAILING_HOST

CACHE_BYTES = 64_000_000
OUT_OF_TIME = "the slice ended first (batch.duration)"
_NOT_FOR_RENDERING = ("image/", "video/", "audio/", "font/")


@dataclass(eq=False)
class OpenPage:
    """A page from its response to the end of its rendering."""

    visit: Visit
    refused: dict[str, str] = field(default_factory=dict)  # the reasons, by URL
    failures: list[FailedRequest] = field(default_factory=list)  # those of them that may have spoilt it
    lacks_data: bool = False  # a request for data got a 404 or a 410
    postponed: str | None = None  # why it has to wait for another batch
    is_blameless: bool = False  # that reason will have passed by then, so this does not count as a try
    names: dict[str, str] = field(default_factory=dict)  # redirects' targets, and the same without their session ids
    jars: dict[str, RequestsCookieJar] = field(default_factory=dict)  # by origin, so no two threads share one
    # With `fetch.assets`, unless its server has said that it is not to be stored:
    keeps_assets: bool = False
    assets: dict[str, None] = field(default_factory=dict)  # the scripts and styles that it asked for
    data: list[Visit] = field(default_factory=list)  # its requests for data, which are stored only if the page is


@dataclass(frozen=True, slots=True)
class _Answer:
    reply: PageReply | None = None
    problem: str | None = None
    is_transient: bool = False
    is_harmless: bool = False
    redirect_to: str | None = None  # the reply's `Location`, without its session id


@dataclass(frozen=True, slots=True)
class _Waiter:
    page: OpenPage
    type: str
    future: Future[PageReply | None]


@dataclass(slots=True)
class _Wanted:
    visit: Visit
    cache_key: Hashable | None
    waiters: list[_Waiter]


class BrowserRequests:
    def __init__(
        self,
        definition: Definition,
        scope: Scope,
        hosts: Hosts,
        clock: SliceClock,
        wake: Callable[[str], None],
        postpone: Callable[[OpenPage, str], None],
    ) -> None:
        self._scope, self._hosts, self._max_bytes = scope, hosts, definition.fetch.max_bytes
        self._clock, self._wake, self._postpone = clock, wake, postpone
        self._cache: LRUCache[Hashable, _Answer] = LRUCache(CACHE_BYTES, _size_of)
        self._wanted: dict[int, _Wanted] = {}  # by the id of the visit

    def ask(self, page: OpenPage, request: PageRequest, future: Future[PageReply | None]) -> None:
        url = normalize(request.url, parameters=ALL_PARAMETERS)
        if url is None or url in self._scope.purged or self._scope.parameters.apply(url) in self._scope.purged:
            future.set_result(None)  # and no row may name it
            return
        waiter, name = _Waiter(page, request.type, future), host_of(url)
        is_own = site_of(name) == site_of(host_of(page.visit.queued.url))
        stored_url = self._scope.parameters.apply(page.names.get(url, url))
        if page.keeps_assets and request.type != "data":
            page.assets[stored_url] = None
        # A server may allow only the origin that asked.
        cache_key = (
            None if request.type == "data" else (url, is_own, CaseInsensitiveDict(request.headers).get("Origin"))
        )
        if cache_key and (answer := self._cache.get(cache_key)):
            _deliver(waiter, stored_url, answer)
        elif cache_key and (same := next((w for w in self._wanted.values() if w.cache_key == cache_key), None)):
            same.waiters.append(waiter)
        elif (host := self._hosts.borrow(name, self._scope.delay(name))) is None:
            self._await_partners(waiter, stored_url, [site_of(name)])
        elif page.postponed:
            future.set_result(None)
        else:
            visit = self._visit_for(page, url, stored_url, request, is_own=is_own)
            self._wanted[id(visit)] = _Wanted(visit, cache_key, [waiter])
            host.asset_requests.append(visit)
            self.review(host)
            self._wake(name)

    def answer(self, visit: Visit) -> bool:
        """Give the response to the pages that wait for it. True if the visit is to be recorded along with its page."""
        response, visit.response, visit.request = visit.response, None, None
        assert response is not None
        answer, wanted = _answer_of(response), self._wanted[id(visit)]
        if wanted.cache_key and not answer.is_transient and _size_of(answer) <= CACHE_BYTES:
            self._cache[wanted.cache_key] = answer
        self._settle(visit, answer)
        page = wanted.waiters[0].page if wanted.waiters else None
        if page and page.keeps_assets and wanted.cache_key is None and visit.method is None:
            visit.response = response
            page.data.append(visit)
        return visit.response is not None

    def review(self, host: Host, *, is_paused: bool = False) -> None:
        """End the waiting requests that the host may not be asked, or not soon, so that no page waits in vain."""
        if not host.asset_requests:
            return
        now, waiting, host.asset_requests = time.time(), host.asset_requests, deque()
        for visit in waiting:
            if refusal := _Answer(None, "its host is paused", True) if is_paused else _refusal(host, visit, now):
                self._settle(visit, refusal)
            elif host.awaited_site:  # for its robots.txt
                for waiter in self._wanted.pop(id(visit)).waiters:
                    self._await_partners(waiter, visit.queued.url, [host.record.site, host.awaited_site])
            elif max(now, host.record.next_allowed) >= self._clock.deadline:
                for waiter in self._wanted.pop(id(visit)).waiters:
                    self._give_up(waiter, visit.queued.url, OUT_OF_TIME)
            else:
                host.asset_requests.append(visit)

    def review_all(self) -> None:
        for name in {host_of(wanted.visit.queued.url) for wanted in self._wanted.values()}:
            self.review(self._hosts[name])

    def forget(self, page: OpenPage) -> None:
        """Withdraw the requests that only this page wants, unless they are in flight."""
        for key, wanted in list(self._wanted.items()):
            wanted.waiters = [waiter for waiter in wanted.waiters if waiter.page is not page]
            host = self._hosts[host_of(wanted.visit.queued.url)]
            if not wanted.waiters and any(visit is wanted.visit for visit in host.asset_requests):
                host.asset_requests = deque(visit for visit in host.asset_requests if visit is not wanted.visit)
                del self._wanted[key]

    def _visit_for(self, page: OpenPage, url: str, stored_url: str, request: PageRequest, *, is_own: bool) -> Visit:
        source, jar = page.visit.queued, page.jars.setdefault(origin_of(url), RequestsCookieJar())
        queued = QueuedUrl(stored_url, source.seed, UrlKind.ASSET, source.depth, is_new=False)
        visit = Visit(queued, time.time(), page_url=source.url, method=None if request.body is None else "POST")
        visit.is_browser_only = True
        if page.keeps_assets and request.type != "data":
            visit.asset = replace(queued, is_new=True, source=source.url)
        visit.request = Request(
            url, self._max_bytes, request.headers, jar, _is_for_rendering, body=request.body, is_anonymous=not is_own
        )
        return visit

    def _settle(self, visit: Visit, answer: _Answer) -> None:
        for waiter in self._wanted.pop(id(visit)).waiters:
            _deliver(waiter, visit.queued.url, answer)

    def _await_partners(self, waiter: _Waiter, url: str, sites: list[str]) -> None:
        """Another shard may be asking those sites. The next plan gives them to the shard that has the page."""
        host = self._hosts.touch(host_of(waiter.page.visit.queued.url))
        has_room = [host.await_partner(site) for site in sites]
        waiter.page.is_blameless = all(has_room)
        self._give_up(waiter, url, "it needs a site that another shard may be crawling")

    def _give_up(self, waiter: _Waiter, url: str, reason: str) -> None:
        waiter.page.refused[url] = "postponed"
        self._postpone(waiter.page, reason)
        waiter.future.set_result(None)


def reply_of(response: Response) -> PageReply:
    headers = CaseInsensitiveDict(response.headers)
    if response.location:  # the header itself has its session id masked
        headers["Location"] = response.location
    return PageReply(response.status or 0, dict(headers), response.body)


def _refusal(host: Host, visit: Visit, now: float) -> _Answer | None:
    assert visit.request is not None
    record, origin = host.record, host.origin(origin_of(visit.queued.url))
    if origin.origin in host.forbidden_origins:
        return _Answer(None, FORBIDDEN_ADDRESS)
    if origin.expires > now and not host.allows(visit.request.url):
        return _Answer(None, "robots.txt")
    # Another site may be only a tracker, so a page waits neither for its long delay, nor for it to time out again.
    is_own = not visit.request.is_anonymous
    longest_wait = max(MAX_IDLE_FOR_FAILING_HOST, (record.delay or 0) * is_own)
    has_stalled = not is_own and origin.failures and host.last_took > STALLED_AFTER
    if origin.retry_at > now or record.next_allowed > now + longest_wait or has_stalled:
        return _Answer(None, f"its host is not asked for now: {record.last_error or 'it wants a long wait'}", True)
    return None


def _answer_of(response: Response) -> _Answer:
    outcome = response.outcome
    if outcome in (Outcome.ok, Outcome.redirect):
        return _Answer(reply_of(response), redirect_to=response.redirect_to)
    reply = reply_of(response) if (response.status or 0) >= 400 else None
    return _Answer(reply, response.error or outcome, outcome.transient, outcome is Outcome.unwanted_type)


def _deliver(waiter: _Waiter, url: str, answer: _Answer) -> None:
    if answer.reply and answer.redirect_to:
        waiter.page.names[answer.reply.headers["Location"]] = answer.redirect_to
    if answer.problem:
        page, status = waiter.page, answer.reply and answer.reply.status
        page.refused[url] = answer.problem
        # An API's "no such item" is what the site has to say, where a missing script is a fault.
        if waiter.type == "data" and status in (404, 410):
            page.lacks_data = True
        elif not (answer.is_harmless or waiter.type == "stylesheet"):
            is_own = site_of(host_of(url)) == site_of(host_of(page.visit.queued.url))
            page.failures.append(FailedRequest(url, answer.problem, answer.is_transient, is_own, waiter.type == "data"))
    waiter.future.set_result(answer.reply)


def _is_for_rendering(media_type: str) -> bool:
    return not media_type.startswith(_NOT_FOR_RENDERING)


def _size_of(answer: _Answer) -> int:
    return 2000 + (len(answer.reply.body) if answer.reply else 0)
