"""Which file of a mirror each URL leads to.

It is a temporary SQLite file, so that memory does not grow with the crawl, and parser processes can look links up.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from crawlhouse.query.mirror.names import MAX_FOLDERS, extension_of, folded, length_of, names_of, with_hash
from crawlhouse.urls import ParameterRules

MAX_REDIRECTS = 20  # as in browsers


class MirrorFile(NamedTuple):
    """A row of sql/query/mirror/files.sql, with its path in the mirror."""

    id: int
    url: str
    is_page: bool
    title: str | None
    format: str | None
    content_type: str | None
    charset: str | None
    is_rendered: bool
    key: str
    start: int
    length: int
    older_key: str | None  # the version's own body, if the one above is a later one
    older_start: int
    older_length: int
    path: str


class Catalog:
    def __init__(self, path: Path, parameters: ParameterRules) -> None:
        self.path, self.parameters = path, parameters
        self._db = sqlite3.connect(path)

    def close(self) -> None:
        self._db.close()

    def create(self) -> None:
        self._db.executescript(f"""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -64000;
            CREATE TABLE files (id INTEGER PRIMARY KEY, {", ".join(MirrorFile._fields[1:])}, UNIQUE (url));
            CREATE TABLE redirects (url PRIMARY KEY, target) WITHOUT ROWID;
            CREATE TABLE names (folded PRIMARY KEY, path, is_folder) WITHOUT ROWID;
        """)

    def begin_reading(self) -> None:
        """Locks the file once, and not for each look-up."""
        self._db.execute("BEGIN")

    def reserve(self, path: str, *, is_folder: bool) -> bool:
        """Takes a path, and says whether it was free."""
        row = folded(path), path, is_folder
        return self._db.execute("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", row).rowcount == 1

    def new_path(self, url: str, extension: str) -> str:
        """A path for the URL that no file system takes for that of another file, or of a folder."""
        folders, name = names_of(url, extension)
        parent = ""
        for depth, folder in enumerate(folders):
            if depth and length_of(parent + folder) > MAX_FOLDERS:
                parent = self._folder(parent, with_hash("more", "/".join(folders[depth:])))
                break
            parent = self._folder(parent, folder)
        paths = (parent + each + extension for each in _choices(name, url))
        return next(path for path in paths if self.reserve(path, is_folder=False))

    def add_files(self, rows: Iterable[dict[str, Any]]) -> None:
        insert = f"INSERT INTO files VALUES ({', '.join('?' * len(MirrorFile._fields))})"
        with self._db:
            for row in rows:
                path = self.new_path(row["url"], extension_of(row["url"], row["format"], row["content_type"]))
                self._db.execute(insert, MirrorFile(**row, path=path))

    def add_redirects(self, rows: Iterable[dict[str, Any]]) -> None:
        with self._db:
            self._db.executemany("INSERT INTO redirects VALUES (:url, :redirect_to)", rows)

    def remove(self, ids: Iterable[int]) -> None:
        with self._db:
            self._db.executemany("DELETE FROM files WHERE id = ?", ((each,) for each in ids))

    def file(self, number: int) -> MirrorFile:
        return MirrorFile(*self._db.execute("SELECT * FROM files WHERE id = ?", (number,)).fetchone())

    def files(self, *, by_url: bool = False) -> Iterator[MirrorFile]:
        return map(MirrorFile._make, self._db.execute(f"SELECT * FROM files ORDER BY {'url' if by_url else 'id'}"))

    def find(self, url: str) -> MirrorFile | None:
        """The file that a URL with its whole query leads to, through any redirects."""
        for _ in range(MAX_REDIRECTS + 1):
            forms = dict.fromkeys((url, self.parameters.apply(url)))  # it may be from before the rules were set
            for form in (form for form in forms if ("#" in form) == ("#" in url)):
                if row := self._db.execute("SELECT * FROM files WHERE url = ?", (form,)).fetchone():
                    return MirrorFile(*row)
                if row := self._db.execute("SELECT target FROM redirects WHERE url = ?", (form,)).fetchone():
                    url = row[0]
                    break
            else:
                break
        return None

    def _folder(self, parent: str, name: str) -> str:
        """Folders whose names differ only by case are one, which has the first spelling."""
        for each in _choices(name, folded(name)):
            found = self._db.execute("SELECT path, is_folder FROM names WHERE folded = ?", (folded(parent + each),))
            path, is_folder = found.fetchone() or (parent + each, self.reserve(parent + each, is_folder=True))
            if is_folder:
                break
        return f"{path}/"


def _choices(name: str, owner: str) -> Iterator[str]:
    yield name
    yield from (with_hash(name, f"{n} {owner}") for n in count())
