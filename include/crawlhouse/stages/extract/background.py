"""Extracts a slice's pages while it fetches, with the CPU that is left over. `extract` does the rest afterwards."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Self

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.visit import Visit
from crawlhouse.parsing.text.topic import Topic
from crawlhouse.stages.extract.extractor import Extractor, size_of
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.tables import DocumentRow

MIN_PAGES = 100  # fewer take about as long to extract as one more parser process takes to start
GRACE_SECONDS = 2.0  # for a segment's last pages, once it has closed
_REMEMBERED_BYTES = 10_000_000  # of rows, for identical pages: the frontier needs the memory too

Extractions = Collection[Future[DocumentRow]]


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
        self._threads = ThreadPoolExecutor(workers, "extract")
        self._waiting: list[Visit] = []
        self._started: list[Future[DocumentRow]] = []
        self._pages = 0
        self.size = 0  # of the rows made since the segment opened, roughly in bytes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._sandbox.close()
        self._threads.shutdown()

    def add(self, visit: Visit, warc: Path) -> None:
        """`warc` is the open segment's file, and has the visit's record."""
        if any(rule.applies_to(visit.queued.url) for rule in self._function_rules):
            return
        self._waiting.append(visit)
        self._pages += 1
        if self._pages >= MIN_PAGES:
            self._started += [self._threads.submit(self._extract, each, warc) for each in self._waiting]
            self._waiting.clear()

    def close_segment(self) -> Extractions:
        started, self._started, self._waiting, self.size = self._started, [], [], 0
        return started

    def _extract(self, visit: Visit, warc: Path) -> DocumentRow:
        row = self._extractor.read_one(visit, warc)
        self.size += size_of(row)
        return row


def finished_rows(extractions: Extractions) -> list[DocumentRow]:
    """Waits briefly, and gives up the rest. A timeout or a crash does not count, as low priority may be its cause."""
    done, late = wait(extractions, GRACE_SECONDS)
    for extraction in late:
        extraction.cancel()
    rows = (each.result() for each in extractions if each in done and not each.exception())
    return [row for row in rows if not row.may_succeed_later]
