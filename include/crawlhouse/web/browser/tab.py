"""A tab in a browser context of its own, which runs the pages of one origin in turn."""

from __future__ import annotations

import asyncio
import base64
import json
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser as PlaywrightBrowser
from playwright.async_api import BrowserContext, CDPSession, Page, ViewportSize
from playwright.async_api import Error as PlaywrightError

from crawlhouse.web.browser import page_scripts
from crawlhouse.web.browser.job import PageReply, Rendering
from crawlhouse.web.browser.traffic import MAX_RELOADS, PageTraffic

MAX_DOM_BYTES = 20_000_000
_VIEWPORT = ViewportSize(width=1280, height=720)  # narrower, and sites leave out their menus
_WORLD = "crawlhouse"
_BLANK_PATH = "/.crawlhouse-blank"
_BLANK = PageReply(
    200, {"content-type": "text/html", "referrer-policy": "no-referrer"}, b'<link rel=icon href="data:,">'
)

# In milliseconds of virtual time, which jumps to the next timer, and stands still while a request is pending.
_LOADING = 250
_SETTLING = 5050
_MAX_ROUNDS = 4


class TabCrashed(Exception):
    """The tab's process, or the whole browser, has gone."""


class Tab:
    def __init__(self, origin: str, page: Page, session: CDPSession) -> None:
        self.origin = origin
        self.pages = 0
        self.is_reusable = False
        self._page, self._session = page, session
        self._frame = ""
        self._traffic: PageTraffic | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._budget_spent = asyncio.Event()
        self._has_navigated = asyncio.Event()
        self._has_crashed = False
        page.on("crash", self._on_crash)
        page.on("close", self._on_crash)
        session.on("Fetch.requestPaused", lambda event: self._spawn(self._answer(event)))
        session.on("Page.frameNavigated", self._on_navigation)
        session.on("Emulation.virtualTimeBudgetExpired", lambda _: self._budget_spent.set())

    @classmethod
    async def open(cls, browser: PlaywrightBrowser, origin: str, user_agent: str) -> Tab:
        context = await browser.new_context(user_agent=user_agent, viewport=_VIEWPORT, accept_downloads=False)
        try:
            page = await context.new_page()
            tab = cls(origin, page, await context.new_cdp_session(page))
            await tab._prepare()
        except BaseException:
            await _close(context)
            raise
        return tab

    async def run(self, traffic: PageTraffic) -> Rendering:
        self._traffic, self.is_reusable = traffic, False
        self.pages += 1
        self._spawn(self._render(traffic))
        self._spawn(self._limit_time(traffic))
        try:
            rendering = await asyncio.shield(traffic.ended)
        finally:
            self._traffic = None
            for task in self._tasks:
                task.cancel()
        if self._has_crashed and rendering.error:
            raise TabCrashed
        return rendering

    async def clear(self) -> None:
        """Leaves nothing of the last page. Unlike a new context, this keeps the process and its compiled scripts."""
        # First leave, since a page can store things as it unloads. about:blank might be given another process.
        await self._navigate("Page.navigate", url=self.origin + _BLANK_PATH)
        await self._session.send("Runtime.evaluate", {"expression": page_scripts.FORGET})
        await asyncio.gather(
            self._session.send("Storage.clearDataForOrigin", {"origin": self.origin, "storageTypes": "all"}),
            self._session.send("Network.clearBrowserCookies"),
            self._session.send("Page.resetNavigationHistory"),
        )

    async def close(self) -> None:
        """Also ends a script that never would."""
        await _close(self._page.context)

    async def _prepare(self) -> None:
        send = self._session.send
        self._frame = (await send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        await asyncio.gather(
            send("Page.enable"),
            send("Fetch.enable"),
            send("Performance.enable"),
            send("Page.addScriptToEvaluateOnNewDocument", {"source": page_scripts.PRELUDE}),
            send("Page.addScriptToEvaluateOnNewDocument", {"source": page_scripts.WATCH, "worldName": _WORLD}),
        )
        await self.clear()
        await send("Emulation.setVirtualTimePolicy", {"policy": "pause"})

    async def _navigate(self, command: str, **parameters: str) -> None:
        self._has_navigated.clear()
        answer = await self._session.send(command, parameters)
        if "errorText" in answer or "exceptionDetails" in answer:
            raise RuntimeError(answer.get("errorText", "the URL is not valid"))
        await self._has_navigated.wait()

    async def _render(self, traffic: PageTraffic) -> None:
        # Replacing the blank page leaves no history to go back to.
        await self._navigate("Runtime.evaluate", expression=f"location.replace({json.dumps(traffic.job.url)})")
        await self._advance(_LOADING)
        if traffic.loads > 1 + MAX_RELOADS:
            return traffic.fail("the page reloads itself again and again")
        for _ in range(_MAX_ROUNDS):
            novelties = traffic.novelties
            await self._advance(_SETTLING)
            if not traffic.pending and traffic.novelties == novelties:
                break
        return await self._take_dom(traffic)

    async def _advance(self, milliseconds: int) -> None:
        self._budget_spent.clear()
        # Without the count, a page that always has a task to run would hold the clock still.
        limits = {"budget": milliseconds, "maxVirtualTimeTaskStarvationCount": 1000}
        await self._session.send("Emulation.setVirtualTimePolicy", {"policy": "pauseIfNetworkFetchesPending", **limits})
        await self._budget_spent.wait()

    async def _take_dom(self, traffic: PageTraffic) -> None:
        taken = await self._evaluate(f"({page_scripts.SNAPSHOT})({json.dumps(traffic.job.url)}, {MAX_DOM_BYTES})")
        for url, reason in taken["refused"]:
            traffic.refuse(url, reason)
        if not taken["url"].startswith(("http:", "https:")):
            traffic.fail("the page sent the browser to an address that is not on the web")
        elif taken["html"] is None or len(dom := taken["html"].encode()) > MAX_DOM_BYTES:
            traffic.fail(f"the rendered page is larger than {MAX_DOM_BYTES // 10**6} MB")
        else:
            self.is_reusable = not traffic.pending and len(self._page.context.pages) == 1
            traffic.end(Rendering(dom=dom))

    async def _evaluate(self, expression: str) -> Any:
        world = await self._session.send("Page.createIsolatedWorld", {"frameId": self._frame, "worldName": _WORLD})
        options = {"contextId": world["executionContextId"], "returnByValue": True, "awaitPromise": True}
        answer = await self._session.send("Runtime.evaluate", {"expression": expression, **options})
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description", "a script failed"))
        return answer["result"].get("value")

    async def _limit_time(self, traffic: PageTraffic) -> None:
        timeout, began = traffic.job.settings.timeout, time.monotonic()
        self._spawn(self._limit_cpu_time(traffic))
        while (left := timeout - (time.monotonic() - began - traffic.waited())) > 0:
            await asyncio.sleep(max(left, 0.05))
        traffic.fail(_too_slow(timeout))

    async def _limit_cpu_time(self, traffic: PageTraffic) -> None:
        """Ends a page that spins while a request is pending. The browser gives these metrics even then."""
        timeout, first = traffic.job.settings.timeout, None
        while True:
            await asyncio.sleep(1)
            with suppress(PlaywrightError):  # between two documents
                metrics = (await self._session.send("Performance.getMetrics"))["metrics"]
                used = next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")
                first = used if first is None else first
                if used - first > timeout:
                    return traffic.fail(_too_slow(timeout))

    async def _answer(self, event: dict[str, Any]) -> None:
        reply = None
        if event["request"]["url"] == self.origin + _BLANK_PATH:
            reply = None if self._traffic else _BLANK  # a page may not go back to it
        elif event["request"]["url"].endswith(page_scripts.WAIT_PATH):
            await asyncio.sleep(0.005)
            reply = PageReply(204, {}, b"")
        elif self._traffic:
            reply = await self._traffic.answer(event, event["frameId"] == self._frame)
        request = {"requestId": event["requestId"]}
        if reply is not None:
            response = {
                "responseCode": reply.status,
                "responsePhrase": "OK" if reply.status == 200 else "-",
                "responseHeaders": [{"name": name, "value": value} for name, value in reply.headers.items()],
                "body": base64.b64encode(reply.body).decode(),
            }
            with suppress(PlaywrightError):
                await self._session.send("Fetch.fulfillRequest", request | response)
                return
        # An aborted navigation leaves the document in place, where a failed one would show an error page.
        reason = "Aborted" if event["resourceType"] == "Document" else "Failed"
        with suppress(PlaywrightError):  # the page may have withdrawn the request
            await self._session.send("Fetch.failRequest", request | {"errorReason": reason})

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        traffic = self._traffic

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()) and traffic:
                self._has_crashed |= isinstance(error, PlaywrightError)
                traffic.fail(f"the browser failed: {error!r:.200}")

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finish)

    def _on_navigation(self, event: dict[str, Any]) -> None:
        if "parentId" not in event["frame"]:
            self._has_navigated.set()

    def _on_crash(self, _: Page) -> None:
        self._has_crashed, self.is_reusable = True, False
        if self._traffic:
            self._traffic.fail("the browser crashed")


async def _close(context: BrowserContext) -> None:
    with suppress(Exception):  # the browser or the driver may have gone
        await asyncio.wait_for(context.close(), 10)


def _too_slow(timeout: float) -> str:
    return f"the page was still running after {timeout:g} s (render.timeout)"
