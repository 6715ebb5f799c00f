"""Shortens a diff for a message: only the words that changed, with a few on either side."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from crawlhouse.parsing.diff import Hunk, Line, Sign
from crawlhouse.parsing.diff.matching import match_words

MAX_LINE_LENGTH = 200
_CONTEXT = 8  # words


def excerpt(hunk: Hunk) -> Iterator[Line]:
    """No line is longer than `MAX_LINE_LENGTH`. A record keeps one unchanged field, to tell which it is."""
    if hunk.part == "records":
        yield from [(sign, _cut(text)) for sign, text in hunk.lines if sign == " "][:1]
    for is_context, run in groupby(hunk.lines, key=lambda line: line[0] == " "):
        if is_context:
            continue
        lines = list(run)
        if hunk.part in ("text", "markdown"):
            yield from _changed_words(*(" ".join(text for sign, text in lines if sign == side) for side in "-+"))
            continue
        for name, values in by_name(lines).items():
            if [sign for sign, _ in values] == ["-", "+"] and any(len(text) > MAX_LINE_LENGTH for _, text in values):
                words = _changed_words(*(text.removeprefix(f"{name}: ") for _, text in values))
                yield from ((sign, _cut(f"{name}: {text}")) for sign, text in words)
            else:
                yield from ((sign, _cut(text)) for sign, text in values)


def by_name(lines: list[Line]) -> dict[str, list[Line]]:
    """Brings each value's old and new line together."""
    found: dict[str, list[Line]] = {}
    for line in lines:
        found.setdefault(line[1].partition(": ")[0], []).append(line)
    return found


def _changed_words(old: str, new: str) -> Iterator[Line]:
    before, after, matcher = match_words(old, new)
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        yield from _stretch("-", before, group[0][1], group[-1][2])
        yield from _stretch("+", after, group[0][3], group[-1][4])


def _stretch(sign: Sign, words: list[str], start: int, end: int) -> Iterator[Line]:
    if text := "".join(words[start:end]).strip():
        yield sign, _cut(f"{'…' if start else ''}{text}{'…' if end < len(words) else ''}")


def _cut(text: str) -> str:
    return text if len(text) <= MAX_LINE_LENGTH else text[: MAX_LINE_LENGTH - 1] + "…"
