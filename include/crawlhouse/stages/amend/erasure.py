"""Erases what a crawl's purge rules cover. Every step can be run again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from crawlhouse.lake.batch import remove_folder
from crawlhouse.lake.engine import Engine, query
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged, register_purge_functions
from crawlhouse.lake.snapshots import read_index
from crawlhouse.lake.state import HISTORY, HOSTS, STATE
from crawlhouse.lake.state_cache import trim_cache
from crawlhouse.lake.state_files import current_rows
from crawlhouse.lake.upkeep.sweep import uncommitted_warcs, unused_files, unused_staging
from crawlhouse.lake.views import attach_tables
from crawlhouse.lake.word_index import stored_keys
from crawlhouse.stages.amend.blanking import blank_records, response_urls
from crawlhouse.system.columns import Table
from crawlhouse.tables import CHANGES, DOCUMENTS, FETCHES, LINKS

ERASED_TABLES = (DOCUMENTS, LINKS, CHANGES, FETCHES)


@contextmanager
def purge_views(crawl: Crawl, head: Head) -> Iterator[Engine]:
    """The published tables, `is_purged`, and `judged_<table>`: each row with `is_erased` and `is_edited`."""
    with Engine() as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        register_purge_functions(engine, head.purges)
        engine.run("stages/amend/purge_tables")
        yield engine


def erase_published(crawl: Crawl) -> None:
    """Erases bodies, then parts, then snapshots. The views find the remaining work, so their files go last."""
    head = crawl.log.read()
    with purge_views(crawl, head) as engine:
        for row in engine.records("stages/amend/purge_bodies"):
            if not blank_records(crawl, row["warc_filename"], row["records"]):
                erase_bodies(crawl, row["warc_filename"])
        touched = "SELECT DISTINCT date, batch FROM judged_{} WHERE is_erased OR is_edited"
        places = {table: engine.db.execute(touched.format(table.name)).fetchall() for table in ERASED_TABLES}
    indexes = [read_index(crawl, snapshot) for snapshot in head.snapshots]
    for table, batches in places.items():
        folders = (f"{table.name}/crawl={crawl.name}/date={date}/batch={batch}" for date, batch in batches)
        parts = [file.key for folder in folders for file in crawl.store.files(folder) if file.key.endswith(".parquet")]
        gathered = [key for index in indexes for key in index.gathered.get(table.name, [])] if batches else []
        for key in (*parts, *gathered):
            _erase_rows(crawl, table, key)


def erase_bodies(crawl: Crawl, key: str) -> None:
    """Erases purged bodies by the URLs in the WARC file itself, since a concurrent purge may have erased their rows."""
    while True:
        purged = Purged(crawl.log.read().purges)
        if blank_records(crawl, key, [place for url, place in response_urls(crawl, key) if url in purged]):
            return


def erase_state(crawl: Crawl, head: Head) -> None:
    """Rewrites each state table without the purged rows, unless the crawl has changed since `head`."""
    folder, state = crawl.new_folder("state", head.version), {}
    with Engine() as engine:
        register_purge_functions(engine, head.purges)
        for name, layers in head.state.items():
            engine.db.execute(f"CREATE OR REPLACE VIEW stored AS {current_rows(engine, crawl, STATE[name], layers)}")
            rows = query(
                f"stages/amend/purge_{name}" if name in (HISTORY.name, HOSTS.name) else "stages/amend/purge_urls"
            )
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


def _label(crawl: Crawl, key: str) -> float:
    """The version or the batch that a file's folder was made for. A list of revisits has neither, and names nothing."""
    label = key.removeprefix(f"{crawl.folder}/").split("/")[1].partition("-")[0]
    return int(label) if label.isdigit() else float("inf")


def _erase_rows(crawl: Crawl, table: Table, key: str) -> None:
    """Repeats if a rule was added meanwhile, as this write may have undone that purge's erasure."""
    applied = None
    while Purged(rules := crawl.log.read().purges).rules != applied:
        applied = Purged(rules).rules
        with Engine() as engine:
            register_purge_functions(engine, rules)
            for each in ERASED_TABLES:
                engine.view(each.name, [crawl.store.local(key, engine.scratch)] if each is table else [], each.schema)
            engine.run("stages/amend/purge_tables")
            if engine.count(f"judged_{table.name} WHERE is_erased OR is_edited"):
                kept = f"SELECT * EXCLUDE (is_erased, is_edited) FROM judged_{table.name} WHERE NOT is_erased"
                crawl.store.put(key, engine.export(kept, engine.scratch / "kept", table))
