"""Erases what a crawl's purge rules cover. Every step can be run again."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from crawlhouse.errors import UPGRADE, StoreError, UserError
from crawlhouse.lake.batch import remove_folder
from crawlhouse.lake.engine import Engine, query
from crawlhouse.lake.head import Head, Purge
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged, register_purge_functions
from crawlhouse.lake.snapshots import read_index
from crawlhouse.lake.state import ASSETS, HISTORY, HOSTS, STATE
from crawlhouse.lake.state_cache import trim_cache
from crawlhouse.lake.state_files import attach_state, current_rows
from crawlhouse.lake.upkeep.sweep import sweep_temporary, uncommitted_warcs, unused_files, unused_staging
from crawlhouse.lake.views import attach_tables
from crawlhouse.lake.word_index import stored_keys
from crawlhouse.stages.amend.blanking import blank_records, response_urls, rewrite
from crawlhouse.system.columns import Table
from crawlhouse.tables import CHANGES, DOCUMENTS, FETCHES, LINKS

log = logging.getLogger(__name__)

ERASED_TABLES = (DOCUMENTS, LINKS, CHANGES, FETCHES)
_HEIRS = pa.schema([("url", pa.string()), ("heir", pa.string())])


@contextmanager
def purge_views(crawl: Crawl, head: Head) -> Iterator[Engine]:
    """The published tables, `is_purged`, and `judged_<table>`: each row with `is_erased` and `is_edited`."""
    with Engine() as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        register_purge_functions(engine, head.purges)
        if ASSETS.name in head.state:
            attach_state(engine, {crawl: head})
            engine.run("lake/asset_uses")
            engine.run("stages/amend/asset_heirs")
        else:
            engine.view("asset_heirs", [], _HEIRS)
        engine.run("stages/amend/purge_tables")
        yield engine


def erase_published(crawl: Crawl) -> None:
    """Erases bodies, then parts, then snapshots. The views find the remaining work, so their files go last."""
    head = crawl.log.read()
    if head.purges[-1].is_repeat:
        for file in crawl.store.files(crawl.warcs):
            _search_bodies(crawl, file.key, Purged(head.purges))
    with purge_views(crawl, head) as engine:
        heirs = engine.db.view("asset_heirs").to_arrow_table()
        for row in engine.records("stages/amend/purge_bodies"):
            blank_records(crawl, row["warc_filename"], row["records"])
        touched = "SELECT DISTINCT date, batch FROM judged_{} WHERE is_erased OR is_edited"
        places = {table: engine.db.execute(touched.format(table.name)).fetchall() for table in ERASED_TABLES}
    indexes = [read_index(crawl, snapshot) for snapshot in head.snapshots]
    for table, batches in places.items():
        folders = (f"{table.name}/crawl={crawl.name}/date={date}/batch={batch}" for date, batch in batches)
        parts = [file.key for folder in folders for file in crawl.store.files(folder) if file.key.endswith(".parquet")]
        gathered = [key for index in indexes for key in index.gathered.get(table.name, [])] if batches else []
        for key in (*parts, *gathered):
            rewrite(crawl.store, key, partial(_erase_rows, table, head.purges, heirs))


def erase_state(crawl: Crawl, head: Head) -> None:
    """Rewrites each state table without the purged rows, unless the crawl has changed since `head`."""
    if unknown := sorted(head.state.keys() - STATE.keys()):
        raise UserError(f"{crawl.name} has state that this crawlhouse cannot purge: {', '.join(unknown)}. {UPGRADE}")
    folder, state = crawl.new_folder("state", head.version), {}
    with purge_views(crawl, head) as engine:
        for name, layers in head.state.items():
            engine.db.execute(f"CREATE OR REPLACE VIEW stored AS {current_rows(engine, crawl, STATE[name], layers)}")
            rows = query(f"stages/amend/purge_{name if STATE[name] in (HISTORY, HOSTS, ASSETS) else 'urls'}")
            engine.db.execute(f"CREATE OR REPLACE VIEW kept AS {rows}")
            base = engine.write("kept", STATE[name], crawl.store, folder, sort=True)
            state[name] = [base] if base.rows else []

    def apply(now: Head) -> Head:
        if (now.state, now.purges) != (head.state, head.purges):
            return now
        return now.purging("forgotten").but(state=state, compacted=head.version)

    if crawl.log.update("forgotten", apply).state != state:
        remove_folder(crawl.store, folder)


def erase_leftovers(crawl: Crawl) -> None:
    """Deletes unused files at once, except those that a run may be about to commit, which hold nothing purged."""
    files, head = unused_files(crawl)
    staging = unused_staging(crawl)
    keys = [file.key for file in files if "/snapshots/" in file.key or _label(crawl, file.key) <= head.version]
    keys += [file.key for file in staging if _label(crawl, file.key) <= head.last_batch]
    crawl.store.delete([*keys, *(file.key for file in uncommitted_warcs(crawl)), *stored_keys(crawl)])
    trim_cache(crawl, head, grace=0)
    sweep_temporary(crawl, grace=0)


def _label(crawl: Crawl, key: str) -> float:
    """The version or the batch that a file's folder was made for. A list of revisits has neither, and names nothing."""
    label = key.removeprefix(f"{crawl.folder}/").split("/")[1].partition("-")[0]
    return int(label) if label.isdigit() else float("inf")


def _search_bodies(crawl: Crawl, key: str, purged: Purged) -> None:
    """Erases purged bodies by the URLs in the WARC file itself, since the first purge has erased their rows."""
    found = []
    try:
        for urls, place in response_urls(crawl, key):
            if any(url in purged for url in urls):
                found.append(place)
    except ValueError as error:
        log.warning("A WARC file is damaged, and was not searched to its end: %s", error)
    except (StoreError, FileNotFoundError):
        if crawl.store.version(key) is not None:  # or else the retention has deleted it whole
            raise
    if found:
        blank_records(crawl, key, found)
        log.warning("Erased %d purged bodies that were still in %s.", len(found), key)


def _erase_rows(table: Table, rules: list[Purge], heirs: pa.Table, stored: Path, edited: Path) -> bool:
    with Engine() as engine:
        register_purge_functions(engine, rules)
        engine.load("asset_heirs", heirs)
        for each in ERASED_TABLES:
            engine.view(each.name, [stored] if each is table else [], each.schema)
        engine.run("stages/amend/purge_tables")
        if not engine.count(f"judged_{table.name} WHERE is_erased OR is_edited"):
            return False
        kept = f"SELECT * EXCLUDE (is_erased, is_edited) FROM judged_{table.name} WHERE NOT is_erased"
        engine.export(kept, edited, table)
    return True
