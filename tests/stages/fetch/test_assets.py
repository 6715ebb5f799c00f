import json
from collections import Counter

import pytest

from crawlhouse.config.deployment import Deployment
from crawlhouse.frontier.scope import MAX_REDIRECTS
from crawlhouse.lake.owners import local_owner
from crawlhouse.operations.purge import Target, preview_purge, purge
from crawlhouse.stages.check.trends import measure_trends
from crawlhouse.stages.fetch import fetch, recorder
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.plan import Idle
from crawlhouse.stages.revisit import revisit
from crawlhouse.web import warc
from harness import WARM, Rig
from loopback import NETWORK, SHELL, Response, article, moved, single_page_app, text_file
from traces import traces

DAY = 86400


def image(name, **headers):
    return Response(b"\x89PNG" + name.encode(), headers={"Content-Type": "image/png", **headers})


def css(text):
    return text_file(text, "text/css")


def showing(topic, *images, links=(), head=""):
    return article(topic, links, head=head, footer="".join(f'<img src="{each}">' for each in images))


def sheet(href):
    return f'<link rel="stylesheet" href="{href}">'


def keeping(location, *sites, **settings):
    return Rig(location, [site.url() for site in sites], fetch__assets=True, **settings)


def stored(rig):
    """Each asset's newest body, unless it has been erased."""
    bodies = {}
    rows = "SELECT url, warc_filename, warc_record_offset, warc_record_length FROM fetches WHERE kind = 'asset'"
    for url, key, *place in rig.sql(f"{rows} AND outcome = 'ok' AND warc_filename IS NOT NULL ORDER BY fetched_at"):
        member = rig.lake.store.get_range(key, *place)
        if member and (record := warc.load_record(member)).rec_type == "response":
            response = warc.response_of(record)
            assert response.url == url
            bodies[url] = response.body
    return bodies


def states(rig):
    return {url: (state, reason) for url, state, reason in rig.sql("SELECT url, state, reason FROM assets")}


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


def test_a_page_that_is_left_out_has_no_assets(serve, tmp_path):
    def page(name):
        return showing(name, f"/{name}.png", head=f'<meta name="robots" content="{name}">')

    pages = {f"/{name}": page(name) for name in ("noindex", "noarchive", "nofollow")}
    site = serve({"/": article("home", pages), **pages, ...: image("any")})
    rig = keeping(tmp_path, site).run()
    assert stored(rig).keys() == states(rig).keys() == {site.url("/noarchive.png"), site.url("/nofollow.png")}


def test_redirects_are_followed_and_every_chain_ends(serve, tmp_path):
    other = serve({"/there.css": css("p { background: url(beside.png) }"), "/beside.png": image("beside")})
    routes = {"/old.css": moved(other.url("/there.css")), "/ping": moved("/pong"), "/pong": moved("/ping")}
    routes |= {f"/{n}.css": css(f'@import "{n + 1}.css";') for n in range(50)}
    site = serve({"/": showing("home", "/ping", head=sheet("/old.css") + sheet("/0.css")), **routes})
    rig = keeping(tmp_path, site).run()
    assert max(Counter(site.pages_asked()).values()) == 1
    chain = {site.url(f"/{n}.css") for n in range(MAX_REDIRECTS + 1)}
    assert stored(rig).keys() == {other.url("/there.css"), other.url("/beside.png"), *chain}
    rows = "SELECT kind, redirect_to, page_url, warc_filename IS NOT NULL FROM fetches WHERE url = ?"
    assert rig.sql(rows, site.url("/old.css")) == [("asset", other.url("/there.css"), site.url(), True)]
    assert f"redirects to {other.url('/there.css')}" in rig.why(site.url("/old.css"))


