"""How soon each ordering finds a site's best pages: `python benchmarks/orderings.py [--svg docs/orderings.svg]`.

It crawls Debian's python3.11-doc and postgresql-doc-15 on loopback, once each, and takes the PageRank of the whole
graph. Each ordering is then replayed through the product's `Frontier`, which learns a page's links only by fetching it.
"""

from __future__ import annotations

import argparse
import mimetypes
import os
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import mean
from urllib.parse import unquote

import pyarrow as pa

from crawlhouse.cli.runner import Runner
from crawlhouse.config.definition import Definition, Order
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override
from crawlhouse.config.seeds import Seed
from crawlhouse.frontier.budget import ShardBudget
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.ordering import ORDERINGS
from crawlhouse.frontier.pagerank import solve, update_ranks
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import open_views
from crawlhouse.stages.plan.cash import GROWTH
from crawlhouse.urls import key_of, site_of

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import Request, Response, Server, text_file

SITES = {
    "python3.11-doc": "/usr/share/doc/python3.11/html",
    "postgresql-doc-15": "/usr/share/doc/postgresql-doc-15/html",
}
SETTINGS = {
    "politeness.delay": 0,
    "politeness.delay_factor": 0,
    "extract.text": False,
    "extract.types": ["html"],
    "scope.stay_on": "host",
    "scope.sitemaps": False,
    "scope.trap_after": None,
    "batch.shards": 1,
}
HOST = "127.42.0.1"  # not 127.0.0.1, which these manuals link to
PAGES_IN_A_BATCH = 20
ORDERS: tuple[Order, ...] = ("opic", "pagerank", "backlinks", "breadth", "depth")  # `topic` has another aim
CEILING = "ceiling"
COLOURS = dict(zip((CEILING, *ORDERS), ("#999", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"), strict=True))
BUDGETS = (0.05, 0.1, 0.25, 0.5)
Curves = dict[str, list[float]]  # the share of PageRank after each page


@dataclass(frozen=True)
class Graph:
    definition: Definition
    links: dict[str, list[tuple[str, str]]]  # each page's followed targets, with their kinds
    pagerank: dict[str, float]  # of the pages that were fetched


def read_file(folder: str, request: Request) -> Response | None:
    path = Path(folder + os.path.normpath(unquote(request.path.partition("?")[0])))
    path = path / "index.html" if path.is_dir() else path
    media_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return text_file(path.read_bytes(), media_type) if path.is_file() else None


def crawl(folder: str) -> Graph:
    server = Server({...: partial(read_file, folder)}, address=HOST)
    definition = override(Definition(name="bench", seeds=(server.url("/index.html"),)), SETTINGS)
    links = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as location:
        lake = Lake(location)
        Runner(lake, definition, Deployment(lake=location, allow_networks=f"{HOST}/32")).run(None, adopt=False)
        server.stop()
        update_ranks(lake.crawl(definition.name))
        with open_views(lake) as views:
            rows = views.db.execute("SELECT source, target, kind FROM links WHERE NOT nofollow").fetchall()
            ranks = views.db.execute("SELECT url, pagerank FROM page_ranks SEMI JOIN fetches USING (url)").fetchall()
    for source, target, kind in rows:
        links[source].append((target, kind))
    return Graph(definition, links, dict(ranks))


def replay(graph: Graph, order: Order) -> list[str]:
    """The pages, as the ordering fetches them."""
    (seed,) = graph.definition.seeds
    scope, fetched, links, ranked_links = Scope(graph.definition, [Seed(seed)]), list[str](), 0, 0

    def new_slice(waiting: list[QueuedUrl]) -> Frontier:
        budget = ShardBudget(sites={site_of(HOST): None})
        frontier = Frontier(scope, budget, ORDERINGS[order].rank(scope.seeds), sorted(map(key_of, fetched)))
        for queued in waiting:
            frontier.add(queued)
        return frontier

    frontier = new_slice([QueuedUrl(seed, seed, cash=1)])
    while queued := frontier.first(HOST):
        frontier.take(queued, asked=True)
        fetched.append(queued.url)
        visit = Visit(queued, began=len(fetched))
        for target, kind in graph.links[queued.url]:
            visit.add_link(target, kind)
        frontier.queue_from(visit)
        links += len(visit.targets)
        if order == "pagerank" and len(fetched) % PAGES_IN_A_BATCH == 0 and links > GROWTH * ranked_links:
            frontier, ranked_links = new_slice(with_ranks_as_cash(frontier, ranks_so_far(graph, fetched))), links
    return fetched


def ranks_so_far(graph: Graph, fetched: list[str]) -> dict[str, float]:
    arcs = [{"source": url, "target": target} for url in fetched for target, _ in graph.links[url] if target != url]
    with Engine() as engine:
        engine.load("arcs", pa.Table.from_pylist(arcs))
        engine.db.execute("CREATE TABLE nodes AS SELECT source AS node FROM arcs UNION SELECT target FROM arcs")
        solve(engine)
        return dict(engine.db.execute("SELECT node, pagerank FROM ranked").fetchall())


def with_ranks_as_cash(frontier: Frontier, ranks: dict[str, float]) -> list[QueuedUrl]:
    waiting = []
    while queued := frontier.first(HOST):
        frontier.take(queued, asked=False)
        queued.cash = ranks[queued.url]
        waiting.append(queued)
    return waiting


def curves_of(graph: Graph) -> Curves:
    total = sum(graph.pagerank.values())
    orders = {CEILING: sorted(graph.pagerank, key=lambda url: -graph.pagerank[url])}
    for order in ORDERS:
        orders[order] = replay(graph, order)
        if sorted(orders[order]) != sorted(graph.pagerank):
            raise SystemExit(f"The replay of {order} did not fetch the pages that the crawl did.")
    return {name: list(accumulate(graph.pagerank[url] / total for url in urls)) for name, urls in orders.items()}


def table(site: str, curves: Curves) -> str:
    pages = len(curves[CEILING])
    rows = [[f"{site}, {pages:,} pages", *(f"After {budget:.0%}" for budget in BUDGETS), "Mean"]]
    rows.append(["---"] * len(rows[0]))
    for name, curve in curves.items():
        shares = [*(curve[round(budget * pages) - 1] for budget in BUDGETS), mean(curve)]
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def panel(site: str, curves: Curves, left: int, width: int = 340, height: int = 260) -> str:
    pages = len(curves[CEILING])
    parts = [f'<text x="{width / 2}" y="-14" font-weight="bold">{site}</text>']
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = share * width, (1 - share) * height
        parts.append(f'<path d="M0 {y}H{width}M{x} 0V{height}" stroke="#e4e4e4"/>')
        parts.append(f'<text x="-6" y="{y + 4}" text-anchor="end">{share:.0%}</text>')
        parts.append(f'<text x="{x}" y="{height + 16}">{share * pages:,.0f}</text>')
    for name, curve in reversed(curves.items()):
        counts = sorted({max(1, round(pages * (step / 70) ** 2)) for step in range(71)})  # densest where it is steep
        points = " ".join(f"{n / pages * width:.1f},{(1 - curve[n - 1]) * height:.1f}" for n in counts)
        parts.append(
            f'<polyline points="0,{height} {points}" fill="none" stroke="{COLOURS[name]}" stroke-width="1.6"/>'
        )
    for place, name in enumerate(curves):
        y = height - 94 + 16 * place
        parts.append(f'<path d="M{width - 84} {y - 4}h16" stroke="{COLOURS[name]}" stroke-width="3"/>')
        parts.append(f'<text x="{width - 63}" y="{y}" text-anchor="start">{name}</text>')
    parts.append(f'<text x="{width / 2}" y="{height + 34}">Pages fetched</text>')
    return f'<g transform="translate({left} 36)">\n' + "\n".join(parts) + "\n</g>\n"


def chart(sites: dict[str, Curves]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {30 + 410 * len(sites)} 345" font-family="sans-serif" '
        'font-size="12" text-anchor="middle">\n<rect width="100%" height="100%" fill="white"/>\n'
        '<text transform="translate(18 166) rotate(-90)">Share of PageRank collected</text>\n'
        + "".join(panel(site, curves, 70 + 410 * place) for place, (site, curves) in enumerate(sites.items()))
        + "</svg>\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--svg", type=Path, default=Path(__file__).parents[1] / "docs" / "orderings.svg")
    options = parser.parse_args()
    if missing := [site for site, folder in SITES.items() if not Path(folder).is_dir()]:
        raise SystemExit(f"First: apt-get install {' '.join(missing)}")
    sites = {site: curves_of(crawl(folder)) for site, folder in SITES.items()}
    options.svg.write_text(chart(sites))
    print("\n".join(table(site, curves) for site, curves in sites.items()))


if __name__ == "__main__":
    main()
