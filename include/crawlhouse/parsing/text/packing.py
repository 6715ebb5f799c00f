"""Packs the passages of one section into texts of a given size.

Filling each text in turn would let one added sentence move every later cut. So neighbours are joined in an order that
depends only on what they say: first those that belong together most, and among equals by a hash.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import xxhash

from crawlhouse.parsing.text.passages import LINE, Passage, PassageKind
from crawlhouse.system.sandbox_child import loading

if TYPE_CHECKING:
    from semantic_text_splitter import TextSplitter

# How good a place is for a cut, from the worst. Between `_LINE` and `_SENTENCE` lie the depths of indentation.
_IN_WORD, _AFTER_HEADING, _IN_SENTENCE, _AFTER_LEAD_IN = range(4)
_LINE, _SENTENCE, _PARAGRAPH, _BEFORE_LABEL = range(50, 54)
_MAX_DEPTH = 40
_MAX_LABEL = 300
_MAX_FRAGMENT = 400  # a long line is split into fragments, which are joined again like any other neighbours
_WINDOW = 4000  # the splitter's time grows with the square of what it is given
_SENTENCE_END = re.compile(r"[.!?。！？؟।][\"'”’»)\]」]?$")


class _Piece(NamedTuple):
    """A stretch of the text that is never cut."""

    start: int
    end: int
    cut: int  # how good a cut before it is
    opening: str = ""  # goes before it if it starts a chunk: a fence, or a table's header
    closing: str = ""  # goes after it if it ends one


def pack(text: str, passages: list[Passage], size: int) -> Iterator[str]:
    """`passages` are in order, and each text is a run of them with what lies between them in `text`."""
    if passages[-1].end - passages[0].start <= size:
        yield text[passages[0].start : passages[-1].end]
        return
    pieces = list(_pieces_of(text, passages, size))

    def rank(n: int) -> int:
        return pieces[n].cut << 32 | xxhash.xxh32_intdigest(text[pieces[n].start : pieces[n].end].encode())

    other_end = list(range(len(pieces)))  # for the first and the last piece of each run
    for n in sorted(range(1, len(pieces)), key=rank):
        first, last = other_end[n - 1], other_end[n]
        if len(pieces[first].opening) + pieces[last].end - pieces[first].start + len(pieces[last].closing) <= size:
            other_end[first], other_end[last] = last, first
    first = 0
    while first < len(pieces):
        last = other_end[first]
        yield pieces[first].opening + text[pieces[first].start : pieces[last].end] + pieces[last].closing
        first = last + 1


def _pieces_of(text: str, passages: list[Passage], size: int) -> Iterator[_Piece]:
    before: Passage | None = None
    for passage in passages:
        cut = _cut_between(text, before, passage) if before else _PARAGRAPH
        if passage.end - passage.start <= size:
            yield _Piece(passage.start, passage.end, cut)
        else:
            cutter = {PassageKind.FENCE: _fence_pieces, PassageKind.TABLE: _table_pieces}.get(passage.kind, _lines)
            for n, piece in enumerate(cutter(text, passage, size)):
                yield piece if n else piece._replace(cut=cut)
        before = passage


def _cut_between(text: str, before: Passage, after: Passage) -> int:
    if after.kind is PassageKind.HEADING:
        return _SENTENCE
    if before.kind is PassageKind.HEADING:
        return _AFTER_HEADING
    if before.kind is PassageKind.PROSE and text[before.end - 1] in ":：":
        return _AFTER_LEAD_IN
    if text.count("\n", before.end, after.start) == 1 or text[after.start] == " ":  # within a list
        return _LINE - _depth_of(text[after.start : min(after.end, after.start + _MAX_DEPTH)])
    if _is_label(text, before) or after.kind is not PassageKind.PROSE:
        return _SENTENCE
    return _BEFORE_LABEL if _is_label(text, after) else _PARAGRAPH


def _is_label(text: str, passage: Passage) -> bool:
    """Such as a term or a function's signature, which its description follows."""
    if passage.kind is not PassageKind.PROSE or passage.end - passage.start > _MAX_LABEL:
        return False
    words = text[passage.start : passage.end]
    return len(words) <= 3 or not (_ends_sentence(text, passage.end) or words.endswith((":", "：")))


def _lines(text: str, passage: Passage, size: int) -> Iterator[_Piece]:
    end = passage.start
    for line in LINE.finditer(text, passage.start, passage.end):
        if passage.kind is PassageKind.PROSE:
            cut = _SENTENCE if _ends_sentence(text, end) else _LINE
        elif line[0].lstrip()[0] in ")]}":
            cut = _AFTER_LEAD_IN
        else:
            cut = _LINE - _depth_of(line[0]) - (text.count("\n", end, line.start()) < 2)
        start, end = line.span()
        if end - start <= size:
            yield _Piece(start, end, cut)
        else:
            yield from _fragments(text, start, end, size, cut)


def _fence_pieces(text: str, fence: Passage, size: int) -> Iterator[_Piece]:
    start, end = text.index("\n", fence.start) + 1, text.rindex("\n", fence.start, fence.end)
    opening, closing = text[fence.start : start], text[end : fence.end]
    room = size - len(opening) - len(closing)
    lines = list(_lines(text, fence._replace(start=start, end=end), room)) if room >= size / 4 else []
    if not lines:  # the fence's own lines are most of it
        yield from _lines(text, fence, size)
    for line in lines:
        yield _Piece(line.start, line.end, line.cut, opening, closing)


def _table_pieces(text: str, table: Passage, size: int) -> Iterator[_Piece]:
    rows = _lines(text, table, size)
    body = text.find("\n", text.index("\n", table.start) + 1, table.end) + 1 or table.end
    header = text[table.start : body]
    for row in rows:
        is_whole = text[row.start - 1] == "\n" and text[row.end : row.end + 1] in "\n"
        if row.start <= body:
            yield row._replace(cut=min(row.cut, _AFTER_HEADING))
        elif is_whole and len(header) <= min(size / 2, size - (row.end - row.start)):
            yield _Piece(row.start, row.end, _LINE, header)
        else:
            yield row


def _fragments(text: str, start: int, end: int, size: int, cut: int) -> Iterator[_Piece]:
    """Of one line: its sentences where they fit, or else its words, or else its characters."""
    splitter, last_end = _splitter(min(size, _MAX_FRAGMENT)), None
    while start < end:
        stop = min(start + _WINDOW, end)
        found = splitter.chunk_indices(text[start:stop])
        if stop < end and found and found[-1][0]:  # the window's edge is no place to cut
            stop = start + found.pop()[0]
        for offset, fragment in found:
            if last_end is not None:
                in_sentence = _IN_WORD if last_end == start + offset else _IN_SENTENCE
                cut = _AFTER_LEAD_IN if _ends_sentence(text, last_end) else in_sentence
            last_end = start + offset + len(fragment)
            yield _Piece(start + offset, last_end, cut)
        start = stop


def _ends_sentence(text: str, end: int) -> bool:
    return _SENTENCE_END.search(text, max(end - 2, 0), end) is not None


def _depth_of(line: str) -> int:
    return min(len(line) - len(line.lstrip()), _MAX_DEPTH)


@cache
def _splitter(capacity: int) -> "TextSplitter":
    with loading():
        from semantic_text_splitter import TextSplitter
    return TextSplitter(capacity)
