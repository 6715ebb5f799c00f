"""Answers the requests of one page, and keeps it within its limits."""

from __future__ import annotations

import asyncio
import base64
import re
import time
from collections import Counter
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any

from crawlhouse.tables import RefusedRequest
from crawlhouse.web.browser import rules
from crawlhouse.web.browser.job import PageReply, PageRequest, Rendering, RenderJob

MAX_REFUSED = 50
MAX_RELOADS = 2
MAX_REPEATS = 3  # after which a page that polls gets the last reply again
_MAX_REPLAYS = 60  # and then a failure, which makes a tight loop back off
_MAX_URL = 2000
_TIME_STAMP = re.compile(r"(?<==)(?:(\d{10})(?:\d{3})?(?:\.\d+)?|0\.\d{12,})(?=&|$)|(?<=\?)(\d{10})\d{3}$")

_RequestKey = tuple[str, bytes | None, frozenset[tuple[str, str]]]


class PageTraffic:
    def __init__(self, job: RenderJob) -> None:
        self.job = job
        self.ended: asyncio.Future[Rendering] = asyncio.get_running_loop().create_future()
        self.pending = 0  # requests that the crawler has yet to answer
        self.novelties = 0  # documents and requests that do not look like polling
        self.loads = 0  # of the document
        self._bytes = 0
        self._url: str | None = None  # the document's, as the browser spells it
        self._asked: Counter[_RequestKey] = Counter()
        self._paths: Counter[str] = Counter()
        self._replayed: Counter[_RequestKey] = Counter()
        self._replies: dict[_RequestKey, asyncio.Future[PageReply | None]] = {}
        self._refused: dict[str, str] = {}
        self._waited = 0.0
        self._waiting_since = 0.0

    def end(self, rendering: Rendering) -> None:
        """The first result holds."""
        if not self.ended.done():
            refused = tuple(RefusedRequest(url, reason) for url, reason in self._refused.items())
            self.ended.set_result(replace(rendering, refused=refused))

    def fail(self, error: str) -> None:
        self.end(Rendering(error=error))

    def refuse(self, url: str, reason: str) -> None:
        if len(self._refused) < MAX_REFUSED and url.startswith(("http://", "https://", "ws://", "wss://")):
            self._refused.setdefault(url[:_MAX_URL].encode(errors="replace").decode(), reason)

    def waited(self) -> float:
        """The seconds so far in which a request was pending."""
        return self._waited + (time.monotonic() - self._waiting_since if self.pending else 0)

    async def answer(self, event: dict[str, Any], is_top_frame: bool) -> PageReply | None:
        """The reply to a `Fetch.requestPaused` event. None fails the request."""
        request, resource_type = event["request"], event["resourceType"]
        url, method = request["url"], request["method"]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        if self.ended.done() or resource_type in rules.UNREMARKABLE_TYPES or not url.startswith(("http:", "https:")):
            return None
        if resource_type == "Document":
            return self._navigate(request, is_top_frame)
        if method == "OPTIONS" and "access-control-request-method" in headers:
            return PageReply(204, rules.preflight_headers(headers), b"")
        reason = rules.refusal(resource_type, method, headers, self.job.settings.allow_post)
        parts = request.get("postDataEntries", [])
        if not reason and request.get("hasPostData") and not (parts and all("bytes" in part for part in parts)):
            reason = "upload of a file or a stream"
        if reason:
            self.refuse(url, reason)
            return None
        body = b"".join(base64.b64decode(part["bytes"]) for part in parts) if method == "POST" else None
        wanted = PageRequest(url, rules.NEEDED_TYPES[resource_type], rules.request_headers(request["headers"]), body)
        reply = await self._reply_to(wanted)
        return reply and replace(reply, headers=rules.response_headers(reply, is_data=wanted.type == "data"))

    def _navigate(self, request: dict[str, Any], is_top_frame: bool) -> PageReply | None:
        url = request["url"]
        if not is_top_frame:
            self.refuse(url, "frame")
        elif request["method"] != "GET":
            self.refuse(url, "form sent by POST")
        elif self._url not in (None, url):
            self.end(Rendering(redirect_to=url + request.get("urlFragment", "")))
        else:
            self._url = url
            self.loads += 1
            if self.loads <= 1 + MAX_RELOADS:  # a page may store something, and reload to use it
                self.novelties += 1
                return PageReply(200, rules.document_headers(self.job.document), self.job.document.body)
            self.refuse(url, "repeated reload")
        return None

    async def _reply_to(self, request: PageRequest) -> PageReply | None:
        settings = self.job.settings
        key = (_without_time_stamps(request.url), request.body, frozenset(request.headers.items()))
        if self._asked[key] >= MAX_REPEATS:
            self._replayed[key] += 1
            if self._replayed[key] == 1:
                self.refuse(request.url, f"asked for more than {MAX_REPEATS} times")
            return await asyncio.shield(self._replies[key]) if self._replayed[key] <= _MAX_REPLAYS else None
        if self._asked.total() >= settings.max_requests:
            self.fail(f"the page made more than {settings.max_requests} requests (render.max_requests)")
            return None
        if not self._is_within_bytes(len(request.body or b"")):
            return None
        path = request.url.partition("?")[0]
        self._paths[path] += 1
        self.novelties += key not in self._asked and self._paths[path] <= MAX_REPEATS
        self._asked[key] += 1
        self._replies[key] = self._ask(request)
        reply = await asyncio.shield(self._replies[key])
        return reply if reply and self._is_within_bytes(len(reply.body)) else None

    def _is_within_bytes(self, more: int) -> bool:
        self._bytes += more
        if self._bytes > self.job.settings.max_bytes:
            self.fail(f"the page loaded more than {self.job.settings.max_bytes:,} bytes (render.max_bytes)")
        return not self.ended.done()

    def _ask(self, request: PageRequest) -> asyncio.Future[PageReply | None]:
        """Unlike `asyncio.wrap_future`, this never cancels the crawler's future, which other pages may share."""
        loop = asyncio.get_running_loop()
        reply: asyncio.Future[PageReply | None] = loop.create_future()

        def deliver(asked: Future[PageReply | None]) -> None:
            self._waited = self.waited()
            self._waiting_since = time.monotonic()
            self.pending -= 1
            if asked.cancelled() or asked.exception():
                self.fail(f"the request for {request.url[:_MAX_URL]} was given up")
                reply.set_result(None)
            else:
                reply.set_result(asked.result())

        def hand_over(asked: Future[PageReply | None]) -> None:
            with suppress(RuntimeError):  # the browser has been closed
                loop.call_soon_threadsafe(deliver, asked)

        self.job.ask(request).add_done_callback(hand_over)
        if not self.pending:
            self._waiting_since = time.monotonic()
        self.pending += 1
        return reply


def _without_time_stamps(url: str) -> str:
    """Drops the present time and `Math.random()` from a query, as pages add them to get past caches."""

    def drop(match: re.Match[str]) -> str:
        seconds = match[1] or match[2]
        return match[0] if seconds and abs(int(seconds) - time.time()) > 1800 else ""

    return _TIME_STAMP.sub(drop, url)
