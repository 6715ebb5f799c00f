"""The Seeds tab."""

from __future__ import annotations

import posixpath

from fastapi import APIRouter, Response

from crawlhouse.config.seeds import SeedTable, parse_seeds
from crawlhouse.console.paging import Paged, PageNumber, window
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields, Form
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.operations.seed_file import SeedFile
from crawlhouse.urls import DEFAULT_PARAMETERS

router = APIRouter()

_REJECTED_SHOWN = 100


@router.get("/crawls/{crawl}/seeds")
def seeds(screen: CrawlScreen, q: str = "", page: PageNumber = 1) -> Response:
    return render_seeds(screen, q.strip().lower(), page)


@router.post("/crawls/{crawl}/seeds")
def add(screen: CrawlScreen, form: Fields) -> Response:
    try:
        seed_file = SeedFile(screen.definition_file())
        given = given_seeds(form, seed_file)
        edit = seed_file.add(given.seeds)
    except CrawlhouseError as error:
        return render_seeds(screen, fault=str(error), typed=form.text("seeds"))
    screen.record("add seeds", said := edit.describe("added"))
    if known := len(given.seeds) - edit.seeds:
        said += f" {known:,} already there."
    return render_seeds(screen, outcome=said, given=given) if given.report() else screen.redirect("seeds", said)


@router.post("/crawls/{crawl}/seeds/switch")
def switch(screen: CrawlScreen, form: Fields) -> Response:
    url, enabled = form.text("seed"), form.text("to") == "on"
    verb = "switched on" if enabled else "switched off"
    edit = SeedFile(screen.definition_file()).switch([url], enabled=enabled)
    screen.record(f"seed {verb}", url)
    return screen.redirect("seeds", edit.describe(verb), q=form.text("q"), page=form.text("page"))


def given_seeds(form: Form, file: SeedFile | None = None) -> SeedTable:
    """The seeds that were pasted or uploaded. Raises UserError if no row is valid."""
    sources = [(form.text("seeds").encode(errors="replace"), "What was pasted"), form.file("table")]
    settings = (file.legacy_encoding, file.parameters) if file else (None, DEFAULT_PARAMETERS)
    tables = [parse_seeds(*source, *settings) for source in sources if source and source[0].strip()]
    given = SeedTable(
        list({seed.url: seed for table in tables for seed in table.seeds}.values()),
        [row for table in tables for row in table.rejected],
        [note for table in tables for note in table.notes],
    )
    if not given.seeds:
        raise UserError(f"Paste or upload at least one URL. {given.report(_REJECTED_SHOWN)}".strip())
    return given


def render_seeds(
    screen: CrawlScreen,
    q: str = "",
    page: int = 1,
    *,
    outcome: str = "",
    given: SeedTable | None = None,
    fault: str = "",
    typed: str = "",
) -> Response:
    try:
        source = SeedFile(file := screen.definition_file())
    except UserError as error:
        return screen.render("seeds.html", 400 if fault else 200, table=None, fault=str(error), typed=typed)
    found = [seed for seed in source.table.seeds if not q or q in seed.url.lower() or q in map(str.lower, seed.tags)]
    part = window(page)
    return screen.render(
        "seeds.html",
        400 if fault else 200,
        table=source.table,
        source=posixpath.basename(source.location) if source.location else "the definition",
        is_own=source.is_own(),
        seeds=Paged.of(found[part["offset"] : part["offset"] + part["limit"]], page),
        read_only=file.read_only,
        most_rejected=_REJECTED_SHOWN,
        outcome=outcome,
        given=given,
        fault=fault,
        typed=typed,
    )
