"""Takes a slice's pages through the browser. All of it runs on the slice's thread, to which the others post calls."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial

from requests.cookies import RequestsCookieJar

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import Visit
from crawlhouse.stages.fetch.browser_requests import OUT_OF_TIME, BrowserRequests, OpenPage, reply_of
from crawlhouse.stages.fetch.clock import SliceClock
from crawlhouse.stages.fetch.completeness import FailedRequest
from crawlhouse.stages.fetch.hosts import Host, Hosts
from crawlhouse.stages.fetch.visitor import Visitor
from crawlhouse.tables import RefusedRequest
from crawlhouse.urls import ALL_PARAMETERS, host_of, normalize, origin_of, site_of
from crawlhouse.web.browser.browser import TABS, Browser
from crawlhouse.web.browser.job import PageReply, PageRequest, Rendering, RenderJob
from crawlhouse.web.http.outcome import Outcome

GRACE = 5  # seconds past the slice's end, for pages that need no more requests
MAX_BACKLOG_BYTES = 50_000_000


class Renderer:
    """A host gives no more pages while one of its own waits for a tab, so few are fetched in vain."""

    def __init__(
        self,
        definition: Definition,
        scope: Scope,
        hosts: Hosts,
        clock: SliceClock,
        *,
        browser: Browser,
        visitor: Visitor,
        threads: Executor,
        post: Callable[[Callable[[], None]], None],
        wake: Callable[[str], None],
        conclude: Callable[[Visit], None],
    ) -> None:
        self._definition, self._scope, self._hosts, self._clock = definition, scope, hosts, clock
        self._browser, self._visitor, self._threads = browser, visitor, threads
        self._post, self._wake, self._conclude = post, wake, conclude
        self.requests = BrowserRequests(definition, scope, hosts, clock, wake, self._postpone)
        self._backlog: deque[OpenPage] = deque()
        self._backlog_bytes = 0
        self._tabs: dict[OpenPage, Future[Rendering]] = {}
        self._open = 0

    def __len__(self) -> int:
        return self._open

    def add(self, visit: Visit) -> None:
        page, size = OpenPage(visit), len(_document(visit).body)
        page.jars[origin_of(visit.queued.url)] = visit.cookies or RequestsCookieJar()
        page.keeps_assets = self._visitor.keeps_assets_of(visit)
        self._open += 1
        self._host(page).is_parked = True
        if self._backlog and self._backlog_bytes + size > MAX_BACKLOG_BYTES:
            self._close_postponed(page, "too many pages were waiting for the browser")
        else:
            self._backlog.append(page)
            self._backlog_bytes += size

    def tick(self, *, is_stopped: bool) -> None:
        """Fill the free tabs or, once the time is up, postpone what cannot be finished."""
        now = time.time()
        is_over = is_stopped or now >= self._clock.deadline
        while self._backlog and (is_over or len(self._tabs) < TABS):
            page = self._backlog.popleft()
            self._backlog_bytes -= len(_document(page.visit).body)
            if is_over:
                self._close_postponed(page, OUT_OF_TIME)
            else:
                self._start(page)
        if is_stopped or now >= self._clock.deadline + GRACE:
            for page in self._tabs:
                page.is_blameless |= is_stopped
                self._postpone(page, "the crawl was stopped" if is_stopped else OUT_OF_TIME)
        elif is_over:
            self.requests.review_all()

    def _start(self, page: OpenPage) -> None:
        def ask(request: PageRequest) -> Future[PageReply | None]:
            future: Future[PageReply | None] = Future()
            future.set_running_or_notify_cancel()  # so that the browser cannot cancel it while it is being answered
            self._post(partial(self._ask, page, request, future))
            return future

        host, visit = self._host(page), page.visit
        job = RenderJob(visit.queued.url, _document(visit), self._definition.render_for(host.record.host), ask)
        self._tabs[page] = self._browser.render(job)
        self._tabs[page].add_done_callback(lambda _: self._post(partial(self._finish, page)))
        host.is_parked = False
        self._wake(host.record.host)

    def _ask(self, page: OpenPage, request: PageRequest, future: Future[PageReply | None]) -> None:
        if page in self._tabs:
            self.requests.ask(page, request, future)
        else:
            future.set_result(None)

    def _postpone(self, page: OpenPage, reason: str) -> None:
        if page.postponed is None:
            page.postponed = reason
            self._browser.cancel(self._tabs[page])

    def _finish(self, page: OpenPage) -> None:
        rendering, visit = self._tabs.pop(page).result(), page.visit
        self.requests.forget(page)
        self._note_refusals(page, rendering)
        visit.rendered = not page.is_blameless
        if page.postponed:
            self._host(page).is_parked = True  # its next pages would fare no better in this slice
            self._close_postponed(page, page.postponed)
        else:
            scan = self._threads.submit(self._scan, page, rendering)
            scan.add_done_callback(lambda _: self._post(lambda: self._close(scan.result())))

    def _scan(self, page: OpenPage, rendering: Rendering) -> OpenPage:
        """The one method that runs on a fetching thread."""
        visit = self._visitor.scan_rendered(page.visit, rendering, page.failures, lacks_data=page.lacks_data)
        if visit.assets is not None:  # so the page is stored
            visit.assets = list(dict.fromkeys([*visit.assets, *page.assets]))
            for request in page.data:
                self._visitor.keep_data(request)
        return page

    def _note_refusals(self, page: OpenPage, rendering: Rendering) -> None:
        """Add the browser's own. URLs are in their normal form, as a purge must be able to find them."""
        for each in rendering.refused:
            url = normalize(re.sub("^ws", "http", each.url), parameters=ALL_PARAMETERS)
            if url and (url := self._scope.parameters.apply(url)) not in self._scope.purged:
                page.refused.setdefault(url, each.reason)
                if site_of(host_of(url)) == self._host(page).record.site:
                    page.failures.append(FailedRequest(url, each.reason, is_transient=False, is_own=True))
        page.visit.refused_requests = [RefusedRequest(*each) for each in page.refused.items()]

    def _close_postponed(self, page: OpenPage, reason: str) -> None:
        page.visit.outcome, page.visit.error = Outcome.render_postponed, reason
        self._close(page)

    def _close(self, page: OpenPage) -> None:
        visit = page.visit
        self._open -= 1
        for request in page.data:
            request.response = None
            self._conclude(request)
        visit.response = visit.served = None
        if visit.body_hash is None:
            visit.warc_record = None
        self._conclude(visit)

    def _host(self, page: OpenPage) -> Host:
        return self._hosts[host_of(page.visit.queued.url)]


def _document(visit: Visit) -> PageReply:
    assert visit.response is not None
    return reply_of(visit.response)
