"""What a crawl stores of pages that a real browser runs."""

import gzip
import io
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from crawlhouse.errors import UserError
from crawlhouse.operations.purge import Target, purge
from harness import Rig
from loopback import SHELL, Response, article, moved, single_page_app


def inline(script, head=""):
    return f'<!DOCTYPE html><title>App</title>{head}<div id="root"></div><script>{script}</script>'


def outcomes(rig, url):
    return [row[0] for row in rig.sql("SELECT outcome FROM fetches WHERE url = ? ORDER BY fetched_at", url)]


def warc_bytes(rig):
    return [path.read_bytes() for path in Path(rig.lake.location).rglob("*.warc.gz")]


def test_only_shells_are_rendered_unless_a_site_says_always(tmp_path, serve):
    script = "<script>onload = () => document.querySelector('article p').append(' Addedword.')</script>"
    app, static, always = serve(single_page_app(["one"])), *(serve({"/": article(n, head=script)}) for n in "ab")
    sites = {always.host: {"render": "always"}}
    rig = Rig(tmp_path, [app.url(), static.url(), always.url()], render__when="auto", sites=sites).run()
    texts = rig.texts()
    assert "all about one" in texts[app.url("/one")]
    assert "Addedword" in texts[always.url()]
    assert "Addedword" not in texts[static.url()]
    assert rig.column("SELECT url FROM pages WHERE NOT rendered") == [static.url()]
    assert sorted(app.pages_asked()) == ["/", "/api/home", "/api/one", "/app.js", "/one"]
    assert rig.sql("SELECT page_url FROM fetches WHERE kind = 'asset' AND url LIKE '%/api/one'") == [(app.url("/one"),)]
    assert rig.column("SELECT url FROM urls WHERE url LIKE '%/api/%'") == []


def test_a_missing_browser_is_refused_before_anything_is_fetched(tmp_path, serve):
    site = serve(single_page_app())
    rig = Rig(tmp_path, [site.url()], render__when="auto")
    rig.deployment = rig.deployment.model_copy(update={"browser": str(tmp_path / "absent")})
    with pytest.raises(UserError, match="CRAWLHOUSE_BROWSER"):
        rig.run()
    assert site.log == []


def test_the_response_and_the_dom_are_stored_read_again_and_purged(tmp_path, serve):
    site = serve(single_page_app(["secretword", "other"], "#/"))
    rig, url = Rig(tmp_path, [site.url()], render__when="auto").run(), site.url("/#/secretword")
    (warc,) = warc_bytes(rig)
    records = [(each.rec_type, each.rec_headers) for each in ArchiveIterator(io.BytesIO(warc))]
    place = next(n for n, (_, headers) in enumerate(records) if headers["WARC-Target-URI"] == url)
    (first_type, response), (second_type, dom) = records[place - 1 : place + 1]
    assert (first_type, second_type, response["WARC-Target-URI"]) == ("response", "conversion", site.url())
    assert dom["WARC-Refers-To"] == response["WARC-Record-ID"]

    asked = len(site.log)
    rig.set(extract__chunks={"size": 500}, extract__records={"last": {"fields": {"line": "p:last-child"}}}).reextract()
    assert rig.column("SELECT line FROM records_last WHERE url = ?", url) == [
        "This page is all about secretword today."
    ]
    assert len(rig.sql("FROM chunks WHERE url = ?", url)) > 1
    assert rig.column("SELECT DISTINCT rendered FROM pages") == [True]
    assert len(site.log) == asked

    for _ in range(2):  # a repeat searches the WARC files themselves
        purge(rig.crawl, Target.typed("url", url, rig.crawl), author="ada")
    stored = gzip.decompress(b"".join(warc_bytes(rig)))
    assert b"all about secretword" not in stored
    assert b"all about other" in stored
    assert rig.sql("FROM fetches WHERE url LIKE '%secretword%' OR page_url LIKE '%secretword%'") == []


def test_a_revisit_sees_new_data_and_keeps_a_page_whose_request_fails(tmp_path, serve, no_brief_backoff):
    tracker = serve({...: Response("", 500)})
    routes = single_page_app(["fresh", "down", "same"], script=f"fetch('{tracker.url('/t')}').catch(() => {{}})")
    for path in ("/", "/fresh", "/down", "/same"):
        routes[path] = lambda r: Response(SHELL, 304 if "if-none-match" in r.headers else 200, {"ETag": '"1"'})
    site = serve(routes)
    rig = Rig(tmp_path, [site.url()], render__when="auto").run()
    assert len(rig.texts()) == 4
    site.routes |= {"/api/fresh": article("news", text=["Now it is short."]), "/api/down": Response("", 500)}
    rig.revisit_all()
    assert rig.sql("SELECT url, reason FROM changes WHERE change <> 'added'") == [(site.url("/fresh"), "text")]
    assert "all about down" in rig.texts()[site.url("/down")]
    assert outcomes(rig, site.url("/down")) == ["ok", *["render_incomplete"] * 3]
    assert f"{site.url('/api/down')}: HTTP 500" in rig.why(site.url("/down"))


