"""The report's figures, on a small crawl whose answers are known."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
import turbohtml
from click.testing import CliRunner

from crawlhouse.cli.main import main
from crawlhouse.errors import UserError
from crawlhouse.frontier.pagerank import update_ranks
from crawlhouse.lake.engine import query
from crawlhouse.lake.views import open_views
from crawlhouse.query.report import render_report
from crawlhouse.query.report.bow_tie import BowTie
from crawlhouse.query.report.study import SHOWN, Study, study
from crawlhouse.query.results import user_query
from harness import Rig
from loopback import Response, Server, article, moved, text_file

HOSTILE = "<script>alert(1)</script><img src=//127.0.0.1/x>"
QUERIES = Path(__file__).parents[3] / "sql" / "query" / "report"


@dataclass
class Web:
    rig: Rig
    home: Server
    island: Server
    outside: Server
    study: Study

    def rows(self, name):
        return [tuple(row.values()) for row in self.study.results[name].rows]


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    """/ leads into the core of /a, /b and /c, and to /tendril. /out and its /copy are reached from the core."""
    outside = Server({})
    escaped = HOSTILE.replace("<", "&lt;")
    dated = '<meta property="article:published_time" content="2001-02-03">'
    home = Server(
        {
            "/robots.txt": text_file("User-agent: *\nDisallow: /private"),
            "/": article("home", ["/a", "/tendril", "/gone", "/members", "/private", outside.url()]),
            "/a": article("a", ["/b", "/gone", "/lost", "/round"], head=dated),
            "/b": article("b", ["/old", "/a", "/b"]),
            "/c": article("c", ["/a", "/out", "/copy", outside.url()]),
            "/out": article("out"),
            "/copy": article("out"),
            "/tendril": f'<title>{escaped}</title><img src=x><a href="/gone">{escaped}</a>',
            "/members": Response("", 403),
            "/old": moved("/older"),
            "/older": moved("/c", 302),
            "/lost": moved("/nowhere"),
            "/round": moved("/about"),
            "/about": moved("/round"),
        }
    )
    island = Server({"/": article("island")})
    rig = Rig(tmp_path_factory.mktemp("lake"), [home.url(), island.url()]).run()
    for server in (home, island, outside):
        server.stop()
    return Web(rig, home, island, outside, study(rig.crawl))


def files_of(rig):
    return {path: path.stat().st_mtime_ns for path in Path(rig.lake.location).rglob("*")}


def test_pages_are_counted_by_site_and_by_what_they_are(web):
    ((size,),) = web.rig.sql("SELECT sum(bytes)::BIGINT FROM fetches WHERE kind = 'page' AND status = 200")
    assert web.rows("top_level_domains") == [("IP addresses", 8, size, 2, 1)]
    assert [row[:2] for row in web.rows("sites")] == [(web.home.host, 7), (web.island.host, 1)]
    assert web.rows("depths") == [("0", 2), ("1", 2), ("2", 1), ("3", 1), ("4", 2)]
    assert web.rows("sizes") == [("under 1 kB", 1), ("1 to 3 kB", 7)]
    assert web.rows("ages") == [("10 years or more", 1), ("no date", 7)]
    assert web.rows("duplicates") == [("original", 7), ("exact duplicate", 1)]
    assert web.rows("servers") == [("basehttp", 8)]
    assert web.rows("schemes") == [("HTTP", 8)]
    assert dict(web.rows("statuses")) == {"200": 8, "301": 4, "302": 1, "403": 1, "404": 2}
    assert web.rows("errors") == [("client_error", 3), ("redirect_loop", 1)]


def test_the_graph_goes_through_redirects_and_has_no_loops(web):
    assert web.study.bow_tie == BowTie(core=3, inward=1, outward=2, tendrils=1, islands=1)
    assert web.rows("in_degrees") == [("0", 2), ("1", 5), ("2 to 3", 1)]
    assert web.rows("out_degrees") == [("0", 4), ("1", 1), ("2 to 3", 3)]
    best = [(url, inlinks) for url, _, _, inlinks in web.rows("top_pages")[:2]]
    assert best == [(web.home.url("/c"), 1), (web.home.url("/a"), 3)]  # /c has its rank through two redirects
    arrows = [(arrow.source, arrow.target, arrow.links) for arrow in web.study.host_graph.arrows]
    assert arrows == [(web.home.host, web.outside.host, 2)]


def test_broken_links_are_told_from_unchecked_and_refused_ones(web):
    assert {(health, cause): links for health, cause, links, _ in web.rows("link_health")} == {
        ("working", None): 9,
        ("broken", "HTTP 404"): 4,
        ("broken", "redirect_loop"): 1,
        ("unclear", "HTTP 403"): 1,
        ("unchecked", "scope.stay_on"): 2,
        ("unchecked", "robots.txt"): 1,
    }
    at = web.home.url
    holders = {target: [page["url"] for page in pages] for target, _, _, pages in web.rows("broken_links")}
    assert holders == {
        at("/gone"): [at("/"), at("/a"), at("/tendril")],
        at("/lost"): [at("/a")],
        at("/round"): [at("/a")],
    }


def test_each_redirect_chain_is_listed_once(web):
    chains = [
        ([url.removeprefix(web.home.origin) for url in path], cause)
        for path, _, _, cause in web.rows("redirect_chains")
    ]
    assert chains == [
        (["/about", "/round", "/about"], "redirect_loop"),
        (["/old", "/older", "/c"], None),
        (["/lost", "/nowhere"], "HTTP 404"),
    ]


def test_pages_with_markup_faults_are_named(web):
    assert web.rows("faulty_pages") == [(web.home.url("/tendril"), ["no_doctype", "no_lang", "image_without_alt"])]


def test_the_file_stands_alone_and_shows_crawled_text_as_text(web, tmp_path):
    before, out = files_of(web.rig), tmp_path / "report.html"
    result = CliRunner().invoke(main, ["report", "test", "--out", str(out), "--lake", web.rig.lake.location])
    assert result.exit_code == 0, result.output
    html = out.read_text(encoding="utf-8")
    page = turbohtml.parse(html)
    assert not page.errors
    assert not page.select("script, img, link, iframe, [src]")
    assert not re.search(r"url\((?!#)|@import", html)
    assert [each.text for each in page.select("bdi")].count(HOSTILE) == 2
    assert set(re.findall(r"\w+\.sql", html)) == {path.name for path in QUERIES.iterdir()}
    assert files_of(web.rig) == before


def test_an_analyst_gets_the_same_rows_from_each_query_as_it_is(web):
    update_ranks(web.rig.crawl)
    with open_views(web.rig.lake) as views:
        for name in SHOWN:
            with user_query(views, query(f"query/report/{name}")) as result:
                rows, shown = result.read_all().to_pylist(), web.study.results[name].rows
            assert rows == ([pytest.approx(row) for row in shown] if name.startswith("top_") else shown), name


def test_a_crawl_with_no_pages_says_so(tmp_path):
    rig = Rig(tmp_path, ["http://127.42.0.1/"], scope__max_pages=0)
    assert rig.batch() is None
    assert "This crawl has no pages yet" in render_report(rig.lake, "test")
    with pytest.raises(UserError, match="no crawl called other"):
        render_report(rig.lake, "other")
