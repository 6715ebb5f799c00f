"""A text's headings, paragraphs, listings and tables, and how they are found where only the text is known."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

_OPENING_FENCE = re.compile(r"[ \t]*(`{3,}+(?!.*`)|~{3,})")
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINED = re.compile(r"(\w.{0,199})\n(={3,}|-{3,})[ \t]*$", re.MULTILINE)
_TABLE = re.compile(r"[ \t]*+\|.*\n[ \t]*+\|[ :]*+-[-|: ]*+$(?:\n[ \t]*+\|.*)*+", re.MULTILINE)
_ITEM = re.compile(r"[ \t]*(?:[-*+•]|\d{1,9}[.)]) ")
_BLANK_LINE = re.compile(r"[ \t]*(?:\n|\Z)")
LINE = re.compile(r"^.*\S", re.MULTILINE)  # that is not blank, without the white space at its end


class PassageKind(Enum):
    PROSE = auto()
    HEADING = auto()
    FENCE = auto()
    TABLE = auto()
    ROWS = auto()  # a table whose first row is no header
    DATA = auto()  # lines whose indentation shows what belongs together


class Passage(NamedTuple):
    kind: PassageKind
    start: int  # within the text
    end: int
    # Only a heading has these:
    level: int = 0
    title: str = ""
    anchor: str | None = None


def paragraphs_in(text: str) -> Iterator[Passage]:
    """For a text that has no marks, such as a PDF's, in which `#` starts a comment or stands for "number"."""
    start = end = 0
    for line in LINE.finditer(text):
        if not end or text.count("\n", end, line.start()) > 1:
            if end:
                yield Passage(PassageKind.PROSE, start, end)
            start = line.start()
        end = line.end()
    if end:
        yield Passage(PassageKind.PROSE, start, end)


def passages_in(text: str, is_markdown: bool) -> Iterator[Passage]:
    """In a text that only may be Markdown, a heading needs blank lines around it, which a comment seldom has."""
    fences = {"`", "~"} if is_markdown else {"`"}  # tildes underline the titles of plain text
    prose: int | None = None
    end = 0
    while line := LINE.search(text, end):
        start = line.start()
        follows_gap = not end or text.count("\n", end, start) > 1
        found = _fence_at(line, fences) or _table_at(line) or _heading_at(line, follows_gap, is_markdown)
        if prose is not None and (found or follows_gap or _ITEM.match(text, start)):
            yield Passage(PassageKind.PROSE, prose, end)
            prose = None
        if found:
            yield found
        elif prose is None:
            prose = start
        end = found.end if found else line.end()
    if prose is not None:
        yield Passage(PassageKind.PROSE, prose, end)


def _fence_at(line: re.Match[str], fences: set[str]) -> Passage | None:
    """A fence that never closes is none. Its sign then leaves `fences`, so that the rest is searched only once."""
    if (opening := _OPENING_FENCE.match(line[0])) and (sign := opening[1][0]) in fences:
        pattern = re.compile(rf"^[ \t]*+({sign}{{{len(opening[1])},}}+)[ \t]*$", re.MULTILINE)
        if closing := pattern.search(line.string, line.end()):
            return Passage(PassageKind.FENCE, line.start(), closing.end(1))
        fences.remove(sign)
    return None


def _table_at(line: re.Match[str]) -> Passage | None:
    table = _TABLE.match(line.string, line.start())
    return Passage(PassageKind.TABLE, line.start(), line.start() + len(table[0].rstrip())) if table else None


def _heading_at(line: re.Match[str], follows_gap: bool, is_markdown: bool) -> Passage | None:
    text = line.string
    if marked := _HASH_HEADING.match(line[0]):
        next_line = text.find("\n", line.end()) + 1 or len(text)
        if is_markdown or (follows_gap and _BLANK_LINE.match(text, next_line)):
            unclosed = marked[2].rstrip("#")
            title = unclosed.rstrip() if unclosed.endswith(" ") else marked[2]
            return Passage(PassageKind.HEADING, *line.span(), len(marked[1]), title)
    elif follows_gap and (underlined := _UNDERLINED.match(text, line.start())):
        level = 1 if underlined[2][0] == "=" else 2
        return Passage(PassageKind.HEADING, line.start(), underlined.end(2), level, underlined[1].rstrip())
    return None
