"""Makes a visit of each capture, by giving the fetch stage's `Visitor` the archive in place of the network."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from requests.structures import CaseInsensitiveDict

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.render import RenderMode
from crawlhouse.frontier.following import REDIRECT
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit, set_next_state
from crawlhouse.lake.state import UrlState
from crawlhouse.parsing.reading import Scan
from crawlhouse.parsing.text.topic import Topic
from crawlhouse.stages.amend.importing.captures import ArchivedCapture, Archives
from crawlhouse.stages.fetch.visitor import Visitor
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.urls import origin_of
from crawlhouse.web.browser.job import Rendering
from crawlhouse.web.http.client import Client, Request, Response
from crawlhouse.web.http.crawl_client import escaped_forms, redacted, require_secrets
from crawlhouse.web.http.decoding import too_large
from crawlhouse.web.http.outcome import Outcome

# Other tools keep such headers, or rename them, as in X-Archive-Orig-Set-Cookie.
_CREDENTIAL = re.compile(
    r"cookie|authorization|authentication|(?:^|-)auth(?:-|$)|api-?key|token|secret|password|session|[cx]srf|jwt",
    re.IGNORECASE,
)


class ArchiveClient(Client):
    """It has one answer, and no connection."""

    def __init__(self, response: Response) -> None:
        self._response = response

    def get(self, request: Request) -> Response:
        response = self._response
        if response.body and response.content_type and request.wanted and not request.wanted(response.content_type):
            return replace(response, outcome=Outcome.unwanted_type, body=b"")
        if len(response.body) > request.max_bytes and not request.truncate:
            return replace(response, outcome=Outcome.too_large, error=str(too_large(request.max_bytes)), body=b"")
        return replace(response, body=response.body[: request.max_bytes])


class _ArchiveVisitor(Visitor):
    """With no browser, a page is read from its archived DOM or, unless it is empty without one, as it was served."""

    has_dom = False

    def _render_mode(self, url: str) -> RenderMode:
        mode = super()._render_mode(url)
        return "auto" if mode == ("never" if self.has_dom else "always") else mode

    def _needs_browser(self, url: str, found: Scan) -> bool:
        return self.has_dom or super()._needs_browser(url, found)


class CaptureVisitor:
    def __init__(self, definition: Definition, deployment: Deployment, archives: Archives, sandbox: Sandbox) -> None:
        self._definition, self._archives, self._sandbox = definition, archives, sandbox
        self._secrets: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for secret in require_secrets(definition, deployment):
            self._secrets[secret.origin] += escaped_forms(secret.hidden_values())

    def visit(
        self, capture: ArchivedCapture, queued: QueuedUrl, opt_outs: str, scope: Scope, topic: Topic | None
    ) -> Visit:
        client = ArchiveClient(self._without_credentials(self._archives.response(capture)))
        visitor = _ArchiveVisitor(self._definition, scope, client, self._sandbox, topic)
        visitor.has_dom = capture.dom_file is not None
        visit = visitor.fetch(
            Visit(queued, capture.captured_at, page_url=queued.source, site_opt_outs=tuple(opt_outs.split()))
        )
        if visit.served and (dom := self._archives.dom(capture)):
            visitor.scan_rendered(visit, Rendering(dom), []).rendered = True
        elif visit.served:
            visit.outcome, visit.error = Outcome.render_postponed, "it is empty without a browser"
        visit.response = visit.served = None
        if visit.outcome is Outcome.redirect and visit.redirect_to and queued.kind.is_queued:
            visit.add_link(visit.redirect_to, REDIRECT)
        if visit.outcome is Outcome.redirect and self._archives.is_made_up(capture):
            visit.warc_record = None  # so that the next archive makes it up again, and marks it
        set_next_state(visit)
        # What another tool failed to get, or was refused, says nothing of what the crawler will get today.
        if visit.state is UrlState.QUEUED or visit.is_refused:
            visit.state, visit.tries, visit.not_before = UrlState.QUEUED, 0, 0
        return visit

    def _without_credentials(self, response: Response) -> Response:
        response = redacted(response, self._secrets.get(origin_of(response.url), ()), None)
        kept = {name: value for name, value in response.headers.items() if not _CREDENTIAL.search(name)}
        return replace(response, headers=CaseInsensitiveDict(kept))


def result_of(visit: Visit) -> str:
    """How the summary counts it."""
    if visit.outcome is Outcome.redirect:
        return "redirects"
    if visit.outcome is not Outcome.ok:
        return _FAILURES.get(Outcome(str(visit.outcome))) or f"with the outcome {visit.reason}"
    kind = _KINDS.get(visit.queued.kind, "pages")
    return f"{kind} that are not stored ({visit.left_out})" if visit.left_out else kind


_KINDS = {
    "robots": "robots.txt files",
    "tdmrep": "tdmrep.json files",
    "sitemap": "sitemaps and feeds",
    "feed": "sitemaps and feeds",
    "asset": "assets",
}
_FAILURES = {
    Outcome.truncated: "truncated bodies, which give no document and are queued for the crawler",
    Outcome.render_postponed: "pages that are empty without a browser, and are queued for the crawler",
    Outcome.too_large: "bodies that are over the limit (fetch.max_bytes)",
    Outcome.unwanted_type: "files of other types (extract.types)",
}
