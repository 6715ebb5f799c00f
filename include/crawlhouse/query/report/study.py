"""Runs the queries in sql/query/report/ on one crawl."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlhouse.frontier.pagerank import solve
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.views import open_views
from crawlhouse.query.report.bow_tie import BowTie, bow_tie
from crawlhouse.query.report.host_graph import HostGraph, lay_out

# Each query, with how many of its first rows the report shows.
SHOWN: dict[str, int | None] = {
    **dict.fromkeys(("totals", "depths", "sizes", "ages", "schemes", "duplicates", "in_degrees", "out_degrees")),
    **dict.fromkeys(("top_pages", "host_graph", "link_health", "markup_faults")),
    **dict.fromkeys(("languages", "types", "charsets", "servers", "statuses", "errors"), 8),
    **dict.fromkeys(("sites", "top_level_domains", "top_hosts", "faulty_pages"), 15),
    "broken_links": 50,
    "redirect_chains": 20,
}
# The table functions of sql/lake/views/study.sql, each after those that it calls.
_SHARED = ("page_facts", "link_ends", "node_urls", "last_answers", "redirect_paths", "url_health", "page_links")


@dataclass(frozen=True, slots=True)
class Result:
    """A query's first rows, with the number of the others and the sums of their whole-number columns."""

    query: str
    rows: list[dict[str, Any]]
    more: int
    rest: dict[str, int]


@dataclass(frozen=True, slots=True)
class Study:
    crawl: str
    batch: int
    results: dict[str, Result]
    bow_tie: BowTie
    host_graph: HostGraph


def study(crawl: Crawl) -> Study:
    """Computes every figure of the report. It writes nothing to the lake."""
    head = crawl.log.read()
    with open_views(crawl.lake, [crawl]) as views, ThreadPoolExecutor(1) as aside:
        for name in _SHARED:  # worked out once, and not by every query that calls it
            views.db.execute(f"CREATE TABLE kept_{name} AS FROM {name}()")
            views.db.execute(f"CREATE OR REPLACE MACRO {name}() AS TABLE FROM kept_{name}")
        graph = views.select("query/report/page_graph").fetchnumpy()
        shape = aside.submit(bow_tie, views.count("page_facts()"), graph["source"], graph["target"])  # it uses one core
        _rank_if_stale(views, crawl, head)
        results = {name: _result(views, name, shown) for name, shown in SHOWN.items()}
        (batch,) = views.db.execute("SELECT coalesce(max(batch), 0) FROM batches").fetchall()[0]
    return Study(crawl.name, batch, results, shape.result(), _drawing(results["host_graph"]))


def _rank_if_stale(views: Engine, crawl: Crawl, head: Head) -> None:
    """Replaces stale stored ranks with fresh ones, for this connection only."""
    (extent,) = views.records("frontier/pagerank/extent")
    if extent["graph_batch"] <= (head.ranks.graph_batch if head.ranks else 0):
        return
    for graph, view, key in (("page_graph", "page_ranks", "url"), ("host_graph", "host_ranks", "host")):
        views.run(f"frontier/pagerank/{graph}")
        solve(views)
        views.db.execute(f"DROP VIEW {view}")
        views.db.execute(
            f"CREATE TABLE {view} AS SELECT $crawl AS crawl, {key}, pagerank FROM ranked", {"crawl": crawl.name}
        )


def _result(views: Engine, name: str, shown: int | None) -> Result:
    table = views.select(f"query/report/{name}").to_arrow_table()
    first = table.slice(0, shown)
    others = table.slice(len(first))
    sums = {
        each.name: pc.sum(others[each.name]).as_py() or 0 for each in table.schema if pa.types.is_integer(each.type)
    }
    return Result(name, first.to_pylist(), len(others), sums)


def _drawing(hosts: Result) -> HostGraph:
    links = {(row["host"], target["host"]): target["links"] for row in hosts.rows for target in row["targets"]}
    return lay_out({row["host"]: row["pages"] for row in hosts.rows}, links)
