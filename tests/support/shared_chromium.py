"""The headless Chromium that tests drive as a person would. Tests that follow one another share it."""

import shutil
from contextlib import ExitStack
from functools import cache

import pytest

EXECUTABLE = shutil.which("chromium-headless-shell") or shutil.which("chromium")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
]
_running = ExitStack()


@pytest.fixture
def chromium():
    """Name it as an argument, as `stop_chromium_before` cannot see a call of `getfixturevalue`."""
    if not EXECUTABLE:
        pytest.skip("Chromium is not installed")
    return _launch()


def stop_chromium_before(item):
    """While Playwright runs, its event loop occupies the thread: `asyncio.run` and a second Playwright both fail."""
    if item is None or "chromium" not in item.fixturenames:
        _launch.cache_clear()
        _running.close()


@cache
def _launch():
    from playwright.sync_api import sync_playwright

    with ExitStack() as starting:
        playwright = starting.enter_context(sync_playwright())
        browser = starting.enter_context(playwright.chromium.launch(executable_path=EXECUTABLE, args=FLAGS))
        _running.push(starting.pop_all())
    return browser
