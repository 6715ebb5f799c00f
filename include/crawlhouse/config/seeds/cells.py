"""A row of a seed table as text, by column: reads it as seeds, and writes values so that they read back the same."""

from __future__ import annotations

import re
from typing import Any

import xxhash

from crawlhouse.config.seeds.addresses import parse_urls
from crawlhouse.config.seeds.columns import BLANKS, SETTINGS, is_given
from crawlhouse.config.seeds.seed import Seed
from crawlhouse.errors import InvalidFields
from crawlhouse.urls import ParameterRules, mask_credentials

# The keys are "url", the names of settings, the headings of the table's own columns, and `OVERFLOW`.
Cells = dict[str, str]
OVERFLOW = ""  # what a rejected row has beyond the last heading

_DURATIONS = ("delay", "min_interval", "max_interval")
_FORMULA = re.compile(r"[=@]|[+-](?![\d.,]*\Z)")
_MAX_LINES = 20  # the reader takes a far longer cell for an unclosed quote


def seeds_of(cells: Cells, parameters: ParameterRules) -> list[Seed]:
    """Raises InvalidFields with the fault of each cell."""
    faults: dict[str, str] = {}
    urls: list[str] = []
    settings: dict[str, Any] = {}
    for name, cell in cells.items():
        try:
            if name == "url":
                urls = parse_urls(cell, parameters)
            elif name in SETTINGS and is_given(name, cell):
                settings[name] = SETTINGS[name](cell)
        except ValueError as error:
            faults[name] = str(error) if cell else "is required"
    if "max_interval" in settings and settings.get("min_interval", 0) > settings["max_interval"]:
        faults["min_interval"] = "is longer than the longest interval"
    if faults:
        raise InvalidFields(faults)
    return [Seed(url, **settings) for url in urls]


def own_cells(cells: Cells) -> Cells:
    """Those of the table's own columns, which the crawl does not read."""
    return {
        name: cell for name, cell in cells.items() if cell and name not in SETTINGS and name not in ("url", OVERFLOW)
    }


def shown_cells(cells: Cells) -> Cells:
    """The own cells as any reader may see them. A URL in one can hold a password."""
    return {name: mask_credentials(cell) for name, cell in own_cells(cells).items()}


def fingerprint(cells: Cells) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(sorted(item for item in cells.items() if item[1])).encode())


def setting_text(setting: str, value: object) -> str:
    match value:
        case None | ():
            return ""
        case bool():
            return "yes" if value else "no"
        case tuple():  # an empty first tag keeps a spreadsheet from taking the cell for a formula
            return ", ".join(value if value[0][0].isalnum() and value[0].lower() not in BLANKS else ("", *value))
        case float() if setting in _DURATIONS and value and value.is_integer():
            unit, scale = next(u for u in (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)) if value % u[1] == 0)
            return f"{value / scale:.0f}{unit}"
    return str(value).removesuffix(".0")


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    if cell.count("\n") > _MAX_LINES:
        cell = " ".join(cell.split())
    return f"'{cell}" if _FORMULA.match(cell) else cell
