"""Reads the fields of `seeds/fields.html`: pasted seeds, and an uploaded table."""

from __future__ import annotations

import gzip
from base64 import b64decode, b64encode
from contextlib import suppress

from crawlhouse.config.seeds.grid import SeedGrid
from crawlhouse.config.seeds.table import parse_sheet
from crawlhouse.console.security import MAX_FORM_BYTES, Form
from crawlhouse.errors import InvalidFields, UserError
from crawlhouse.urls import DEFAULT_PARAMETERS, ParameterRules

_ROWS_IN_AN_ERROR = 10


def given_seeds(
    form: Form, encoding: str | None = None, parameters: ParameterRules = DEFAULT_PARAMETERS
) -> list[SeedGrid]:
    """Raises InvalidFields if either is unreadable, or neither has a valid row."""
    pasted = form.text("seeds").encode(errors="replace")
    sources = {"seeds": (pasted, "What was pasted") if pasted.strip() else None, "table": _upload(form)}
    grids, errors = {}, {}
    for field, source in sources.items():
        try:
            if source:
                grids[field] = SeedGrid(parse_sheet(*source, encoding, parameters))
        except UserError as error:
            errors[field] = str(error)
    has_seeds = any(grid.seeds for grid in grids.values())
    for field, grid in grids.items():
        if not grid.seeds and not (has_seeds and grid.rejected):
            what = "This text" if field == "seeds" else "This table"
            errors[field] = f"{what} has no URL to start from. {grid.table.report(_ROWS_IN_AN_ERROR)}".strip()
    if errors or not grids:
        raise InvalidFields(errors or {"seeds": "Paste or upload at least one URL."})
    return list(grids.values())


def kept_upload(form: Form) -> dict[str, str] | None:
    """A page cannot fill a file input, so a refused form carries its upload as text. Too large a one is left out."""
    if (upload := _upload(form)) is None:
        return None
    data, name = upload
    content = b64encode(data if data.startswith(b"\x1f\x8b") else gzip.compress(data, 1)).decode()
    fits = len(content) + len(form.text("seeds").encode(errors="replace")) < MAX_FORM_BYTES * 0.99
    return {"name": name, "content": content if fits else ""}


def _upload(form: Form) -> tuple[bytes, str] | None:
    if (chosen := form.file("table")) or not form.text("kept"):
        return chosen
    with suppress(ValueError):
        return b64decode(form.text("kept"), validate=True), form.text("kept_name")  # the reader unpacks it
    return b"", form.text("kept_name")
