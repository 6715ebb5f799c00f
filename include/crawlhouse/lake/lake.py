"""A lake and its crawls, with the paths of their files."""

from __future__ import annotations

import json
import uuid
from pathlib import Path

from crawlhouse.errors import UserError
from crawlhouse.lake.head import Commit, Head
from crawlhouse.lake.log import FORMAT, Log, require_known_format
from crawlhouse.lake.stores import Store
from crawlhouse.lake.stores.folder import FolderStore

_MARKER = "_lake.json"
_CRAWLS = "_crawls"


class Lake:
    def __init__(self, location: str, store: Store | None = None) -> None:
        self.location = location
        self.store = store or _store_at(location)

    def __reduce__(self) -> tuple[type[Lake], tuple[str]]:
        """A `Document` holds its lake and may be pickled, which an S3 client cannot."""
        return Lake, (self.location,)

    def crawl(self, name: str) -> Crawl:
        return Crawl(self, name)

    def crawls(self) -> list[Crawl]:
        """The crawls that have written anything."""
        self.exists()
        return [self.crawl(name) for name in self.store.folders(_CRAWLS)]

    def exists(self) -> bool:
        marker = self.store.get(_MARKER)
        if marker is not None:
            require_known_format(json.loads(marker)["format"], self.location)
        return marker is not None

    def prepare(self) -> None:
        """Make the lake if need be, and refuse a store on which it would not be safe to write."""
        marker = json.dumps({"format": FORMAT}).encode()
        if not self.exists():
            self.store.create(_MARKER, marker)
        # Asked before every batch, as a lake can be moved to another store.
        if self.store.create(_MARKER, marker):
            raise UserError(
                f"The store of {self.location} ignores put-if-absent (If-None-Match), without which rows could be "
                "lost or doubled. AWS S3, MinIO and SeaweedFS honour it."
            )


class Crawl:
    """One crawl's part of a lake."""

    def __init__(self, lake: Lake, name: str) -> None:
        self.lake, self.store, self.name = lake, lake.store, name
        self.folder = f"{_CRAWLS}/{name}"
        self.warcs = f"warc/crawl={name}"
        self.delta = f"delta/{name}"
        self.log = Log(self.store, f"{self.folder}/log", Head())

    def afresh(self) -> Crawl:
        """The same crawl with no cached log, for use after long work during which it may have been deleted."""
        return Crawl(self.lake, self.name)

    def new_folder(self, area: str, label: object) -> str:
        """A folder that no other writer has, for files that count only once the log names them."""
        return f"{self.folder}/{area}/{label}-{uuid.uuid4().hex[:12]}"

    def warc_folder(self, batch: int) -> str:
        return f"{self.warcs}/batch={batch}"

    def partition(self, table: str, commit: Commit) -> str:
        return f"{table}/crawl={self.name}/date={commit.date}/batch={commit.batch}"

    def parts(self, table: str, commit: Commit) -> list[str]:
        return [f"{self.partition(table, commit)}/part-{n:05}.parquet" for n in range(commit.parts.get(table, 0))]


def _store_at(location: str) -> Store:
    if location.startswith("s3://"):
        from crawlhouse.lake.stores.s3 import S3Store  # boto3 is slow to import

        return S3Store(location)
    if "://" in location:
        raise UserError(f"A lake is a folder or s3://bucket/prefix, not {location}.")
    if Path(location).is_file():
        raise UserError(f"The lake {location} is a file. Give a folder or s3://bucket/prefix.")
    return FolderStore(Path(location))
