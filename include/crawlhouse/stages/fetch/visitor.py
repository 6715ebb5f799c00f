"""The part of a visit that runs on a fetching thread: the request, and the first look at its body."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field, replace
from functools import partial

import xxhash
from requests.cookies import RequestsCookieJar

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.ordering import steer
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.state import UrlKind
from crawlhouse.parsing.document import document_of
from crawlhouse.parsing.formats import Format, might_be_wanted
from crawlhouse.parsing.scan import HEADERS, Scan
from crawlhouse.parsing.text.topic import Topic, link_match
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.web import warc
from crawlhouse.web.http.client import Client, Request, Response
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.parser_tasks import Extracted, first_look, row_of
from crawlhouse.web.politeness import robots, tdmrep

LISTING_BYTES = 50 * 1024**2  # the sitemap protocol's limit
_NAMED_AS_A_LISTING = re.compile(r"\.(?:xml|gz|txt|rss|atom)$")


@dataclass(slots=True)
class Job:
    """One request to make."""

    lead: QueuedUrl
    opt_outs: tuple[str, ...] = ()  # from AI training, as its site's own files declare for it
    chain: tuple[str, ...] = ()  # the URLs whose redirects led here
    cookies: RequestsCookieJar = field(default_factory=RequestsCookieJar)  # set along that chain
    is_answered: bool = False  # the network has done its part


@dataclass(slots=True)
class Answer:
    job: Job
    visit: Visit
    ended: float
    retry_after: float | None
    record: bytes | None = None  # for the WARC
    row: Extracted | None = None  # if the first look has left nothing to extract
    rules: str | None = None  # what applies to us of a robots.txt or a tdmrep.json


class Visitor:
    def __init__(
        self, definition: Definition, scope: Scope, client: Client, sandbox: Sandbox, topic: Topic | None = None
    ) -> None:
        self._topic, self._examples = topic, set(definition.selection.examples)
        self._definition, self._scope, self._client, self._sandbox = definition, scope, client, sandbox
        self._token = robots.product_token(definition.politeness.user_agent)
        self._wanted = partial(might_be_wanted, types=definition.extract.types)

    def visit(self, job: Job) -> Answer:
        response = self._client.get(self._request(job))
        job.is_answered = True
        answer = Answer(job, _visit_of(job.lead, response), time.time(), response.retry_after)
        if response.outcome is not Outcome.ok or job.lead.kind is UrlKind.LINK:
            return answer
        if job.lead.kind is UrlKind.ROBOTS:
            answer.rules, keep = robots.Robots.parse(response.body, self._token).rules, True
        elif job.lead.kind is UrlKind.TDMREP:
            answer.rules = tdmrep.parse_tdmrep(response.body)
            keep = bool(answer.rules)
        else:
            answer.record = self._look(answer, response)
            return answer
        answer.record = warc.response_record(response) if keep else None
        return answer

    def _request(self, job: Job) -> Request:
        lead = job.lead
        if lead.kind.is_house_rules:
            limit = robots.MAX_BYTES if lead.kind is UrlKind.ROBOTS else tdmrep.MAX_BYTES
            return Request(lead.url, limit, cookies=job.cookies, truncate=True)
        if lead.kind is UrlKind.LINK:
            return Request(lead.url, 0, cookies=job.cookies, headers_only=True)
        conditions = {"If-None-Match": lead.etag, "If-Modified-Since": lead.last_modified}
        on_the_same_terms = (lead.body_hash or "").startswith(self._terms(job))
        headers = {name: value for name, value in conditions.items() if value and on_the_same_terms}
        limit = LISTING_BYTES if lead.kind is UrlKind.SITEMAP else self._definition.fetch.max_bytes
        return Request(lead.url, limit, headers, job.cookies, self._wanted)

    def _terms(self, job: Job) -> str:
        """A body's hash starts with this. On other terms, even an unchanged body has to be read again."""
        settings = self._definition.extract
        return xxhash.xxh32_hexdigest(repr((job.opt_outs, settings.types, settings.skip_opted_out)).encode())

    def _look(self, answer: Answer, response: Response) -> bytes | None:
        """Add to the answer what its body shows, and give its WARC record if it is to be kept."""
        job, visit = answer.job, answer.visit
        headers = {name: response.headers[name] for name in HEADERS if name in response.headers}
        digest = xxhash.xxh3_64(response.body)
        digest.update(repr(headers).encode())
        if (body_hash := self._terms(job) + digest.hexdigest()) == job.lead.body_hash:
            return None
        try:
            wishes = job.lead.kind is not UrlKind.PAGE, self._topic, self._definition.extract.text
            page = warc.draft_of(response), response.url, response.body, headers
            found, record = self._sandbox.call(first_look, *page, self._token, *wishes)
        except ParseFailure as failure:
            visit.outcome, visit.error = Outcome.unreadable, str(failure)
            return warc.response_record(response)
        if found.refresh_to:
            visit.outcome, visit.redirect_to = Outcome.redirect, found.refresh_to
            return None
        if (kind := self._kind_of(job.lead, found)) is None:
            visit.outcome = Outcome.unwanted_type
            return None
        visit.lead = job.lead if kind is job.lead.kind else replace(job.lead, kind=kind)
        visit.body_hash, visit.error = body_hash, found.warning
        if found.links_hash != job.lead.links_hash:
            visit.links_hash, visit.targets, visit.anchors = found.links_hash, found.links.targets, found.links.anchors
            visit.link_kinds, visit.nofollow, visit.lastmods = found.links.kinds, found.links.nofollow, found.lastmods
            self._steer(visit, found)
        if kind is UrlKind.PAGE:
            self._describe_page(job, visit, found)
            if found.content and visit.left_out is None:
                answer.row = row_of(response.url, document_of(found.content, has_text=False))
        return None if visit.left_out else record

    def _steer(self, visit: Visit, found: Scan) -> None:
        if self._topic is not None:
            is_example = visit.lead.depth == 0 and visit.lead.seed in self._examples
            matches = list(map(partial(link_match, self._topic), visit.anchors, visit.targets))
            steer(visit, 1 if is_example else found.relevance, matches)

    def _kind_of(self, lead: QueuedUrl, found: Scan) -> UrlKind | None:
        """What the URL turned out to be, or None if it is of no use."""
        if found.listing:
            return UrlKind(found.listing)
        if found.format is not Format.html and found.format not in self._definition.extract.types:
            return None
        if lead.kind is UrlKind.PAGE:
            return lead.kind
        # Many sites answer any request for a sitemap with a page, but some links to pages are mislabelled.
        held = self._scope.held_by(lead.url, UrlKind.PAGE, lead.depth + 1, lead.hops, lead.seed)
        return None if held or _NAMED_AS_A_LISTING.search(lead.url) else UrlKind.PAGE

    def _describe_page(self, job: Job, visit: Visit, found: Scan) -> None:
        settings = self._definition.extract
        overruled = {"tdmrep"} if found.tdm_allowed else set()
        visit.format, visit.charset = found.format, found.charset
        visit.fingerprint = found.fingerprint if found.format in (Format.html, Format.text) else None
        visit.opt_outs = sorted({*found.opt_outs, *job.opt_outs} - overruled)
        if found.noindex:
            visit.left_out = "noindex"
        elif visit.opt_outs and settings.skip_opted_out:
            visit.left_out = "opted_out"
        elif found.format not in settings.types:
            visit.left_out = "type"


def _visit_of(lead: QueuedUrl, response: Response) -> Visit:
    return Visit(
        lead,
        response.started_at,
        outcome=response.outcome,
        status=response.status,
        error=response.error,
        content_type=response.content_type,
        bytes=response.wire_bytes,
        elapsed=response.elapsed,
        redirect_to=response.redirect_to,
        server=response.headers.get("Server"),
        etag=response.headers.get("ETag"),
        last_modified=response.headers.get("Last-Modified"),
    )
