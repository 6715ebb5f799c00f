"""Lays a diff out as a table, with the old version beside the new one and the changed words marked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from crawlhouse.parsing.diff import Hunk, Line, Part, Sign
from crawlhouse.parsing.diff.excerpts import by_name
from crawlhouse.parsing.diff.matching import match_words

_MIN_ROW_CHARACTERS = 100
_CONTEXT_CHARACTERS = 300  # of a field that stays, which only tells the reader which record this is


class Stretch(NamedTuple):
    text: str
    is_changed: bool


class DiffRow(NamedTuple):
    name: str  # of a field; text has none
    old: list[Stretch]
    new: list[Stretch]
    differs: bool


class DiffTable(NamedTuple):
    parts: dict[Part, list[tuple[str, list[DiffRow]]]]  # each hunk's place and rows
    is_cut: bool


def side_by_side(hunks: Iterable[Hunk], max_characters: int) -> DiffTable:
    """Each side gets `max_characters` at most. A row counts as `_MIN_ROW_CHARACTERS` or more."""
    parts: dict[Part, list[tuple[str, list[DiffRow]]]] = {}
    room = max_characters
    for hunk in hunks:
        rows: list[DiffRow] = []
        parts.setdefault(hunk.part, []).append((hunk.place, rows))
        for row in _rows(hunk):
            rows.append(row._replace(old=list(_cut(row.old, room)), new=list(_cut(row.new, room))))
            room -= max(_MIN_ROW_CHARACTERS, *(sum(len(text) for text, _ in side) for side in (row.old, row.new)))
            if room < 0:
                return DiffTable(parts, is_cut=True)
    return DiffTable(parts, is_cut=False)


def _cut(side: list[Stretch], room: int) -> Iterator[Stretch]:
    for text, is_changed in side:
        if room > 0:
            yield Stretch(text[:room], is_changed)
        room -= len(text)


def _rows(hunk: Hunk) -> Iterator[DiffRow]:
    if hunk.part in ("text", "markdown"):
        for _, run in groupby(hunk.lines, key=lambda line: line[0] == " "):
            if lines := [line for line in run if line[1] or line[0] != " "]:
                yield _row("", lines)
        return
    for name, lines in by_name(hunk.lines).items():
        yield _row(name, [(sign, _value(name, sign, text)) for sign, text in lines])


def _value(name: str, sign: Sign, line: str) -> str:
    value = line.removeprefix(name).removeprefix(": ")
    return f"{value[:_CONTEXT_CHARACTERS]}…" if sign == " " and len(value) > _CONTEXT_CHARACTERS else value


def _row(name: str, lines: list[Line]) -> DiffRow:
    old, new = ("\n".join(text for sign, text in lines if sign in (side, " ")) for side in "-+")
    before, after, matcher = match_words(old, new)
    steps = matcher.get_opcodes()
    return DiffRow(
        name,
        [Stretch("".join(before[start:end]), tag != "equal") for tag, start, end, _, _ in steps if end > start],
        [Stretch("".join(after[start:end]), tag != "equal") for tag, _, _, start, end in steps if end > start],
        any(sign != " " for sign, _ in lines),
    )
