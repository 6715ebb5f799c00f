"""The requests of rendered pages obey every rule that the crawler's own do."""

import json
import socket

import pytest

from crawlhouse.operations.purge import Target, purge
from harness import Rig
from loopback import Response, article, moved, single_page_app, text_file

OPEN = {"Access-Control-Allow-Origin": "*"}


def asking(*urls, options="{}"):
    return "".join(f"fetch('{url}', {options}).catch(() => {{}});" for url in urls)


def with_library(url, names=()):
    shell = f'<div id="root"></div><script src="{url}"></script><script src="/app.js"></script>'
    return single_page_app(names) | dict.fromkeys(["/", *(f"/{name}" for name in names)], shell)


def refusals(rig, url):
    rows = rig.sql("SELECT unnest(refused_requests, recursive := true) FROM fetches WHERE url = ?", url)
    return dict(rows)


def test_a_host_that_lends_a_script_gets_its_delay_and_robots_rules_and_no_crawl(tmp_path, serve):
    rules = text_file("User-agent: *\nDisallow: /closed\nSitemap: /map.xml")
    lender = serve({"/robots.txt": rules, "/lib.js": moved("/v2.js", 302)})
    lender.routes["/v2.js"] = text_file(asking(lender.url("/closed")), "text/javascript")
    site = serve(with_library(lender.url("/lib.js"), ["one", "two"]))
    rig = Rig(tmp_path, [site.url()], render__when="auto", politeness__delay=0.3).run()
    assert "all about two" in rig.texts()[site.url("/two")]
    assert [request.path for request in lender.log] == ["/robots.txt", "/lib.js", "/v2.js"]
    assert min(lender.least_pause(), site.least_pause()) >= 0.29
    assert refusals(rig, site.url("/one")) == {lender.url("/closed"): "robots.txt"}
    assert rig.column("SELECT host FROM hosts") == [site.host]
    assert rig.column("SELECT url FROM urls WHERE host = ?", lender.host) == []

    purge(rig.crawl, Target.typed("host", lender.host, rig.crawl), author="ada")
    assert refusals(rig, site.url("/one")) == {}
    rig.set(politeness__delay=0).revisit_all()
    assert len(lender.log) == 3
    assert lender.host not in str(rig.sql("FROM fetches"))


def test_no_way_leads_to_a_forbidden_address(tmp_path, serve):
    with socket.create_server(("127.43.0.1", 0)) as private:
        url = "http://{}:{}/".format(*private.getsockname())
        script = asking(url, "/bounce", options="{mode: 'no-cors'}") + f"new WebSocket('ws{url[4:]}socket');"
        site = serve(single_page_app(script=script) | {"/bounce": moved(f"{url}inner", 302)})
        rig = Rig(tmp_path, [site.url()], render__when="auto").run()
        private.setblocking(False)
        with pytest.raises(BlockingIOError):
            private.accept()
    assert "all about home" in rig.texts()[site.url()]
    assert {refusals(rig, site.url())[each] for each in (url, f"{url}inner")} == {"CRAWLHOUSE_ALLOW_NETWORKS"}


def test_a_page_gets_its_own_sites_credentials_and_no_others(tmp_path, serve):
    bank = serve({"/": article("bank"), "/balance": Response("1", headers=OPEN)})
    site = serve(single_page_app(script=asking(bank.url("/balance"))))
    site.routes["/"] = Response(site.routes["/"], headers={"Set-Cookie": "visit=yes"})
    sites = {bank.host: {"secrets": "bank"}, site.host: {"secrets": "own"}}
    secrets = {name: {"origin": s.origin, "bearer": f"{name}-token"} for name, s in (("bank", bank), ("own", site))}
    rig = Rig(tmp_path, [site.url(), bank.url()], render__when="auto", sites=sites)
    rig.deployment = type(rig.deployment)(**{**dict(rig.deployment), "secrets": json.dumps(secrets)})
    rig.run()
    headers = {request.path: request.headers for request in (*site.log, *bank.log)}
    assert (headers["/api/home"]["authorization"], headers["/api/home"]["cookie"]) == ("Bearer own-token", "visit=yes")
    assert headers["/"]["authorization"] == "Bearer bank-token"
    assert not {"authorization", "cookie"} & headers["/balance"].keys()
    assert {each["user-agent"] for each in headers.values()} == {"crawlhouse/0.1"}


