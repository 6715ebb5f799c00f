"""The Seeds tab. A row is named by its key in `SeedGrid`, in the parameter `seed`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Response

from crawlhouse.config.locations import Changed
from crawlhouse.config.seeds.cells import Cells, fingerprint, shown_cells
from crawlhouse.config.seeds.columns import SETTINGS
from crawlhouse.console.paging import Paged, PageNumber
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields, Form, require_editor
from crawlhouse.console.seed_input import given_seeds, kept_upload
from crawlhouse.errors import CrawlhouseError, InvalidFields, UserError
from crawlhouse.operations.seed_file import DELETE_EFFECT, EDIT_EFFECT, Saved, SeedFile

router = APIRouter(prefix="/crawls/{crawl}/seeds")

_ALL_REJECTED = "rejected"  # as a key, it stands for every rejected row


@router.get("")
def seeds(screen: CrawlScreen, q: str = "", page: PageNumber = 1) -> Response:
    return _list(screen, q.strip().lower(), page)


@router.get("/rejected")
def rejected(screen: CrawlScreen, page: PageNumber = 1) -> Response:
    file = _seed_file(screen)
    return _render(screen, "rejected.html", file, rows=Paged.from_all(list(file.grid.rejected), page))


@router.post("")
def add(screen: CrawlScreen, form: Fields) -> Response:
    try:
        file = _seed_file(screen)
        saved = file.add(given_seeds(form, file.encoding, file.parameters))
    except InvalidFields as error:
        return _list(screen, status=400, errors=error.messages, kept=kept_upload(form))
    except CrawlhouseError as error:
        return _list(screen, status=400, errors={"form": str(error)}, kept=kept_upload(form))
    return _done(screen, form, saved, "add seeds", saved.summary)


@router.post("/switch")
def switch(screen: CrawlScreen, form: Fields) -> Response:
    url, enabled = form.text("seed"), form.text("to") == "on"
    try:
        saved = _seed_file(screen).switch([url], enabled=enabled)
    except UserError as error:
        return _list(screen, status=400, errors={"form": str(error)})
    return _done(screen, form, saved, f"seed switched {'on' if enabled else 'off'}", url)


@router.get("/edit")
def editor(screen: CrawlScreen, seed: str = "") -> Response:
    require_editor(screen.user, screen.name)
    if seed not in (file := _seed_file(screen)).grid:
        return _list(screen, status=404, errors={"form": "That row is no longer among the seeds."})
    return _editor(screen, file, seed)


@router.post("/edit")
def edit(screen: CrawlScreen, form: Fields) -> Response:
    file, key = _seed_file(screen), form.text("seed")
    fields = {name: name for name in ("url", *SETTINGS)} | {f"own.{name}": name for name in file.grid.own_columns}
    values = {name: form.text(field) for field, name in fields.items() if field in form.data}
    try:
        saved = file.update(key, values, form.text("version") or None)
    except InvalidFields as error:
        errors = {name: f"This {message}." for name, message in error.messages.items()}
        return _editor(screen, file, key, 400, errors=errors, version=form.text("version"))
    except CrawlhouseError as error:
        status = 409 if isinstance(error, Changed) else 400
        return _editor(screen, _seed_file(screen), key, status, errors={"form": str(error)})
    before = file.grid.cells(key)
    changed = {name: value for name, value in values.items() if value != before.get(name, "")}
    return _done(screen, form, saved, "edit seed", f"{before['url']}: {_in_words(changed)}")


@router.get("/delete")
def confirm(screen: CrawlScreen, seed: str = "") -> Response:
    require_editor(screen.user, screen.name)
    file = _seed_file(screen)
    if not (keys := [key for key in _keys(file, seed) if key in file.grid]):
        return _list(screen, status=404, errors={"form": "That row is no longer among the seeds."})
    return _render(
        screen, "delete.html", file, seed=seed, keys=keys, version=_version(file, keys), effect=DELETE_EFFECT
    )


@router.post("/delete")
def delete(screen: CrawlScreen, form: Fields) -> Response:
    file = _seed_file(screen)
    try:
        file.require(keys := _keys(file, form.text("seed")))
        if form.text("version") not in ("", _version(file, keys)):
            changed = "Somebody else has changed what you chose to delete, so nothing was deleted. Look at it again."
            return _list(screen, status=409, errors={"form": changed})
        saved = file.delete(keys)
    except UserError as error:
        return _list(screen, status=400, errors={"form": str(error)})
    detail = _in_words(file.grid.cells(keys[0])) if len(keys) == 1 else saved.summary
    return _done(screen, form, saved, "delete seeds", detail)


def _seed_file(screen: CrawlScreen) -> SeedFile:
    return SeedFile(screen.definition_file())


def _keys(file: SeedFile, seed: str) -> list[str]:
    return list(file.grid.rejected) if seed == _ALL_REJECTED else [seed]


def _version(file: SeedFile, keys: Sequence[str]) -> str:
    return fingerprint({key: fingerprint(file.grid.cells(key)) for key in keys})


def _done(screen: CrawlScreen, form: Form, saved: Saved, action: str, detail: str) -> Response:
    if saved.is_change:
        screen.record(action, detail[:2000])
    return screen.redirect("seeds", str(saved), q=form.text("q"), page=form.text("page"))


def _in_words(cells: Cells) -> str:
    return ", ".join(f"{name}={cell}" for name, cell in (cells | shown_cells(cells)).items())


def _list(screen: CrawlScreen, q: str = "", page: int = 1, status: int = 200, **values: Any) -> Response:
    try:
        file = _seed_file(screen)
    except CrawlhouseError as error:
        return screen.render("seeds/list.html", status, file=None, fault=str(error), **values)
    seeds = file.grid.table.seeds
    found = [seed.url for seed in seeds if not q or q in seed.url.lower() or q in map(str.lower, seed.tags)]
    return _render(screen, "list.html", file, status, rows=Paged.from_all(found, page), is_own=file.is_own(), **values)


def _editor(screen: CrawlScreen, file: SeedFile, key: str, status: int = 200, **values: Any) -> Response:
    cells = file.grid.cells(key) if key in file.grid else {}
    values = {"version": fingerprint(cells), **values}
    return _render(screen, "edit.html", file, status, seed=key, cells=cells, effect=EDIT_EFFECT, **values)


def _render(screen: CrawlScreen, template: str, file: SeedFile, status: int = 200, **values: Any) -> Response:
    editable = screen.user.may_change(screen.name) and not file.read_only
    return screen.render(f"seeds/{template}", status, file=file, editable=editable, shown_cells=shown_cells, **values)
