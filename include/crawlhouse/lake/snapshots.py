"""Which files hold a table's rows: a few snapshots, the large parts that they name, and the latest commits' parts."""

from __future__ import annotations

from dataclasses import dataclass, field

from crawlhouse.errors import StoreError
from crawlhouse.lake.head import Commit, Head, Record, Snapshot
from crawlhouse.lake.lake import Crawl
from crawlhouse.tables import PUBLISHED


class SnapshotIndex(Record):
    """What a snapshot has for each table."""

    gathered: dict[str, list[str]]  # its own files, which have the partition keys as columns
    large: dict[str, list[tuple[int, str]]]  # the published parts that it does not repeat, each with its batch


@dataclass
class Sources:
    parts: list[str] = field(default_factory=list)
    gathered: list[str] = field(default_factory=list)  # these may hold other batches too


def index_key(folder: str) -> str:
    return f"{folder}/index.json"


def read_index(crawl: Crawl, snapshot: Snapshot) -> SnapshotIndex:
    if (content := crawl.store.get(key := index_key(snapshot.folder))) is None:
        raise StoreError(f"Could not read {crawl.store.address(key)}: it is not there.")
    return SnapshotIndex.model_validate_json(content)


def loose_commits(head: Head) -> list[Commit]:
    """The commits that no snapshot covers."""
    covered = head.snapshots[-1].last if head.snapshots else 0
    return [commit for commit in head.commits if commit.batch > covered]


def sources_of(heads: dict[Crawl, Head], batches: range) -> dict[str, Sources]:
    """For each table, the files with rows of these batches."""
    found = {table: Sources() for table in PUBLISHED}
    for crawl, head in heads.items():
        wanted = [each for each in head.snapshots if each.first < batches.stop and each.last >= batches.start]
        indexes = [read_index(crawl, snapshot) for snapshot in wanted]
        commits = [commit for commit in loose_commits(head) if commit.batch in batches]
        for table, sources in found.items():
            for index in indexes:
                sources.gathered += index.gathered.get(table, [])
                sources.parts += [key for batch, key in index.large.get(table, []) if batch in batches]
            sources.parts += [key for done in commits if done.rows.get(table) for key in crawl.parts(table, done)]
    return found
