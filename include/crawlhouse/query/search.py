"""Searches a crawl's live pages, the newest first, and cuts the snippet that shows why each one matched.

Batches are scanned until there are enough results or the time is up, and the result has a cursor for the rest. Where
the word index covers them, only the documents that it names are read.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Any, NamedTuple

from duckdb import ColumnExpression, ConstantExpression, FunctionExpression

from crawlhouse.errors import UserError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.reader import TableReader
from crawlhouse.lake.word_index import EDGES, BatchSize, WordIndex, is_letter, pattern, word_hashes
from crawlhouse.tables import BATCHES, CHANGES, DOCUMENTS
from crawlhouse.urls import typed_host

MAX_WORDS = 12
MAX_CHARACTERS = 500
RESULTS = 20
SECONDS = 2.0
_FIRST_STEP, _MAX_STEP = 2_000, 64_000  # documents that are scanned at once, unless one batch has more
_MAX_INDEXED_STEP = 500_000
_MAX_CANDIDATES = 200  # in one file of the index. With more, a plain scan soon has enough results.
_PLACE = re.compile(r"([0-9]{1,18})-([0-9]{1,18})-([0-9a-f]{0,32})")


@dataclass(frozen=True)
class Query:
    words: tuple[str, ...] = ()  # each must occur whole in the title, the text or the URL, in any case
    host: str | None = None  # or a site
    language: str | None = None
    format: str | None = None
    since: date | None = None  # the days, in UTC, on which the live version was fetched
    until: date | None = None

    @classmethod
    def typed(
        cls, words: str = "", host: str = "", language: str = "", format: str = "", since: str = "", until: str = ""
    ) -> Query:
        distinct = tuple(dict.fromkeys(words.split()))
        if len(words) > MAX_CHARACTERS or len(distinct) > MAX_WORDS:
            raise UserError(f"A search takes at most {MAX_WORDS} words and {MAX_CHARACTERS} characters.")
        first, last = _day(since), _day(until)
        if first and last and first > last:
            raise UserError(f"The first day, {first}, is after the last, {last}.")
        place = typed_host(host.strip()) if host.strip() else None
        return cls(distinct, place, language.strip().lower() or None, format.strip().lower() or None, first, last)


@dataclass(frozen=True)
class Cursor:
    """A position in the order of the results. With only a batch, it is that batch's end."""

    batch: int
    time: int = 0
    id: str = ""

    @classmethod
    def parse(cls, text: str) -> Cursor:
        if not (match := _PLACE.fullmatch(text)):
            raise UserError("That link to more results is damaged. Search again.")
        return cls(int(match[1]), int(match[2]), match[3])

    def __str__(self) -> str:
        return f"{self.batch}-{self.time}-{self.id}"


@dataclass(frozen=True)
class Hit:
    url: str
    title: str | None
    snippet: list[Piece]
    language: str | None
    format: str | None
    word_count: int | None
    fetched_at: datetime
    is_duplicate: bool
    place: Cursor


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    stored: int  # documents, old versions included
    next: Cursor | None = None  # None at the end
    unsearched: int = 0  # documents that there was no time for


class _Step(NamedTuple):
    batches: range
    documents: int
    candidates: list[str] | None = None  # the id prefixes of the only documents that may match


def search(
    crawl: Crawl,
    query: Query,
    after: Cursor | None = None,
    *,
    most: int = RESULTS,
    seconds: float = SECONDS,
    clock: Callable[[], float] = time.monotonic,
) -> Results:
    """At least one batch is scanned, however long that takes, so going on from `next` always comes to an end."""
    deadline, hits = clock() + seconds, list[Hit]()
    with Engine() as engine:
        reader = TableReader(engine, crawl)
        reader.attach(BATCHES, CHANGES)
        index = WordIndex.of(engine, crawl, len(reader.head.purges))
        stored = sum(size.documents for size in index.sizes.values())
        after = after or Cursor(max(index.sizes, default=0) + 1)
        newest = after.batch if after.id else after.batch - 1
        sizes = [size for size in reversed(index.sizes.values()) if size.batch <= newest]
        left = sum(size.documents for size in sizes)
        engine.run("query/search_start")
        for step in _joined(_steps(index, sizes, query), most):
            if step.candidates != []:
                reader.attach(DOCUMENTS, batches=step.batches)
                hits += _scan(engine, query, step.candidates, after, most + 1 - len(hits))
            if len(hits) > most:
                return Results(hits[:most], stored, hits[most - 1].place)
            if (left := left - step.documents) and clock() >= deadline:
                return Results(hits, stored, Cursor(step.batches.start), left)
    return Results(hits, stored)


