"""Keeps the ranks in a crawl's state up with its link graph. It never waits for a batch, nor a batch for it."""

from __future__ import annotations

from crawlhouse.lake.commit import remove_folder
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, Ranks
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.state import HOST_RANKS, PAGE_RANKS
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.views import attach_tables
from crawlhouse.ranking.pagerank import solve

_MEMORY = "1200MB"  # beyond which DuckDB spills to disk; the whole process then stays within 2 GB
_KEYED = "(SELECT *, key_of(url) AS url_key FROM ranked JOIN node_hosts USING (host_node))"


def update_ranks(crawl: Crawl) -> int:
    """Say how many pages were ranked: none if the graph is as it was, or if a purge is under way."""
    head = crawl.log.read()
    if not head.is_settled:
        return 0
    folder = crawl.new_folder("state", head.version)
    with Engine(_MEMORY) as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        (extent,) = engine.records("ranking/extent")
        if extent["graph_batch"] <= _ranked_batch(head):
            return 0
        attach_state(engine, {})  # some functions of the study name the state, though none that is called here
        engine.run("views/study")
        engine.run("ranking/page_graph")
        solve(engine)
        pages = engine.write(_KEYED, PAGE_RANKS, crawl.store, folder)
        engine.run("ranking/host_graph")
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
