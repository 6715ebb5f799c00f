"""The part of a visit that runs on a fetching thread: the request, and the first look at its body."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from functools import partial

import xxhash
from requests.cookies import RequestsCookieJar

from crawlhouse.definition import Definition
from crawlhouse.fetching import robots, warc
from crawlhouse.fetching.client import Client, Request, Response
from crawlhouse.fetching.outcome import Outcome
from crawlhouse.frontier.lead import Lead, Visit
from crawlhouse.lake.state import Kind
from crawlhouse.parsing.formats import might_be_wanted
from crawlhouse.parsing.sandbox import ParseFailure, Sandbox
from crawlhouse.parsing.scan import scan


@dataclass(slots=True)
class Job:
    """One request to make."""

    lead: Lead
    chain: tuple[str, ...] = ()  # the URLs whose redirects led here
    cookies: RequestsCookieJar = field(default_factory=RequestsCookieJar)  # set along that chain


@dataclass(slots=True)
class Answer:
    job: Job
    visit: Visit
    ended: float
    retry_after: float | None
    record: bytes | None = None  # for the WARC
    rules: robots.Robots | None = None


class Visitor:
    def __init__(self, definition: Definition, client: Client, sandbox: Sandbox) -> None:
        self._definition, self._client, self._sandbox = definition, client, sandbox
        self._token = robots.product_token(definition.politeness.user_agent)

    def visit(self, job: Job) -> Answer:
        response = self._client.get(self._request(job))
        answer = Answer(job, _visit_of(job.lead, response), time.time(), response.retry_after)
        if response.outcome is not Outcome.ok:
            return answer
        if job.lead.kind is Kind.ROBOTS:
            answer.rules, keep = robots.Robots.parse(response.body, self._token), True
        else:
            keep = self._look(answer.visit, response)
        answer.record = warc.response_record(response) if keep else None
        return answer

    def _request(self, job: Job) -> Request:
        lead = job.lead
        if lead.kind is Kind.ROBOTS:
            return Request(lead.url, robots.MAX_BYTES, cookies=job.cookies, truncate=True)
        conditions = {"If-None-Match": lead.etag, "If-Modified-Since": lead.last_modified}
        headers = {name: value for name, value in conditions.items() if value}
        is_wanted = partial(might_be_wanted, types=self._definition.extract.types)
        return Request(lead.url, self._definition.fetch.max_bytes, headers, job.cookies, is_wanted)

    def _look(self, visit: Visit, response: Response) -> bool:
        """Add to the visit what its body shows, and say whether to keep the body."""
        content_type, directives = response.headers.get("Content-Type"), response.headers.get("X-Robots-Tag")
        digest = xxhash.xxh3_128(response.body)
        digest.update(repr((content_type, directives)).encode())  # they change how the same bytes are read
        if digest.hexdigest() == visit.lead.body_hash:
            return False
        try:
            found = self._sandbox.call(scan, response.url, response.body, content_type, directives, self._token)
        except ParseFailure as failure:
            visit.outcome, visit.error = Outcome.unreadable, str(failure)
            return True
        if found.format is None:
            visit.outcome = Outcome.unwanted_type
            return False
        if found.refresh_to:
            visit.outcome, visit.redirect_to = Outcome.redirect, found.refresh_to
            return False
        visit.body_hash, visit.format, visit.charset = digest.hexdigest(), found.format, found.charset
        visit.noindex, visit.fingerprint = found.noindex, found.fingerprint
        if found.links_hash != visit.lead.links_hash:
            visit.links_hash, visit.targets, visit.anchors = found.links_hash, found.links.targets, found.links.anchors
            visit.link_kinds, visit.nofollow = found.links.kinds, found.links.nofollow
        return not found.noindex


def _visit_of(lead: Lead, response: Response) -> Visit:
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