def test_a_post_is_sent_only_for_a_site_that_allows_it(tmp_path, serve):
    script = asking("/graphql", options="{method: 'POST', body: 'süß'}")
    allowed, other = (serve(single_page_app(script=script) | {"/graphql": "{}"}) for _ in range(2))
    sites = {allowed.host: {"render": {"allow_post": True}}}
    rig = Rig(tmp_path, [allowed.url(), other.url()], render__when="auto", sites=sites).run()
    assert [request.body.decode() for request in (*allowed.log, *other.log) if request.body] == ["süß"]
    assert rig.column("SELECT url FROM fetches WHERE method = 'POST'") == [allowed.url("/graphql")]
    assert "POST" in refusals(rig, other.url())[other.url("/graphql")]


def test_a_page_waits_for_a_host_that_another_shard_is_crawling(tmp_path, serve):
    crawled = serve({"/": article("crawled", ["/a"]), "/a": article("a"), "/lib.js": text_file("", "text/javascript")})
    site = serve(with_library(crawled.url("/lib.js")))
    rig = Rig(tmp_path, [site.url(), crawled.url()], render__when="auto", batch__shards=2, politeness__delay=0.2)
    rig.batch()
    assert sorted(rig.texts()) == [crawled.url(), crawled.url("/a")]
    assert "/lib.js" not in crawled.pages_asked()
    assert "another shard" in rig.why(site.url())
    rig.run()
    assert "all about home" in rig.texts()[site.url()]
    assert crawled.pages_asked().count("/lib.js") == 1
    assert crawled.least_pause() >= 0.19


def test_a_dead_tracker_does_not_keep_a_page_out_but_a_dead_library_does(tmp_path, serve, no_brief_backoff):
    (dead := serve({})).stop()
    tracked = serve(with_library(dead.url("/track.js")))
    broken = serve({"/": f'<div id="root"></div><script src="{dead.url("/lib.js")}"></script>'})
    rig = Rig(tmp_path, [tracked.url(), broken.url()], render__when="auto").run()
    assert list(rig.texts()) == [tracked.url()]
    assert rig.column("SELECT state FROM urls WHERE url = ?", broken.url()) == ["queued"]
    assert "refused" in rig.why(broken.url())


def test_a_lenders_long_waits_are_kept_and_keep_no_page_out(tmp_path, serve):
    slow = serve({"/robots.txt": text_file("User-agent: *\nCrawl-delay: 600")})
    busy = serve({...: Response("", 429, {"Retry-After": "3600"}), "/robots.txt": text_file("")})
    site = serve(single_page_app(["one"], script=asking(slow.url("/t"), busy.url("/t"))))
    rig = Rig(tmp_path, [site.url()], render__when="auto").run()
    assert len(rig.texts()) == 2
    rig.revisit_all()
    assert rig.sql("SELECT state, count(*) FROM urls WHERE kind = 'page' GROUP BY ALL") == [("fetched", 2)]
    assert (slow.pages_asked(), [request.path for request in busy.log]) == ([], ["/robots.txt", "/t"])


def test_a_seeds_short_delay_is_not_for_other_hosts(tmp_path, serve):
    lender = serve({"/lib.js": text_file("", "text/javascript")})
    site = serve(with_library(lender.url("/lib.js")))
    (seeds := tmp_path / "seeds.csv").write_text(f"url,delay\n{site.url()},0\n")
    Rig(tmp_path / "lake", str(seeds), render__when="auto", politeness__delay=0.4).run()
    assert lender.least_pause() >= 0.39


def test_a_session_id_in_an_assets_redirect_is_sent_and_not_stored(tmp_path, serve):
    session = "4f9a1c77b2e34d0c9a55"
    site = serve(single_page_app() | {f"/data?t={session}": article("data")})
    site.routes["/api/home"] = moved(f"/data?t={session}", 302, **{"Set-Cookie": f"s={session}"})
    rig = Rig(tmp_path, [site.url()], render__when="auto").run()
    assert "all about data" in rig.texts()[site.url()]
    assert session not in str(rig.sql("FROM fetches"))
