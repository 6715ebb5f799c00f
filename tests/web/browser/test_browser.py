"""Finding, starting, restarting and ending the browser."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import scripted
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.system.scratch import sweep_scratch
from crawlhouse.web.browser.browser import CANCELLED, TABS, Browser
from crawlhouse.web.browser.launch import require_browser
from scripted import AGENT, NEVER, ScriptedPage, needs_chromium, shown, unsandboxed

FETCH = "fetch('/a').then(response => response.text()).then(show)"


def program(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def descendants():
    return set(psutil.Process().children(recursive=True))


def survivors(processes):
    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 40
    while (running := list(filter(is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return running


def test_the_named_browser_comes_first_and_then_the_headless_shell(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr("crawlhouse.web.browser.launch._MAC_APPS", ())
    with pytest.raises(UserError, match="apt-get install chromium-headless-shell"):
        require_browser(unsandboxed())
    for name in ("chromium_headless_shell-1/linux/chrome-headless-shell", "chromium", "chromium-headless-shell"):
        better = program(tmp_path / name)
        assert require_browser(unsandboxed()) == better
    assert require_browser(unsandboxed(browser="chromium")) == str(tmp_path / "chromium")
    with pytest.raises(UserError, match="CRAWLHOUSE_BROWSER names other"):
        require_browser(unsandboxed(browser="other"))


def test_playwright_is_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(UserError, match=r"crawlhouse\[render\]"):
        require_browser(unsandboxed())


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has that rule")
def test_root_cannot_have_the_sandbox(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(UserError, match="CRAWLHOUSE_BROWSER_SANDBOX=false"):
        require_browser(Deployment.from_environment({}, browser=program(tmp_path / "chromium")))


@pytest.mark.parametrize(
    ("complaint", "message"),
    [("No usable sandbox!", "CRAWLHOUSE_BROWSER_SANDBOX=false"), ("no libnss3.so", "did not start: no libnss3.so")],
)
def test_a_browser_that_does_not_start_says_why(tmp_path, monkeypatch, complaint, message):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    broken = program(tmp_path / "chromium", f"echo '{complaint}' >&2; sleep 0.2; exit 1")
    deployment = Deployment.from_environment({}, browser=broken)
    with Browser(deployment, AGENT) as browser, pytest.raises(CrawlhouseError, match=message):
        ScriptedPage().run(browser)


@needs_chromium
def test_cancelling_and_closing_end_jobs_and_leave_no_process():
    before = descendants()
    with Browser(unsandboxed(), AGENT) as browser:
        assert descendants() <= before
        browser.cancel(early := browser.render(ScriptedPage().job))
        pages = [ScriptedPage(FETCH + "; for (;;);", {"/a": NEVER}) for _ in range(TABS)]
        first, *others = (browser.render(page.job) for page in pages)
        assert all(page.was_asked.wait(60) for page in pages)
        browser.cancel(first)
        assert first.result(60).error == early.result(60).error == CANCELLED
        assert shown(ScriptedPage("show('next')").run(browser)) == ["next"]
        started = descendants() - before
    assert {future.result(0).error for future in others} == {CANCELLED}
    assert started
    assert not survivors(started)


@needs_chromium
@pytest.mark.parametrize("victim", ["--remote-debugging-pipe", "run-driver"], ids=["browser", "driver"])
def test_a_page_is_tried_again_when_the_browser_is_killed(victim):
    before = descendants()
    with Browser(unsandboxed(), AGENT) as browser:
        page = ScriptedPage(FETCH, {"/a": NEVER})
        future = browser.render(page.job)
        assert page.was_asked.wait(60)
        page.routes["/a"] = "second try"
        started = descendants() - before
        for process in [process for process in started if victim in " ".join(process.cmdline())]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        assert shown(future.result(60)) == ["second try"]
    assert not survivors(started)


@needs_chromium
def test_the_browser_is_replaced_after_many_pages(monkeypatch):
    monkeypatch.setattr("crawlhouse.web.browser.chromium._PAGES_PER_LAUNCH", 2)
    before = descendants()
    with Browser(unsandboxed(), AGENT) as browser:
        ScriptedPage().run(browser)
        first = descendants() - before
        futures = [browser.render(ScriptedPage(f"show({n})").job) for n in range(3)]
        assert [shown(future.result(60)) for future in futures] == [["0"], ["1"], ["2"]]
        assert not survivors(first)


CRAWLER = f"""
import signal
from crawlhouse.web.browser.browser import Browser
from scripted import *

signal.signal(signal.SIGINT, lambda *_: None)
with Browser(unsandboxed(), AGENT) as browser:
    page = ScriptedPage({FETCH!r}, {{"/a": "done"}}, delay=1.5)
    future = browser.render(page.job)
    page.was_asked.wait()
    print("asked", flush=True)
    print(*shown(future.result()), len(page.asked))
"""


@needs_chromium
@pytest.mark.parametrize(
    ("send", "sent", "output"),
    [(os.killpg, signal.SIGINT, "done 1\n"), (os.kill, signal.SIGKILL, ""), (os.killpg, signal.SIGKILL, "")],
    ids=["Ctrl-C", "killed", "killed with its group"],
)
def test_no_browser_outlives_the_crawler(tmp_path, send, sent, output):
    environment = os.environ | {"PYTHONPATH": str(Path(scripted.__file__).parent), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", CRAWLER]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, process_group=0) as crawler:
        assert crawler.stdout.readline() == "asked\n"
        started = psutil.Process(crawler.pid).children(recursive=True)
        send(crawler.pid, sent)
        assert crawler.stdout.read() == output
    assert not survivors(started)
    assert sweep_scratch(tmp_path) == (sent == signal.SIGKILL)
    assert not list(tmp_path.glob("*/*"))
