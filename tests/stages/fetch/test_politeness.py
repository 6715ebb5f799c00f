"""Politeness, as the servers' own logs show it."""

import time
from itertools import pairwise

import pytest

from harness import Rig
from loopback import Response, Server, article, branching, moved, text_file

CLOSED = "User-agent: *\nDisallow: /p1"


def closed_after(redirects):
    hops = ["/robots.txt", *(f"/hop{n}" for n in range(redirects))]
    return branching("a", 2) | {here: moved(there) for here, there in pairwise(hops)} | {hops[-1]: text_file(CLOSED)}


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """One crawl of hosts that each have a trouble of their own, and those hosts by name."""
    busy = branching("busy", 3)
    busy["/p1"] = [Response("Slow down", 429, {"Retry-After": "2"}), busy["/p1"]]
    sites = {
        "busy": Server(busy),
        "failing": Server(branching("failing", 3) | {"/p1": Response("Oops", 500)}),
        "5 redirects": Server(closed_after(5)),
        "6 redirects": Server(closed_after(6)),
        "live port": (live := Server(branching("live", 2))),
        "dead port": Server({"/robots.txt": Response("Down", 502)}, address=live.host),
    }
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("crawlhouse.web.politeness.delays._BRIEF_BACKOFFS", (0,) * 6)
        rig = Rig(tmp_path_factory.mktemp("lake"), [site.url() for site in reversed(sites.values())]).run()
    yield rig, sites
    for site in sites.values():
        site.stop()


def test_the_delay_holds_across_shards_batches_and_other_sites_redirects(serve, tmp_path):
    target = serve(branching("t", 4))
    referrers = [serve({"/": article(f"r{n}", ["/out"]), "/out": moved(target.url(f"/p{n}"))}) for n in (1, 2)]
    sites = [target, *referrers]
    Rig(tmp_path, [site.url() for site in sites], politeness__delay=0.15, batch__shards=2, batch__duration=0.8).run()
    assert sorted(target.pages_asked()) == sorted(target.routes)
    assert min(site.least_pause() for site in sites) >= 0.15


def test_retry_after_holds_the_whole_host(troubled):
    rig, sites = troubled
    site = sites["busy"]
    refusal = [request.path for request in site.log].index("/p1")
    assert site.log[refusal + 1].began - site.log[refusal].ended >= 2
    assert rig.texts().keys() >= set(map(site.url, site.routes))


def test_a_failing_page_is_tried_twice_more_and_then_waits(troubled):
    rig, sites = troubled
    assert sites["failing"].pages_asked().count("/p1") == 3
    waiting = "SELECT state, reason, epoch(not_before) FROM urls WHERE url = ?"
    ((state, reason, due),) = rig.sql(waiting, sites["failing"].url("/p1"))
    assert (state, reason) == ("queued", "server_error (500)")
    assert due > time.time() + 200


def test_without_robots_txt_a_host_is_put_off_and_comes_back_by_itself(serve, tmp_path, no_brief_backoff, wait):
    site = serve(branching("a", 2) | {"/robots.txt": Response("Busy", 503)})
    rig = Rig(tmp_path, [site.url()]).run()
    assert [request.path for request in site.log] == ["/robots.txt"] * 3
    assert rig.sql("SELECT status, failing, queued FROM hosts") == [("waiting", True, 1)]
    del site.routes["/robots.txt"]
    wait(121)
    assert len(rig.run().texts()) == 2


@pytest.mark.parametrize(("redirects", "asked"), [(5, ["/"]), (6, ["/", "/p1"])])
def test_robots_txt_is_followed_through_five_redirects(troubled, redirects, asked):
    _, sites = troubled
    assert [path for path in sites[f"{redirects} redirects"].pages_asked() if "hop" not in path] == asked


def test_robots_txt_on_another_site_is_asked_for_in_that_sites_turn(serve, tmp_path):
    keeper = serve(branching("k", 4) | {"/rules": text_file(CLOSED)})
    site = serve(branching("a", 3) | {"/robots.txt": moved(keeper.url("/rules"))})
    Rig(tmp_path, [site.url(), keeper.url()], politeness__delay=0.1, batch__shards=2).run()
    assert site.pages_asked() == ["/", "/p2"]
    assert keeper.least_pause() >= 0.1


def test_a_dead_port_does_not_hold_up_the_rest_of_its_host(troubled):
    rig, sites = troubled
    site, dead = sites["live port"], sites["dead port"]
    assert {url for url in rig.texts() if f"//{site.host}:" in url} == {site.url(), site.url("/p1")}
    assert rig.sql("SELECT state FROM urls WHERE url = ?", dead.url()) == [("queued",)]


def test_the_bandwidth_cap_spaces_out_large_downloads(serve, tmp_path):
    site = serve({"/": article("home", ["/a"]) + " " * 100_000, "/a": article("a")})
    Rig(tmp_path, [site.url()], politeness__max_bandwidth="100kB", politeness__contact="ops@example.org").run()
    began = {request.path: request.began for request in site.log}
    assert began["/a"] - began["/"] >= 0.9
    assert site.log[0].headers["user-agent"] == "crawlhouse/0.1 (+ops@example.org)"
