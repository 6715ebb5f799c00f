"""The part of a text that shows why a search found it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from crawlhouse.words import EDGES, is_letter

_LENGTH = 260
_LEAD = 70


class Piece(NamedTuple):
    text: str
    is_match: bool


def snippet(text: str, words: Sequence[str]) -> list[Piece]:
    """From a little before the first of the words, or else from the start."""
    choices = "|".join(map(_whole, sorted(words, key=len, reverse=True)))
    pattern = re.compile(f"({choices})", re.IGNORECASE) if words else None
    start, end = found.span() if pattern and (found := pattern.search(text)) else (0, 0)
    first = max(0, start - _LEAD)
    last = max(first + _LENGTH, end)
    if first:
        first = text.find(" ", first, start) + 1 or first
    if last < len(text) and (space := text.rfind(" ", end, last)) > 0:
        last = space
    shown = ("… " if first else "") + " ".join(text[first:last].split()) + (" …" if last < len(text) else "")
    return [Piece(part, n % 2 == 1) for n, part in enumerate(pattern.split(shown) if pattern else [shown]) if part]


def _whole(word: str) -> str:
    before, after = f"(?-i:(?<![^{EDGES}]))", f"(?-i:(?![^{EDGES}]))"
    return (before if is_letter(word[0]) else "") + re.escape(word) + (after if is_letter(word[-1]) else "")
