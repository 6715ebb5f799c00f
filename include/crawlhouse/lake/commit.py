"""From staged files to published ones: commit first, then copy."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from pathlib import Path

from crawlhouse.errors import StoreError
from crawlhouse.lake.head import Commit, Copying, Files, Head, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.store import Store
from crawlhouse.lake.tables import BATCHES, PUBLISHED


def commit(crawl: Crawl, ticket: Ticket, batch_row: Files) -> None:
    """One log entry makes the batch's files and its changes to the state part of the lake, or none of them."""

    def apply(head: Head) -> Head:
        batch = head.held_by(ticket)
        assert batch.staged is not None
        sources, head = batch.staged.tables | {BATCHES.name: batch_row}, head.with_deltas(batch.staged.state)
        done = Commit(
            batch=batch.number,
            date=batch.date,
            version=head.version,
            parts={table: len(files.keys) for table, files in sources.items()},
            rows={table: files.rows for table, files in sources.items()},
        )
        return head.but(open=None, copying=Copying(commit=done, folder=batch.folder, sources=sources))

    crawl.log.update("commit", apply)


def finish_copying(crawl: Crawl) -> Head:
    """Copy the last commit's files into the tables, if that is not done yet. Anyone may, and several at once."""
    head = crawl.log.read()
    if (copying := head.copying) is None:
        return head
    try:
        with tempfile.TemporaryDirectory(prefix="crawlhouse-") as scratch:
            for table in PUBLISHED:
                for source, part in zip(copying.sources[table].keys, crawl.parts(table, copying.commit), strict=True):
                    crawl.store.create(part, crawl.store.local(source, Path(scratch)))
                crawl.store.create(f"{crawl.partition(table, copying.commit)}/_SUCCESS", b"")
    except StoreError:
        if crawl.log.read().copying == copying:  # or else another has finished, and removed the staged files
            raise

    def apply(now: Head) -> Head:
        return now.but(copying=None, commits=[*now.commits, copying.commit]) if now.copying == copying else now

    head = crawl.log.update("published", apply)
    remove_folder(crawl.store, copying.folder)
    return head


def remove_folder(store: Store, folder: str) -> None:
    """For files that nothing needs. Any that stay behind are left to maintenance."""
    with suppress(StoreError):
        store.delete(file.key for file in store.files(folder))
