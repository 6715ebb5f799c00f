"""The Pages tab: search, one page, why a URL is missing, and purge."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated, cast, get_args

from fastapi import APIRouter, HTTPException, Response
from fastapi import Query as Parameter

from crawlhouse.config.extract import DocumentType
from crawlhouse.console import purge_job
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields
from crawlhouse.errors import Busy, UserError
from crawlhouse.operations.purge import Level, Target, preview_purge
from crawlhouse.query.page import MAX_ROWS, read_page
from crawlhouse.query.search import Cursor, Query, search
from crawlhouse.query.typed_urls import doubt_about, url_in
from crawlhouse.query.why import explain
from crawlhouse.urls import typed_host, typed_url

MAX_CHARACTERS = 200_000

router = APIRouter(prefix="/crawls/{crawl}/pages")


@router.get("")
def pages(
    screen: CrawlScreen,
    q: str = "",
    host: str = "",
    language: str = "",
    format: Annotated[str, Parameter(alias="type")] = "",
    since: str = "",
    until: str = "",
    after: str = "",
) -> Response:
    types = get_args(DocumentType)
    try:
        query, place = Query.typed(q, host, language, format, since, until), Cursor.parse(after) if after else None
    except UserError as error:
        return screen.render("pages/search.html", 400, types=types, problem=str(error))
    results = search(screen.crawl, query, place)
    is_empty = host.strip() and results.stored and not results.hits
    doubt = doubt_about(screen.crawl, typed_host(host), or_site=True) if is_empty else None
    return screen.render("pages/search.html", types=types, problem="", results=results, doubt=doubt)


@router.get("/view")
def view(screen: CrawlScreen, url: str, batch: int | None = None) -> Response:
    try:
        typed_url(url)
    except UserError:
        return missing(screen, url)
    if (page := read_page(screen.crawl, url_in(screen.crawl, url), batch)) is None:
        return missing(screen, url)
    return screen.render("pages/page.html", page=page, most_characters=MAX_CHARACTERS)


@router.get("/why")
def missing(screen: CrawlScreen, url: str = "") -> Response:
    try:
        answer = explain(screen.crawl, url, screen.valid_definition) if url.strip() else None
    except UserError as error:
        return screen.render("pages/why.html", 400, errors={"url": str(error)}, answer=None)
    return screen.render("pages/why.html", answer=answer)


@router.get("/purge")
def purges(screen: CrawlScreen) -> Response:
    return _purges(screen)


@router.get("/purge/confirm")
def confirm(screen: CrawlScreen, level: str = "", name: str = "") -> Response:
    if not screen.user.may_change(screen.name):
        raise HTTPException(403, f"You need the right to edit the DAG of {screen.name}.")
    try:
        target = _target(screen, level, name)
    except UserError as error:
        return _purges(screen, 400, str(error))
    obstacle = purge_job.obstacle(screen.head, purge_job.last_job(screen.crawl))
    return screen.render(
        "pages/confirm.html", target=target, reach=preview_purge(screen.crawl, target), obstacle=obstacle
    )


@router.post("/purge")
def purge(screen: CrawlScreen, form: Fields) -> Response:
    """The copies go first: after a failure, the target's preview still finds those that are left."""
    copies = form.text("copies").split()
    if len(copies) > MAX_ROWS:
        raise UserError(f"At most {MAX_ROWS} copies can be purged at a time.")
    targets = [_target(screen, "url", copy) for copy in copies]
    if not (copies and form.text("only_copies")):
        targets.append(_target(screen, form.text("level"), form.text("name")))
    return _start(screen, targets)


@router.post("/purge/finish")
def finish(screen: CrawlScreen) -> Response:
    if screen.head.is_purge_done:
        return screen.redirect("pages/purge", "No purge is left to finish.")
    return _start(screen, [])


def _target(screen: CrawlScreen, level: str, name: str) -> Target:
    if level not in get_args(Level):
        raise UserError("Say whether to purge a URL, a host or a site.")
    return Target.typed(cast(Level, level), name, screen.crawl)


def _start(screen: CrawlScreen, targets: list[Target]) -> Response:
    try:
        purge_job.start(screen.crawl, targets, screen.user.name)
    except Busy as error:
        raise Busy(f"Nothing was purged. {error}") from None
    screen.record("purge", ", ".join(f"{each.level} {each.name}" for each in targets) or "finish the interrupted one")
    return screen.redirect("pages/purge", "")


def _purges(screen: CrawlScreen, status: int = 200, problem: str = "") -> Response:
    job = purge_job.last_job(screen.crawl)  # before the log, which is then at least as new
    started = job and datetime.fromtimestamp(job.started_at, UTC)
    errors = {"name": problem} if problem else {}
    return screen.render("pages/purge.html", status, errors=errors, job=job, started=started, head=screen.head)
