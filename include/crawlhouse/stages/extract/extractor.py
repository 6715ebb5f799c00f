"""Turns stored bodies into documents, in child processes that can be killed."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cachetools import LRUCache

from crawlhouse.config.definition import Definition
from crawlhouse.config.sites import settings_for
from crawlhouse.parsing.document import EXTRACTOR, ReadOptions
from crawlhouse.parsing.text.topic import Topic
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.urls import host_of, site_of
from crawlhouse.web.parser_tasks import Extracted, extract_record

_REMEMBERED_CHARACTERS = 50_000_000


@dataclass(slots=True)
class Body:
    """Where a page's body lies."""

    url: str
    body_hash: str
    warc_record_offset: int
    warc_record_length: int


class Extractor:
    """It remembers its latest rows, so that a site's byte-identical pages are read once."""

    def __init__(self, definition: Definition, sandbox: Sandbox, workers: int, topic: Topic | None = None) -> None:
        self._definition, self._sandbox, self._workers, self._topic = definition, sandbox, workers, topic
        self._rows: LRUCache[Hashable, Extracted] = LRUCache(_REMEMBERED_CHARACTERS, _size_of)

    def read(self, bodies: Iterable[Body], warc: Path) -> Iterator[Extracted]:
        """One row for each body, in order: a body that cannot be read gets one with the reason."""
        ahead: deque[tuple[Body, Hashable, Future[Extracted] | None]] = deque()
        with ThreadPoolExecutor(self._workers, "extract") as threads:
            for body in bodies:
                key = self._key(body)
                is_copy = key in self._rows or any(key == earlier for _, earlier, _ in ahead)
                ahead.append((body, key, None if is_copy else threads.submit(self._extract, body, warc)))
                if len(ahead) > 16 * self._workers:
                    yield self._collect(warc, *ahead.popleft())
            yield from (self._collect(warc, *each) for each in ahead)

    def _collect(self, warc: Path, body: Body, key: Hashable, work: Future[Extracted] | None) -> Extracted:
        if original := self._rows.get(key):
            return replace(original, url=body.url, warc_record_offset=body.warc_record_offset)
        row = work.result() if work else self._extract(body, warc)
        if row.is_portable:
            with suppress(ValueError):  # too large to remember
                self._rows[key] = row
        return row

    def _key(self, body: Body) -> Hashable:
        scheme = body.url.partition(":")[0]
        return body.body_hash or body.url, scheme, site_of(host_of(body.url)), self._options(body)

    def _options(self, body: Body) -> ReadOptions:
        site = settings_for(host_of(body.url), self._definition.sites)
        return ReadOptions(self._definition.extract.text, site.keep, site.drop)

    def _extract(self, body: Body, warc: Path) -> Extracted:
        place = str(warc), body.warc_record_offset, body.warc_record_length
        try:
            return self._sandbox.call(extract_record, *place, self._options(body), self._topic)
        except ParseFailure as failure:
            return Extracted(body.url, body.warc_record_offset, EXTRACTOR, extract_error=str(failure), is_portable=True)


def _size_of(row: Extracted) -> int:
    return 2000 + len(row.text or "") + 200 * len(row.targets)
