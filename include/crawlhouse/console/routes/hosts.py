"""The Hosts tab."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from crawlhouse.console import figures
from crawlhouse.console.paging import Paged, PageNumber, window
from crawlhouse.console.routes.crawls import run_if_allowed
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.head import stored_definition
from crawlhouse.lake.waits import waits_of
from crawlhouse.operations import control
from crawlhouse.operations.rendering import turn_rendering_on, why_not_rendering
from crawlhouse.query.typed_urls import doubt_about
from crawlhouse.stages.amend import reextract
from crawlhouse.urls import typed_host

router = APIRouter()


@router.get("/crawls/{crawl}/hosts")
def hosts(screen: CrawlScreen, q: str = "", page: PageNumber = 1) -> Response:
    return _hosts(screen, q, page)


@router.post("/crawls/{crawl}/hosts/pause")
def pause(screen: CrawlScreen, form: Fields) -> Response:
    q, paused = form.text("q"), not form.text("resume")
    try:
        host = typed_host(form.text("host")) if paused else control.host_to_resume(screen.head, form.text("host"))
    except UserError as error:
        return _hosts(screen, q, status=400, errors={"host": str(error)})
    if not paused and host not in screen.head.paused_hosts:
        return screen.redirect("hosts", f"{host} is not paused.", q=q)
    doubt = doubt_about(screen.crawl, host, screen.valid_definition) if paused else None
    if doubt and not form.text("anyway"):
        return _hosts(screen, q, status=409, doubt=doubt, doubted=host)
    control.pause_host(screen.crawl, host, screen.user.name, paused=paused)
    screen.record("pause host" if paused else "resume host", host)
    if doubt:
        return screen.redirect("hosts", f"{host} will not be asked if the crawl meets it.", q=q)
    if paused:
        return screen.redirect("hosts", f"{host} is paused. Its URLs stay queued.", q=q)
    when = "once the crawl is resumed" if screen.head.paused else "at the next run"
    return screen.redirect("hosts", f"{host} goes on {when}.", q=q)


@router.post("/crawls/{crawl}/hosts/reextract")
def extract_again(screen: CrawlScreen, form: Fields) -> Response:
    host = typed_host(form.text("host"))
    if doubt := doubt_about(screen.crawl, host, or_site=True):
        raise UserError(str(doubt))
    reextract.request(screen.crawl, host, screen.user.name)
    screen.record("re-extract host", host)
    said = f"The pages of {host} will be extracted again {run_if_allowed(screen)}. The site is not asked."
    return screen.redirect("hosts", said, q=form.text("q"))


@router.post("/crawls/{crawl}/hosts/render")
def render(screen: CrawlScreen, form: Fields) -> Response:
    host = typed_host(form.text("host"))
    if doubt := doubt_about(screen.crawl, host):
        raise UserError(str(doubt))
    site = turn_rendering_on(screen.definition_file(), host)
    screen.record("edit definition", f"+sites.{site}.render: auto")
    said = f"The definition now has `render: auto` for {site}. The crawl's next run fetches its empty pages again."
    return screen.redirect("hosts", said, q=form.text("q"))


def _hosts(screen: CrawlScreen, q: str, page: int = 1, status: int = 200, **values: Any) -> Response:
    rows = figures.hosts(screen.crawl, screen.head, q=_part_of_a_name(q), **window(page))
    used = screen.head.definition and stored_definition(screen.head.definition)
    shell_hosts = [row["host"] for row in rows if row["shells"]]
    saved = screen.valid_definition if shell_hosts else None
    return screen.render(
        "hosts.html",
        status,
        hosts=Paged.of(rows, page),
        waits=waits_of(screen.crawl, [row["host"] for row in rows if row["status"] == "waiting"]),  # not cached
        budget=used.scope.max_pages_per_host if used else None,
        paused=screen.head.paused_hosts,
        unrendered=[host for host in shell_hosts if not saved or saved.render_for(host).when == "never"],
        cannot_render=_why_not_rendering(screen) if shell_hosts else None,
        **{"doubt": None, **values},
    )


def _part_of_a_name(q: str) -> str:
    """A pasted URL stands for its host. A plain part stays as it is, or `127.0` would become a whole address."""
    if not q.isascii() or any(mark in q for mark in "/:<\"'"):
        with suppress(UserError):
            return typed_host(q)
    return q.strip().lower()


def _why_not_rendering(screen: CrawlScreen) -> str | None:
    if screen.definition and not screen.valid_definition:
        return "The definition has a fault, which has to be mended first."
    try:
        return why_not_rendering(screen.definition_file())
    except CrawlhouseError as error:
        return str(error)
