"""Prints tables and crawled text, without the control characters that could drive the terminal."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import click

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDEST_CELL = 200


def printable(text: str, *, lines: bool = False) -> str:
    return _CONTROL.sub(" ", text if lines else text.replace("\n", " "))


def warn(warning: object) -> None:
    click.echo(f"Warning: {printable(str(warning))}", err=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, err: bool = False) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for n, column in enumerate(columns):
        is_number = any(type(row[n]) in (int, float) for row in rows)
        table.add_column(Text(printable(column)), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(stderr=err, width=None if (sys.stderr if err else sys.stdout).isatty() else 10_000).print(table)


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:%Y-%m-%d %H:%M:%S}" if isinstance(value, datetime) else str(value)
    return printable(text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…")
