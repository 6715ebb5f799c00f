import random
from itertools import pairwise
from pathlib import Path

import duckdb
import networkx as nx
import pyarrow as pa
import pytest

from crawlhouse.frontier import pagerank as derived
from crawlhouse.frontier.pagerank import solve
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.owners import local_owner
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.amend.purge import delete_crawl
from crawlhouse.stages.maintain import maintain
from harness import Rig
from loopback import article, moved, text_file


def by_networkx(arcs, nodes=()):
    graph = nx.DiGraph(list(arcs))
    graph.add_nodes_from(nodes)
    found = nx.pagerank(graph, tol=1e-13, max_iter=1000)
    return pytest.approx({node: rank * len(graph) for node, rank in found.items()}, rel=1e-4)


def mostly_dangling():
    pick = random.Random(5).randrange
    return {(source, pick(1 + pick(500))) for source in range(100) for _ in range(pick(12))}


GRAPHS = {
    "mostly dangling": (500, mostly_dangling()),
    "a closed loop that traps rank": (5, {(0, 1), (1, 0), (2, 0), (2, 3)}),
    "a star, so no core": (4, {(0, 1), (0, 2), (0, 3)}),
    "no links": (3, set()),
    "empty": (0, set()),
}


@pytest.mark.parametrize(("size", "arcs"), GRAPHS.values(), ids=GRAPHS)
def test_ranks_agree_with_networkx(size, arcs):
    with Engine() as engine:
        engine.load("nodes", pa.table({"node": pa.array(range(size), pa.int64())}))
        ends = [pa.array([arc[end] for arc in arcs], pa.int64()) for end in (0, 1)]
        engine.load("arcs", pa.table(ends, ["source", "target"]))
        solve(engine)
        assert dict(engine.db.execute("FROM ranked").fetchall()) == by_networkx(arcs, range(size))


def files(rig):
    return {path: path.stat().st_mtime_ns for path in Path(rig.lake.location).rglob("*") if path.is_file()}


def globbed(rig, table, name):
    pattern = f"{rig.lake.location}/{table}/**/*.parquet"
    query = f"SELECT {name}, pagerank FROM read_parquet(?) WHERE crawl = 'test'"
    return dict(duckdb.connect().execute(query, [pattern]).fetchall())


def test_maintenance_publishes_the_ranks_of_followed_links_once(serve, tmp_path):
    other = serve({})
    site = serve(
        {
            "/": article("home", ["/", "/old", "/a", other.url("/x")], footer='<a rel="nofollow" href="/ad">ad</a>'),
            "/old": moved("/new"),
            "/new": article("new", ["/a"]),
            "/a": article("a", ["/", other.url("/y")]),
            "/listed": article("listed"),
            "/sitemap.xml": lambda _: text_file(
                f"<urlset><url><loc>{site.url('/listed')}</loc></url></urlset>", "application/xml"
            ),
        }
    )
    rig = Rig(tmp_path, [site.url()]).run()
    assert maintain(rig.lake, "test")["pages_ranked"] == 7
    within = [("/", "/old"), ("/", "/a"), ("/old", "/new"), ("/new", "/a"), ("/a", "/")]
    arcs = [(site.url(source), site.url(target)) for source, target in within]
    pages = by_networkx(
        [*arcs, (site.url(), other.url("/x")), (site.url("/a"), other.url("/y"))], [site.url("/listed")]
    )
    assert dict(rig.sql("SELECT url, pagerank FROM state_ranks JOIN state_urls USING (host_key, url_key)")) == pages
    assert dict(rig.sql("SELECT url, pagerank FROM page_ranks")) == globbed(rig, "page_ranks", "url") == pages
    hosts = dict(rig.sql("SELECT host, pagerank FROM host_ranks"))
    assert hosts == globbed(rig, "host_ranks", "host") == by_networkx([(site.host, other.host)])

    before = files(rig)
    assert maintain(rig.lake, "test")["pages_ranked"] == 0
    assert files(rig) == before
    delete_crawl(rig.crawl)
    assert not list(tmp_path.glob("*_ranks/**/*.parquet"))


@pytest.mark.parametrize("racing", [None, (derived.Engine, "export")], ids=["after", "while publishing"])
def test_a_purge_leaves_no_trace_in_the_ranks(serve, tmp_path, monkeypatch, racing):
    monkeypatch.setattr("crawlhouse.stages.amend.purge._finish", lambda _, ticket: rig.finish(ticket))
    site = serve({"/": article("home", ["/secret", "/a"]), "/secret": article("secret"), "/a": article("a")})
    rig = Rig(tmp_path, [site.url()], extract__text=False).run()

    def erase():
        purge(rig.crawl, Target("url", site.url("/secret")), author="me")

    def then_erase(*given):
        setattr(*racing, original)
        result = original(*given)
        erase()
        return result

    if racing:
        original = getattr(*racing)
        monkeypatch.setattr(*racing, then_erase)
    maintain(rig.lake, "test")
    if not racing:
        erase()
    assert rig.crawl.log.read().purges
    assert not [path for path in files(rig) if "ranks" in path.name]
    maintain(rig.lake, "test")
    assert globbed(rig, "page_ranks", "url") == by_networkx([(site.url(), site.url("/a"))])


def test_the_plan_gives_waiting_urls_their_pagerank_when_the_links_have_grown(serve, tmp_path):
    # OPIC would take /z next, as /a passed its cash on before /b linked to it.
    graph = {"/": ["/a", "/b", "/z"], "/a": ["/a1"], "/b": ["/a"]}
    site = serve({...: lambda request: article(request.path, graph.get(request.path, ()))})
    rig = Rig(tmp_path, [site.url()], selection__order="breadth", scope__max_pages=3, scope__sitemaps=False).run()
    rig.set(selection__order="pagerank", scope__max_pages=4).run()
    assert site.pages_asked() == ["/", "/a", "/b", "/a1"]
    assert rig.sql("SELECT cash = pagerank FROM state_urls JOIN page_ranks USING (url) WHERE NOT asked") == [(True,)]

    before, ranked = files(rig), rig.crawl.log.read().ranks
    assert rig.batch() is None
    assert files(rig) == before
    with local_owner() as owner:
        assert isinstance(rig.set(scope__max_pages=5).plan(owner), Ticket)
    assert rig.crawl.log.read().ranks == ranked


def test_redirects_of_every_kind_pass_rank_on(serve, tmp_path):
    site = serve(
        {
            "/": article("home", ["/old", "/refresh", "/folder"]),
            "/old": moved("/older"),
            "/older": moved("/far", 302),
            "/refresh": '<meta http-equiv="refresh" content="0; url=/fresh">',
            "/folder": moved("/folder/", 308),
            **{path: article(path) for path in ("/far", "/fresh", "/folder/")},
        }
    )
    rig = Rig(tmp_path, [site.url()]).run()
    maintain(rig.lake, "test")
    chains = [("/", "/old", "/older", "/far"), ("/", "/refresh", "/fresh"), ("/", "/folder", "/folder/")]
    arcs = [arc for chain in chains for arc in pairwise(map(site.url, chain))]
    assert globbed(rig, "page_ranks", "url") == by_networkx(arcs)
