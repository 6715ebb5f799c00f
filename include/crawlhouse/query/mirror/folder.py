"""The folder of a mirror. Its manifest lists what the mirror wrote, and nothing else there is replaced or deleted.

Every file of a mirror is in the manifest before it is in the folder, so a killed run leaves none that is unknown.
"""

from __future__ import annotations

import fcntl
import os
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from crawlhouse.errors import Busy, UserError
from crawlhouse.system.scratch import scratch_folder, sweep_scratch

INDEX = "index.html"
OWN = ".crawlhouse-mirror"  # holds the manifest, and the drafts of a run
_MADE_BY_THE_SYSTEM = {".DS_Store", "lost+found"}


def holds_mirror(root: Path, crawl: str) -> bool:
    """Raises `UserError` unless the folder is missing, is empty, or has a mirror of this crawl."""
    if not root.exists():
        return False
    if not root.is_dir():
        raise UserError(f"{root} is a file. Give a folder for the mirror.")
    if not (manifest := root / OWN / "manifest").is_file():
        if set(os.listdir(root)) - {OWN, *_MADE_BY_THE_SYSTEM}:
            raise UserError(f"{root} holds other things, and no mirror. Give a new or an empty folder.")
        return False
    with manifest.open(encoding="utf-8", errors="replace") as lines:
        if (other := lines.readline().strip()) != crawl:
            raise UserError(f"{root} holds a mirror of the crawl {other[:100]!r}. Give another folder, or delete it.")
    return True


@contextmanager
def open_folder(root: Path, crawl: str) -> Iterator[MirrorFolder]:
    (root / OWN).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        lock = stack.enter_context((root / OWN / "lock").open("ab"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy(f"Another process is writing a mirror in {root}.") from None
        holds_mirror(root, crawl)
        sweep_scratch(root / OWN)
        drafts = stack.enter_context(scratch_folder(root / OWN))
        yield MirrorFolder(root, crawl, drafts, stack.enter_context(closing(sqlite3.connect(""))))


class MirrorFolder:
    def __init__(self, root: Path, crawl: str, drafts: Path, listed: sqlite3.Connection) -> None:
        self.drafts = drafts  # on the same file system, so that a move is quick
        self._root, self._crawl, self._listed = root, crawl, listed
        self._manifest = root / OWN / "manifest"
        listed.execute("CREATE TABLE listed (path PRIMARY KEY) WITHOUT ROWID")
        if self._manifest.exists():
            with self._manifest.open(encoding="utf-8", errors="replace") as lines:
                next(lines)
                listed.executemany("INSERT OR IGNORE INTO listed VALUES (?)", ((line.rstrip("\n"),) for line in lines))
        listed.execute("CREATE TABLE found (path, is_folder, is_ours)")
        listed.executemany("INSERT INTO found VALUES (?, ?, ?)", self._entries())

    def others(self) -> Iterator[tuple[str, bool]]:
        """The paths that the mirror did not write, and the folders above them. Each says whether it is a folder."""
        for path, is_folder in self._listed.execute("SELECT path, is_folder FROM found WHERE NOT is_ours"):
            if path.lower() == INDEX:
                raise UserError(f"{self._root / path} is not the mirror's own. Move it away.")
            yield from ((parent.as_posix(), True) for parent in Path(path).parents[:-1])
            yield path, is_folder

    def renew(self, files: Callable[[], Iterable[tuple[Path, str]]]) -> None:
        """Deletes the earlier mirror, and moves each draft to its path. `files` is called twice."""
        with (manifest := self.drafts / "manifest").open("w", encoding="utf-8") as lines:
            lines.write(f"{self._crawl}\n")
            lines.writelines(f"{path}\n" for _, path in files())
            lines.flush()
            os.fsync(lines.fileno())
        for path, is_folder in self._listed.execute("SELECT path, is_folder FROM found WHERE is_ours ORDER BY rowid"):
            if not is_folder:
                (self._root / path).unlink(missing_ok=True)
            elif not any((self._root / path).iterdir()):
                (self._root / path).rmdir()
        manifest.replace(self._manifest)
        for draft, path in files():
            (target := self._root / path).parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(target):
                raise Busy(f"{target} appeared while the mirror was written. Write the mirror again.")
            draft.rename(target)

    def _entries(self, folder: str = "") -> Iterator[tuple[str, bool, bool]]:
        """(path, is a folder, is the mirror's), each folder after what it holds. No symbolic link is followed."""
        with os.scandir(self._root / folder) as entries:
            for entry in entries:
                path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
                if path == OWN:
                    continue
                if is_folder:
                    yield from self._entries(f"{path}/")
                path = os.fsencode(path).decode(errors="replace")  # a user's name may not be UTF-8
                yield path, is_folder, not entry.is_symlink() and self._is_listed(path, is_folder)

    def _is_listed(self, path: str, is_folder: bool) -> bool:
        path = unicodedata.normalize("NFC", path)  # HFS+ gives names in NFD
        between = (f"{path}/", f"{path}/\U0010ffff") if is_folder else (path, path)
        return bool(self._listed.execute("SELECT 1 FROM listed WHERE path BETWEEN ? AND ?", between).fetchone())
