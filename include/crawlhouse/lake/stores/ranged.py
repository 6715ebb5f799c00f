"""A remote store's files for DuckDB to read in ranges, through the store's own client.

DuckDB's own S3 extension is a download, and Arrow's S3 client finds certificates, regions and credentials in its own
way. Arrow over a Python file system is no choice either: its threads read ahead, and abort the interpreter at exit.
"""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from weakref import WeakValueDictionary

from fsspec import AbstractFileSystem

from crawlhouse.errors import CrawlhouseError

_PROTOCOL = "lake"


@dataclass(frozen=True)
class FileVersion:
    """A file as it was when it was opened. `read` takes a start and an end, and fails if the file has been replaced."""

    size: int
    modified: datetime
    tail: bytes  # a Parquet file's footer, or all of a small file
    read: Callable[[int, int], bytes]


class RangedFiles(AbstractFileSystem):
    protocol = _PROTOCOL
    cachable = False

    def __init__(self, open_version: Callable[[str], FileVersion]) -> None:
        super().__init__()
        self._open_version = open_version
        # DuckDB opens a file more than once in a query, and must get the same version each time.
        self._in_use: WeakValueDictionary[str, FileVersion] = WeakValueDictionary()
        self.failures: dict[str, CrawlhouseError] = {}  # by their text, which is all that DuckDB passes on

    @staticmethod
    def url(key: str) -> str:
        return f"{_PROTOCOL}://{key}"

    def open(self, path: str, *_: Any, **__: Any) -> _RangedFile:
        return _RangedFile(self, self._version(path))

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "size": self._version(path).size, "type": "file"}

    def modified(self, path: str) -> datetime:
        return self._version(path).modified

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        """The commit log names every file, so nothing is listed."""
        return [self._strip_protocol(path)]

    @contextmanager
    def noting_failures(self) -> Iterator[None]:
        try:
            yield
        except CrawlhouseError as error:
            self.failures[str(error)] = type(error)(str(error))  # without the frames, which hold files open
            raise

    def _version(self, path: str) -> FileVersion:
        key = self._strip_protocol(path)
        if (version := self._in_use.get(key)) is None:
            with self.noting_failures():
                version = self._in_use.setdefault(key, self._open_version(key))
        return version


class _RangedFile(io.RawIOBase):
    """Each thread has its own position, as DuckDB's threads seek and read on one handle with no lock."""

    def __init__(self, files: RangedFiles, version: FileVersion) -> None:
        self._files, self._version = files, version
        self._positions: dict[int, int] = {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._positions.get(threading.get_ident(), 0)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._positions[threading.get_ident()] = (0, self.tell(), self._version.size)[whence] + offset
        return self.tell()

    def read(self, size: int = -1) -> bytes:
        file, start = self._version, self.tell()
        end = self.seek(max(start, file.size if size < 0 else min(start + size, file.size)))
        tail_start = file.size - len(file.tail)
        with self._files.noting_failures():
            head = file.read(start, min(end, tail_start)) if start < min(end, tail_start) else b""
        return head + file.tail[max(0, start - tail_start) : max(0, end - tail_start)]