def test_a_style_sheet_that_any_path_gives_is_no_trap(serve, tmp_path):
    routes = {"/s.css": css('@import "a/s.css";'), "/a/s.css": css('@import "b/s.css";'), "/a/b/s.css": css("")}
    anywhere = css('@import "parts/more.css"; p { background: url(../img/big/a.png) }')
    home = article("home", head=sheet("/s.css") + sheet("/style.php/v1/main"))
    site = serve({"/": home, "/sitemap.xml": None, **routes, ...: anywhere})
    keeping(tmp_path, site, fetch__max_assets=50).run()
    by_the_trap = ["/style.php/v1/main", "/style.php/v1/parts/more.css", "/style.php/img/big/a.png"]
    assert sorted(site.pages_asked()) == sorted(["/", *routes, *by_the_trap])


def test_a_url_can_be_a_page_and_an_asset(serve, tmp_path):
    notes = text_file("The notes of the harbour master, in plain words.")
    home = showing("home", "/photo.png", links=["/photo.png", "/notes"], head='<script src="/notes"></script>')
    site = serve({"/": home, "/photo.png": image("photo"), "/notes": notes})
    rig = keeping(tmp_path, site, extract__types=["html", "text"]).run()
    assert rig.texts().keys() == {site.url(), site.url("/notes")}
    assert stored(rig).keys() == {site.url("/photo.png"), site.url("/notes")}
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


def test_a_retried_fetch_goes_on_with_the_assets_that_are_left(serve, tmp_path, monkeypatch):
    names = [f"/{n}.png" for n in range(6)]
    site = serve({"/": showing("home", *names), **dict.fromkeys(names, image("a"))})
    rig, add = keeping(tmp_path, site, fetch__max_assets=5, politeness__delay=0.05), recorder.Recorder.add

    def crash(self, visit):
        if visit.queued.url == site.url("/3.png"):
            raise RuntimeError("killed")
        add(self, visit)

    with local_owner() as owner:
        ticket = rig.plan(owner)
        with monkeypatch.context() as patched, pytest.raises(RuntimeError):  # noqa: PT012
            patched.setattr(recorder, "SEGMENT_SECONDS", 0)
            patched.setattr(recorder.Recorder, "add", crash)
            fetch(rig.lake, ticket, 0, rig.deployment, warm=WARM)
        rig.finish(ticket)
    assert Counter(site.pages_asked()) == Counter(["/", *names[:5], "/3.png"])
    assert len(stored(rig.run())) == 5


def test_failures_are_retried_and_a_dead_host_is_given_up(serve, tmp_path, wait, no_brief_backoff):
    dead = serve({"/robots.txt": Response("", 503)})
    site = serve({"/": showing("home", "/a.png", dead.url("/b.png")), "/a.png": [Response("", 500), image("a")]})
    rig = keeping(tmp_path, site).run()
    assert states(rig) == {site.url("/a.png"): ("stored", None), dead.url("/b.png"): ("queued", None)}
    assert rig.sql("SELECT host, queued, reason FROM hosts WHERE failing") == [(dead.host, 1, "HTTP 503")]
    for _ in range(6):
        wait(2 * DAY)
        rig.run()
    assert states(rig)[dead.url("/b.png")] == ("failed", "robots.txt: HTTP 503")
    with local_owner() as owner:
        assert rig.plan(owner) == Idle(None)


def test_turning_it_on_fetches_the_stored_pages_once_more(serve, tmp_path):
    def home(request):
        is_known = "if-none-match" in request.headers
        return Response("", 304) if is_known else Response(showing("home", "/a.png"), headers={"ETag": '"1"'})

    site = serve({"/": home, "/a.png": image("a")})
    rig = Rig(tmp_path, [site.url()]).run()
    assert site.pages_asked() == ["/"]
    said = rig.command("run", rig.save(tmp_path), "--assets").stdout
    assert "Assets: 1 stored." in said
    assert "Nothing" not in said
    rig.set(fetch__assets=True, scope__exclude=["/other"]).run()
    assert site.pages_asked() == ["/", "/", "/a.png"]
    assert rig.column("SELECT change FROM changes") == ["added"]


