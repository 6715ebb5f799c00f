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
from crawlhouse.query.page import read_page
from crawlhouse.query.search import Cursor, Query, search
from crawlhouse.query.typed_urls import url_in
from crawlhouse.query.why import why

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
    return screen.render("pages/search.html", types=types, problem="", results=search(screen.crawl, query, place))


@router.get("/view")
def view(screen: CrawlScreen, url: str, batch: int | None = None) -> Response:
    if (page := read_page(screen.crawl, url_in(screen.crawl, url), batch)) is None:
        return missing(screen, url)
    return screen.render("pages/page.html", page=page, most_characters=MAX_CHARACTERS)


@router.get("/why")
def missing(screen: CrawlScreen, url: str = "") -> Response:
    try:
        answers = why(screen.lake, url.strip(), [screen.crawl]) if url.strip() else []
    except UserError as error:
        return screen.render("pages/why.html", 400, problem=str(error), answers=[])
    return screen.render("pages/why.html", problem="", answers=answers)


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
    return _start(screen, _target(screen, form.text("level"), form.text("name")))


@router.post("/purge/finish")
def finish(screen: CrawlScreen) -> Response:
    if screen.head.is_purge_done:
        return screen.redirect("pages/purge", "No purge is left to finish.")
    return _start(screen, None)


def _target(screen: CrawlScreen, level: str, name: str) -> Target:
    if level not in get_args(Level):
        raise UserError("Say whether to purge a URL, a host or a site.")
    return Target.typed(cast(Level, level), name.strip(), screen.crawl)


def _start(screen: CrawlScreen, target: Target | None) -> Response:
    try:
        purge_job.start(screen.crawl, target, screen.user.name)
    except Busy as error:
        raise Busy(f"Nothing was purged. {error}") from None
    screen.record("purge", f"{target.level} {target.name}" if target else "finish the interrupted one")
    return screen.redirect("pages/purge", "")


def _purges(screen: CrawlScreen, status: int = 200, problem: str = "") -> Response:
    job = purge_job.last_job(screen.crawl)  # before the log, which is then at least as new
    started = job and datetime.fromtimestamp(job.started_at, UTC)
    return screen.render("pages/purge.html", status, problem=problem, job=job, started=started, head=screen.head)
