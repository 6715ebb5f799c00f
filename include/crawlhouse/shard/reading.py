"""Turns stored bodies into documents, in child processes that can be killed."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from crawlhouse.definition import Definition
from crawlhouse.parsing.document import EXTRACTOR, ReadOptions
from crawlhouse.parsing.sandbox import ParseFailure, Sandbox
from crawlhouse.parsing.topic import Topic
from crawlhouse.shard.extracted import Extracted, extract_record
from crawlhouse.site_settings import settings_for
from crawlhouse.urls import host_of


@dataclass(slots=True)
class Body:
    """Where a page's body lies."""

    url: str
    warc_filename: str
    warc_record_offset: int
    warc_record_length: int


def read_bodies(
    bodies: Iterable[Body],
    warc: Path,
    definition: Definition,
    sandbox: Sandbox,
    workers: int,
    topic: Topic | None = None,
) -> Iterator[Extracted]:
    """One row for each body, in order: a body that cannot be read gets one with the reason."""

    def read(body: Body) -> Extracted:
        site = settings_for(host_of(body.url), definition.sites)
        options = ReadOptions(definition.extract.text, site.keep, site.drop)
        try:
            return sandbox.call(
                extract_record, str(warc), body.warc_record_offset, body.warc_record_length, options, topic
            )
        except ParseFailure as failure:
            return Extracted(body.url, body.warc_record_offset, EXTRACTOR, extract_error=str(failure))

    ahead: deque[Future[Extracted]] = deque()
    with ThreadPoolExecutor(workers, "extract") as threads:
        for body in bodies:
            ahead.append(threads.submit(read, body))
            if len(ahead) > 16 * workers:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
