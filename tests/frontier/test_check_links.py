"""scope.check_links: outside links are asked for once, and nothing follows from them."""

from crawlhouse.query.report.study import study
from harness import Rig
from loopback import Raw, Response, article, moved, text_file


def test_outside_links_are_checked_once_and_become_pages_in_scope(serve, tmp_path):
    outside = serve(
        {
            "/robots.txt": text_file("User-agent: *\nDisallow: /private\nSitemap: /map.xml"),
            "/fine": article("fine", ["/deeper"]),
            "/moved": moved("/gone"),
            "/down": Response("", 500),
            "/endless": Raw([b"HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n"]),
        }
    )
    linked = ["/fine", "/moved", "/down", "/endless", "/private", "/excluded"]
    home = serve({"/": article("home", map(outside.url, linked))})
    rig = Rig(tmp_path, [home.url()], scope__check_links=True, scope__max_pages=1, scope__exclude=["/excluded"])
    rig.run().revisit_all()
    asked = ["/down", "/endless", "/fine", "/gone", "/moved", "/robots.txt"]
    assert sorted(request.path for request in outside.log) == asked
    assert rig.column("SELECT url FROM documents") == [home.url()]
    assert "scope.check_links" in rig.why(outside.url("/fine"))
    assert {(row["health"], row["cause"]): row["links"] for row in study(rig.crawl).results["link_health"].rows} == {
        ("working", None): 2,
        ("broken", "HTTP 404"): 1,
        ("broken", "HTTP 500"): 1,
        ("unchecked", "robots.txt"): 1,
        ("unchecked", "scope.exclude"): 1,
    }
    rig.set(scope__stay_on="any", scope__max_pages=None, scope__exclude=["/down", "/endless"]).batch()
    assert outside.url("/fine") in rig.texts()


def test_links_that_are_already_known_are_checked_when_the_setting_is_turned_on(serve, tmp_path):
    outside = serve({})
    rig = Rig(tmp_path, [serve({"/": article("home", [outside.url()])}).url()])
    rig.batch()
    assert not outside.log
    rig.set(scope__check_links=True).batch()
    assert rig.sql("SELECT url, status FROM fetches WHERE kind = 'link'") == [(outside.url(), 404)]
