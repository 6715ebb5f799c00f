"""Creating a crawl, and editing its definition. A form that is refused comes back with what was typed."""

from __future__ import annotations

from difflib import unified_diff
from typing import Any

from fastapi import APIRouter, Response

from crawlhouse.config.locations import Changed
from crawlhouse.console.routes.crawls import start
from crawlhouse.console.routes.seeds import given_seeds, render_seeds
from crawlhouse.console.screens import CrawlScreen, Screen, screen_of
from crawlhouse.console.security import Fields, Form, require_creator
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.operations.definition_file import DefinitionFile, create_crawl, why_read_only
from crawlhouse.operations.seed_file import as_table

router = APIRouter()

_SETTINGS = ("scope.stay_on", "scope.max_pages", "scope.max_depth", "politeness.delay", "politeness.contact")
_DEFAULTS = {"schedule": "@hourly", "scope.stay_on": "host"}


@router.get("/new")
def new(screen: Screen) -> Response:
    require_creator(screen.user)
    return _new_form(screen, _DEFAULTS, None)


@router.post("/new")
def create(screen: Screen, form: Fields) -> Response:
    name = form.text("name").strip()
    try:
        given = given_seeds(form)
        if name.lower() in (crawl.name.lower() for crawl in screen.lake.crawls()):
            raise UserError(f"The lake already has a crawl called {name}.")
        create_crawl(screen.deployment, {"name": name, **_settings(form)}, as_table(given.seeds))
    except CrawlhouseError as error:
        return _new_form(screen, {key: form.text(key) for key in form.data}, str(error))
    created = screen_of(screen, name)
    created.record("create", f"{len(given.seeds):,} seeds")
    if form.text("start"):
        start(created)
        created.record("start")
    said = f"{name} is created{', and starts once Airflow has read it' if form.text('start') else ''}."
    return render_seeds(created, outcome=said, given=given) if given.report() else created.redirect("", said)


@router.get("/crawls/{crawl}/definition")
def show(screen: CrawlScreen) -> Response:
    if screen.definition is None:
        return screen.render("definition.html", file=None, last_used=screen.head.definition)
    file = screen.definition_file()
    return render_editor(screen, file, file.text, file.version, fault=getattr(screen.definition, "message", None))


@router.post("/crawls/{crawl}/definition")
def save(screen: CrawlScreen, form: Fields) -> Response:
    file, text, version = screen.definition_file(), form.text("text"), form.text("version")
    try:
        if form.text("check"):
            file.check(text)
            return render_editor(screen, file, text, version, is_checked=True)
        file.save(text, version)
    except Changed as error:  # the user sees the difference, and may then save again
        file = screen.definition_file()
        return render_editor(screen, file, text, file.version, 409, str(error), conflict=_difference(file.text, text))
    except CrawlhouseError as error:
        return render_editor(screen, file, text, version, 400, str(error))
    screen.record("edit definition", _difference(file.text, text)[:2000])
    return screen.redirect("definition", "The definition is saved. It holds from the next batch.")


def _settings(form: Form) -> dict[str, Any]:
    settings: dict[str, Any] = {"schedule": form.text("schedule") or None}
    for key in _SETTINGS:
        if value := form.text(key).strip():
            section, name = key.split(".")
            settings.setdefault(section, {})[name] = int(value) if value.isdecimal() and len(value) < 19 else value
    return settings


def _new_form(screen: Screen, typed: dict[str, str], fault: str | None) -> Response:
    read_only = why_read_only(screen.deployment, screen.deployment.crawls)
    return screen.render("new.html", 400 if fault else 200, typed=typed, fault=fault, read_only=read_only)


def render_editor(
    screen: CrawlScreen,
    file: DefinitionFile,
    text: str,
    version: str,
    status: int = 200,
    fault: str | None = None,
    *,
    conflict: str | None = None,
    is_checked: bool = False,
    **values: Any,
) -> Response:
    notices = {"fault": fault, "conflict": conflict, "is_checked": is_checked}
    return screen.render("definition.html", status, file=file, text=text, version=version, **notices, **values)


def _difference(before: str, after: str) -> str:
    lines = list(unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
    return "\n".join(line for line in lines if not line.startswith("@@"))
