"""Gathers small published parts into a few files, so that the views open few however many batches there are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from crawlhouse.lake.batch import remove_folder
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Commit, Head, Snapshot
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.snapshots import SnapshotIndex, Sources, index_key, loose_commits, read_index
from crawlhouse.lake.views import attach_table
from crawlhouse.tables import DOCUMENTS, PARTITION_KEYS, PUBLISHED

KEPT_COMMITS = 20
_FULL = 100  # a snapshot of this weight is never rewritten
_MIN_WEIGHT = 0.01


def write_snapshot(crawl: Crawl) -> int:
    """Snapshots the commits that no snapshot covers yet, and returns their number."""
    head = crawl.log.read()
    if not (commits := loose_commits(head)) or not head.is_purge_done:
        return 0
    last = commits[-1]
    *kept, new = next_snapshots(head.snapshots, commits, crawl.new_folder("snapshots", last.batch))
    absorbed = head.snapshots[len(kept) :]
    _write(crawl, new.folder, [read_index(crawl, snapshot) for snapshot in absorbed], commits)

    def apply(now: Head) -> Head:
        if (now.snapshots, now.purges) != (head.snapshots, head.purges) or last not in now.commits:
            return now
        dropped = min(now.commits.index(last) + 1, max(0, len(now.commits) - KEPT_COMMITS))
        return now.but(snapshots=[*kept, new], commits=now.commits[dropped:])

    if new in crawl.afresh().log.update("snapshot", apply).snapshots:
        return len(commits)
    remove_folder(crawl.store, new.folder)
    return 0


def next_snapshots(snapshots: Sequence[Snapshot], commits: Sequence[Commit], folder: str) -> list[Snapshot]:
    """The last is new. It takes in the commits, and the latest snapshots unless they are much heavier or full."""
    kept, first, weight = list(snapshots), commits[0].batch, sum(map(_weight, commits))
    while kept and kept[-1].weight <= 2 * weight and kept[-1].weight + weight <= _FULL:
        absorbed = kept.pop()
        first, weight = absorbed.first, weight + absorbed.weight
    return [*kept, Snapshot(first=first, last=commits[-1].batch, folder=folder, weight=weight)]


def _write(crawl: Crawl, folder: str, absorbed: Sequence[SnapshotIndex], commits: Sequence[Commit]) -> None:
    index = SnapshotIndex(gathered={}, large={})
    with Engine() as engine:
        for name, table in PUBLISHED.items():
            sources = Sources(gathered=[key for old in absorbed for key in old.gathered.get(name, [])])
            index.large[name] = [part for old in absorbed for part in old.large.get(name, [])]
            for commit in commits:
                if (size := _size(commit, name)) > 1:
                    index.large[name] += [(commit.batch, key) for key in crawl.parts(name, commit)]
                elif size:
                    sources.parts += crawl.parts(name, commit)
            if sources.parts or sources.gathered:
                attach_table(engine, crawl.lake, table, sources)
                keyed = replace(table, columns=table.columns + PARTITION_KEYS.columns)
                index.gathered[name] = engine.write(name, keyed, crawl.store, folder).keys
    crawl.store.put(index_key(folder), index.model_dump_json().encode())


def _size(commit: Commit, table: str) -> float:
    """As a share of the largest part that is worth gathering, which is about two megabytes."""
    return commit.rows.get(table, 0) / (1000 if table == DOCUMENTS.name else 50_000)


def _weight(commit: Commit) -> float:
    return max(_MIN_WEIGHT, *(size if (size := _size(commit, table)) <= 1 else 0 for table in PUBLISHED))
