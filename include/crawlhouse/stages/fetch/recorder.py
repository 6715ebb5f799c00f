"""Stores a slice's work a segment at a time, so that a later attempt can go on from the last one."""

from __future__ import annotations

import time
import uuid
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import BatchContext, Progress, Segment, shard_folder
from crawlhouse.lake.rows import write_rows
from crawlhouse.lake.state import HostRecord, UrlKind, UrlState
from crawlhouse.stages.extract.background import BackgroundExtractor, SegmentExtraction
from crawlhouse.stages.fetch.hosts import Hosts
from crawlhouse.stages.fetch.lease import Lease
from crawlhouse.tables import DocumentRow
from crawlhouse.web import warc
from crawlhouse.web.http.outcome import Outcome

SEGMENT_SECONDS = 45  # leaves time to store it within the minute
SEGMENT_BYTES = 256_000_000
SEGMENT_VALUES = 400_000  # visits and links are held in memory until their segment closes
_VALUES_IN_A_VISIT = 10
_BYTES_IN_A_VALUE = 100
_COUNTED = ("requests", "pages", "errors", "bytes")


@dataclass
class _Contents:
    """What a segment holds in memory."""

    visits: list[Visit] = field(default_factory=list)
    rows: list[DocumentRow] = field(default_factory=list)
    hosts: list[HostRecord] = field(default_factory=list)
    extraction: SegmentExtraction | None = None


class Recorder:
    def __init__(
        self,
        batch: BatchContext,
        shard: int,
        lease: Lease,
        hosts: Hosts,
        scratch: Path,
        background: BackgroundExtractor | None = None,
    ) -> None:
        self._background = background
        self._batch, self._shard, self._lease, self._hosts, self._scratch = batch, shard, lease, hosts, scratch
        self._counts = Counter({name: getattr(lease.shard.progress, name) for name in _COUNTED})
        self._began = time.monotonic() - lease.shard.progress.seconds
        self._uploads = ThreadPoolExecutor(1, "record")
        self._upload: Future[None] | None = None
        self._reported = 0.0
        self._open_segment()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._uploads, closing(self._warc):  # which a failed upload may have left closed
            if failure is None:
                self._close_segment()
                self._await_upload()

    def add(self, visit: Visit) -> None:
        if visit.warc_record:
            if not self._size:
                self._write(warc.info_record(Path(self._warc_key).name, {"isPartOf": self._batch.crawl.name}))
            visit.warc_filename, visit.warc_record_offset = self._warc_key, self._size
            visit.warc_record_length = self._write(visit.warc_record)
            if visit.document:
                visit.document.warc_record_offset = visit.warc_record_offset
                self._contents.rows.append(visit.document)
            elif self._background and visit.gives_document:
                self._warc.flush()
                self._background.add(visit, self._file)
        visit.warc_record = visit.cookies = visit.rules = None  # the visit stays in memory until its segment closes
        self._contents.visits.append(visit)
        urls = visit.targets + visit.assets if visit.assets else visit.targets
        self._values += _VALUES_IN_A_VISIT + max(len(urls), sum(map(len, urls)) // _BYTES_IN_A_VALUE)
        if visit.outcome:
            is_page = visit.queued.kind is UrlKind.PAGE and visit.outcome is not Outcome.render_postponed
            self._counts["requests"] += 1
            self._counts["bytes"] += visit.bytes
            self._counts["pages"] += is_page and visit.body_hash is not None
            self._counts["errors"] += is_page and visit.state is not UrlState.FETCHED

    def tick(self, waiting: int) -> None:
        now = time.monotonic()
        if now - self._reported > 0.5:
            self._lease.progress, self._reported = self._progress(waiting), now
        if self._upload and self._upload.done():
            self._await_upload()
        is_full = self._size > SEGMENT_BYTES or self._values > SEGMENT_VALUES
        has_large_rows = self._background and self._background.is_full
        if self._contents.visits and (is_full or has_large_rows or now - self._opened > SEGMENT_SECONDS):
            self._close_segment()
            self._open_segment()

    def _write(self, record: bytes) -> int:
        self._size += len(record)  # `tell` is a system call, and so a switch of threads
        return self._warc.write(record)

    def _progress(self, waiting: int) -> Progress:
        return Progress(seconds=time.monotonic() - self._began, waiting=waiting, **self._counts)

    def _open_segment(self) -> None:
        name = f"{self._shard:03}-{uuid.uuid4().hex[:12]}"
        self._warc_key = f"{self._batch.crawl.warc_folder(self._batch.open.number)}/{name}.warc.gz"
        self._file = self._scratch / name
        self._warc, self._contents = self._file.open("wb"), _Contents()
        self._size, self._values, self._opened = 0, 0, time.monotonic()

    def _close_segment(self) -> None:
        warc_key = self._warc_key if self._size else None
        self._warc.close()
        self._await_upload()  # a slow store slows the slice, and unsaved work does not pile up
        self._contents.hosts = self._hosts.drain_changes()
        self._contents.extraction = self._background.close_segment() if self._background else None
        self._upload = self._uploads.submit(self._store, self._file, warc_key, self._contents, self._progress(0))

    def _await_upload(self) -> None:
        upload, self._upload = self._upload, None
        if upload:
            upload.result()

    def _store(self, file: Path, warc_key: str | None, contents: _Contents, progress: Progress) -> None:
        if warc_key:
            self._batch.store.put(warc_key, file)
        visits = self._put(f"{file.name}-visits.parquet", Visit, contents.visits)
        hosts = self._put(f"{file.name}-hosts.parquet", HostRecord, contents.hosts)
        rows = contents.rows + (contents.extraction.finish() if contents.extraction else [])
        file.unlink()  # only now, as the extraction reads it
        described = self._put(f"{file.name}-described.parquet", DocumentRow, rows) if rows else None
        segment = Segment(visits=visits, hosts=hosts, warc=warc_key, described=described)
        self._lease.update("segment", lambda shard: shard.but(segments=[*shard.segments, segment], progress=progress))

    def _put(self, name: str, kind: type, rows: list[Any]) -> str:
        key, file = f"{shard_folder(self._batch.open.folder, self._shard)}/{name}", self._scratch / name
        self._batch.store.put(key, write_rows(file, kind, rows))
        file.unlink()
        return key