def test_switching_rendering_on_is_no_change_of_the_site(tmp_path, serve):
    site = serve(single_page_app())
    rig = Rig(tmp_path, [site.url()]).run()
    assert (rig.texts(), site.pages_asked()) == ({site.url(): ""}, ["/"])
    rig.set(render__when="auto").revisit_all()
    assert rig.last_changes() == {site.url(): ("changed", "reextracted")}
    assert "all about home" in rig.texts()[site.url()]


def test_scripts_can_redirect_and_hang_but_not_lift_a_noindex(tmp_path, serve):
    fill = "root.innerHTML = '<p>Some words</p><a href=/behind>on</a>';"
    routes = {
        "/": article("home", ["/away", "/endless", "/hidden", "/old"]),
        "/away": inline("location = '/' + 'target'"),
        "/endless": inline("for (;;);"),
        "/hidden": inline(f"{fill} document.querySelector('meta').remove()", '<meta name="robots" content="noindex">'),
        "/old": inline("root.innerHTML = '<p>See</p><a href=/docs#/guide>the guide</a>'"),
        "/docs": moved("/docs/"),
        "/docs/": inline("root.innerHTML = `<p>The route is ${location.hash}</p>`"),
        "/target": article("target"),
        "/behind": article("behind"),
    }
    site = serve(routes)
    rig = Rig(tmp_path, [site.url()], render={"when": "auto", "timeout": 8}).run()
    assert set(rig.texts()) == {site.url(path) for path in ("/", "/target", "/behind", "/old", "/docs/#/guide")}
    assert outcomes(rig, site.url("/away")) == ["redirect"]
    assert outcomes(rig, site.url("/endless")) == ["render_failed"]
    assert "noindex" in rig.why(site.url("/hidden"))


def test_a_page_that_the_slice_has_no_time_for_waits_for_the_next(tmp_path, serve):
    site = serve(single_page_app())
    rig = Rig(tmp_path, [site.url()], render__when="auto", batch__duration=4, scope__sitemaps=False)
    site.routes["/robots.txt"] = Response("User-agent: *\nCrawl-delay: 1.5", headers={"Content-Type": "text/plain"})
    rig.batch()
    assert (rig.texts(), outcomes(rig, site.url())) == ({}, ["render_postponed"])
    assert rig.sql("SELECT errors FROM batches") == [(0,)]
    rig.set(batch__duration=60).run()
    assert "all about home" in rig.texts()[site.url()]


def test_a_good_page_outlasts_a_rendering_that_spoils_it(tmp_path, serve, no_brief_backoff):
    wipe = "<script>fetch('/api').catch(() => document.body.innerHTML = 'Application error')</script>"
    closed = Response("User-agent: *\nDisallow: /api", headers={"Content-Type": "text/plain"})
    hydrated = serve({"/": article("hydrated", head=wipe), "/robots.txt": closed})
    emptied, rebuilt = serve(single_page_app()), serve({"/": article("rebuilt")})
    sites = {hydrated.host: {"render": "always"}}
    rig = Rig(tmp_path, [hydrated.url(), emptied.url(), rebuilt.url()], render__when="auto", sites=sites).run()
    texts = rig.texts()
    assert "all about hydrated" in texts[hydrated.url()]
    assert rig.column("SELECT url FROM pages WHERE rendered") == [emptied.url()]
    emptied.routes["/app.js"] = "<h1>Down for maintenance</h1>"
    rebuilt.routes |= single_page_app() | {"/api/home": Response("", 503)}
    assert rig.revisit_all().texts() == texts
    assert "has become empty" in rig.why(emptied.url())


def test_a_servers_new_noindex_holds_whatever_the_scripts_do(tmp_path, serve):
    same, closed = (serve(single_page_app(script="document.querySelector('meta')?.remove()")) for _ in range(2))
    rig = Rig(tmp_path, [same.url(), closed.url()], render__when="auto").run()
    for site in (same, closed):
        site.routes["/"] = SHELL.replace("<title>", '<meta name="robots" content="noindex"><title>')
    closed.routes["/api/home"] = Response("", 401)
    assert set(rig.revisit_all().last_changes().values()) == {("removed", "noindex")}
    assert rig.texts() == {}


def test_a_page_that_its_app_no_longer_finds_is_removed(tmp_path, serve):
    script = """fetch("/_sidebar.md"); fetch(`/${location.hash.slice(2) || "home"}.md`).then(async answer =>
        root.innerHTML = `<nav>${"A long menu. ".repeat(20)}</nav>` + (answer.ok ? await answer.text() : "404"))"""
    files = {
        "/home.md": article("home", ["#/deleted", "#/mistyped", "#/short", "#/errors"]),
        "/deleted.md": article("soon gone"),
        "/short.md": "<h1>Coming soon</h1>",
        "/errors.md": article("404 Not Found"),
    }
    site = serve({"/": inline(script), **files})
    rig = Rig(tmp_path, [site.url()], render__when="auto").run()
    assert rig.texts().keys() == {site.url(path) for path in ("/", "/#/deleted", "/#/short", "/#/errors")}
    assert site.url("/mistyped.md") in rig.why(site.url("/#/mistyped"))

    del site.routes["/deleted.md"]
    assert "soon gone" in rig.revisit_all().texts()[site.url("/#/deleted")]
    assert rig.revisit_all().last_changes() == {site.url("/#/deleted"): ("removed", "not_found")}
