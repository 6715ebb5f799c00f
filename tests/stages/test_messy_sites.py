"""Badly kept sites, a host each, in one crawl."""

import json

import pytest

from harness import Rig
from loopback import Raw, Response, Server, article, moved, text_file


def behind_a_cookie(topic):
    return lambda request: article(topic) if "pass=1" in request.headers.get("cookie", "") else moved("/gate", 302)


def number_in(request):
    return int(request.path.rpartition("=")[2])


def urlset(request, *paths):
    entries = "".join(f"<url><loc>http://{request.headers['host']}{path}</loc></url>" for path in paths)
    return text_file(f"<urlset>{entries}</urlset>", "application/xml")


def frameset(*frames):
    return "<html><frameset>" + "".join(f'<frame src="{frame}">' for frame in frames) + "</frameset></html>"


SITES = {
    "cookie": {"/": behind_a_cookie("inside"), "/gate": moved("/", 302, **{"Set-Cookie": "pass=1"})},
    "loop": {"/": moved("/a"), "/a": moved("/")},
    "endless": {"/": moved("/?n=1"), ...: lambda request: moved(f"/?n={number_in(request) + 1}")},
    "refresh": {"/": '<meta http-equiv="refresh" content="0; url=/new">', "/new": article("new")},
    "cut": {"/": [Raw([b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n<html>cut"]), article("whole")]},
    "noindex": {"/": article("hidden", ["/on"], head='<meta name="robots" content="noindex">'), "/on": article("on")},
    "nofollow": {"/": article("home").replace("<nav>", '<nav><a rel="nofollow" href="/paid">ad</a>')},
    "sitemap": {
        "/": article("home"),
        "/sitemap.xml": lambda request: urlset(request, "/lone"),
        "/lone": article("lone"),
    },
    "no sitemap": {"/": article("home"), "/sitemap.xml": article("soft 404")},
    "sitemap as seed": {"/": lambda request: urlset(request, "/listed"), "/listed": article("listed")},
    "feed": {
        "/": article("home", head='<link rel="alternate" type="application/rss+xml" href="/feed">'),
        "/feed": lambda request: (
            f"<rss><channel><item><link>http://{request.headers['host']}/news</link></item></channel></rss>"
        ),
        "/news": article("news"),
    },
    "calendar": {
        "/": article("home", ["/cal?m=0"]),
        "/sitemap.xml": None,
        "/.well-known/tdmrep.json": None,
        ...: lambda request: article("no events", [f"/cal?m={number_in(request) + step}" for step in (1, -1, 12)]),
    },
    "archive": {
        "/": article("home", ["/list?page=1"]),
        **{f"/list?page={n}": article("the archive", [f"/list?page={n + 1}", f"/post/{n}"]) for n in range(1, 41)},
        **{f"/post/{n}": article(f"post {n}") for n in range(1, 41)},
    },
    "frames": {
        "/": frameset("/left", "/rest"),
        "/rest": frameset("/right", "/"),
        "/left": article("port"),
        "/right": article("starboard"),
    },
    "opt-outs": {
        "/robots.txt": text_file("User-agent: *\nContent-Signal: ai-train=no\nAllow: /"),
        "/.well-known/tdmrep.json": text_file(json.dumps([{"location": "/a", "tdm-reservation": 1}])),
        "/": article("home", ["/a"], head='<meta name="robots" content="noai">'),
        "/a": article("reserved"),
    },
    "video": {"/": article("home", ["/clip"]), "/clip": Response(b"\0" * 9999, headers={"Content-Type": "video/mp4"})},
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    sites = {name: Server(dict(routes)) for name, routes in SITES.items()}
    rig = Rig(tmp_path_factory.mktemp("lake"), [site.url() for site in sites.values()])
    yield rig.run(), sites
    for site in sites.values():
        site.stop()


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("cookie", {"/": "inside"}),
        ("loop", {}),
        ("endless", {}),
        ("refresh", {"/new": "new"}),
        ("cut", {"/": "whole"}),
        ("noindex", {"/on": "on"}),
        ("sitemap", {"/": "home", "/lone": "lone"}),
        ("no sitemap", {"/": "home"}),
        ("sitemap as seed", {"/listed": "listed"}),
        ("feed", {"/": "home", "/news": "news"}),
        ("frames", {"/": "starboard", "/rest": "starboard", "/left": "port", "/right": "starboard"}),
        ("video", {"/": "home"}),
    ],
)
def test_what_is_stored(crawl, name, stored):
    rig, sites = crawl
    texts = dict(rig.sql("SELECT url, text FROM pages WHERE host = ?", sites[name].host))
    assert set(texts) == {sites[name].url(path) for path in stored}
    assert all(f"all about {topic}" in texts[sites[name].url(path)] for path, topic in stored.items())


@pytest.mark.parametrize(
    ("name", "path", "reason"),
    [
        ("loop", "/a", "redirect_loop"),
        ("endless", "/?n=11", "too many redirects"),
        ("noindex", "/", "noindex"),
        ("nofollow", "/paid", "nofollow"),
        ("video", "/clip", "video/mp4"),
    ],
)
def test_what_is_not_stored_has_a_reason(crawl, name, path, reason):
    rig, sites = crawl
    assert reason in rig.why(sites[name].url(path))


def test_a_trap_is_cut_off_and_a_long_archive_is_not(crawl):
    rig, sites = crawl
    assert len(sites["calendar"].pages_asked()) < 60
    assert rig.sql("SELECT host, traps FROM hosts WHERE len(traps) > 0") == [(sites["calendar"].host, ["/cal?m=*"])]
    assert set(SITES["archive"]) <= set(sites["archive"].pages_asked())


def test_opt_outs_are_recorded(crawl):
    rig, sites = crawl
    site = sites["opt-outs"]
    marked = dict(rig.sql("SELECT url, opt_outs FROM pages WHERE len(opt_outs) > 0"))
    assert marked == {site.url(): ["content-signal", "noai"], site.url("/a"): ["content-signal", "tdmrep"]}


def test_opted_out_pages_can_be_left_out_and_selectors_choose_the_text(serve, tmp_path):
    site = serve({"/": article("private", ["/a"], head='<meta name="robots" content="noai">'), "/a": article("a")})
    rig = Rig(tmp_path, [site.url()], extract__skip_opted_out=True, sites={site.host: {"keep": "footer"}}).run()
    assert rig.texts() == {site.url("/a"): "Small print"}
    assert "extract.skip_opted_out" in rig.why(site.url())


def test_a_frameset_gets_the_text_of_frames_that_later_batches_fetch(serve, tmp_path):
    site = serve({"/": frameset("/left", "/right"), "/left": article("port"), "/right": article("starboard")})
    rig = Rig(tmp_path, [site.url()], scope__max_pages=2).run()
    assert "starboard" not in rig.texts()[site.url()]
    texts = rig.set(scope__max_pages=None).run().texts()
    assert texts[site.url()] == texts[site.url("/left")] + "\n\n" + texts[site.url("/right")]


def test_a_page_that_hangs_its_parser_costs_one_row(serve, tmp_path):
    site = serve(
        {
            "/": article("home", ["/huge", "/fine"]),
            "/huge": "<html>" + "<a href=x>1</a>" * 1_000_000,
            "/fine": article("b"),
        }
    )
    rig = Rig(tmp_path, [site.url()], extract__timeout=0.25).run()
    assert set(rig.texts()) == {site.url(), site.url("/fine")}
    assert "timed out" in rig.why(site.url("/huge"))


def test_a_header_for_another_crawler_does_not_hide_one_for_all(serve, tmp_path):
    head = b"HTTP/1.0 200 OK\r\nX-Robots-Tag: otherbot: nofollow\r\nX-Robots-Tag: noindex\r\n\r\n"
    site = serve({"/": Raw([head + article("home", ["/a"]).encode()]), "/a": article("a")})
    assert list(Rig(tmp_path, [site.url()]).run().texts()) == [site.url("/a")]