def test_a_revisit_renews_assets_that_are_old_or_whose_page_changed(serve, tmp_path, wait):
    def tagged(request):
        return Response("", 304) if "if-none-match" in request.headers else image("tagged", ETag='"1"')

    def revisited():
        site.log.clear()
        revisit(rig.lake, rig.definition)
        rig.run()
        return sorted(site.pages_asked())

    routes = {"/tagged.png": tagged, "/s.css": css("p { background: url(deep.png) }"), "/deep.png": image("first")}
    site = serve({"/": showing("home", "/tagged.png", head=sheet("/s.css")), **routes})
    rig, everything = (
        keeping(tmp_path, site, revisit__max_interval="10d", revisit__budget=1000).run(),
        sorted(site.routes),
    )
    site.routes["/deep.png"] = image("second")
    wait(2 * DAY)
    assert revisited() == ["/"]
    wait(9 * DAY)
    assert revisited() == everything
    assert stored(rig)[site.url("/deep.png")] == image("second").body
    assert rig.column("SELECT count(warc_filename) FROM fetches WHERE kind = 'asset'") == [len(routes) + 1]
    site.routes["/"] = showing("rewritten", "/tagged.png")
    wait(2 * DAY)
    assert revisited() == ["/", "/tagged.png"]
    site.log.clear()
    rig.revisit_all()
    assert site.pages_asked() == ["/", "/tagged.png"]


def test_a_shared_asset_is_still_renewed_when_its_first_seed_has_left(serve, tmp_path):
    cdn = serve({"/logo.png": [image("old"), image("new")]})
    first, second = (serve({"/": showing(n, cdn.url("/logo.png"))}) for n in range(2))
    rig = keeping(tmp_path, first).run().set(seeds=[second.url()]).run()
    assert stored(rig.revisit_all()) == {cdn.url("/logo.png"): image("new").body}


def test_a_purge_erases_a_pages_own_assets_and_keeps_the_shared_ones(serve, tmp_path):
    routes = {"/s.css": css("p { background: url(paper.png) }"), "/paper.png": image("paper")}
    routes |= {"/own.css": css("p { background: url(face.png) }"), "/face.png": image("Zanzibar")}
    first = article("first", ["/second"], head=sheet("/s.css") + sheet("/own.css"))
    site = serve({"/first": first, "/second": article("second", head=sheet("/s.css")), **routes})
    rig = Rig(tmp_path, [site.url("/first")], fetch__assets=True, scope__stay_on="host").run()
    rig.definition = rig.definition.model_copy(update={"seeds": (site.url("/second"),)})
    target = Target("url", site.url("/first"))
    assert preview_purge(rig.crawl, target).counts["raw_bodies"] == 3
    purge(rig.crawl, target, author="tester")
    assert stored(rig).keys() == states(rig).keys() == {site.url("/s.css"), site.url("/paper.png")}
    owners = "SELECT page_url FROM fetches WHERE kind = 'asset' UNION SELECT page_url FROM assets"
    assert rig.column(owners) == [site.url("/second")]
    assert traces(rig, "Zanzibar") == traces(rig, "face.png") == []

    purge(rig.crawl, Target("url", site.url("/paper.png")), author="tester")
    site.log.clear()
    site.routes["/second"] = showing("edited", "/paper.png", head=sheet("/s.css"))
    assert stored(rig.revisit_all()).keys() == {site.url("/s.css")}
    assert site.pages_asked() == ["/second", "/s.css"]
    assert [key for key in traces(rig, site.url("/paper.png")) if not key.startswith("changes/")] == []


def test_retention_keeps_what_live_pages_need_and_an_expired_asset_comes_back(serve, tmp_path, wait):
    def tagged(request):
        return Response("", 304) if "if-none-match" in request.headers else image(request.path, ETag='"1"')

    routes = {"/s.css": css("p { background: url(deep.png) }"), "/hop.png": moved("/end.png"), ...: tagged}
    site = serve({"/": showing("home", "/hop.png", "/v1.png", links=["/other"], head=sheet("/s.css")), **routes})
    site.routes |= {"/other": showing("other", "/other.png"), "/sitemap.xml": None}
    rig = keeping(tmp_path, site, retention__raw_bodies="7d").run()
    site.routes["/"] = site.routes["/"].replace("v1", "v2")  # which gives no new version
    site.routes["/other"] = Response("", 410)
    rig.revisit_all()
    wait(8 * DAY)
    maintain(rig.lake, "test")
    assert stored(rig).keys() == set(map(site.url, ["/s.css", "/deep.png", "/end.png", "/v1.png", "/v2.png"]))
    site.routes["/other"] = showing("other", "/other.png")
    assert site.url("/other.png") in stored(rig.revisit_all())


