"""Deletes the files that the log does not name. Each folder is listed before the log is read, never after."""

from __future__ import annotations

import json
import time

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.stores import StoredFile
from crawlhouse.lake.stores.folder import SCRATCH, FolderStore
from crawlhouse.lake.views import attach_tables
from crawlhouse.system.scratch import sweep_scratch

GRACE = 6 * 3600


def sweep_replaced(crawl: Crawl, grace: float) -> int:
    """A file's age does not say when it was replaced, so one sweep marks it, and one after `grace` deletes it."""
    now, key = time.time(), f"{crawl.folder}/unused.json"
    files, head = unused_files(crawl)
    limit = min(now - grace, head.open.opened_at if head.open else now)
    before: dict[str, float] = json.loads(crawl.store.get(key) or "{}")
    noted = {file.key: before.get(file.key, now) for file in files if file.modified <= limit}
    waiting = {name: since for name, since in noted.items() if since > limit}
    crawl.store.delete(noted.keys() - waiting.keys())
    if waiting != before:
        crawl.store.put(key, json.dumps(waiting).encode())
    return len(noted) - len(waiting)


def sweep_abandoned(crawl: Crawl, grace: float) -> int:
    """Deletes the files left by plans, batches and writes that never finished."""
    limit = time.time() - grace
    files = [*unused_staging(crawl), *uncommitted_warcs(crawl)]
    crawl.store.delete(old := [file.key for file in files if file.modified <= limit])
    return len(old) + sweep_temporary(crawl, grace)


def sweep_temporary(crawl: Crawl, grace: float) -> int:
    """Deletes what dead processes left in this machine's temporary folder, and their drafts in the lake."""
    sweep_scratch()
    if not isinstance(store := crawl.store, FolderStore):
        return 0
    # A draft outside a folder is an earlier release's. It has no lock, so only its age can tell.
    limit = time.time() - grace
    loose = [file.key for file in store.files(SCRATCH) if file.key.count("/") == 1 and file.modified <= limit]
    store.delete(loose)
    return len(loose) + store.sweep_drafts()


def unused_files(crawl: Crawl) -> tuple[list[StoredFile], Head]:
    """The state and snapshot files that the log does not name, and the head that was read to find them."""
    files = [*crawl.store.files(f"{crawl.folder}/state"), *crawl.store.files(f"{crawl.folder}/snapshots")]
    head = crawl.log.read()
    staged = head.open.staged.state.values() if head.open and head.open.staged else ()
    used = head.state_keys().union(*(layer.keys for layer in staged))
    folders = tuple(f"{snapshot.folder}/" for snapshot in head.snapshots)
    return [file for file in files if file.key not in used and not file.key.startswith(folders)], head


def unused_staging(crawl: Crawl) -> list[StoredFile]:
    files, head = crawl.store.files(f"{crawl.folder}/staging"), crawl.log.read()
    folders = tuple(f"{batch.folder}/" for batch in (head.open, head.copying) if batch)
    return [file for file in files if not file.key.startswith(folders)]


def uncommitted_warcs(crawl: Crawl) -> list[StoredFile]:
    names, head = crawl.store.folders(crawl.warcs), crawl.log.read()
    with Engine() as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        kept = {batch for (batch,) in engine.db.execute("SELECT batch FROM batches").fetchall()}
    kept |= {head.open and head.open.number, head.copying and head.copying.commit.batch}
    folders = {crawl.warc_folder(batch) for batch in range(1, head.last_batch + 1) if batch not in kept}
    return [file for name in names if (at := f"{crawl.warcs}/{name}") in folders for file in crawl.store.files(at)]
