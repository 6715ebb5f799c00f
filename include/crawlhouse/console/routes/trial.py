"""Trying a URL against a definition. Only a POST, which needs the right to edit, may ask the site or bring a text."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response

from crawlhouse.config.definition import Definition
from crawlhouse.console.routes.definition import render_editor
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields
from crawlhouse.console.trial_process import run_trial
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.operations.definition_file import DefinitionFile
from crawlhouse.query.preview import BodySource, wording
from crawlhouse.query.preview.stored import NotStored
from crawlhouse.urls import host_of, typed_url

router = APIRouter()


@router.get("/crawls/{crawl}/try")
def try_stored(screen: CrawlScreen, url: str = "") -> Response:
    return _against_saved(screen, url, "lake") if url else screen.render("try.html")


@router.post("/crawls/{crawl}/try")
def try_any(screen: CrawlScreen, form: Fields) -> Response:
    given = form.text("url")
    source: BodySource = "site" if form.text("fetch") else "either"
    if "text" not in form.data:
        return _against_saved(screen, given, source)
    file, text, version = screen.definition_file(), form.text("text"), form.text("version")
    try:
        definition = _as_if_saved(file, text)
    except CrawlhouseError as error:
        return render_editor(screen, file, text, version, 400, str(error))
    status, values = _try(screen, definition, given, source, only_in_scope=False)
    is_unsaved = text.splitlines() != file.text.splitlines()
    return render_editor(screen, file, text, version, status, is_unsaved=is_unsaved, **values)


def _as_if_saved(file: DefinitionFile, text: str) -> Definition:
    if file.read_only:
        raise UserError(file.read_only)
    file.check(text)
    return replace(file, content=text.encode(errors="replace")).parsed()


def _against_saved(screen: CrawlScreen, given: str, source: BodySource) -> Response:
    try:
        file = screen.definition_file()
        definition = file.parsed()
    except UserError as error:
        return screen.render("try.html", 400, fault=str(error))
    # Whoever cannot add a seed cannot send the crawl's secrets to an excluded page by trying it either.
    status, values = _try(screen, definition, given, source, only_in_scope=bool(file.read_only))
    return screen.render("try.html", status, **values)


def _try(
    screen: CrawlScreen, definition: Definition, given: str, source: BodySource, *, only_in_scope: bool
) -> tuple[int, dict[str, Any]]:
    """The status, and the values for trial.html. A failure stays on the form, which keeps what was typed."""
    deployment, found = screen.deployment, None
    try:
        typed_url(given)
    except UserError as error:
        return 400, {"errors": {"url": str(error)}}
    try:
        if source != "lake":
            deployment = screen.airflow.with_connections(deployment, definition)
        found = run_trial(definition, deployment, given, source, only_in_scope=only_in_scope)
    except NotStored as error:
        return 200, {"not_stored": str(error)}
    except CrawlhouseError as error:
        return 400 if isinstance(error, UserError) else 409, {"errors": {"url": str(error)}}
    finally:
        if source != "lake" and not (found and found.stored):  # a try that failed may have asked the site too
            screen.record("try", host_of(typed_url(given)))  # no URL, as a purge cannot reach Airflow's log
    return 200, {"trial": found, "tried": definition, "wording": wording}
