"""What a revisit reports, and what it does not."""

from harness import Rig
from loopback import Raw, Response, article, branching, moved, paragraphs, text_file

NOTICE = "<html><title>Wait</title><p>Your browser is being checked before you may go on.</p></html>"


def test_only_true_changes_are_reported(serve, location):
    paths = ["/edited", "/footer", "/gone", "/missing", "/moved", "/away", "/hidden", "/barred", "/down", "/cut"]

    def home(request):
        if request.headers.get("if-none-match") == '"1"' and request.headers.get("if-modified-since") == "then":
            return Response("", 304)
        return Response(article("home", paths), headers={"ETag": '"1"', "Last-Modified": "then"})

    site = serve({"/": home, **{path: article(path, ["/"]) for path in paths}})
    rig = Rig(location, [site.url()]).run()
    site.routes |= {
        "/edited": article("something else", ["/footer"]),
        "/footer": article("/footer", footer="Made in 0.02 s"),
        "/gone": Response("", 410),
        "/missing": Response("", 404),
        "/moved": moved("/"),
        "/away": moved("/", 302),
        "/hidden": Response(article("/hidden"), headers={"X-Robots-Tag": "noindex"}),
        "/robots.txt": text_file("User-agent: *\nDisallow: /barred"),
        "/down": Response("", 403),
        "/cut": [Raw([b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n<html>cut"]), article("/cut", ["/"])],
    }
    assert rig.revisit_all().last_changes() == {
        site.url("/edited"): ("changed", "text"),
        site.url("/gone"): ("removed", "gone"),
        site.url("/moved"): ("removed", "moved"),
        site.url("/hidden"): ("removed", "noindex"),
        site.url("/barred"): ("removed", "robots"),
    }
    assert rig.column("SELECT url FROM fetches WHERE status = 304") == [site.url()]
    linking_home = rig.column("SELECT source FROM current_links WHERE target = ?", site.url())
    assert linking_home == [site.url(path) for path in ["/away", "/cut", "/down", "/missing"]]
    del site.routes["/robots.txt"]
    assert rig.revisit_all().last_changes() == {
        site.url("/missing"): ("removed", "not_found"),
        site.url("/barred"): ("added", "new"),
    }


def test_a_copy_takes_the_place_of_an_original_that_goes(serve, tmp_path):
    story = paragraphs("story", 12)
    first = serve({"/": article("story", text=story)})
    copies = serve(
        {
            "/": article("index", ["/same", "/twin", "/edited", "/related"]),
            "/same": article("story", text=story),
            "/twin": article("story", text=story, footer="Another footer"),
            "/edited": article("story", text=[*story, "This first appeared in the evening paper."]),
            "/related": article("related", text=story[:4] + paragraphs("own", 8)),
        }
    )
    rig = Rig(tmp_path, [first.url()]).run().set(seeds=[first.url(), copies.url()]).run()
    query = "SELECT url, duplicate_of, duplicate_kind FROM pages WHERE duplicate_of IS NOT NULL ORDER BY url"
    edited, same, twin = (copies.url(path) for path in ("/edited", "/same", "/twin"))
    assert rig.sql(query) == [(edited, first.url(), "near"), (same, first.url(), "exact"), (twin, first.url(), "exact")]
    first.routes["/"] = Response("", 410)
    assert rig.revisit_all().last_changes() == {
        first.url(): ("removed", "gone"),
        same: ("changed", "promoted"),
        twin: ("changed", "other_original"),
        edited: ("changed", "other_original"),
    }
    assert rig.sql(query) == [(edited, same, "near"), (twin, same, "exact")]
    assert story[0] in rig.texts()[same]


def test_a_sick_host_keeps_its_good_versions_and_the_others_publish(serve, tmp_path):
    walled, unlisted, emptied, healthy = sites = [serve(branching(name, 5)) for name in "abcd"]
    rig = Rig(tmp_path, [site.url() for site in sites]).run()
    before, good_routes = rig.texts(), dict(walled.routes)
    walled.routes = dict.fromkeys(walled.routes, NOTICE)
    unlisted.routes = dict.fromkeys(unlisted.routes, Response(NOTICE, headers={"X-Robots-Tag": "noindex"}))
    emptied.routes = {path: f"<html><p>Your request was number {path!r} today.</p></html>" for path in emptied.routes}
    healthy.routes["/p4"] = "<html><p>This one page has been cut short.</p></html>"
    assert rig.revisit_all().last_changes() == {healthy.url("/p4"): ("changed", "text")}
    assert rig.texts() == before | {healthy.url("/p4"): "This one page has been cut short."}
    assert rig.column("SELECT host FROM hosts WHERE sick IS NOT NULL") == sorted(site.host for site in sites[:3])
    walled.routes = good_routes
    assert rig.revisit_all().last_changes() == {}
    assert rig.column("SELECT host FROM hosts WHERE sick IS NOT NULL") == sorted([unlisted.host, emptied.host])


def test_a_large_reextraction_takes_several_batches(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.amend.reextract.PAGES_IN_A_BATCH", 2)
    site = serve(branching("a", 4))
    rig = Rig(tmp_path, [site.url()]).run().set(sites={site.host: {"drop": "p:first-child"}}).reextract()
    assert rig.sql("SELECT changed FROM batches WHERE kind = 'reextract'") == [(2,), (2,)]
    assert rig.column("SELECT url FROM changes WHERE reason = 'reextracted'") == sorted(rig.texts())


def test_a_redesigned_site_is_mended_by_a_selector_and_a_reextraction(serve, location):
    site, other = serve(branching("a", 4)), serve(branching("b", 1))
    rig = Rig(location, [site.url(), other.url()]).run()
    welcome = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs("our new look"))
    site.routes = {
        path: f"<html><main>{welcome}</main><footer>{paragraphs(path)[0]}</footer></html>" for path in site.routes
    }
    assert rig.revisit_all().last_changes() == {}
    asked = len(site.log)
    rig.set(sites={site.host: {"keep": "footer"}}).reextract(site.host)
    assert rig.last_changes() == {site.url(path): ("changed", "reextracted") for path in site.routes}
    assert rig.texts()[site.url("/p2")] == paragraphs("/p2")[0]
    assert rig.sql("SELECT count(sick) FROM hosts") == [(0,)]
    assert rig.reextract().last_changes() == {}
    assert len(site.log) == asked
    assert rig.revisit_all().last_changes() == {}
