"""The Definition tab. A text that is refused comes back as it was typed."""

from __future__ import annotations

from difflib import unified_diff
from typing import Any

from fastapi import APIRouter, Response

from crawlhouse.config.locations import Changed
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.operations.definition_file import DefinitionFile
from crawlhouse.operations.seed_file import check_seeds

router = APIRouter()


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
        warning = _check(screen, file, text)
        if form.text("check"):
            return render_editor(screen, file, text, version, is_checked=True, warning=warning)
        file.save(text, version)
    except Changed as error:  # the user sees the difference, and may then save again
        file = screen.definition_file()
        return render_editor(screen, file, text, file.version, 409, str(error), conflict=_difference(file.text, text))
    except CrawlhouseError as error:
        return render_editor(screen, file, text, version, 400, str(error))
    screen.record("edit definition", _difference(file.text, text)[:2000])
    return screen.redirect("definition", f"The definition is saved. It holds from the next batch. {warning}".strip())


def _check(screen: CrawlScreen, file: DefinitionFile, text: str) -> str:
    """Raises UserError for what would keep the crawl from running. Gives any warning."""
    faults = screen.airflow.pool_faults(file.check(text).airflow)
    saved = screen.valid_definition
    known = screen.airflow.pool_faults(saved.airflow) if faults and saved else []
    if new := [fault for fault in faults if fault not in known]:
        raise UserError("\n".join(new))
    return " ".join([*faults, check_seeds(file, text)]).strip()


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
    warning: str = "",
    **values: Any,
) -> Response:
    notices = {"fault": fault, "conflict": conflict, "is_checked": is_checked, "warning": warning}
    return screen.render("definition.html", status, file=file, text=text, version=version, **notices, **values)


def _difference(before: str, after: str) -> str:
    lines = list(unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
    return "\n".join(line for line in lines if not line.startswith("@@"))
