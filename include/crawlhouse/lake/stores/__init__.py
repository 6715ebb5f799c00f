"""Where a lake's files are kept. A key is a path below the lake's root, with `/` between its parts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from crawlhouse.lake.stores.ranged import RangedFiles


@dataclass(frozen=True)
class StoredFile:
    key: str
    size: int
    modified: float


class Store(Protocol):
    """Every write is atomic, and every failure is a `StoreError`."""

    def get(self, key: str) -> bytes | None:
        """The file's content, or None if there is no such file."""

    def get_range(self, key: str, offset: int, length: int) -> bytes | None:
        """Those of the bytes that the file has, or None if there is no such file."""

    def create(self, key: str, content: bytes | Path) -> bool:
        """Write the file unless it exists, and say whether it was written. The lake's safety rests on this.

        True is certain. False can also mean that this very call wrote it, in a try whose answer was lost.
        """

    def put(self, key: str, content: bytes | Path) -> None:
        """Write the file, over any that is there."""

    def delete(self, keys: Iterable[str]) -> None:
        """Remove those of the files that exist."""

    def files(self, folder: str) -> list[StoredFile]:
        """Every file below `folder`, in key order."""

    def folders(self, folder: str) -> list[str]:
        """The names of the folders directly in `folder`."""

    def local(self, key: str, cache: Path) -> Path:
        """A path on this machine to read the file from. A remote file is downloaded, once, below `cache`."""

    def address(self, key: str) -> str:
        """The path or URL by which other programs know the file."""

    def remote(self) -> RangedFiles | None:
        """For a store that DuckDB cannot read by itself: a file system through which it can."""

    def version(self, key: str) -> str | None:
        """A token that changes when the file is replaced, or None if there is no such file."""

    def replace(self, key: str, content: Path, version: str) -> bool:
        """Write the file only if it is there and still has this version, and say whether it was written."""
