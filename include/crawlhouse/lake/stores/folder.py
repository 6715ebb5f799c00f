"""A lake in a folder. Its file system must support hard links, which give put-if-absent, and file locks."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crawlhouse.errors import StoreError
from crawlhouse.lake.stores import StoredFile
from crawlhouse.system.scratch import scratch_folder, sweep_scratch

SCRATCH = "_scratch"


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()

    def get(self, key: str) -> bytes | None:
        with self._failing("read", key), suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def get_range(self, key: str, offset: int, length: int) -> bytes | None:
        with self._failing("read", key), suppress(FileNotFoundError), (self._root / key).open("rb") as file:
            file.seek(offset)
            return file.read(length)
        return None

    def create(self, key: str, content: bytes | Path) -> bool:
        with self._failing("write", key), self._draft(key, content) as draft:
            try:
                os.link(draft, self._root / key)
            except FileExistsError:
                return False
        return True

    def put(self, key: str, content: bytes | Path) -> None:
        with self._failing("write", key), self._draft(key, content) as draft:
            draft.replace(self._root / key)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with self._failing("delete", key), suppress(FileNotFoundError), _locked(self._root / key):
                (self._root / key).unlink()
            if not key.startswith(SCRATCH):
                with suppress(OSError):  # stops at the first folder that is not empty
                    for folder in Path(key).parents[:-1]:
                        (self._root / folder).rmdir()

    def files(self, folder: str) -> list[StoredFile]:
        found = []
        for parent, _, names in os.walk(self._root / folder):
            for path in (Path(parent, name) for name in names):
                with self._failing("list", folder), suppress(FileNotFoundError):
                    status = path.stat()
                    found.append(StoredFile(path.relative_to(self._root).as_posix(), status.st_size, status.st_mtime))
        return sorted(found, key=lambda file: file.key)

    def folders(self, folder: str) -> list[str]:
        with self._failing("list", folder), suppress(FileNotFoundError):
            return sorted(path.name for path in (self._root / folder).iterdir() if path.is_dir())
        return []

    def local(self, key: str, cache: Path) -> Path:
        with self._failing("read", key):
            (self._root / key).stat()
        return self._root / key

    def address(self, key: str) -> str:
        return str(self._root / key)

    def remote(self) -> None:
        return None

    def version(self, key: str) -> str | None:
        with self._failing("read", key), suppress(FileNotFoundError):
            status = (self._root / key).stat()
            return f"{status.st_ino}-{status.st_mtime_ns}-{status.st_size}"
        return None

    def replace(self, key: str, content: Path, version: str) -> bool:
        with (
            self._failing("write", key),
            self._draft(key, content) as draft,
            suppress(FileNotFoundError),
            _locked(self._root / key),
        ):
            if self.version(key) == version:
                draft.replace(self._root / key)
                return True
        return False

    def sweep_drafts(self) -> int:
        """Deletes the drafts of writers that have died, and returns their number."""
        return sweep_scratch(self._root / SCRATCH)

    @contextmanager
    def _draft(self, key: str, content: bytes | Path) -> Iterator[Path]:
        """Yields a temporary file with the content, synced to disk and hidden from readers, to link or rename."""
        with scratch_folder(self._root / SCRATCH) as scratch:
            draft, folder = scratch / "draft", (self._root / key).parent
            if isinstance(content, bytes):
                draft.write_bytes(content)
            else:
                try:
                    os.link(content, draft)
                except OSError:  # another file system
                    shutil.copyfile(content, draft)
            _sync(draft)
            folder.mkdir(parents=True, exist_ok=True)
            yield draft
            _sync(folder)

    @contextmanager
    def _failing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Could not {verb} {self.address(key)}: {error.strerror or error}") from error


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keeps every other `replace` and `delete` from the file that is now at this path."""
    while True:
        with path.open("r+b" if os.access(path, os.W_OK) else "rb") as file:  # NFS locks only a writable file
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
