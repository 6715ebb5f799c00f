"""Sync: keep views of a crawl as Delta tables. It may run beside anything, and be killed anywhere.

The modules that need the extra `delta` are imported late, as a purge and maintenance must work without it.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from crawlhouse.config.delta import DeltaSettings
from crawlhouse.errors import Busy, UserError
from crawlhouse.lake.batch import finish_copying
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.stages.sync.fence import require_no_erasure, wait_for_writes
from crawlhouse.stages.sync.progress import stored_tables, table_progress

log = logging.getLogger(__name__)

_INSTALL = "Install it with `pip install 'crawlhouse[delta]'`."


@dataclass(frozen=True)
class SyncedTable:
    name: str
    batch: int | None  # None if no batch has made its view yet
    is_updated: bool = False  # by this sync
    files_deleted: int = 0


def sync(crawl: Crawl, settings: DeltaSettings) -> Iterator[SyncedTable]:
    """Brings each table up to the last batch, and vacuums it. Raises `Busy` during a purge."""
    _require_deltalake()
    head = finish_copying(crawl)
    require_no_erasure(crawl, head)
    if not head.is_purge_done:
        raise Busy(f"A purge of {crawl.name} is not finished. Wait for it, or finish it with `crawlhouse maintain`.")
    for name in settings.tables:
        yield _sync_table(crawl, head, name, settings.retention) if head.last_published else SyncedTable(name, None)


def batches_reached(crawl: Crawl) -> dict[str, int]:
    """The batch of each of the crawl's Delta tables, whether or not its definition still names it. Reads no data."""
    tables = table_progress(crawl, crawl.log.read(), ())
    return {table.name: table.batch for table in tables if table.batch is not None}


def erase_from_tables(crawl: Crawl, head: Head) -> None:
    """A purge's step, once the published tables are clean. Each Delta table is written anew, or else deleted."""
    wait_for_writes(crawl)
    for name in stored_tables(crawl):
        try:
            reason = _rebuild(crawl, head, name)
        except Busy:  # another process has finished this purge, or is deleting the crawl
            return
        if reason:
            folder = f"{crawl.delta}/{name}"
            keys = [file.key for file in crawl.store.files(folder)]
            crawl.store.delete(sorted(keys, key=lambda key: ("/_delta_log/" in key, key), reverse=True))
            log.warning("The purge deleted the Delta table %s. %s", crawl.store.address(folder), reason)


def _rebuild(crawl: Crawl, head: Head, name: str) -> str | None:
    """Gives the reason if it cannot be done."""
    if missing_extra():
        return f"Rewriting it needs deltalake. {_INSTALL} Then `crawlhouse sync {crawl.name}` builds it again."
    from crawlhouse.stages.sync.delta_log import UnreadableTable

    try:
        synced = _sync_table(crawl, head, name, None)
    except UnreadableTable:
        return f"Its log could not be read. `crawlhouse sync {crawl.name}` builds it again."
    return "The crawl no longer has a rule for these records." if synced.batch is None else None


def _sync_table(crawl: Crawl, head: Head, name: str, retention: float | None) -> SyncedTable:
    """With no `retention`, all rows are written anew, and the earlier versions are erased."""
    from crawlhouse.stages.sync.delta_log import DeltaLog
    from crawlhouse.stages.sync.table import TableUpdate

    while True:
        with DeltaLog.open(crawl.store, f"{crawl.delta}/{name}") as table:
            require_no_erasure(crawl, head)
            # A table misses a purge if an older release ran it, or if the table was restored from a backup.
            must_erase = retention is None or table.purges not in (None, len(head.purges))
            after = table.batch if table.is_ours and not must_erase else None
            if after is not None and after > crawl.log.read().last_published:  # the lake was restored from a backup
                after = None
            if is_behind := after is None or after < head.last_published:
                try:
                    is_made = TableUpdate(crawl, head, name, table).run(after)
                except Exception:
                    require_no_erasure(crawl, head)
                    if table.is_newest():  # or else another sync has vacuumed the files that this one was reading
                        raise
                    continue
                if is_made is None:
                    return SyncedTable(name, None)
                if not is_made:
                    continue
            if must_erase:
                table.erase_history()
            deleted = 0 if retention is None else table.vacuum(time.time() - retention)
            return SyncedTable(name, table.batch, is_behind, deleted)


def missing_extra() -> str | None:
    """How to install deltalake, if this machine lacks it."""
    return _INSTALL if find_spec("deltalake") is None else None


def _require_deltalake() -> None:
    if missing_extra():
        raise UserError(f"Delta tables need deltalake. {_INSTALL}")
