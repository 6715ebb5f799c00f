"""Temporary folders, each locked while it is in use, so that those of a killed process can be deleted."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

_PREFIX = "crawlhouse-scratch-"
_LOCK = ".lock"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, or else a private one in the system's temporary folder."""
    if parent is None:
        _sweep_once()
    lock = None
    while lock is None:  # a sweep can take a folder between its creation and its lock
        folder = (parent or Path(tempfile.gettempdir())) / f"{_PREFIX}{uuid.uuid4().hex[:16]}"
        folder.mkdir(0o777 if parent else 0o700, parents=True)
        lock = _try_lock(folder)
    with lock:
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def sweep_scratch(parent: Path | None = None) -> int:
    """Deletes the folders that no live process holds, and returns their number."""
    swept = 0
    for folder in (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # such as another user's
            is_ours = parent is not None or folder.lstat().st_uid == os.getuid()
            if is_ours and not folder.is_symlink() and (lock := _try_lock(folder)):
                with lock:
                    shutil.rmtree(folder)
                swept += 1
    return swept


@cache
def _sweep_once() -> None:
    """Every process sweeps, because a purge reaches only the machine that it runs on."""
    sweep_scratch()


def _try_lock(folder: Path) -> BinaryIO | None:
    """None if another process holds the folder, or has deleted it."""
    with suppress(BlockingIOError, FileNotFoundError):
        lock = (folder / _LOCK).open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(lock.fileno()), (folder / _LOCK).stat()):
                return lock
        except OSError:
            lock.close()
            raise
        lock.close()
    return None
