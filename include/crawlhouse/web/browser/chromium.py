"""One run of Chromium, from its launch to its end, with Playwright's driver and the tabs."""

from __future__ import annotations

import asyncio
import os
import socket
import sys
from contextlib import AsyncExitStack, suppress

import psutil
from playwright.async_api import Browser as PlaywrightBrowser
from playwright.async_api import CDPSession, async_playwright

from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.urls import origin_of
from crawlhouse.web.browser.job import Rendering, RenderJob
from crawlhouse.web.browser.launch import WITHOUT_SANDBOX
from crawlhouse.web.browser.tab import Tab, TabCrashed
from crawlhouse.web.browser.traffic import PageTraffic

MAX_HEAP_MB = 400
MAX_PAGE_MB = 600
_PAGES_PER_TAB = 40
_PAGES_PER_LAUNCH = 500
# A page takes half the CPU time in a tab that has run its site before, so idle tabs are kept up to these totals.
_MAX_TABS = 8
_MAX_TABS_MB = 500

_FLAGS = (
    # With the proxy, these stop what the DevTools protocol does not intercept: WebRTC, preconnects, DNS and the like.
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
    # Draws a frame only on request, and none is requested. That saves a sixth of the CPU time. macOS lacks it.
    *(("--enable-begin-frame-control", "--run-all-compositor-stages-before-draw") if sys.platform == "linux" else ()),
    # This replaces Playwright's list. The first two save CPU time, and the rest keep requests as the page made them.
    "--disable-features=RenderDocument,SpareRendererForSitePerProcess,"
    "AvoidCorsURLLoaderRestartOnRedirect,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
    f"--js-flags=--max-old-space-size={MAX_HEAP_MB}",
)
# The rest of the environment holds the lake's keys.
_ENVIRONMENT = ("PATH", "HOME", "TMPDIR", "LANG", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "CHROME_DEVEL_SANDBOX")


class Chromium:
    def __init__(self, browser: PlaywrightBrowser, user_agent: str, resources: AsyncExitStack) -> None:
        self._pages = 0
        self._browser, self._user_agent, self._resources = browser, user_agent, resources
        self._idle: list[Tab] = []  # the least recently used first
        self._busy = 0
        self._is_crowded = False  # the busy tabs alone take too much memory
        self._process: psutil.Process | None = None
        self._watchdog = asyncio.create_task(self._watch())

    @classmethod
    async def launch(cls, executable: str, sandbox: bool, user_agent: str) -> Chromium:
        async with AsyncExitStack() as resources:
            # Every connection that the browser tries goes to this port, which is ours and never listens.
            dead_end = resources.enter_context(socket.socket())
            dead_end.bind(("127.0.0.1", 0))
            folder = resources.enter_context(scratch_folder())
            try:
                playwright = await resources.enter_async_context(async_playwright())
                # No page runs in this context. It puts the profile where that of a killed process is swept up.
                unused = await playwright.chromium.launch_persistent_context(
                    folder / "profile",
                    executable_path=executable,
                    args=[f"--proxy-server=http://127.0.0.1:{dead_end.getsockname()[1]}", *_FLAGS],
                    env={name: os.environ[name] for name in _ENVIRONMENT if name in os.environ},
                    chromium_sandbox=sandbox,
                    handle_sigint=False,  # the crawler stops gracefully, and then closes the browser
                    timeout=60_000,
                )
            except Exception as error:  # Playwright raises a plain Exception if its driver dies
                raise _launch_error(executable, sandbox, str(error)) from error
            assert unused.browser
            return cls(unused.browser, user_agent, resources.pop_all())

    @property
    def is_spent(self) -> bool:
        """Whether further pages need a new browser. This one may still be finishing some."""
        return self._watchdog.done() or not self._browser.is_connected() or self._pages >= _PAGES_PER_LAUNCH

    async def render(self, job: RenderJob, in_new_tab: bool) -> Rendering | None:
        """None if the tab or the browser crashed."""
        self._pages += 1
        self._busy += 1
        work = asyncio.create_task(self._render(job, in_new_tab))
        try:
            await asyncio.wait([work, self._watchdog], return_when=asyncio.FIRST_COMPLETED)
            return work.result() if work.done() else None
        except TabCrashed:
            return None
        finally:
            work.cancel()
            self._busy -= 1

    async def close(self) -> None:
        self._watchdog.cancel()
        with suppress(Exception):  # it may have crashed
            await asyncio.wait_for(self._browser.close(), 5)
        if self._process:  # in case it hangs
            with suppress(psutil.Error):
                self._process.kill()
        with suppress(Exception):
            await asyncio.wait_for(self._resources.aclose(), 10)

    async def _render(self, job: RenderJob, in_new_tab: bool) -> Rendering:
        tab = await self._tab_for(origin_of(job.url), in_new_tab)
        try:
            rendering = await tab.run(PageTraffic(job))
            is_crowded, self._is_crowded = self._is_crowded, False
            if tab.is_reusable and tab.pages < _PAGES_PER_TAB and not is_crowded and await _was_cleared(tab):
                self._idle.append(tab)
            return rendering
        finally:
            if tab not in self._idle:
                await tab.close()

    async def _tab_for(self, origin: str, is_new: bool) -> Tab:
        for tab in reversed(self._idle):
            if tab.origin == origin and tab.is_reusable and not is_new:
                self._idle.remove(tab)
                return tab
        while self._idle and len(self._idle) + self._busy > _MAX_TABS:
            await self._idle.pop(0).close()
        try:
            return await asyncio.wait_for(Tab.open(self._browser, origin, self._user_agent), 60)
        except Exception as error:
            raise TabCrashed from error

    async def _watch(self) -> None:
        """Ends when the browser or the driver has died, or hangs."""
        with suppress(Exception):
            session = await self._browser.new_browser_cdp_session()
            while True:
                await asyncio.wait_for(self._limit_memory(session), 30)
                await asyncio.sleep(0.25)

    async def _limit_memory(self, session: CDPSession) -> None:
        """V8's limit leaves out ArrayBuffers and the DOM."""
        total = 0.0
        for listed in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
            with suppress(psutil.Error):
                process = psutil.Process(listed["id"])
                if listed["type"] == "browser":
                    self._process = process
                elif listed["type"] == "renderer":
                    total += (megabytes := _own_megabytes(process))
                    if megabytes > MAX_PAGE_MB:
                        process.kill()
        self._is_crowded = total > _MAX_TABS_MB and not self._idle
        if self._idle and (total > _MAX_TABS_MB or self.is_spent):
            await self._idle.pop(0).close()


async def _was_cleared(tab: Tab) -> bool:
    try:
        await asyncio.wait_for(tab.clear(), 3)
    except Exception:  # such as a time-out, if the page will not unload
        return False
    return True


def _own_megabytes(process: psutil.Process) -> float:
    memory = process.memory_info()
    return float(memory.rss - getattr(memory, "shared", 0)) / 1e6


def _launch_error(executable: str, sandbox: bool, log: str) -> CrawlhouseError:
    if sandbox and "sandbox" in log.lower():
        return UserError(f"Chromium's sandbox does not work here. Allow user namespaces, or {WITHOUT_SANDBOX}")
    complaints = [line.partition("[err] ")[2] for line in log.splitlines() if "[err] " in line]
    return CrawlhouseError(f"The browser {executable} did not start: {(complaints or log.splitlines() or [''])[0]}")
