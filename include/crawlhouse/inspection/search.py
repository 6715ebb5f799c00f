"""Finds a crawl's live pages, the newest first.

There is no index. Batches are scanned until there are enough results or the time is up, and the answer says where to
go on from.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from duckdb import ColumnExpression, ConstantExpression, FunctionExpression

from crawlhouse.errors import UserError
from crawlhouse.inspection.reader import Reader
from crawlhouse.inspection.snippets import Piece, snippet
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.tables import BATCHES, CHANGES, DOCUMENTS
from crawlhouse.urls import host_of, normalize

MOST_WORDS = 12
MOST_CHARACTERS = 500
RESULTS = 20
SECONDS = 2.0
_FIRST_STEP, _LONGEST_STEP = 2_000, 64_000  # documents that are scanned at once, unless one batch has more
_PLACE = re.compile(r"([0-9]{1,18})-([0-9]{1,18})-([0-9a-f]{0,32})")


@dataclass(frozen=True)
class Query:
    words: tuple[str, ...] = ()  # each must occur in the title, the text or the URL, in any case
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
        if len(words) > MOST_CHARACTERS or len(distinct) > MOST_WORDS:
            raise UserError(f"A search takes at most {MOST_WORDS} words and {MOST_CHARACTERS} characters.")
        first, last = _day(since), _day(until)
        if first and last and first > last:
            raise UserError(f"The first day, {first}, is after the last, {last}.")
        return cls(distinct, _host(host), language.strip().lower() or None, format.strip().lower() or None, first, last)


@dataclass(frozen=True)
class Place:
    """In the order of the results. With only a batch, it is that batch's end."""

    batch: int
    time: int = 0
    id: str = ""

    @classmethod
    def parse(cls, text: str) -> Place:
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
    is_copy: bool
    place: Place


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    stored: int  # documents, old versions included
    next: Place | None = None  # None at the end
    unsearched: int = 0  # documents that there was no time for


def search(
    crawl: Crawl,
    query: Query,
    after: Place | None = None,
    *,
    most: int = RESULTS,
    seconds: float = SECONDS,
    clock: Callable[[], float] = time.monotonic,
) -> Results:
    """At least one batch is scanned, however long that takes, so going on from `next` always comes to an end."""
    deadline, hits = clock() + seconds, list[Hit]()
    with Engine() as engine:
        reader = Reader(engine, crawl)
        reader.attach(BATCHES, CHANGES)
        sizes = engine.db.sql("SELECT batch, documents FROM batches WHERE documents > 0 ORDER BY batch DESC").fetchall()
        stored, after = sum(size for _, size in sizes), after or Place(sizes[0][0] + 1 if sizes else 0)
        sizes = [(batch, size) for batch, size in sizes if batch < after.batch or (batch == after.batch and after.id)]
        engine.run("inspection/search_start")
        for batches, left in _steps(sizes):
            reader.attach(DOCUMENTS, batches=batches)
            hits += _scan(engine, query, after, most + 1 - len(hits))
            if len(hits) > most:
                return Results(hits[:most], stored, hits[most - 1].place)
            if left and clock() >= deadline:
                return Results(hits, stored, Place(batches.start), left)
    return Results(hits, stored)


def _steps(sizes: Sequence[tuple[int, int]]) -> Iterator[tuple[range, int]]:
    """Runs of batches that grow longer, each with the number of documents that are left after it."""
    left, step, taken, newest = sum(size for _, size in sizes), _FIRST_STEP, 0, 0
    for n, (batch, size) in enumerate(sizes):
        left, taken, newest = left - size, taken + size, max(newest, batch)
        if not left or taken + sizes[n + 1][1] > step:
            yield range(batch, newest + 1), left
            step, taken, newest = min(4 * step, _LONGEST_STEP), 0, 0


def _scan(engine: Engine, query: Query, after: Place, most: int) -> list[Hit]:
    rows = engine.db.table(DOCUMENTS.name)
    for word in query.words:
        # A constant pattern is compiled once, and takes half as long as putting every text in lower case.
        pattern = ConstantExpression("(?i)" + "".join(f"\\x{{{ord(character):x}}}" for character in word))
        url, title, text = (
            FunctionExpression("regexp_matches", ColumnExpression(name), pattern) for name in ("url", "title", "text")
        )
        rows = rows.filter(url | title | text)
    rows.create_view("worded")
    filters = {name: value for name, value in vars(query).items() if name != "words"}
    return [_hit(row, query) for row in engine.records("inspection/search", most=most, **filters, **vars(after))]


def _hit(row: dict[str, Any], query: Query) -> Hit:
    place, text = Place(row.pop("batch"), row.pop("time"), row.pop("id")), row.pop("text")
    return Hit(snippet=snippet(text or "", query.words), place=place, **row)


def _host(given: str) -> str | None:
    if not (given := given.strip()):
        return None
    if (url := normalize(given if "://" in given else f"http://{given}")) is None:
        raise UserError(f"{given!r} is not a host name.")
    return host_of(url)


def _day(given: str) -> date | None:
    try:
        return date.fromisoformat(given.strip()) if given.strip() else None
    except ValueError:
        raise UserError(f"{given!r} is not a date such as 2026-01-31.") from None
