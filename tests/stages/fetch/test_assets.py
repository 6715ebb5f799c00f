"""Which assets are fetched, and how."""

import json
from collections import Counter

import pytest

from asset_sites import css, image, keeping, sheet, showing, states, stored
from crawlhouse.config.deployment import Deployment
from crawlhouse.frontier.scope import MAX_REDIRECTS
from crawlhouse.lake.owners import local_owner
from crawlhouse.stages.check.trends import measure_trends
from crawlhouse.stages.fetch import dispatcher, recorder
from crawlhouse.stages.plan import Idle
from harness import Rig
from loopback import NETWORK, Response, Server, article, moved, text_file

DAY = 86400


def test_assets_are_fetched_once_after_the_pages_and_within_the_delay(serve, location):
    head = sheet("/css/main.css?v=2") + '<script src="/app.js?utm_source=x"></script>'
    picture = '<img src="/small.png" srcset="/large.png 2x">'
    pages = {"/": article("home", ["/a", "/b"], head=head, footer=picture)}
    pages |= {path: showing(path, "/small.png", head=head) for path in ("/a", "/b")}
    assets = {
        "/css/main.css?v=2": css('@import "more.css"; p { background: url(../small.png) }'),
        "/css/more.css": css('@import "main.css?v=2"; @font-face { src: url(serif.woff2) }'),
        "/css/serif.woff2": text_file("wOF2", "font/woff2"),
        "/app.js": text_file("go()", "text/javascript"),
        "/small.png": image("small"),
        "/large.png": image("large"),
    }
    site = serve(pages | assets)
    rig = keeping(location, site, politeness__delay=0.05, scope__max_pages=3, scope__max_depth=1).run()

    asked = site.pages_asked()
    assert (set(asked[:3]), sorted(asked[3:])) == (pages.keys(), sorted(assets))
    assert site.least_pause() >= 0.05
    expected = {site.url(path): answer.body for path, answer in assets.items()}
    assert stored(rig) == {url: body if isinstance(body, bytes) else body.encode() for url, body in expected.items()}
    assert rig.texts().keys() == set(map(site.url, pages))
    assert rig.column("SELECT asset_requests FROM batches") == [len(assets)]
    assert rig.column("SELECT DISTINCT target FROM links") == [site.url("/a"), site.url("/b")]
    assert "Stored as an asset" in (why := rig.why(site.url("/css/serif.woff2")))
    assert f"First needed by {site.url()}" in why


def test_one_shard_asks_a_cdn_for_all_within_its_robots_txt_and_without_any_secret(serve, tmp_path):
    rules = text_file("User-agent: *\nDisallow: /private\nCrawl-delay: 0.1\nSitemap: /sitemap.xml")
    cdn = serve({"/robots.txt": rules, "/site.css": css("p { background: url(paper.png) }"), ...: image("any")})
    names = [cdn.url("/shared.png"), cdn.url("/private.png")]
    sites = [serve({"/": showing(n, *names, cdn.url(f"/{n}.png"), head=sheet(cdn.url("/site.css")))}) for n in range(2)]
    rig = keeping(tmp_path, *sites, batch__shards=2, sites={cdn.host: {"secrets": ["key"]}})
    secrets = json.dumps({"key": {"origin": cdn.origin, "headers": {"X-Key": "only-for-its-own-pages"}}})
    rig.deployment = Deployment(lake=str(tmp_path), allow_networks=NETWORK, secrets=secrets)
    rig.batch()
    assert cdn.log == []
    assert states(rig)[cdn.url("/shared.png")] == ("queued", None)
    rig.run()

    paths = ["/0.png", "/1.png", "/paper.png", "/shared.png", "/site.css"]
    assert sorted(request.path for request in cdn.log) == sorted(["/robots.txt", *paths])
    assert cdn.least_pause() >= 0.1
    assert [request.path for request in cdn.log[1:] if "x-key" in request.headers] == []
    assert stored(rig).keys() == set(map(cdn.url, paths))
    assert "robots.txt disallows it" in rig.why(cdn.url("/private.png"))


