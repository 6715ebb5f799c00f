"""The crawler's side of the browser: jobs in, futures out."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections import Counter
from concurrent.futures import Future
from typing import TYPE_CHECKING, Self

from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError
from crawlhouse.web.browser.job import Rendering, RenderJob
from crawlhouse.web.browser.launch import require_browser

if TYPE_CHECKING:
    from crawlhouse.web.browser.chromium import Chromium

log = logging.getLogger(__name__)

TABS = 4  # the most jobs that a caller may have open at once
CANCELLED = "the rendering was cancelled"


class Browser:
    """Starts Chromium at the first job, and again when it has crashed or has run many pages."""

    def __init__(self, deployment: Deployment, user_agent: str) -> None:
        self._deployment, self._user_agent = deployment, user_agent
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None
        self._is_closed = False
        # These belong to the browser's thread.
        self._jobs: dict[Future[Rendering], asyncio.Task[Rendering]] = {}
        self._launch: asyncio.Task[Chromium] | None = None
        self._users: Counter[Chromium] = Counter()
        self._closings: set[asyncio.Task[None]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def render(self, job: RenderJob) -> Future[Rendering]:
        """Returns at once. The future raises only if the browser cannot be started, and then a CrawlhouseError."""
        future: Future[Rendering] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            if self._is_closed:
                future.set_result(Rendering(error=CANCELLED))
                return future
            if self._running is None:
                loop = asyncio.new_event_loop()
                # A crash leaves Playwright with failed calls that nobody awaits, which asyncio would print.
                loop.set_exception_handler(lambda _, context: log.debug("In the browser's loop: %s", context))
                self._running = loop, threading.Thread(target=loop.run_forever, name="browser", daemon=True)
                self._running[1].start()
            self._running[0].call_soon_threadsafe(self._begin, job, future)
        return future

    def cancel(self, future: Future[Rendering]) -> None:
        """Unless the job has ended, its future soon gives the error CANCELLED."""
        with self._lock:
            if self._running and not self._is_closed:
                self._running[0].call_soon_threadsafe(lambda: future in self._jobs and self._jobs[future].cancel())

    def close(self) -> None:
        """Cancels the open jobs, and waits until the browser has gone."""
        with self._lock:
            running, self._running, self._is_closed = self._running, None, True
        if running:
            loop, thread = running
            asyncio.run_coroutine_threadsafe(self._shut_down(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    def _begin(self, job: RenderJob, future: Future[Rendering]) -> None:
        def finish(task: asyncio.Task[Rendering]) -> None:
            del self._jobs[future]
            if task.cancelled():
                future.set_result(Rendering(error=CANCELLED))
            elif isinstance(error := task.exception(), CrawlhouseError):
                future.set_exception(error)
            else:
                future.set_result(Rendering(error=f"the browser failed: {error!r:.200}") if error else task.result())

        self._jobs[future] = asyncio.create_task(self._render(job))
        self._jobs[future].add_done_callback(finish)

    async def _render(self, job: RenderJob) -> Rendering:
        for is_retry in (False, True):  # a crash may be another page's fault
            chromium = await self._current()
            self._users[chromium] += 1
            try:
                if rendering := await chromium.render(job, in_new_tab=is_retry):
                    return rendering
            finally:
                self._users[chromium] -= 1
                self._close_unused()
        return Rendering(error="the page ran out of memory, or crashed the browser")

    async def _current(self) -> Chromium:
        launch = self._launch
        if launch is None or (launch.done() and (launch.exception() or launch.result().is_spent)):
            launch = self._launch = asyncio.create_task(self._start())
        return await asyncio.shield(launch)

    async def _start(self) -> Chromium:
        self._close_unused()
        executable = require_browser(self._deployment)
        from crawlhouse.web.browser.chromium import Chromium  # Playwright is optional, and slow to import

        options = (executable, self._deployment.browser_sandbox == "true", self._user_agent)
        try:
            chromium = await Chromium.launch(*options)
        except CrawlhouseError:  # Ctrl-C kills a driver that is just starting
            chromium = await Chromium.launch(*options)
        self._users[chromium] = 0
        return chromium

    def _close_unused(self) -> None:
        for chromium, users in list(self._users.items()):
            if not users and chromium.is_spent:
                del self._users[chromium]
                self._closings.add(closing := asyncio.create_task(chromium.close()))
                closing.add_done_callback(self._closings.discard)

    async def _shut_down(self) -> None:
        for task in self._jobs.values():
            task.cancel()
        await asyncio.gather(*self._jobs.values(), *filter(None, [self._launch]), return_exceptions=True)
        await asyncio.gather(*self._closings, *(chromium.close() for chromium in self._users))
        for leftover in (leftovers := asyncio.all_tasks() - {asyncio.current_task()}):
            leftover.cancel()
        if leftovers:
            await asyncio.wait(leftovers, timeout=5)
