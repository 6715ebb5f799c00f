import gzip
import hashlib
import json
import time

import pytest
from pydantic import SecretStr

from crawlhouse.lake.owners import local_owner
from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.archive import write_archive
from crawlhouse.stages.amend import importing
from crawlhouse.stages.amend.importing.summary import KNOWN, OLDER
from crawlhouse.stages.plan.admission import admit
from crawlhouse.stages.revisit import revisit
from crawlhouse.web import warc
from crawlhouse.web.http.client import Response as Answer
from foreign_archives import SITE, captured, date, http, imported, record, response, saved, topics
from harness import Rig
from loopback import SHELL, Response, article, branching, moved
from traces import traces

TEXT = {"Content-Type": "text/plain"}
NO_ORIGINAL = "a revisit whose original is in neither the files nor the lake"


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path / "lake", [SITE + "/"])


def digest_of(payload):
    return f"sha1:{hashlib.sha1(payload).hexdigest()}"


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment := time.time())) + f"{moment % 1:.6f}Z"[1:]


def test_an_archive_goes_in_once_and_the_crawl_goes_on_from_it(location, serve, tmp_path):
    site = serve(branching("page", 6))
    rig = Rig(location, [site.url()])
    *archived, _ = captured(site.routes, site.origin)
    path = saved(tmp_path, record("request", "/", b"GET / HTTP/1.1\r\n\r\n"), *reversed(archived))
    summary = imported(rig, path)
    assert (summary.records, summary.imported, summary.skipped) == (6, {"pages": 5}, {"request": 1})
    assert rig.sql("SELECT DISTINCT fetched_at FROM documents") == [(date(2015),)]
    assert rig.sql("SELECT depth, count(*) FROM documents GROUP BY ALL ORDER BY ALL") == [(0, 1), (1, 3), (2, 1)]
    assert (site.url("/p1"), site.url("/p5")) in rig.sql("SELECT source, target FROM current_links")

    head = rig.crawl.log.read()
    assert imported(rig, path).left_out == {KNOWN: 5}
    assert rig.crawl.log.read() == head
    assert not site.log

    rig.run()
    assert site.pages_asked() == ["/p5"]
    site.routes["/p2"] = article("news")
    assert revisit(rig.lake, rig.definition) >= 5
    rig.run()
    assert rig.sql("SELECT url, change, reason FROM changes WHERE change <> 'added'") == [
        (site.url("/p2"), "changed", "text")
    ]


@pytest.mark.parametrize("pack", [bytes, lambda content: gzip.compress(gzip.decompress(content))], ids=["", "whole"])
def test_captures_become_versions_in_the_order_of_their_dates(rig, tmp_path, pack):
    years = {2011: "first", 2012: "first", 2013: "first", 2014: "second", 2015: "second", 2016: "first"}
    page = {year: response("/", article(topic), year) for year, topic in years.items()}
    one, two = (pack(b"".join(page[year] for year in some)) for some in ((2016, 2012, 2013), (2015, 2014, 2011, 2016)))
    summary = imported(rig, saved(tmp_path, one), saved(tmp_path, two))
    assert rig.sql("SELECT year(fetched_at), title FROM documents ORDER BY batch") == [
        (2011, "On first"),
        (2014, "On second"),
        (2016, "On first"),
    ]
    assert rig.column("SELECT year(fetched_at) FROM fetches") == list(years)
    assert (summary.batches, summary.versions) == (3, 3)
    assert summary.left_out == {"another capture has the same URL and date": 1}


