"""The Hosts tab."""

from __future__ import annotations

from fastapi import APIRouter, Response

from crawlhouse.console import figures
from crawlhouse.console.paging import Paged, PageNumber, window
from crawlhouse.console.routes.crawls import run_if_allowed
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields
from crawlhouse.lake.head import stored_definition
from crawlhouse.operations import control
from crawlhouse.stages.amend import reextract
from crawlhouse.urls import typed_host

router = APIRouter()


@router.get("/crawls/{crawl}/hosts")
def hosts(screen: CrawlScreen, q: str = "", page: PageNumber = 1) -> Response:
    rows = figures.hosts(screen.crawl, screen.head, q=q.strip().lower(), **window(page))
    used = screen.head.definition and stored_definition(screen.head.definition)
    return screen.render(
        "hosts.html",
        hosts=Paged.of(rows, page),
        budget=used.scope.max_pages_per_host if used else None,
        paused=screen.head.paused_hosts,
    )


@router.post("/crawls/{crawl}/hosts/pause")
def pause(screen: CrawlScreen, form: Fields) -> Response:
    host, paused = typed_host(form.text("host").strip()), not form.text("resume")
    control.pause_host(screen.crawl, host, screen.user.name, paused=paused)
    screen.record("pause host" if paused else "resume host", host)
    said = f"{host} is paused. Its URLs stay queued." if paused else f"{host} goes on at the next run."
    return screen.redirect("hosts", said, q=form.text("q"))


@router.post("/crawls/{crawl}/hosts/reextract")
def extract_again(screen: CrawlScreen, form: Fields) -> Response:
    host = typed_host(form.text("host").strip())
    reextract.request(screen.crawl, host, screen.user.name)
    screen.record("re-extract host", host)
    said = f"The pages of {host} will be extracted again {run_if_allowed(screen)}. The site is not asked."
    return screen.redirect("hosts", said, q=form.text("q"))
