"""Pausing, stopping and resuming, from outside the process that fetches."""

import time
from concurrent.futures import ThreadPoolExecutor

from crawlhouse.operations import control
from harness import Rig
from loopback import branching


def once_under_way(rig, site, act):
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(rig.run)
        while len(site.pages_asked()) < 2 and not running.done():
            time.sleep(0.02)
        act()
        running.result()


def test_a_stop_ends_the_slice_keeps_its_pages_and_holds_until_resumed(serve, tmp_path):
    site = serve(branching("a", 300), latency=0.1)
    rig = Rig(tmp_path, [site.url()])
    once_under_way(rig, site, lambda: control.stop(rig.crawl, "ada"))
    assert 2 <= len(rig.texts()) == len(site.pages_asked()) < 300
    assert rig.batch() is None
    control.resume(rig.crawl, "ada")
    site.latency = 0
    assert len(rig.run().texts()) == len(site.pages_asked()) == 300


def test_a_paused_host_is_left_alone_while_the_others_go_on(serve, tmp_path):
    slow, other = serve(branching("a", 300), latency=0.1), serve(branching("b", 3))
    rig = Rig(tmp_path, [slow.url(), other.url()])
    once_under_way(rig, slow, lambda: control.pause_host(rig.crawl, slow.url(), "ada"))
    assert dict(rig.sql("SELECT host, status FROM hosts")) == {slow.host: "paused", other.host: "exhausted"}
    assert len(slow.pages_asked()) < 300
    control.pause_host(rig.crawl, slow.host, "ada", paused=False)
    assert rig.sql("SELECT status FROM hosts WHERE host = ?", slow.host) == [("waiting",)]
