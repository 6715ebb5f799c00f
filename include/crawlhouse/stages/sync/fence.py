"""Keeps a sync from writing purged rows after the purge has been through the Delta tables.

A sync announces each write, and then looks for a new purge. A purge records its rule, and then waits for the announced
writes. So one of the two always sees the other.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from crawlhouse.errors import Busy
from crawlhouse.lake.head import Head, Owner
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.owners import is_dead, local_owner

_ABANDONED_AFTER = 900  # for the write of one file by a process on another machine
_PATIENCE = 60


def require_no_erasure(crawl: Crawl, head: Head) -> None:
    """Raises `Busy` if a purge or a deletion has begun or moved on since `head`."""
    now = crawl.afresh().log.read()
    if now.deleting or now.last_batch < head.last_batch:
        raise Busy(f"{crawl.name} is being deleted, with its Delta tables.")
    if now.purges != head.purges:
        raise Busy(f"A purge of {crawl.name} has interrupted the sync. Sync again when it is done.")


@contextmanager
def announced_write(crawl: Crawl, head: Head) -> Iterator[None]:
    """For a write of what was read at `head`."""
    with local_owner() as owner:
        crawl.store.put(key := f"{_folder(crawl)}/{owner.id}.json", owner.model_dump_json().encode())
        try:
            require_no_erasure(crawl, head)
            yield
        finally:
            crawl.store.delete([key])


def wait_for_writes(crawl: Crawl) -> None:
    """Returns when the writes that are under way now have ended."""
    deadline = time.monotonic() + _PATIENCE
    for file in crawl.store.files(_folder(crawl)):
        while content := crawl.store.get(file.key):
            owner = Owner.model_validate_json(content)
            if is_dead(owner) or file.modified < time.time() - _ABANDONED_AFTER:
                crawl.store.delete([file.key])
            elif time.monotonic() < deadline:
                time.sleep(0.2)
            else:
                raise Busy(
                    f"The Delta tables of {crawl.name} are being written by {owner}, so the erasure is not finished. "
                    f"Run this again: it waits no longer for a write that began {_ABANDONED_AFTER // 60} minutes ago."
                )


def _folder(crawl: Crawl) -> str:
    return f"{crawl.folder}/syncs"
