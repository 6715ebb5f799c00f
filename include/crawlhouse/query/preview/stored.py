"""Visits a page's stored body, with the WARC record in place of the network."""

from __future__ import annotations

from dataclasses import dataclass

from crawlhouse.config.definition import Definition
from crawlhouse.errors import UserError
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import from_arrow
from crawlhouse.lake.state import StoredBody
from crawlhouse.query.preview.visitor import PreviewVisitor, PreviewVisits
from crawlhouse.stages.amend.importing.visits import ArchiveClient
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.urls import host_of, key_of
from crawlhouse.web.browser.job import Rendering
from crawlhouse.web.http.client import Response
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.warc import read_page, read_record


class NotStored(UserError):
    """Only the site could give the page."""


@dataclass(frozen=True)
class KnownUrl:
    seed: str
    depth: int
    body: StoredBody | None
    is_held_back: bool


def known_url(engine: Engine, url: str) -> KnownUrl | None:
    rows = engine.batches("query/preview/known_url", host_key=key_of(host_of(url)), url_key=key_of(url))
    return next(iter(list(from_arrow(KnownUrl, rows))), None)


def visit_stored(
    crawl: Crawl, definition: Definition, scope: Scope, sandbox: Sandbox, page: QueuedUrl, known: KnownUrl | None
) -> PreviewVisits:
    """No browser runs. A page that the definition renders is read from its stored DOM, or else as it was served."""
    if known is None or (body := known.body) is None:
        raise NotStored(f"{page.url} is not among the stored pages of {crawl.name}.")
    record = crawl.store.get_range(body.warc_filename, body.warc_record_offset, body.warc_record_length) or b""
    try:
        served, shown = read_record(record), read_page(record)
    except ValueError:
        raise NotStored(f"The stored body of {page.url} has expired, or is lost or damaged.") from None
    response = Response(
        served.url,
        Outcome.ok,
        status=served.status,
        headers=served.headers,
        content_type=body.content_type,
        body=served.body,
        started_at=body.began,
    )
    visitor = PreviewVisitor(definition, scope, ArchiveClient(response), sandbox)
    visitor.can_render = shown.is_rendered
    visit = visitor.fetch(Visit(page, body.began, site_opt_outs=tuple(body.opt_outs)))
    if visit.served:
        visitor.scan_rendered(visit, Rendering(shown.body), [])
    return PreviewVisits(visit, [], visitor.is_shell)
