"""Reads a mirror's bodies from the lake, has them rewritten, and writes them as drafts."""

from __future__ import annotations

import pickle
from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter
from pathlib import Path
from typing import IO

from crawlhouse.lake.lake import Crawl
from crawlhouse.query.body import MissingBodies, has_expired_any, is_blank, stored_records
from crawlhouse.query.mirror.catalog import Catalog, MirrorFile
from crawlhouse.query.mirror.rewriting import Rewritten, needs_rewriting, rewrite
from crawlhouse.system.read_ahead import read_ahead
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.web import warc


@dataclass
class MirrorSummary(MissingBodies):
    pages: int = 0
    assets: int = 0
    lacking_assets: int = 0  # of the pages and style sheets


class _State(IntEnum):
    UNUSED = 0
    WANTED = 1
    FAILED = 2
    WRITTEN = 3
    LACKS_ASSETS = 4  # and is written


class _Expired(Exception):
    pass


class Drafter:
    """Writes the pages, and the assets that those use. A draft's name is its file's id."""

    def __init__(self, crawl: Crawl, catalog: Catalog, drafts: Path, size: int, summary: MirrorSummary) -> None:
        self._crawl, self._catalog, self._drafts, self._summary = crawl, catalog, drafts, summary
        self._states = bytearray(size + 1)
        self._has_expired_any = has_expired_any(crawl)

    def run(self, sandbox: Sandbox, workers: int) -> None:
        with self._catalog.path.with_name("uses").open("w+b") as uses:
            files: Iterable[MirrorFile] = (file for file in self._catalog.files() if file.is_page)
            failed: set[int] = set()
            while True:
                wanted = array("q")
                records = stored_records(self._crawl.store, files, attrgetter("key", "start", "length"))
                for (file, _), work in read_ahead(lambda each: self._write(*each, sandbox), records, workers):
                    if (used := self._result(file, work)) is None:
                        failed.add(file.id)
                    elif used:
                        pickle.dump((file.id, used), uses)
                        wanted.extend(self._newly_wanted(used))
                ids = [each for each in wanted if self._states[each] == _State.WANTED]
                if not ids and failed:  # a link to a file that has failed gets its web address back
                    self._catalog.remove(failed)
                    ids = [each for each in _users_of(failed, uses) if self._states[each] >= _State.WRITTEN]
                    failed = set()
                if not ids:
                    break
                files = map(self._catalog.file, sorted(ids))
        self._summary.lacking_assets = self._states.count(_State.LACKS_ASSETS)

    def written(self) -> Iterator[MirrorFile]:
        return (file for file in self._catalog.files(by_url=True) if self._states[file.id] >= _State.WRITTEN)

    def _newly_wanted(self, ids: list[int]) -> Iterator[int]:
        for each in ids:
            if self._states[each] == _State.UNUSED:
                self._states[each] = _State.WANTED
                yield each

    def _write(self, file: MirrorFile, record: bytes | None, sandbox: Sandbox) -> Rewritten:
        try:
            stored = self._read(record)
        except _Expired:
            if file.older_key is None:
                raise
            stored = self._read(self._crawl.store.get_range(file.older_key, file.older_start, file.older_length))
        result = Rewritten(stored.body, [])
        if needs_rewriting(file):
            given = file._replace(is_rendered=stored.is_rendered), stored.body, stored.headers.get("Content-Type")
            result = sandbox.call(rewrite, self._catalog.path, self._catalog.parameters, *given)
        (self._drafts / str(file.id)).write_bytes(result.body)
        return result._replace(body=b"")

    def _read(self, record: bytes | None) -> warc.StoredResponse:
        if record is None:
            raise _Expired if self._has_expired_any else ValueError("the file is not there")
        try:
            return warc.read_page(record)
        except ValueError:
            if is_blank(record):
                raise _Expired from None
            raise

    def _result(self, file: MirrorFile, work: Future[Rewritten]) -> list[int] | None:
        """The files that it uses, or None if it has failed."""
        self._states[file.id], summary = _State.FAILED, self._summary
        try:
            result = work.result()
        except _Expired:
            summary.expired += 1
            return None
        except (ValueError, ParseFailure) as error:
            summary.note_unreadable(file.url, self._crawl.store.address(file.key), error)
            return None
        self._states[file.id] = _State.LACKS_ASSETS if result.lacks_assets else _State.WRITTEN
        return result.uses


def _users_of(ids: set[int], uses: IO[bytes]) -> set[int]:
    end, users = uses.tell(), set()
    uses.seek(0)
    while uses.tell() < end:
        user, used = pickle.load(uses)
        if not ids.isdisjoint(used):
            users.add(user)
    return users
