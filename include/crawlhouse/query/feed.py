"""The public API: a crawl's changes batch by batch, and a connection to the views. `crawlhouse` exports it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import InitVar, dataclass, field, fields
from datetime import datetime
from difflib import get_close_matches
from typing import Any, Literal

import duckdb

from crawlhouse.errors import UserError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.views import EVERY_BATCH, attach_tables, open_views
from crawlhouse.tables import Chunk

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Document:
    """A row of `documents`. The usual columns are attributes, and `columns` has every one by its name."""

    id: str
    url: str
    site: str
    tags: list[str]
    fetched_at: datetime
    title: str | None
    text: str | None
    language: str | None
    duplicate_of: str | None
    columns: Mapping[str, Any] = field(repr=False)
    _lake: InitVar[Lake | None] = None  # no field, so that `asdict` gives only the row

    def __post_init__(self, _lake: Lake | None) -> None:
        object.__setattr__(self, "_lake", _lake)

    def body(self, *, rendered: bool = False) -> bytes:
        """The stored body of this version, read from the lake. Raises `UserError` if it has expired or was purged.

        With `rendered`, it is the browser's DOM as HTML in UTF-8, and a page that was not rendered is an error too.
        """
        from crawlhouse.query.body import read_body  # most readers need no WARC

        if (lake := vars(self).get("_lake")) is None:
            raise UserError("This Document was not read from a lake, so it has no stored body.")
        return read_body(lake.crawl(self.columns["crawl"]), self.columns, rendered=rendered)

    @property
    def chunks(self) -> list[Chunk]:
        """In the page's order. Empty without `extract.chunks`."""
        return [Chunk(*(chunk[each.name] for each in fields(Chunk))) for chunk in self.columns.get("chunks") or ()]

    @property
    def records(self) -> dict[str, list[dict[str, Any]]]:
        """For each name in `extract.records` that the page has records of, their fields in the page's order."""
        found: dict[str, list[dict[str, Any]]] = {}
        for record in self.columns.get("records") or ():
            found.setdefault(record["name"], []).append(json.loads(record["fields"]))
        return found


@dataclass(frozen=True)
class Change:
    """A row of `changes`, with the version that it brings. A removal brings none."""

    page_id: str
    url: str
    change: Literal["added", "changed", "removed"]
    reason: str
    document: Document | None


@dataclass(frozen=True)
class Batch:
    """A published batch. Once you have dealt with its changes, keep its `number` as the next `after`."""

    number: int
    _crawl: Crawl = field(repr=False, compare=False)

    def changes(self) -> Iterator[Change]:
        """At most one for each page, by URL. They are streamed, and may be read at any time and more than once."""
        with _tables(self._crawl, range(self.number, self.number + 1)) as engine:
            for rows in engine.select("query/feed").to_arrow_reader(_ROWS_AT_ONCE):
                for row in rows.to_pylist():
                    columns = row.pop("document")
                    yield Change(**row, document=columns and _document(self._crawl.lake, columns))


def read_changes(lake: str | os.PathLike[str], crawl: str, *, after: int = 0) -> Iterator[Batch]:
    """The crawl's published batches with a number above `after`, in order, those with no changes included."""
    found = _crawl(_lake(lake), crawl)
    _require_published(found, after)
    with _tables(found, range(after + 1, EVERY_BATCH.stop)) as engine:
        numbers = engine.db.sql("SELECT batch FROM batches ORDER BY batch").fetchall()
    return (Batch(number, found) for (number,) in numbers)


@contextmanager
def connect(
    lake: str | os.PathLike[str], crawl: str | None = None, *, as_of: int | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A DuckDB connection with the tables and views of one crawl or of all, as they are now or were after a batch."""
    opened = _lake(lake)
    crawls = opened.crawls() if crawl is None else [_crawl(opened, crawl)]
    require_as_of(crawls, as_of)
    with open_views(opened, crawls, as_of=as_of) as views:
        yield views.db


def require_as_of(crawls: list[Crawl], as_of: int | None) -> None:
    if as_of is None:
        return
    if len(crawls) > 1:
        names = ", ".join(crawl.name for crawl in crawls)
        raise UserError(f"Each crawl numbers its own batches, so name one of {names}: with --crawl, or `crawl=`.")
    for crawl in crawls:
        _require_published(crawl, as_of)


def _require_published(crawl: Crawl, batch: int) -> None:
    """A higher number belongs to another crawl or a deleted one, and its reader would silently miss batches."""
    if not 0 <= batch <= (newest := crawl.log.read().last_published):
        raise UserError(f"{crawl.name} has published no batch {batch}. Give a number from 0 to {newest}.")


def _lake(location: str | os.PathLike[str]) -> Lake:
    given = os.fspath(location)
    lake = Lake(given if "://" in given else os.path.abspath(os.path.expanduser(given)))
    if not lake.exists():
        raise UserError(f"There is no lake at {lake.location}.")
    return lake


def _crawl(lake: Lake, name: str) -> Crawl:
    if name not in (names := [crawl.name for crawl in lake.crawls()]):
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, names, 1))
        raise UserError(f"The lake {lake.location} has no crawl called {name}.{hint}")
    return lake.crawl(name)


@contextmanager
def _tables(crawl: Crawl, batches: range) -> Iterator[Engine]:
    with Engine() as engine:
        attach_tables(engine, crawl.lake, {crawl: crawl.log.read()}, batches)
        yield engine


def _document(lake: Lake, columns: dict[str, Any]) -> Document:
    usual = {each.name: columns[each.name] for each in fields(Document) if each.name != "columns"}
    return Document(**usual, columns=columns, _lake=lake)
