"""Extracts a slice's pages while it fetches, with the CPU that is left over. `extract` does the rest afterwards."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.visit import Visit
from crawlhouse.parsing.text.topic import Topic
from crawlhouse.stages.extract.extractor import Extractor, size_of
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.tables import DocumentRow

log = logging.getLogger(__name__)

MIN_PAGES = 100  # fewer take about as long to extract as one more parser process takes to start
GRACE_SECONDS = 2.0  # for a segment's last pages, once it has closed
SEGMENT_ROW_BYTES = 32_000_000  # a segment closes at this size, as its rows are held in memory until it is stored
_REMEMBERED_BYTES = 10_000_000  # of rows, for identical pages: the frontier needs the memory too


class SegmentExtraction:
    """One segment's pages that wait for a thread, and the rows of those that have had one."""

    def __init__(self) -> None:
        self.size = 0  # of the rows, roughly in bytes
        self.workers: list[Future[None]] = []
        self._pages: SimpleQueue[tuple[Visit, Path] | None] = SimpleQueue()  # None is the end
        self._rows: list[DocumentRow] = []
        self._deadline = 0.0

    def add(self, visit: Visit, warc: Path) -> None:
        self._pages.put((visit, warc))

    def work(self, extract: Callable[[Visit, Path], DocumentRow]) -> None:
        """Runs on each thread. A timeout or a crash gives no row, as low priority may be its cause."""
        for visit, warc in self._waiting():
            if self.size > 2 * SEGMENT_ROW_BYTES:  # it has closed, and the store is slow
                return
            if not (row := extract(visit, warc)).may_succeed_later:
                self._rows.append(row)
                self.size += size_of(row)

    def close(self) -> None:
        self._pages.put(None)
        self._deadline = time.monotonic() + GRACE_SECONDS

    def finish(self) -> list[DocumentRow]:
        """Gives the rows that are made in time, and lets go of everything, since a stuck thread may outlast it."""
        for worker in wait(self.workers, self._deadline - time.monotonic()).done:
            if error := worker.exception():
                log.info("Some pages will be extracted only after fetching: %s", error)
        for _ in self._waiting():
            pass
        rows, self._rows = self._rows, []
        return rows

    def _waiting(self) -> Iterator[tuple[Visit, Path]]:
        yield from iter(self._pages.get, None)
        self._pages.put(None)  # for the other threads


class BackgroundExtractor:
    """It has parser processes of its own, at the lowest priority, so that no scan ever waits for it."""

    def __init__(self, definition: Definition, workers: int, topic: Topic | None) -> None:
        # A user's functions may be installed only where `extract` runs, so their pages are left to it.
        settings = definition.extract
        self._function_rules = [rule for rule in settings.records.values() if rule.function]
        field_rules = {name: rule for name, rule in settings.records.items() if not rule.function}
        definition = definition.model_copy(update={"extract": settings.model_copy(update={"records": field_rules})})
        self._sandbox = Sandbox(workers, timeout=settings.timeout, is_background=True)
        self._extractor = Extractor(definition, "", self._sandbox, workers, topic, _REMEMBERED_BYTES)
        self._threads, self._workers = ThreadPoolExecutor(workers, "extract"), workers
        self._segment, self._pages = SegmentExtraction(), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._segment.close()
        self._sandbox.close()
        self._threads.shutdown()

    @property
    def is_full(self) -> bool:
        return self._segment.size > SEGMENT_ROW_BYTES

    def add(self, visit: Visit, warc: Path) -> None:
        """`warc` is the open segment's file, and has the visit's record."""
        if any(rule.applies_to(visit.queued.url) for rule in self._function_rules):
            return
        segment = self._segment
        segment.add(visit, warc)
        self._pages += 1
        if self._pages >= MIN_PAGES and not segment.workers:
            for _ in range(self._workers):
                segment.workers.append(self._threads.submit(segment.work, self._extractor.read_one))

    def close_segment(self) -> SegmentExtraction:
        self._segment.close()
        closed, self._segment = self._segment, SegmentExtraction()
        return closed
