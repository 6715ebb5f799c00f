"""The policy over real batches, with the clock moved on."""

import time
from datetime import UTC, datetime

from crawlhouse.stages.revisit import revisit
from harness import Rig
from loopback import Response, article, branching, moved, text_file

HOUR, DAY = 3600, 86400


def tick(rig, *sites):
    """The pages that one run of the policy has the crawl ask for."""
    for site in sites:
        site.log.clear()
    revisit(rig.lake, rig.definition)
    rig.run()
    return [sorted(site.pages_asked()) for site in sites]


def test_news_arrives_within_the_hour_while_a_manual_rests(serve, tmp_path, wait):
    news, manual = serve({"/": article("front", ["/0"]), "/0": article("0")}), serve(branching("manual", 5))
    gateway = serve({"/": moved(manual.url())})
    rig = Rig(tmp_path, [news.url(), manual.url(), gateway.url()], scope__sitemaps=False).run()
    assert revisit(rig.lake, rig.definition) == 0
    for hour in (1, 2):
        wait(HOUR)
        news.routes |= {"/": article("front", [f"/{hour}"]), f"/{hour}": article(f"story {hour}")}
        of_news, of_manual, of_gateway = tick(rig, news, manual, gateway)
        assert of_news == ["/", f"/{hour}"]
        assert set(of_manual) <= {"/"}
        assert not of_gateway
    wait(DAY)
    assert revisit(rig.lake, rig.definition) == 3
    query = "SELECT pages, overdue, freshness FROM freshness WHERE host = ?"
    ((*of_news, news_freshness),), ((*of_manual, manual_freshness),) = (rig.sql(query, s.host) for s in (news, manual))
    assert (of_news, of_manual) == ([4, 1], [5, 1])
    assert news_freshness < 0.1 < 0.9 < manual_freshness < 1
    rig.set(revisit__budget=2, revisit__max_interval="1d")
    wait(DAY)
    assert [revisit(rig.lake, rig.definition) for _ in range(2)] == [5, 5]


def test_an_honest_sitemap_brings_a_visit_forward_and_a_404_is_confirmed(serve, tmp_path, wait):
    paths = ["/a", "/b", "/c", "/d"]
    site, lastmods = serve({"/": article("home")}), {}
    site.routes["/robots.txt"] = text_file(f"Sitemap: {site.url('/map.xml')}")

    def edit(*edited):
        for path in edited:
            lastmods[path] = datetime.fromtimestamp(time.time() - 60, UTC).isoformat(timespec="seconds")
            site.routes[path] = article(path + lastmods[path])
        urls = "".join(f"<url><loc>{site.url(p)}</loc><lastmod>{at}</lastmod></url>" for p, at in lastmods.items())
        site.routes["/map.xml"] = text_file(f"<urlset>{urls}</urlset>", "application/xml")

    def asked():
        return [path for path in tick(rig, site)[0] if path in paths]

    edit(*paths)
    rig = Rig(tmp_path, [site.url()]).run()
    wait(10 * DAY)
    edit("/a", "/b")
    site.routes["/d"] = Response("", 404)
    revisit(rig.lake, rig.definition, everything=True)
    wait(HOUR)
    assert asked() == paths
    wait(13 * HOUR)
    edit("/c")
    assert asked() == ["/d"]
    assert rig.last_changes() == {site.url("/d"): ("removed", "not_found")}
    wait(HOUR)
    assert asked() == ["/c"]


def test_a_missing_url_is_asked_again_with_growing_waits_and_sooner_when_it_is_linked_anew(serve, tmp_path, wait):
    site = serve({"/": article("home", ["/early", "/old", "/linked"]), "/old": moved("/")})
    rig = Rig(tmp_path, [site.url()], scope__sitemaps=False, revisit__max_interval="1h").run()

    def asked_after(seconds):
        wait(seconds)
        return [path for path in tick(rig, site)[0] if path != "/"]

    site.routes |= {"/": article("home", ["/linked"]), "/linked": article("linked")}
    assert asked_after(2 * HOUR) == []  # this visit finds the new link, but a day has to pass
    assert asked_after(DAY) == ["/linked"]
    del site.routes["/linked"]
    rig.set(scope__exclude="linked")
    assert [asked_after(days * DAY) for days in (5, 2, 20)] == [[], ["/early", "/old"], []]
    site.routes |= {"/early": article("early"), "/old": article("old")}
    rig.set(revisit__budget=0)
    assert asked_after(6 * DAY) == []
    rig.set(revisit__budget=None)
    assert asked_after(HOUR) == ["/early", "/old"]
    assert rig.texts().keys() == {site.url(path) for path in ("/", "/early", "/old", "/linked")}


def test_a_redirect_that_is_reversed_loses_no_page(serve, tmp_path, wait):
    site = serve({"/": article("home", ["/a"]), "/a": moved("/a/"), "/a/": article("a")})
    rig = Rig(tmp_path, [site.url()], scope__sitemaps=False, revisit__max_interval="1h").run()
    site.routes |= {"/a": article("a"), "/a/": moved("/a")}
    wait(2 * HOUR)
    assert tick(rig, site) == [["/", "/a", "/a/"]]
    assert rig.texts().keys() == {site.url(), site.url("/a")}
