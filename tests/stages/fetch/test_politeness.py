"""Politeness, as the servers' own logs show it."""

import time

import pytest

from harness import Rig
from loopback import Response, article, branching, moved, text_file

CLOSED = "User-agent: *\nDisallow: /p1"


def test_the_delay_holds_across_shards_batches_and_other_sites_redirects(serve, tmp_path):
    target = serve(branching("t", 4))
    referrers = [serve({"/": article(f"r{n}", ["/out"]), "/out": moved(target.url(f"/p{n}"))}) for n in (1, 2)]
    sites = [target, *referrers]
    Rig(tmp_path, [site.url() for site in sites], politeness__delay=0.15, batch__shards=2, batch__duration=0.8).run()
    assert sorted(target.pages_asked()) == sorted(target.routes)
    assert min(site.least_pause() for site in sites) >= 0.15


def test_retry_after_holds_the_whole_host(serve, tmp_path):
    site = serve(branching("a", 3))
    site.routes["/p1"] = [Response("Slow down", 429, {"Retry-After": "2"}), site.routes["/p1"]]
    rig = Rig(tmp_path, [site.url()]).run()
    refusal = [request.path for request in site.log].index("/p1")
    assert site.log[refusal + 1].began - site.log[refusal].ended >= 2
    assert len(rig.texts()) == 3


def test_a_failing_page_is_tried_twice_more_and_then_waits(serve, tmp_path):
    site = serve(branching("a", 3) | {"/p1": Response("Oops", 500)})
    rig = Rig(tmp_path, [site.url()]).run()
    assert site.pages_asked().count("/p1") == 3
    ((state, reason, due),) = rig.sql("SELECT state, reason, epoch(not_before) FROM urls WHERE url LIKE '%/p1'")
    assert (state, reason) == ("queued", "server_error (500)")
    assert due > time.time() + 200


def test_without_robots_txt_a_host_is_put_off_and_comes_back_by_itself(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlhouse.web.politeness.delays._BRIEF_BACKOFFS", (0,) * 6)
    site = serve(branching("a", 2) | {"/robots.txt": Response("Busy", 503)})
    rig = Rig(tmp_path, [site.url()]).run()
    assert [request.path for request in site.log] == ["/robots.txt"] * 3
    assert rig.sql("SELECT status, failing, queued FROM hosts") == [("waiting", True, 1)]
    del site.routes["/robots.txt"]
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 121)
    assert len(rig.run().texts()) == 2


@pytest.mark.parametrize(("redirects", "asked"), [(5, ["/"]), (6, ["/", "/p1"])])
def test_robots_txt_is_followed_through_five_redirects(serve, tmp_path, redirects, asked):
    hops = ["/robots.txt", *(f"/hop{n}" for n in range(redirects))]
    routes = {here: moved(there) for here, there in zip(hops, hops[1:], strict=False)}  # noqa: RUF007
    site = serve(branching("a", 2) | routes | {hops[-1]: text_file(CLOSED)})
    Rig(tmp_path, [site.url()], extract__text=False).run()
    assert [path for path in site.pages_asked() if path not in hops] == asked


def test_robots_txt_on_another_site_is_asked_for_in_that_sites_turn(serve, tmp_path):
    keeper = serve(branching("k", 4) | {"/rules": text_file(CLOSED)})
    site = serve(branching("a", 3) | {"/robots.txt": moved(keeper.url("/rules"))})
    Rig(tmp_path, [site.url(), keeper.url()], politeness__delay=0.1, batch__shards=2).run()
    assert site.pages_asked() == ["/", "/p2"]
    assert keeper.least_pause() >= 0.1


def test_a_dead_port_does_not_hold_up_the_rest_of_its_host(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlhouse.web.politeness.delays._BRIEF_BACKOFFS", (0,) * 6)
    site = serve(branching("a", 2))
    dead = serve({"/robots.txt": Response("Down", 502)}, address=site.host)
    rig = Rig(tmp_path, [dead.url(), site.url()]).run()
    assert set(rig.texts()) == {site.url(), site.url("/p1")}
    assert rig.sql("SELECT state FROM urls WHERE url = ?", dead.url()) == [("queued",)]


def test_the_bandwidth_cap_spaces_out_large_downloads(serve, tmp_path):
    site = serve({"/": article("home", ["/a"]) + " " * 100_000, "/a": article("a")})
    Rig(tmp_path, [site.url()], politeness__max_bandwidth="100kB", politeness__contact="ops@example.org").run()
    began = {request.path: request.began for request in site.log}
    assert began["/a"] - began["/"] >= 0.9
    assert site.log[0].headers["user-agent"] == "crawlhouse/0.1 (+ops@example.org)"
