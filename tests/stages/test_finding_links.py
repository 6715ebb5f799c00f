"""What a browser finds, the crawl finds."""

import json

import pytest

import sample_documents as samples
from crawlhouse.operations.purge import Target, purge
from crawlhouse.parsing.links import MAX_LINK_BYTES
from crawlhouse.parsing.scan import scan
from harness import Rig
from loopback import Response, Server, article, moved, text_file

FOUND = article("found")
SESSION = "PHPSESSID=9f8e7d6c5b4a39281706f5e4d3c2b1a0"
ALTERNATE = '<xhtml:link rel="alternate" hreflang="de" href="/found"/>'
JSON_FEED = {"version": "https://jsonfeed.org/version/1.1", "items": [3, {"id": "1", "url": "/found"}]}


def with_session(request):
    return FOUND if SESSION in request.path else moved(f"/found?{SESSION}", 302)


def office_file(directive):
    """A file whose links only extraction finds."""
    return Response(samples.rtf().replace(samples.LINK.encode(), b"/found"), headers={"X-Robots-Tag": directive})


WAYS = {
    "embed": {"/": article("home", footer='<embed src="/found">')},
    "object": {"/": article("home", footer='<object data="/found"></object>')},
    "refresh header": {"/": Response("<html></html>", headers={"Refresh": "0; url=/found"})},
    "link header": {"/": Response(article("home"), headers={"Link": '</a,b>; rel=preload, </found>; rel="next"'})},
    "sitemap alternate": {"/sitemap.xml": f"<urlset><url><loc>/</loc>{ALTERNATE}</url></urlset>"},
    "json feed": {
        "/": article("home", head='<link rel="alternate" type="application/feed+json" href="/feed">'),
        "/feed": text_file(json.dumps(JSON_FEED), "application/feed+json"),
    },
    "session redirect": {"/": article("home", ["/found"]), "/found": with_session, f"/found?{SESSION}": with_session},
    "session refresh": {
        "/": article("home", ["/found"]),
        "/found": Response("<html></html>", headers={"Refresh": f"0; url=/found?{SESSION}"}),
        f"/found?{SESSION}": article("found", head=f'<meta http-equiv=refresh content="5; url=?{SESSION}">'),
    },
    "noindex file": {"/": article("home", ["/file"]), "/file": office_file("noindex")},
}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    more = {
        "nofollow file": {"/": article("home", ["/file"]), "/file": office_file("nofollow")},
        "barred session": {**WAYS["session redirect"], "/robots.txt": text_file("User-agent: *\nDisallow: /*PHPSESS")},
        "names": {"/": article("home", ["/wiki/Node.js", "/wiki/File:A.jpg", "/a.jpg", "/js/app.js"]), ...: FOUND},
        "canonical": {"/": Response(article("home"), headers={"Link": '</found?utm_x=1>; rel="canonical"'})},
    }
    sites = {name: Server({"/": article("home"), "/found": FOUND, **routes}) for name, routes in (WAYS | more).items()}
    yield sites, Rig(tmp_path_factory.mktemp("lake"), [site.url() for site in sites.values()]).run()
    for site in sites.values():
        site.stop()


@pytest.mark.parametrize("way", WAYS)
def test_it_is_found(crawled, way):
    sites, rig = crawled
    assert "all about found" in rig.texts()[sites[way].url("/found")]


def test_a_session_id_is_sent_only_where_robots_allows_and_never_stored(crawled):
    sites, rig = crawled
    assert f"/found?{SESSION}" not in sites["barred session"].pages_asked()
    assert rig.sql("SELECT url FROM fetches WHERE concat(url, redirect_to) LIKE '%PHPSESSID%'") == []


def test_a_files_robots_header_is_obeyed(crawled):
    sites, rig = crawled
    site = sites["nofollow file"]
    assert site.pages_asked() == ["/", "/file"]
    assert rig.column("SELECT nofollow FROM links WHERE target = ?", site.url("/found")) == [True]
    assert sites["noindex file"].url("/file") not in rig.texts()


def test_an_extension_is_only_a_hint(crawled):
    assert sorted(crawled[0]["names"].pages_asked()) == ["/", "/wiki/File:A.jpg", "/wiki/Node.js"]


def test_a_link_header_names_the_canonical_url(crawled):
    site, rig = crawled[0]["canonical"], crawled[1]
    assert rig.column("SELECT canonical FROM pages WHERE url = ?", site.url()) == [site.url("/found")]


def test_parameters_are_kept_and_dropped_for_a_crawl_or_a_site(serve, tmp_path):
    links = ["/a?utm_zone=1&ref=x&utm_source=y", "/a?utm_zone=2", "/a?utm_zone=2&REF=y", "/to"]
    first, second = sites = [
        serve({...: lambda request: article(request.path, links), "/to": moved("/b?cfid=7&ref=z")}) for _ in "ab"
    ]
    own = {"keep_parameters": ["ref", "cfid"], "drop_parameters": "utm_*"}
    settings = {"scope__keep_parameters": "utm_zone", "scope__drop_parameters": "ref", "sites": {second.host: own}}
    rig = Rig(tmp_path, [site.url("/?utm_zone=0") for site in sites], scope__sitemaps=False, **settings).run()
    assert sorted(first.pages_asked()) == ["/?utm_zone=0", "/a?utm_zone=1", "/a?utm_zone=2", "/b?cfid=7&ref=z", "/to"]
    assert rig.texts().keys() == {
        *map(first.url, ["/?utm_zone=0", "/a?utm_zone=1", "/a?utm_zone=2", "/b"]),
        *map(second.url, ["/", "/a", "/a?ref=x", "/a?REF=y", "/b?cfid=7&ref=z"]),
    }
    assert rig.why(first.url(links[0])).startswith("Stored")
    assert Target.typed("url", first.url(links[0]), rig.crawl).name == first.url("/a?utm_zone=1")
    rig.set(scope__keep_parameters=[]).run()  # a page that is stored under the old rules can still be named
    for _ in range(2):
        target = Target.typed("url", first.url("/a?utm_zone=1"), rig.crawl)
        assert target.name == first.url("/a?utm_zone=1")
        purge(rig.crawl, target, author="tester")


def test_a_long_base_cannot_inflate_a_pages_links():
    body = f'<base href="/{"x" * 3900}/">' + "".join(f"<a href={n}>a</a>" for n in range(50_000))
    found = scan("http://a.test/", body.encode(), {"content-type": "text/html"}, "crawlhouse")
    assert MAX_LINK_BYTES - 5000 < sum(map(len, found.links.targets)) < MAX_LINK_BYTES + 5000
    assert "too many links" in found.warning
