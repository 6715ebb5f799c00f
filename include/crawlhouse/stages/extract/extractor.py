"""Turns stored bodies into documents, in child processes that can be killed."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cachetools import LRUCache

from crawlhouse.config.definition import Definition
from crawlhouse.config.sites import settings_for
from crawlhouse.frontier.visit import Visit
from crawlhouse.parsing.document import extractor_of
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.text.topic import Topic
from crawlhouse.stages.extract.records import RecordReader
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import host_of, site_of
from crawlhouse.web.parser_tasks import extract_record


class SiteOptions:
    """How a definition has each site's pages read."""

    def __init__(self, definition: Definition) -> None:
        self._extract, self._sites, self._parameters = definition.extract, definition.sites, definition.parameter_rules

    def for_url(self, url: str) -> ReadOptions:
        extract, site = self._extract, settings_for(host_of(url), self._sites)
        chunk_size = extract.chunks.size if extract.chunks else None
        return ReadOptions(
            extract.text, site.keep, site.drop, self._parameters, extract.method, extract.markdown, chunk_size
        )


class Extractor:
    """It remembers its latest rows, so that a host's byte-identical pages are read once."""

    def __init__(
        self,
        definition: Definition,
        functions: str,
        sandbox: Sandbox,
        workers: int,
        topic: Topic | None = None,
        remembered_bytes: int = 50_000_000,
    ) -> None:
        self._records = RecordReader(definition, functions, sandbox)
        self._options, self._sandbox, self._workers, self._topic = SiteOptions(definition), sandbox, workers, topic
        self._rows: LRUCache[Hashable, DocumentRow] = LRUCache(remembered_bytes, size_of)
        self._lock = threading.Lock()

    def read(self, visits: Iterable[Visit], warc: Path) -> Iterator[DocumentRow]:
        """One row for each visit, in order: a body that cannot be read gets one with the reason."""
        ahead: deque[tuple[Visit, Hashable, Future[DocumentRow] | None]] = deque()
        with ThreadPoolExecutor(self._workers, "extract") as threads:
            for visit in visits:
                key = self._key(visit)
                is_repeat = key in self._rows or any(key == earlier for _, earlier, _ in ahead)
                ahead.append((visit, key, None if is_repeat else threads.submit(self._extract, visit, warc)))
                if len(ahead) > 16 * self._workers:
                    yield self._collect(warc, *ahead.popleft())
            yield from (self._collect(warc, *each) for each in ahead)

    def read_one(self, visit: Visit, warc: Path) -> DocumentRow:
        """As `read`, for a caller that has threads of its own."""
        return self._collect(warc, visit, self._key(visit), None)

    def _collect(self, warc: Path, visit: Visit, key: Hashable, work: Future[DocumentRow] | None) -> DocumentRow:
        with self._lock:
            original = self._rows.get(key)
        if original:
            return replace(original, url=visit.queued.url, warc_record_offset=visit.warc_record_offset)
        row = work.result() if work else self._extract(visit, warc)
        if row.is_portable:
            with self._lock, suppress(ValueError):  # too large to remember
                self._rows[key] = row
        return row

    def _key(self, visit: Visit) -> Hashable:
        url = visit.queued.url
        settings = self._options.for_url(url), self._records.names_for(url, visit.format)
        host = host_of(url)  # a headline leaves out its name, with or without www
        return visit.body_hash, url.partition(":")[0], site_of(host), host.removeprefix("www."), settings

    def _extract(self, visit: Visit, warc: Path) -> DocumentRow:
        assert visit.warc_record_offset is not None
        with warc.open("rb") as file:
            file.seek(visit.warc_record_offset)
            member = file.read(visit.warc_record_length)
        try:
            row = self._sandbox.call(extract_record, member, self._options.for_url(visit.queued.url), self._topic)
        except ParseFailure as failure:
            row = DocumentRow(url=visit.queued.url, warc_record_offset=visit.warc_record_offset, is_portable=True)
            row.extractor = extractor_of(Format(visit.format) if visit.format else None)
            row.extract_error, row.may_succeed_later = str(failure), failure.is_transient
            return row
        row.warc_record_offset = visit.warc_record_offset
        self._records.add_to(row, visit.format, member)
        return row


def size_of(row: DocumentRow) -> int:
    """Roughly the bytes that it takes in memory."""
    texts = [row.text, row.markdown, row.structured_data]
    parts = [*row.targets, *(chunk.text for chunk in row.chunks or ()), *(each.fields for each in row.records or ())]
    return 2000 + sum(len(text or "") for text in texts) + sum(200 + len(part) for part in parts)