def test_a_body_over_the_limit_gives_no_page(rig, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.amend.importing.captures.LISTING_BYTES", 20_000)
    pages = {"/": article("home"), "/large": "x" * 15_000, "/huge": "x" * 50_000}
    whole = gzip.compress(gzip.decompress(b"".join(captured(pages))))
    imported(rig.set(fetch__max_bytes=10_000), saved(tmp_path, whole))
    assert rig.column("SELECT outcome FROM fetches") == ["ok", "too_large", "too_large"]


def test_the_past_does_not_undo_the_present(serve, tmp_path):
    site = serve({**branching("today", 4), "/p3": Response("", 410)})
    rig = Rig(tmp_path / "lake", [site.url()]).run()
    before = topics(rig, site.origin)
    old = [
        response(site.url(), article("then")),
        response(site.url("/p1"), status=410),
        response(site.url("/p2"), status=301, headers={"Location": "/"}),
        response(site.url("/p3"), article("gone")),
        response(site.url("/lost"), article("lost")),
    ]
    assert imported(rig, saved(tmp_path, *old)).left_out == {OLDER: 4}
    assert topics(rig, site.origin) == {**before, "/lost": "lost"}
    imported(rig, saved(tmp_path, response(site.url(), article("newer"), Date=now())))
    assert topics(rig, site.origin)["/"] == "newer"


def test_a_capture_that_a_crawl_has_overtaken_meanwhile_is_left_out(serve, tmp_path):
    site = serve({"/": article("today")})
    rig = Rig(tmp_path / "lake", [site.url()])
    path = saved(tmp_path, *(response(site.url(), article(year), year) for year in (2011, 2012)))
    importer = importing.Importer(rig.crawl, rig.definition, rig.deployment, admit)
    with local_owner() as owner:
        for ticket in importer.open_each([str(path)], owner):
            rig.finish(ticket)
            rig.revisit_all()
    assert topics(rig, site.origin) == {"/": "today"}
    assert importer.summary.left_out == {OLDER: 1}


def test_a_history_of_removals_and_moves_is_replayed(rig, tmp_path):
    records = [
        *captured({path: article(path) for path in ("/once", "/twice", "/old", "/down")}, year=2010),
        response("/once", status=404, year=2011),
        *(response("/twice", status=404, year=year) for year in (2011, 2012)),
        response("/old", year=2011, status=301, headers={"Location": "/new"}),
        response("/new", article("new"), 2011),
        response("/down", status=503, year=2014),
    ]
    path = saved(tmp_path, *records)
    imported(rig, path)
    assert topics(rig) == {"/once": "/once", "/new": "new", "/down": "/down"}
    assert imported(rig, path).left_out == {KNOWN: len(records)}
    imported(rig, saved(tmp_path, response("/down", article("before the outage"), 2012)))
    assert topics(rig)["/down"] == "before the outage"


def test_a_purged_page_does_not_return(rig, tmp_path):
    imported(rig, saved(tmp_path, *captured({"/": article("home"), "/a": article("erased")})))
    purge(rig.crawl, Target("url", SITE + "/a"), author="tester")
    later = response("/a?utm_source=x", article("erased"), 2020), response("/b", status=301, headers={"Location": "/a"})
    assert imported(rig, saved(tmp_path, *later)).left_out == {"purged": 1}
    assert topics(rig) == {"/": "home"}
    assert traces(rig, "erased") == []
    assert [key for key in traces(rig, SITE + "/a") if not key.startswith("changes/")] == []


def test_revisit_records_find_their_originals_in_any_file(rig, tmp_path):
    body, other = gzip.compress(article("shared").encode()), article("tagged")
    coded = {"Content-Encoding": "gzip"}
    head = http(body, 200, coded)[: -len(body)]
    originals = saved(
        tmp_path,
        response("http://elsewhere.test/", body, 2010, 200, coded, Record_ID="<urn:a>", Payload_Digest=digest_of(body)),
        response("/tagged", other, 2010, headers={"ETag": '"7"'}),
    )
    revisits = saved(
        tmp_path,
        record("revisit", "/by-id", head, Refers_To="<urn:a>"),
        record("revisit", "/by-digest", b"", Payload_Digest=digest_of(body)),
        record(
            "revisit", "/by-date", head, Refers_To_Target_URI="http://elsewhere.test", Refers_To_Date=f"{date(2010)}"
        ),
        response("/tagged", status=304, headers={"ETag": '"7"'}),
        record("revisit", "/moved", http(b"", 301, {"Location": "/by-id"}), Payload_Digest=digest_of(b"")),
        record("revisit", "/orphan", head, Payload_Digest=digest_of(b"unknown")),
    )
    summary = imported(rig, revisits, originals)
    assert topics(rig) == {"/by-id": "shared", "/by-digest": "shared", "/by-date": "shared", "/tagged": "tagged"}
    assert summary.imported == {"pages": 5, "redirects": 1}
    assert summary.left_out == {"scope.stay_on": 1, NO_ORIGINAL: 1}


def test_revisit_records_find_their_originals_in_the_lake(location, tmp_path):
    rig, plain, packed = Rig(location, [SITE]), article("plain").encode(), gzip.compress(article("packed").encode())
    earlier = [
        response("/a", plain, 2010),
        response("/a", article("between"), 2011),
        response("/b", packed, 2010, 200, {"Content-Encoding": "gzip"}, Payload_Digest=digest_of(packed)),
        response("/b", article("between"), 2011),
        response("/hidden", article("withdrawn"), 2010),
        *(response("/hidden", article("hidden") + '<meta name="robots" content="noindex">', y) for y in (2011, 2012)),
    ]
    imported(rig, saved(tmp_path, *earlier))
    later = [
        record("revisit", "/a", b"", Payload_Digest=digest_of(plain)),
        record("revisit", "/b", b"", Payload_Digest=digest_of(packed)),
        record("revisit", "/c", b"", Refers_To_Target_URI=SITE + "/a", Refers_To_Date=f"{date(2011)}"),
        record("revisit", "/d", b"", Refers_To_Target_URI=SITE + "/a", Refers_To_Date=f"{date(2012)}"),
        *(record("revisit", "/hidden", b"", year + 5, Refers_To_Date=f"{date(year)}") for year in (2011, 2012)),
    ]
    assert imported(rig, saved(tmp_path, *later)).left_out == {NO_ORIGINAL: 3}
    assert topics(rig) == {"/a": "plain", "/b": "packed", "/c": "between"}


def test_records_go_in_as_heritrix_browsertrix_and_common_crawl_write_them(rig, tmp_path):
    def served(path, **headers):
        return response(path, article(path), headers={name.replace("_", "-"): headers[name] for name in headers})

    original = {"Refers_To_Target_URI": f"<{SITE}/angled>", "Refers_To_Date": "2015-03-04T05:06:07.000Z"}
    records = [
        record("response", "dns:old.test", b"20150304050607\nold.test. 60 IN A 127.0.0.1\n", content_type="text/dns"),
        record("resource", f"urn:pageinfo:{SITE}/", b"{}", content_type="application/json"),
        record("response", "/h2", b"HTTP/2 200 \r\ncontent-type: text/html\r\n\r\n" + article("/h2").encode()),
        served("/masked", X_Crawler_Content_Encoding="gzip", X_Crawler_Content_Length=99),
        served("/renamed", x_orig_content_encoding="br", x_orig_transfer_encoding="chunked"),
        response(f"<{SITE}/angled>", article("/angled"), Record_ID="<urn:a>"),
        record("request", "/angled", b"", Concurrent_To="<urn:a>"),
        record("revisit", f"<{SITE}/copy>", http(), Truncated="length", **original),
    ]
    summary = imported(rig, saved(tmp_path, *records))
    assert topics(rig) == {"/copy": "/angled"} | {path: path for path in ("/h2", "/masked", "/renamed", "/angled")}
    assert (summary.left_out, summary.damaged) == ({"no valid http(s) URL": 1}, 0)


def test_the_scope_holds_and_follows_a_seeds_redirect(tmp_path):
    rig = Rig(tmp_path / "lake", [SITE], scope__max_depth=1, scope__exclude=["/private"])
    pages = {
        "/": article("home", ["/near", "/private", "/logo", "http://far.test/"]),
        "/near": article("near", ["/deep"]),
        "/deep": article("deep"),
        "/unlinked": article("unlinked"),
        "/private": article("private"),
    }
    records = [
        response("/", status=301, headers={"Location": "https://new.test/"}),
        *captured(pages, "https://new.test"),
        response("https://new.test/logo", b"GIF89a", headers={"Content-Type": "image/gif"}),
        response("http://far.test/", article("far")),
        response("dns:old.test", b"an address"),
    ]
    summary = imported(rig, saved(tmp_path, *records))
    assert topics(rig, "https://new.test") == {"/": "home", "/near": "near"}
    assert summary.left_out == {
        "scope.max_depth": 2,
        "scope.exclude": 1,
        "extract.types": 1,
        "scope.stay_on": 1,
        "no valid http(s) URL": 1,
    }


@pytest.mark.parametrize("budget", ["max_pages", "max_pages_per_host"])
def test_a_budget_takes_the_pages_nearest_to_the_seeds(tmp_path, budget):
    rig = Rig(tmp_path / "lake", [SITE], **{f"scope__{budget}": 4})
    path = saved(tmp_path, *reversed(captured(branching("page", 9))))
    assert imported(rig, path).left_out == {f"scope.{budget}": 5}
    assert sorted(topics(rig)) == ["/", "/p1", "/p2", "/p3"]
    assert imported(rig, path).left_out == {f"scope.{budget}": 5, KNOWN: 4}


def test_a_sites_wishes_hold_also_for_a_later_file(rig, tmp_path):
    rules = "User-agent: *\nDisallow: /closed\nContent-Signal: /no-ai ai-train=no\n"
    reserved = json.dumps([{"location": "/reserved", "tdm-reservation": 1}])
    first = [
        response("/robots.txt", status=301, headers={"Location": "https://old.test/robots.txt"}),
        response("https://old.test/robots.txt", rules, headers=TEXT),
        response("/.well-known/tdmrep.json", reserved, headers={"Content-Type": "application/json"}),
        response("/hidden", article("hidden"), headers={"X-Robots-Tag": "noindex"}),
        *captured({path: article(path) for path in ("https://old.test/", SITE + "/closed", SITE + "/no-ai")}, ""),
    ]
    assert imported(rig, saved(tmp_path, *first)).left_out == {"robots.txt": 1}
    later = captured({path: article(path) for path in ("/closed2", "/no-ai2", "/reserved")})
    assert imported(rig, saved(tmp_path, *later)).left_out == {"robots.txt": 1}
    assert dict(rig.sql("SELECT url, opt_outs FROM pages")) == {
        "https://old.test/": [],
        SITE + "/no-ai": ["content-signal"],
        SITE + "/no-ai2": ["content-signal"],
        SITE + "/reserved": ["tdmrep"],
    }


def test_todays_robots_txt_goes_before_an_archived_one(serve, tmp_path):
    site = serve({"/": article("home"), "/robots.txt": Response("User-agent: *\nDisallow: /a", headers=TEXT)})
    rig = Rig(tmp_path / "lake", [site.url()]).run()
    old = response(site.url("/robots.txt"), "User-agent: *\nDisallow: /b", headers=TEXT)
    imported(rig, saved(tmp_path, old, *captured({"/a": article("a"), "/b": article("b")}, site.origin)))
    assert topics(rig, site.origin) == {"/": "home", "/b": "b"}


def test_a_sitemap_gives_its_pages_their_depth_and_queues_the_others(rig, tmp_path):
    listed = "".join(f"<url><loc>{SITE}{path}</loc></url>" for path in ("/a", "/b"))
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</urlset>'
    rig.set(scope__max_depth=1)
    imported(rig, saved(tmp_path, response("/sitemap.xml", sitemap), response("/a", article("a"))))
    assert topics(rig) == {"/a": "a"}
    assert rig.column("SELECT url FROM urls WHERE state = 'queued'") == [SITE + "/", SITE + "/b"]


def test_an_archives_bad_days_leave_its_host_well(serve, tmp_path):
    site = serve(branching("page", 10, width=9))
    rig, paths = Rig(tmp_path / "lake", [site.url()], quality__min_rows=3), list(site.routes)
    records = [
        *captured(site.routes, site.origin, 2010),
        *(response(site.url(path), "<title>On hold</title><p>Down for maintenance</p>", 2011) for path in paths[:4]),
        *(response(site.url(path), year=2011, status=403) for path in paths[4:7]),
        *(response(site.url(path), year=2011, status=429, headers={"Retry-After": 10**8}) for path in paths[7:9]),
        response(site.url(paths[9]), article("half"), 2011, Truncated="length"),
    ]
    imported(rig, saved(tmp_path, *records))
    assert rig.sql("SELECT sick, failing, last_error FROM hosts") == [(None, False, None)]
    assert topics(rig, site.origin)["/p9"] == "page9"
    rig.run()
    assert sorted(site.pages_asked()) == paths[4:]


def test_cookies_credentials_and_answers_to_posts_are_not_stored(rig, tmp_path):
    secrets = {"key": {"origin": SITE, "headers": {"X-Key": "our-own-secret"}}}
    rig.deployment = rig.deployment.model_copy(update={"secrets": SecretStr(json.dumps(secrets))})
    rig.set(sites={"old.test": {"secrets": ["key"]}})
    names = ("Set-Cookie", "X-Archive-Orig-Set-Cookie", "Authorization", "X-Auth-Token", "X-Api-Key")
    headers = dict.fromkeys(names, "id=hunter2hunter2") | {"X-Echo": "hunter2hunter2", "X-Kept": "harmless"}
    records = [
        record("request", "/", b"GET / HTTP/1.1\r\nCookie: id=hunter2hunter2\r\n\r\n", Concurrent_To="<urn:a>"),
        response("http://me:hunter2@old.test/", article("our-own-secret"), headers=headers, Record_ID="<urn:a>"),
        response("/go", status=302, headers={**headers, "Location": "http://me:hunter2@old.test/?s=hunter2hunter2"}),
        response("/search", article("posted"), Record_ID="<urn:b>"),
        record("request", "/search", b"POST /search HTTP/1.1\r\n\r\nq=hunter2", Concurrent_To="<urn:b>"),
        record("request", "/head", b"HEAD /head HTTP/1.1\r\n\r\n", Record_ID="<urn:c>"),
        response("/head", Concurrent_To="<urn:c>"),
    ]
    assert imported(rig, saved(tmp_path, *records)).left_out == {"an answer to a request that is no GET": 2}
    assert list(topics(rig)) == ["/"]
    assert traces(rig, "harmless")
    assert traces(rig, "hunter2") == traces(rig, "our-own-secret") == []


def test_our_own_archive_gives_the_same_pages_in_another_lake(serve, tmp_path):
    refresh = '<meta http-equiv="refresh" content="0; url=/p1">'
    site = serve({**branching("page", 3), "/old": moved("/p2"), "/refresh": refresh})
    site.routes["/"] = article("home", ["/old", "/refresh"])
    rig = Rig(tmp_path / "lake", [site.url()]).run()
    site.routes["/p1"] = article("news")
    rig.revisit_all()
    with (path := tmp_path / "site.wacz").open("wb") as file:
        write_archive(rig.crawl, file, None)
    copy = Rig(tmp_path / "copy", [site.url()])
    imported(copy, path)
    for query in (
        "SELECT url, text, depth FROM documents ORDER BY url, batch",
        "SELECT DISTINCT url, redirect_to, warc_filename IS NULL FROM fetches WHERE outcome = 'redirect' ORDER BY ALL",
    ):
        assert copy.sql(query) == rig.sql(query) != []
    dates = "SELECT epoch(fetched_at) FROM documents"
    assert copy.column(dates) == pytest.approx(rig.column(dates), abs=1e-5)
    assert set(imported(rig, path).left_out) == {KNOWN}


@pytest.mark.parametrize("when", ["never", "auto", "always"])
def test_an_archived_dom_stands_in_for_the_browser(tmp_path, monkeypatch, when):
    monkeypatch.setattr("crawlhouse.stages.plan.admission.require_browser", lambda deployment: None)
    rig = Rig(tmp_path / "lake", [SITE], render__when=when)

    def rendered(route, topic):
        served = Answer(SITE + "/", "ok", 200, headers={"Content-Type": "text/html"}, body=SHELL.encode(), started_at=9)
        return (first := warc.response_record(served)) + warc.dom_record(SITE + route, article(topic).encode(), first)

    records = (
        rendered("/", "home"),
        rendered("/#/guide", "guide"),
        response("/app", SHELL),
        response("/a", article("a")),
    )
    imported(rig, saved(tmp_path, *records))
    routed = {"/app": ""} if when == "never" else {"/#/guide": "guide"}
    assert topics(rig) == {"/": "home", "/a": "a", **routed}
    assert rig.sql("SELECT rendered FROM pages WHERE url = ?", SITE + "/") == [(True,)]
    assert (SITE + "/app" in rig.column("SELECT url FROM urls WHERE state = 'queued'")) == (when != "never")