def _steps(index: WordIndex, sizes: Sequence[BatchSize], query: Query) -> Iterator[_Step]:
    hashes = {each for word in query.words for each in word_hashes(word)}
    files = index.files() if hashes else {}
    for key, group in groupby(sizes, lambda size: files.get(size.batch)):
        run = list(group)
        if key and (candidates := index.candidates(key, hashes, _MAX_CANDIDATES)) is not None:
            yield _Step(range(run[-1].batch, run[0].batch + 1), sum(size.documents for size in run), candidates)
        else:
            yield from _growing_steps(run)


def _joined(steps: Iterator[_Step], most: int) -> Iterator[_Step]:
    """Neighbours with a few candidates each are scanned as one, which keeps every core busy."""
    pending = next(steps, None)
    while pending:
        is_short = pending.candidates and len(pending.candidates) <= most and pending.documents < _MAX_INDEXED_STEP
        step = next(steps, None) if is_short else None
        if step and pending.candidates and step.candidates is not None:
            batches = range(step.batches.start, pending.batches.stop)
            pending = _Step(batches, pending.documents + step.documents, pending.candidates + step.candidates)
        else:
            yield pending
            pending = step or next(steps, None)


def _growing_steps(sizes: Sequence[BatchSize]) -> Iterator[_Step]:
    step, taken, newest = _FIRST_STEP, 0, 0
    for n, (batch, documents, _) in enumerate(sizes, 1):
        taken, newest = taken + documents, max(newest, batch)
        if n == len(sizes) or taken + sizes[n].documents > step:
            yield _Step(range(batch, newest + 1), taken)
            step, taken, newest = min(4 * step, _MAX_STEP), 0, 0


def _scan(engine: Engine, query: Query, candidates: list[str] | None, after: Cursor, most: int) -> list[Hit]:
    rows = engine.db.table(DOCUMENTS.name)
    if candidates:
        # Only comparisons pass through a view to the Parquet reader, which then skips row groups with no candidate.
        ids = ColumnExpression("id")
        spans = ((ids >= ConstantExpression(start)) & (ids < ConstantExpression(f"{start}g")) for start in candidates)
        rows = rows.filter(reduce(or_, spans))
    for word in query.words:
        # A constant pattern is compiled once, and takes half as long as putting every text in lower case.
        whole = ConstantExpression(pattern(word))
        url, title, text = (
            FunctionExpression("regexp_matches", ColumnExpression(name), whole) for name in ("url", "title", "text")
        )
        rows = rows.filter(url | title | text)
    rows.create_view("matching_documents")
    filters = {name: value for name, value in vars(query).items() if name != "words"}
    return [_hit(row, query) for row in engine.records("query/search", limit=most, **filters, **vars(after))]


def _hit(row: dict[str, Any], query: Query) -> Hit:
    place, text = Cursor(row.pop("batch"), row.pop("time"), row.pop("id")), row.pop("text")
    return Hit(snippet=snippet(text or "", query.words), place=place, **row)


def _day(given: str) -> date | None:
    try:
        return date.fromisoformat(given.strip()) if given.strip() else None
    except ValueError:
        raise UserError(f"{given!r} is not a date such as 2026-01-31.") from None


_LENGTH = 260
_CONTEXT_BEFORE = 70


class Piece(NamedTuple):
    text: str
    is_match: bool


def snippet(text: str, words: Sequence[str]) -> list[Piece]:
    """An excerpt from a little before the first matching word, or else from the start of the text."""
    choices = "|".join(map(_whole, sorted(words, key=len, reverse=True)))
    pattern = re.compile(f"({choices})", re.IGNORECASE) if words else None
    start, end = found.span() if pattern and (found := pattern.search(text)) else (0, 0)
    first = max(0, start - _CONTEXT_BEFORE)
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
