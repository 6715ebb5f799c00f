"""A crawl's statistics. Each query opens only the files it needs, and is cached until the crawl changes."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.reader import TableReader
from crawlhouse.lake.state_files import attach_state
from crawlhouse.query.records import FieldFill, open_records
from crawlhouse.tables import BATCHES, CHANGES, DOCUMENTS

Row = Mapping[str, Any]
T = TypeVar("T")

_FRESHNESS_CACHE_SECONDS = 600  # it falls with time alone
_WAIT_SECONDS = 0.2  # for a query in the background
_cache: dict[tuple[str, str, str], tuple[object, Any]] = {}
_background = ThreadPoolExecutor(2, "crawlhouse-figures")


def of_batches(crawl: Crawl, head: Head, query: str, **values: object) -> Sequence[Row]:
    def read() -> Sequence[Row]:
        with Engine() as engine:
            TableReader(engine, crawl).attach(BATCHES)
            return engine.records(f"console/{query}", **values)

    rows: Sequence[Row] = _cached(crawl, query, (_published(head), values), read)
    return rows


def totals(crawl: Crawl, head: Head) -> Row:
    def read() -> Row:
        with Engine() as engine:
            TableReader(engine, crawl).attach(BATCHES)
            attach_state(engine, {crawl: head})
            return engine.records("console/totals")[0]

    row: Row = _cached(crawl, "totals", _published(head), read)
    return row


def hosts(crawl: Crawl, head: Head, **values: object) -> Sequence[Row]:
    def read() -> Sequence[Row]:
        with ThreadPoolExecutor(1) as meanwhile, Engine() as engine:  # setting the views up takes only one core
            counting = meanwhile.submit(_cached, crawl, "shells", _published(head), lambda: _shells(crawl))
            attach_state(engine, {crawl: head})
            engine.run("lake/views/frontier")
            shells = counting.result()
            return engine.records("console/hosts", shell_hosts=list(shells), shells=list(shells.values()), **values)

    rows: Sequence[Row] = _cached(crawl, "hosts", (_published(head), head.paused_hosts, values), read)
    return rows


def _shells(crawl: Crawl) -> dict[str, int]:
    with Engine() as engine:
        TableReader(engine, crawl).attach(DOCUMENTS, CHANGES)
        return {row["host"]: row["shells"] for row in engine.records("query/shell_hosts")}


def freshness(crawl: Crawl, head: Head) -> Row | None:
    """Returns None while the background query runs. That takes seconds for a large crawl, and no screen waits."""

    def read() -> Row:
        with Engine() as engine:
            attach_state(engine, {crawl: head})
            engine.run("lake/views/freshness", now=time.time())
            return engine.records("console/freshness")[0]

    as_of = (_published(head), time.time() // _FRESHNESS_CACHE_SECONDS)
    return _in_background(crawl, "freshness", as_of, read, _WAIT_SECONDS)


def fill_rates(crawl: Crawl, head: Head, name: str, *, wait: bool) -> tuple[int, list[FieldFill]] | None:
    """Unless told to wait, returns None while the background query runs, which parses every record."""

    def read() -> tuple[int, list[FieldFill]]:
        with open_records(crawl, name) as table:
            return table.fill_rates()

    return _in_background(crawl, f"fill rates of {name}", _published(head), read, None if wait else _WAIT_SECONDS)


def _in_background(crawl: Crawl, name: str, as_of: object, read: Callable[[], T], seconds: float | None) -> T | None:
    work: Future[T] = _cached(crawl, name, as_of, lambda: _background.submit(read))
    with suppress(TimeoutError):
        if work.exception(seconds):
            _cache.pop(_key(crawl, name), None)  # so that the next request tries again
        return work.result()
    return None


def _cached(crawl: Crawl, name: str, as_of: object, read: Callable[[], object]) -> Any:
    entry = _cache.get(key := _key(crawl, name))
    if entry is None or entry[0] != as_of:
        entry = _cache[key] = (as_of, read())
    return entry[1]


def _key(crawl: Crawl, name: str) -> tuple[str, str, str]:
    return crawl.lake.location, crawl.name, name


def _published(head: Head) -> Head:
    return head.but(open=None, last_batch=0, paused=False, paused_hosts=[], stopped_batch=None)
