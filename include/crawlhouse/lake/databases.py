"""In-memory DuckDB databases. Starting one costs more than a small job's queries, so a process keeps one spare."""

from __future__ import annotations

import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import duckdb

_FIXED: dict[str, Any] = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
_SMALL_JOB_SECONDS = 3  # a longer job may have taken much memory, which only closing gives back to the system
# DuckDB refuses the first statement once a database has spilled to its folder.
_RESET = """
SET temp_directory = '';
ATTACH ':memory:' AS interim; USE interim; DETACH memory;
ATTACH ':memory:' AS memory; USE memory; DETACH interim; RESET search_path
"""
_OTHER_SETTINGS = "SELECT name, value FROM duckdb_settings() WHERE NOT regexp_matches(name, 'memory|threads|temp_dir')"


class _Started(NamedTuple):
    root: duckdb.DuckDBPyConnection
    other_settings: list[tuple[Any, ...]]  # as it started with them


_spare: deque[_Started] = deque(maxlen=1)
_inherited: list[_Started] = []


class Database:
    """An empty database, which one job has to itself through `connection`, for the length of a `with` block."""

    def __init__(self, memory: int, threads: int, spill_folder: Path, *, is_reusable: bool) -> None:
        self.is_reusable = is_reusable
        self.functions: list[str] = []  # those in Python, which the job must list here
        self._opened_at = time.monotonic()
        settings = {"memory_limit": f"{memory}B", "threads": str(threads), "temp_directory": str(spill_folder)}
        if is_reusable:
            self._started = _spare_or_new(settings)
            self.connection = self._started.root.cursor()
        else:
            self._started = _Started(duckdb.connect(config=_FIXED | settings), [])
            self.connection = self._started.root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        root, other_settings = self._started
        if self.is_reusable and error is None and time.monotonic() - self._opened_at < _SMALL_JOB_SECONDS:
            with suppress(duckdb.Error):
                for name in self.functions:
                    self.connection.remove_function(name)
                self.connection.close()  # with its variables and temporary tables
                if root.execute(_OTHER_SETTINGS).fetchall() == other_settings:
                    root.execute(_RESET)
                    _spare.append(self._started)
                    return
        self.connection.close()
        root.close()


def _spare_or_new(settings: dict[str, str]) -> _Started:
    try:
        started = _spare.pop()
    except IndexError:
        root = duckdb.connect(config=_FIXED | settings)
        return _Started(root, root.execute(_OTHER_SETTINGS).fetchall())
    for name, value in settings.items():
        started.root.execute(f"SET {name} = ?", [value])
    return started


def _abandon_spare() -> None:
    """A forked process lacks the database's threads, so it can neither use it nor close it."""
    _inherited.extend(_spare)
    _spare.clear()


os.register_at_fork(after_in_child=_abandon_spare)
