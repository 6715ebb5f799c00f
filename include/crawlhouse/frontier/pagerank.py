"""Keeps the ranks in a crawl's state up with its link graph. It never waits for a batch, nor a batch for it."""

from __future__ import annotations

from crawlhouse.errors import StoreError
from crawlhouse.lake.batch import remove_folder
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, Ranks
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.state import HOST_RANKS, PAGE_RANKS
from crawlhouse.lake.state_files import attach_ranks, attach_state
from crawlhouse.lake.views import attach_tables

_MEMORY = "1200MB"  # beyond which DuckDB spills to disk; the whole process then stays within 2 GB
_KEYED = "(SELECT *, key_of(url) AS url_key FROM ranked JOIN node_hosts USING (host_node))"


def update_ranks(crawl: Crawl) -> int:
    """Say how many pages were ranked: none if the graph is as it was, or if a purge is under way."""
    head = crawl.log.read()
    if not head.is_purge_done:
        return 0
    folder = crawl.new_folder("state", head.version)
    with Engine(_MEMORY) as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        (extent,) = engine.records("frontier/pagerank/extent")
        if extent["graph_batch"] <= _ranked_batch(head):
            return 0
        attach_state(engine, {})  # some functions of the study name the state, though none that is called here
        engine.run("lake/views/study")
        engine.run("frontier/pagerank/page_graph")
        solve(engine)
        pages = engine.write(_KEYED, PAGE_RANKS, crawl.store, folder)
        engine.run("frontier/pagerank/host_graph")
        solve(engine)
        ranks = Ranks(pages=pages, hosts=engine.write("ranked", HOST_RANKS, crawl.store, folder), **extent)

    def apply(now: Head) -> Head:
        is_erased = now.deleting or now.purges != head.purges or now.last_batch < head.last_batch
        return now if is_erased or _ranked_batch(now) >= ranks.graph_batch else now.but(ranks=ranks)

    if crawl.afresh().log.update("ranked", apply).ranks == ranks:
        return pages.rows
    remove_folder(crawl.store, folder)
    return 0


def _ranked_batch(head: Head) -> int:
    return head.ranks.graph_batch if head.ranks else 0


DAMPING = 0.85
TOLERANCE = 1e-6  # of the mean rank


def solve(engine: Engine) -> None:
    """From the tables `nodes(node, ...)` and `arcs(source, target)`, make the view `ranked`, whose mean is 1."""
    engine.run("frontier/pagerank/start")
    moved = float("inf")
    while moved > TOLERANCE:  # it shrinks by the damping factor or more, so this takes at most 90 steps
        engine.run("frontier/pagerank/step", damping=DAMPING)
        (moved,) = engine.db.execute("SELECT coalesce(avg(moved), 0) FROM mass").fetchall()[0]
    engine.run("frontier/pagerank/finish", damping=DAMPING)


RANK_TABLES = (PAGE_RANKS.name, HOST_RANKS.name)


def publish_ranks(crawl: Crawl) -> None:
    """Again if the ranks changed meanwhile, as these writes may have undone a purge's or a newer publication's."""
    head = crawl.log.read()
    if head.ranks and head.ranks.published:
        return
    while ranks := head.ranks:
        try:
            _write(crawl, head)
        except StoreError:
            if crawl.log.read().ranks == ranks:  # or else they were replaced, and their files have gone
                raise
        head = _mark_published(crawl, head)
        if head.ranks == ranks.but(published=True):
            return
    withdraw_ranks(crawl)


def withdraw_ranks(crawl: Crawl) -> None:
    crawl.store.delete([_key(crawl, table) for table in RANK_TABLES])


def _write(crawl: Crawl, head: Head) -> None:
    with Engine() as engine:
        attach_ranks(engine, {crawl: head})
        for table in RANK_TABLES:
            path = engine.export(f"SELECT * EXCLUDE (crawl) FROM {table}", engine.scratch / table)
            crawl.store.put(_key(crawl, table), path)


def _mark_published(crawl: Crawl, written: Head) -> Head:
    def apply(now: Head) -> Head:
        return now.but(ranks=now.ranks.but(published=True)) if now.ranks and now.ranks == written.ranks else now

    return crawl.afresh().log.update("ranks published", apply)


def _key(crawl: Crawl, table: str) -> str:
    return f"{table}/crawl={crawl.name}/ranks.parquet"
