"""Pages for the real browser, with the test in the place of the crawler that answers their requests."""

import threading
from concurrent.futures import Future

import pytest

from crawlhouse.config.deployment import Deployment
from crawlhouse.config.render import RenderSettings
from crawlhouse.web.browser.job import PageReply, RenderJob
from shared_chromium import EXECUTABLE

ORIGIN = "https://app.test"
AGENT = "crawlhouse-test/1.0"
NEVER = object()  # a route that is not answered

needs_chromium = pytest.mark.skipif(not EXECUTABLE, reason="Chromium is not installed")


def unsandboxed(**settings):
    return Deployment.from_environment({}, browser_sandbox="false", **settings)


def reply(body="", content_type="text/plain", status=200, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return PageReply(status, {"Content-Type": content_type, **named}, body.encode() if isinstance(body, str) else body)


def javascript(source):
    return reply(source, "text/javascript")


class ScriptedPage:
    """A shell in which `show(text)` adds a paragraph. `routes` maps a path or a URL to text, a reply or NEVER."""

    def __init__(self, script="", routes=None, *, html="", url=ORIGIN + "/", delay=0, headers=None, **settings):
        self.routes, self.delay, self.asked = routes or {}, delay, []
        self.was_asked = threading.Event()
        show = "show = text => out.append(Object.assign(document.createElement('p'), {textContent: text}))"
        body = f'<!DOCTYPE html><html lang="en"><body><div id="out"></div>{html}<script>{show};{script}</script>'
        self.job = RenderJob(url, reply(body, "text/html", **headers or {}), RenderSettings(**settings), self._ask)

    def _ask(self, request):
        self.asked.append(request)
        self.was_asked.set()
        future = Future()
        answer = self.routes.get(request.url.removeprefix(ORIGIN), self.routes.get(...))
        answer = reply(answer) if isinstance(answer, str) else answer
        if answer is not NEVER:
            threading.Timer(self.delay, future.set_result, [answer]).start()
        return future

    def paths(self):
        return [request.url.removeprefix(ORIGIN) for request in self.asked]

    def run(self, browser):
        return browser.render(self.job).result(90)


def shown(rendering):
    """What the page has passed to `show`."""
    assert rendering.dom, rendering
    out = rendering.dom.decode().partition('<div id="out"')[2].partition(">")[2].partition("</div>")[0]
    return [paragraph.removeprefix("<p>") for paragraph in out.split("</p>")[:-1]]


def refused(rendering):
    return {request.url.removeprefix(ORIGIN): request.reason for request in rendering.refused}
