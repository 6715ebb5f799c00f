"""Cuts a text into chunks along its sections. docs/chunks.md has the rules."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlhouse.parsing.text.packing import pack
from crawlhouse.parsing.text.passages import Passage, PassageKind
from crawlhouse.tables import Chunk

_MAX_HEADING = 200  # in `headings`, where every chunk below it repeats it


class Excerpt(NamedTuple):
    """A chunk that has no id yet."""

    headings: tuple[str, ...]
    anchor: str | None
    text: str


def chunks_of(url: str, excerpts: Iterable[Excerpt]) -> list[Chunk]:
    chunks: list[Chunk] = []
    seen: Counter[bytes] = Counter()
    for headings, anchor, text in excerpts:
        content = _digest("\0".join((url, str(len(headings)), *headings, text)).encode())
        seen[content] += 1  # a page may say the same twice under the same headings
        chunk_id = _digest(b"%b%d" % (content, seen[content])).hex()
        chunks.append(Chunk(chunk_id, len(chunks), list(headings), anchor, text))
    return chunks


def excerpts_of(text: str, passages: Iterable[Passage], size: int) -> Iterator[Excerpt]:
    for path, section in _sections(passages):
        headings = tuple(heading.title[:_MAX_HEADING] for heading in path)
        anchor = path[-1].anchor if path else None
        texts = list(pack(text, section, size))
        if len(texts) > 1 and path and _is_whole(path[-1]) and texts[0] == text[path[-1].start : path[-1].end]:
            del texts[0]  # the heading found no room beside what follows, which has it in `headings`
        yield from (Excerpt(headings, anchor, each) for each in texts)


def _sections(passages: Iterable[Passage]) -> Iterator[tuple[list[Passage], list[Passage]]]:
    """Each section's headings, outermost first, and its passages. Headings with nothing under them open the next."""
    path: list[Passage] = []
    section: list[Passage] = []
    for passage in passages:
        if passage.kind is PassageKind.HEADING:
            if section and section[-1].kind is not PassageKind.HEADING:
                yield path, _without_outer_headings(section, path)
                section = []
            path = [*(outer for outer in path if outer.level < passage.level), passage]
        section.append(passage)
    if section:
        yield path, _without_outer_headings(section, path)


def _without_outer_headings(section: list[Passage], path: list[Passage]) -> list[Passage]:
    """They are in `headings`, and in the text they would change it whenever their own section gains a paragraph."""
    start = 0
    while section[start] in path[:-1] and _is_whole(section[start]):
        start += 1
    return section[start:]


def _is_whole(heading: Passage) -> bool:
    return len(heading.title) <= _MAX_HEADING


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()
