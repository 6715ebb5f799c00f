"""The form that creates a crawl."""

from __future__ import annotations

import re
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from crawlhouse.config.seeds.addresses import holds_url
from crawlhouse.config.seeds.cells import setting_text
from crawlhouse.config.seeds.columns import SETTINGS
from crawlhouse.config.validation import InvalidDefinition, validated
from crawlhouse.console.routes.crawls import start
from crawlhouse.console.screens import Screen, screen_of
from crawlhouse.console.security import Fields, Form, require_creator
from crawlhouse.console.seed_input import given_seeds, kept_upload
from crawlhouse.errors import CrawlhouseError, InvalidFields
from crawlhouse.operations.definition_file import create_crawl, is_taken, why_read_only
from crawlhouse.operations.seed_file import first_table, remarks_on
from crawlhouse.system.plurals import counted

router = APIRouter()

_SETTINGS = ("scope.stay_on", "scope.max_pages", "scope.max_depth", "politeness.delay", "politeness.contact")


@router.get("/new")
def new(screen: Screen) -> Response:
    require_creator(screen.user)
    return _form(screen)


@router.post("/new")
def create(screen: Screen, form: Fields) -> Response:
    settings, errors = _settings(form)
    name = settings["name"]
    try:
        if is_taken(name, screen.deployment) or name.lower() in (crawl.name.lower() for crawl in screen.lake.crawls()):
            errors["name"] = f"There is already a crawl called {name}."
        given = given_seeds(form)
        if not errors:
            table, seeds = first_table(name, given)
            create_crawl(screen.deployment, settings, table)
    except InvalidFields as error:
        errors |= error.messages
    except CrawlhouseError as error:
        errors["form"] = str(error)
    if errors:
        return _form(screen, 400, errors=errors, kept=kept_upload(form))
    created, said = screen_of(screen, name), f"{name} is created."
    created.record("create", counted(len(seeds), "seed"))
    if form.text("start"):
        try:
            start(created)
        except (HTTPException, CrawlhouseError) as error:
            said = f"{name} is created, but not started. {getattr(error, 'detail', error)}"
        else:
            created.record("start")
            said = f"{name} is created, and starts once Airflow has read it."
    has_faults = any(grid.table.report(0) for grid in given)
    return created.redirect("seeds" if has_faults else "", " ".join([said, *remarks_on(given)]))


def _settings(form: Form) -> tuple[dict[str, Any], dict[str, str]]:
    """The definition without its seeds, and the error of each field that has one."""
    settings: dict[str, Any] = {"name": form.text("name").strip(), "schedule": form.text("schedule") or None}
    if settings["schedule"] is None:  # only when started, so it does not revisit by itself either
        settings["revisit"] = {"schedule": None}
    faults = {}
    for field in _SETTINGS:
        section, name = field.split(".")
        try:
            if text := form.text(field).strip():
                settings.setdefault(section, {})[name] = _value(name, text)
        except ValueError as error:
            faults[field] = str(error)
    try:
        validated({**settings, "seeds": "seeds.csv"}, "The crawl")
    except InvalidDefinition as error:
        faults |= {".".join(map(str, each.path)): each.message.partition(" (got ")[0] for each in error.faults}
    return settings, {field: re.sub("`(.*?)`", r"“\1”", f"This {fault}.") for field, fault in faults.items()}


def _value(setting: str, text: str) -> object:
    """Numbers are read as in a seed table, which takes `1,000` and `0,5`."""
    if setting == "contact":
        if not (holds_url(text) or re.fullmatch(r"[^\s@]+@[^\s@]+", text)):
            raise ValueError("should be a URL or an e-mail address, such as crawler@example.org")
        return text
    value = SETTINGS[setting](text)
    return value if isinstance(value, int) else setting_text(setting, value)


def _form(screen: Screen, status: int = 200, **values: Any) -> Response:
    read_only = why_read_only(screen.deployment, screen.deployment.crawls)
    return screen.render("new.html", status, read_only=read_only, **values)