def test_what_may_not_be_kept_is_named_with_its_reason(serve, tmp_path):
    guarded = serve({...: image("guarded")}, address="127.43.0.1")
    routes = {
        "/big.png": image("x" * 5000),
        "/login.png": article("login"),
        "/sorry.png": "<h1>Not found</h1>",
        "/mislabelled.png": Response(b"\x89PNG"),
        "/film": text_file("film", "video/mp4"),
        "/noai.png": image("noai", **{"X-Robots-Tag": "noai"}),
        "/unlisted.png": image("unlisted", **{"X-Robots-Tag": "noindex"}),
        "/track.gif": image("track"),
    }
    site = serve({"/": showing("home", *routes, "/gone.png", guarded.url("/a.png")), **routes})
    settings = {"fetch__max_bytes": 4000, "scope__exclude": ["/track"], "extract__skip_opted_out": True}
    rig = keeping(tmp_path, site, **settings).run()
    assert states(rig) == {
        site.url("/big.png"): ("failed", "too_large"),
        site.url("/login.png"): ("skipped", "unwanted_type"),
        site.url("/sorry.png"): ("skipped", "unwanted_type"),
        site.url("/mislabelled.png"): ("stored", None),
        site.url("/film"): ("skipped", "unwanted_type"),
        site.url("/noai.png"): ("skipped", "opted_out"),
        site.url("/unlisted.png"): ("stored", None),
        site.url("/track.gif"): ("skipped", "scope.exclude"),
        site.url("/gone.png"): ("failed", "client_error (404)"),
        guarded.url("/a.png"): ("blocked", "CRAWLHOUSE_ALLOW_NETWORKS"),
    }
    assert stored(rig).keys() == {site.url("/mislabelled.png"), site.url("/unlisted.png")}
    assert (guarded.log, "/track.gif" in site.pages_asked()) == ([], False)
    assert rig.column("SELECT errors FROM batches") == [0, 0]
    assert site.url("/track.gif") in stored(rig.set(scope__exclude=[]).run())


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One crawl with a host for each of the next tests, and those hosts by name."""
    pages = {
        f"/{name}": showing(name, f"/{name}.png", head=f'<meta name="robots" content="{name}">')
        for name in ("noindex", "noarchive", "nofollow")
    }
    other = Server({"/there.css": css("p { background: url(beside.png) }"), "/beside.png": image("beside")})
    routes = {
        "directives": {"/": article("directives", pages), **pages, ...: image("any")},
        "chains": {
            "/": showing("chains", "/ping", head=sheet("/old.css") + sheet("/0.css")),
            "/old.css": moved(other.url("/there.css")),
            "/ping": moved("/pong"),
            "/pong": moved("/ping"),
            **{f"/{n}.css": css(f'@import "{n + 1}.css";') for n in range(50)},
        },
        "trap": {
            "/": article("trap", head=sheet("/s.css") + sheet("/style.php/v1/main")),
            "/sitemap.xml": None,
            "/s.css": css('@import "a/s.css";'),
            "/a/s.css": css('@import "b/s.css";'),
            "/a/b/s.css": css(""),
            ...: css('@import "parts/more.css"; p { background: url(../img/big/a.png) }'),
        },
        "both": {
            "/": showing("both", "/photo.png", links=["/photo.png", "/notes"], head='<script src="/notes"></script>'),
            "/photo.png": image("photo"),
            "/notes": text_file("The notes of the harbour master, in plain words."),
        },
    }
    sites = {name: Server(each) for name, each in routes.items()}
    rig = keeping(tmp_path_factory.mktemp("lake"), *sites.values(), fetch__max_assets=200).run()
    yield rig, sites | {"other": other}
    for site in (*sites.values(), other):
        site.stop()


def paths_on(site, urls):
    return {url.removeprefix(site.origin) for url in urls if url.startswith(site.url())}


def test_a_page_that_is_left_out_has_no_assets(shared):
    rig, sites = shared
    site = sites["directives"]
    assert paths_on(site, stored(rig)) == paths_on(site, states(rig)) == {"/noarchive.png", "/nofollow.png"}


def test_redirects_are_followed_and_every_chain_ends(shared):
    rig, sites = shared
    site, other, kept = sites["chains"], sites["other"], stored(rig)
    assert max(Counter(site.pages_asked()).values()) == 1
    assert paths_on(site, kept) == {f"/{n}.css" for n in range(MAX_REDIRECTS + 1)}
    assert paths_on(other, kept) == {"/there.css", "/beside.png"}
    rows = "SELECT kind, redirect_to, page_url, warc_filename IS NOT NULL FROM fetches WHERE url = ?"
    assert rig.sql(rows, site.url("/old.css")) == [("asset", other.url("/there.css"), site.url(), True)]
    assert f"redirects to {other.url('/there.css')}" in rig.why(site.url("/old.css"))


def test_a_style_sheet_that_any_path_gives_is_no_trap(shared):
    _, sites = shared
    by_the_trap = ["/style.php/v1/main", "/style.php/v1/parts/more.css", "/style.php/img/big/a.png"]
    assert sorted(sites["trap"].pages_asked()) == sorted(["/", "/s.css", "/a/s.css", "/a/b/s.css", *by_the_trap])


def test_a_url_can_be_a_page_and_an_asset(shared):
    rig, sites = shared
    site = sites["both"]
    assert paths_on(site, rig.texts()) == {"/", "/notes"}
    assert paths_on(site, stored(rig)) == {"/photo.png", "/notes"}
    assert rig.why(site.url("/photo.png")).startswith("Stored as an asset")
    assert "It is an asset too" in rig.why(site.url("/notes"))


def test_the_budget_holds_across_shards_and_batches_and_can_be_raised(serve, tmp_path):
    sites = [
        serve({"/": showing(n, *(f"/{k}.png" for k in range(many))), ...: image("a")}) for n, many in enumerate((1, 9))
    ]
    rig = keeping(tmp_path, *sites, fetch__max_assets=6, batch__shards=2).run()
    assert Counter(states(rig).values()) == {("stored", None): 6, ("capped", "fetch.max_assets"): 4}
    assert sum(len(site.pages_asked()) for site in sites) == 2 + 6
    assert len(stored(rig.set(fetch__max_assets=None).run())) == 10


def test_what_a_slice_leaves_is_fetched_later_unless_the_setting_is_off(serve, tmp_path):
    names = [f"/{n}.png" for n in range(12)]
    site = serve({"/": showing("home", *names), **dict.fromkeys(names, image("a"))})
    rig = keeping(tmp_path, site, batch__duration=1, politeness__delay=0.15)
    while not rig.texts():
        rig.batch()
    assert len(stored(rig)) < len(names)
    assert rig.column("SELECT status FROM hosts") == ["waiting"]
    assert rig.set(fetch__assets=False).batch() is None
    assert len(stored(rig.set(fetch__assets=True).run())) == len(names)
    assert sorted(site.pages_asked()) == sorted(["/", *names])
    assert rig.column("SELECT status FROM hosts") == ["exhausted"]


def test_a_retried_fetch_goes_on_with_the_assets_that_are_left(serve, tmp_path):
    names = [f"/{n}.png" for n in range(6)]
    site = serve({"/": showing("home", *names), **dict.fromkeys(names, image("a"))})
    rig, add = keeping(tmp_path, site, fetch__max_assets=5, politeness__delay=0.05), recorder.Recorder.add

    def crash(self, visit):
        if visit.queued.url == site.url("/3.png"):
            raise RuntimeError("killed")
        add(self, visit)

    rig.batch_with_crash(crash)
    assert Counter(site.pages_asked()) == Counter(["/", *names[:5], "/3.png"])
    assert len(stored(rig.run())) == 5


def test_failures_are_retried_and_a_dead_host_is_given_up(serve, tmp_path, wait, no_brief_backoff, monkeypatch):
    monkeypatch.setattr(dispatcher, "TRIES_FOR_ASSETS", dispatcher.TRIES + 2)
    dead = serve({"/robots.txt": Response("", 503)})
    site = serve({"/": showing("home", "/a.png", dead.url("/b.png")), "/a.png": [Response("", 500), image("a")]})
    rig = keeping(tmp_path, site).run()
    assert states(rig) == {site.url("/a.png"): ("stored", None), dead.url("/b.png"): ("queued", None)}
    assert rig.sql("SELECT host, queued, reason FROM hosts WHERE failing") == [(dead.host, 1, "HTTP 503")]
    for _ in range(2):
        wait(2 * DAY)
        rig.run()
    assert states(rig)[dead.url("/b.png")] == ("failed", "robots.txt: HTTP 503")
    with local_owner() as owner:
        assert rig.plan(owner) == Idle(None)


def test_a_block_that_begins_among_the_assets_loses_none(serve, tmp_path, wait, no_brief_backoff):
    def answer(request):
        if len(site.pages_asked()) > 3 and is_blocking:
            return Response("", 403)
        return showing("home", *names, *map(bucket.url, names)) if request.path == "/" else image("a")

    names, is_blocking = [f"/{n}.png" for n in range(30)], True
    bucket = serve({...: Response("", 403), names[-1]: image("last")})
    site = serve({...: answer, "/sitemap.xml": None, "/.well-known/tdmrep.json": None})
    rig = keeping(tmp_path, site).run()
    assert len(site.pages_asked()) < 20
    assert bucket.url(names[-1]) in stored(rig)
    is_blocking = False
    wait(DAY)
    assert stored(rig.run()).keys() == {*map(site.url, names), bucket.url(names[-1])}


def test_assets_do_not_dilute_the_error_rate(tmp_path):
    counts = {"requests": 5000, "asset_requests": 4800, "errors": 190, "documents": 0, "duplicates": 0, "removed": 0}
    (result,) = measure_trends(counts, [], Rig(tmp_path, ["https://example.org/"]).definition.quality)
    assert "95.0% of 200 requests" in result.finding.detail
