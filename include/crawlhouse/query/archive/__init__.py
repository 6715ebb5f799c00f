"""Writes a crawl as a WACZ 1.1.1: a ZIP of its WARC records, their index and a list of its pages.

The ZIP is written once from start to end, so it can go to a pipe. Only the index's lines wait on disk, to be sorted.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from crawlhouse.errors import Busy, UserError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.views import attach_tables
from crawlhouse.query.archive.index import index_blocks
from crawlhouse.query.archive.records import ArchiveSummary, Fetched, archived_records
from crawlhouse.web import warc

_WARC = "data.warc.gz"
_INDEX = "index.cdx.gz"


def write_archive(crawl: Crawl, out: IO[bytes], as_of: int | None = None) -> ArchiveSummary:
    head, summary = crawl.log.read(), ArchiveSummary()
    software = f"crawlhouse {version('crawlhouse')}"
    with Engine("1GB") as engine, ZipFile(out, "w") as zip_file:
        attach_tables(engine, crawl.lake, {crawl: head}, range(1, sys.maxsize if as_of is None else as_of + 1))
        register_purge_functions(engine, head.purges)
        package, lines = _Package(zip_file), engine.scratch / "lines"
        info = warc.info_record(_WARC, {"software": software, "isPartOf": crawl.name})
        batches = engine.batches("query/archive/responses", is_latest=as_of is None)
        rows = (row for batch in batches for row in map(Fetched, *batch.to_pydict().values()))
        package.add(f"archive/{_WARC}", _warc(crawl, rows, info, lines, summary))
        if not (summary.responses or summary.unreadable):
            raise UserError(f"{crawl.name} has no stored responses{'' if as_of is None else f' as of batch {as_of}'}.")
        blocks: list[str] = []
        package.add(f"indexes/{_INDEX}", _index(engine, lines, blocks))
        package.add("indexes/index.idx", map(str.encode, blocks))
        package.add("pages/pages.jsonl", _pages(engine, summary))
        if len(crawl.log.read().purges) != len(head.purges):
            raise Busy(f"A purge of {crawl.name} began while its archive was written. Write the archive again.")
        package.finish(title=crawl.name, software=software)
    return summary


def _warc(crawl: Crawl, rows: Iterable[Fetched], info: bytes, lines: Path, summary: ArchiveSummary) -> Iterator[bytes]:
    """Also writes each response's line of the index to `lines`."""
    yield info
    offset = len(info)
    with lines.open("w", encoding="ascii") as file:
        for capture, records in archived_records(crawl, rows, summary):
            file.write(capture.line(_WARC, offset))
            offset += len(records)
            yield records


def _index(engine: Engine, lines: Path, blocks: list[str]) -> Iterator[bytes]:
    """Also fills `blocks` with the lines that say where each block starts."""
    blocks.append(f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': _INDEX})}\n")
    offset = 0
    for first, block in index_blocks(engine, lines):
        place = {"offset": offset, "length": len(block), "digest": f"sha256:{sha256(block).hexdigest()}"}
        blocks.append(f"{first} {json.dumps(place)}\n")
        offset += len(block)
        yield block


def _pages(engine: Engine, summary: ArchiveSummary) -> Iterator[bytes]:
    yield _json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
    for batch in engine.batches("query/archive/pages"):
        summary.pages += len(batch)
        yield b"".join(map(_json_line, batch.to_pylist()))


def _json_line(value: dict[str, Any]) -> bytes:
    return f"{json.dumps(value)}\n".encode()


class _Package:
    """A ZIP that ends with `datapackage.json`, which lists the size and hash of each file in it."""

    def __init__(self, zip_file: ZipFile) -> None:
        self._zip = zip_file
        self._resources: list[dict[str, Any]] = []

    def add(self, path: str, pieces: Iterable[bytes]) -> None:
        entry, digest = ZipInfo(path, time.gmtime()[:6]), sha256()
        entry.compress_type = ZIP_STORED if path.endswith(".gz") else ZIP_DEFLATED  # a reader seeks within the former
        entry.external_attr = 0o644 << 16
        with self._zip.open(entry, "w", force_zip64=True) as file:
            for piece in pieces:
                file.write(piece)
                digest.update(piece)
        name, hashed = path.rpartition("/")[2], f"sha256:{digest.hexdigest()}"
        self._resources.append({"name": name, "path": path, "hash": hashed, "bytes": entry.file_size})

    def finish(self, **described: str) -> None:
        created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        manifest = {"profile": "data-package", "wacz_version": "1.1.1", "created": created, **described}
        self.add("datapackage.json", [_json_line({**manifest, "resources": self._resources})])
        self.add("datapackage-digest.json", [_json_line({key: self._resources[-1][key] for key in ("path", "hash")})])