def test_assets_do_not_dilute_the_error_rate(tmp_path):
    counts = {"requests": 5000, "asset_requests": 4800, "errors": 190, "documents": 0, "duplicates": 0, "removed": 0}
    (result,) = measure_trends(counts, [], Rig(tmp_path, ["https://example.org/"]).definition.quality)
    assert "95.0% of 200 requests" in result.finding.detail


def test_a_rendered_pages_requests_and_images_are_kept_unless_it_is_left_out(serve, tmp_path):
    routes = single_page_app(["tides", "hidden"], script='import("/chunk.js")')
    routes["/api/tides"] = showing("tides", "/tides.png")
    routes["/api/hidden"] = showing("Zanzibar", "/hidden.png", head='<meta name="robots" content="noindex">')
    site = serve({**routes, "/chunk.js": text_file("1", "text/javascript"), "/tides.png": image("tides")})
    rig = keeping(tmp_path, site, render="auto").run()
    kept = ["/app.js", "/chunk.js", "/api/home", "/api/tides", "/tides.png"]
    assert stored(rig).keys() == set(map(site.url, kept))
    assert max(Counter(site.pages_asked()).values()) == 1
    assert traces(rig, "Zanzibar") == []
    records = "SELECT count(warc_filename) FROM fetches WHERE kind = 'asset'"
    assert rig.revisit_all().column(records) == [len(kept)]
    rig.set(retention__raw_bodies=0.001).revisit_all()
    maintain(rig.lake, "test")
    assert stored(rig).keys() == set(map(site.url, kept))


def test_what_a_rendered_page_asks_for_is_not_stored_if_it_is_excluded_or_opts_out(serve, tmp_path):
    asked = {"/track": text_file("1"), "/noai": image("noai", **{"X-Robots-Tag": "noai", "Content-Type": "text/plain"})}
    routes = single_page_app(script='fetch("/track"); fetch("/noai")')
    routes["/.well-known/tdmrep.json"] = text_file('[{"location": "/app.js", "tdm-reservation": 1}]')
    site = serve(routes | asked)
    rig = keeping(tmp_path, site, render="auto", scope__exclude=["/track"], extract__skip_opted_out=True).run()
    assert asked.keys() < set(site.pages_asked())
    assert stored(rig).keys() == {site.url("/api/home")}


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


def test_a_cdn_can_lend_scripts_to_two_shards_and_have_assets_too(serve, tmp_path):
    cdn = serve({"/app.js": single_page_app()["/app.js"], "/logo.png": image("logo")})
    shell = SHELL.replace("/app.js", cdn.url("/app.js"))
    sites = [serve({"/": shell, "/api/home": showing(n, cdn.url("/logo.png"))}) for n in range(2)]
    rig = keeping(tmp_path, *sites, render="auto", batch__shards=2).run()
    assert states(rig) == dict.fromkeys([cdn.url("/app.js"), cdn.url("/logo.png")], ("stored", None))
    assert cdn.pages_asked().count("/logo.png") == 1
    sites[1].routes["/api/home"] = showing("rewritten", cdn.url("/logo.png"))
    assert "rewritten" in rig.revisit_all().texts()[sites[1].url()]


def test_rendering_and_assets_can_be_turned_on_together(serve, tmp_path):
    site = serve({**single_page_app(), "/api/home": showing("tides", "/a.png"), "/a.png": image("a")})
    rig = Rig(tmp_path, [site.url()]).run().set(render="auto", fetch__assets=True).run()
    assert "tides" in rig.texts()[site.url()]
    assert site.pages_asked() == ["/", "/", "/app.js", "/api/home", "/a.png"]
