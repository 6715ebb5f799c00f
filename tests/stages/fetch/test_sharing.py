"""Several crawls of one lake ask the same host, as the server's own log shows it."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby, pairwise
from threading import Event

import pytest

from console_rig import Console
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.claims import Claim, ClaimFiles
from crawlhouse.lake.head import Owner
from crawlhouse.lake.waits import waits_of
from crawlhouse.query.preview import preview
from crawlhouse.stages.fetch import fetch
from crawlhouse.stages.plan import Idle, has_work, plan
from crawlhouse.urls import key_of, site_of
from harness import WARM, Rig
from loopback import Response, article, branching, single_page_app, text_file

OWNER = Owner.airflow("dag", "run")
# A slice in a process of its own, whose claim runs out in seconds
FETCH = """
import sys
from crawlhouse.config.deployment import Deployment
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.stages.fetch import claim_keeper, fetch
claim_keeper.CLAIM_SECONDS, claim_keeper.RENEW_EVERY = 1.5, 0.3
deployment = Deployment.from_environment()
fetch(Lake(deployment.lake), Ticket.model_validate_json(sys.argv[1]), 0, deployment)
"""


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.fetch.claim_keeper.RENEW_EVERY", 0.3)
    monkeypatch.setattr("crawlhouse.stages.fetch.claim_keeper.POLL_EVERY", 0.1)
    monkeypatch.setattr("crawlhouse.lake.claims.MAX_CLOCK_SKEW", 0.1)


def crawl(location, name, *sites, **settings):
    settings = {"politeness__user_agent": name, "scope__sitemaps": False, "extract__text": False, **settings}
    return Rig(location, [site.url() for site in sites], name=name, **settings)


def run_slice(rig, ticket=None):
    """Leaves the batch open."""
    return fetch(rig.lake, ticket or rig.plan(OWNER), 0, rig.deployment, warm=WARM)


def together(*rigs):
    tickets = [rig.plan(OWNER) for rig in rigs]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(run_slice, rigs, tickets))


def asker(request):
    return request.headers["user-agent"]


def turns(site):
    return [name for name, _ in groupby(map(asker, site.log))]


def hand_overs(site):
    return [after.began - before.ended for before, after in pairwise(site.log) if asker(before) != asker(after)]


def until(condition):
    deadline = time.time() + 60
    while not condition():
        assert time.time() < deadline
        time.sleep(0.02)


@contextmanager
def fetching_elsewhere(rig, site, **environment):
    """Gives the process once it has asked the site for some pages."""
    command = [sys.executable, "-c", FETCH, rig.plan(OWNER).model_dump_json()]
    with subprocess.Popen(command, env={**os.environ, **rig.deployment.environment(), **environment}) as process:
        try:
            until(lambda: len(site.pages_asked()) >= 2)
            yield process
        finally:
            process.kill()


def test_crawls_take_turns_with_one_connection_and_the_longer_delay_between_them(serve, location, monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.fetch.claim_keeper.TURN_SECONDS", 0.3)
    site, connections, open_at_requests = serve(branching("a", 20), latency=0.02), set(), []
    handle, answer = site.finish_request, site.answer
    site.finish_request = lambda socket, at: (connections.add(at), handle(socket, at), connections.remove(at))
    site.answer = lambda request: (open_at_requests.append(len(connections)), answer(request))[1]
    quick = crawl(location, "quick", site, politeness__delay=0.1)
    slow = crawl(location, "slow", site, politeness__delay=0.5, scope__max_pages=4)
    assert [counts["pages"] for counts in together(quick, slow)] == [20, 4]
    assert len(turns(site)) >= 4
    assert min(hand_overs(site)) >= 0.5
    assert site.least_pause() >= 0.1
    assert max(open_at_requests) == 1


def test_a_batch_holds_nothing_outside_its_slice_and_a_crawl_delay_is_handed_on(serve, tmp_path):
    rules = text_file("User-agent: first\nCrawl-delay: 0.4")
    site = serve({"/": article("home"), "/robots.txt": rules})
    planned, first, second = (crawl(tmp_path, name, site) for name in ("planned", "first", "second"))
    waits_in_a_pool = planned.plan(OWNER)
    run_slice(first)  # and is never merged
    run_slice(second)
    run_slice(planned, waits_in_a_pool)
    assert turns(site) == ["first", "second", "planned"]
    assert hand_overs(site)[0] >= 0.4


def test_a_slice_sits_out_a_delay_after_another_crawl_that_it_would_not_after_itself(serve, tmp_path):
    site = serve({"/": article("home")})
    slow = crawl(tmp_path, "slow", site, politeness__delay=1.5)
    ticket = plan(slow.lake, slow.definition, OWNER, slow.deployment, max_idle=0.1)
    run_slice(crawl(tmp_path, "quick", site))
    assert run_slice(slow, ticket)["requests"] == 1
    assert hand_overs(site)[0] >= 1.5


def test_a_slice_that_gets_no_turn_ends_before_its_task_times_out_and_at_once_if_stopped(serve, tmp_path):
    site, stop = serve({"/": article("home")}), Event()
    hurried = crawl(tmp_path, "hurried", site, batch__duration=1, airflow__task_timeout=1)
    stopped = crawl(tmp_path, "stopped", site)
    hung = ClaimFiles.new("hung", 0)
    hung.write(hurried.lake.store, Claim(owner=Owner(id="far"), runs_out_at=time.time() + 20))
    hung.add_sites(hurried.lake.store, [key_of(site_of(site.host))])
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(fetch, stopped.lake, stopped.plan(OWNER), 0, stopped.deployment, stop=stop, warm=WARM)
        run_slice(hurried)
        stop.set()
    assert waiting.result()["requests"] == 0
    assert not site.log


def test_a_long_retry_after_holds_every_crawl_which_says_so_and_opens_no_more_batches(serve, tmp_path, wait):
    site = serve({"/": [Response("Slow down", 429, {"Retry-After": "3600"}), article("home")]})
    lake, own = tmp_path / "lake", serve({"/": article("own")})
    run_slice(crawl(lake, "first", site))
    second = crawl(lake, "second", site, own)
    second.batch()
    assert list(second.texts()) == [own.url()]
    idle = second.plan(OWNER)
    assert isinstance(idle, Idle)
    assert idle.next_at >= site.log[-1].ended + 3600
    assert not has_work(second.lake, second.definition, 600)

    assert "Waiting: its host waits for the crawl first, after whose request it rests until" in second.why(site.url())
    waiting = second.sql("SELECT crawl, host, waits_for, reason FROM hosts WHERE waits_for NOTNULL")
    assert waiting == [("second", site.host, "first", "it waits for the crawl first")]
    second.save(tmp_path)
    assert Console(lake, tmp_path).get("/crawls/second/hosts").text.count("It waits for the crawl <b>first</b>") == 1
    third = crawl(lake, "third", site)
    with pytest.raises(CrawlhouseError, match="must rest until"):
        preview(third.definition, third.deployment, site.url(), warm=WARM)
    assert turns(site) == ["first"]

    wait(3700)
    assert run_slice(second)["pages"] == 1


def test_a_killed_crawls_claim_runs_out_while_the_other_hosts_go_on(serve, location, tmp_path, monkeypatch):
    is_on_this_machine = not location.startswith("s3://")  # where a file lock says at once that it has died
    site, own = serve(branching("a", 100)), serve({"/": article("own")})
    doomed = crawl(location, "doomed", site, politeness__delay=0.3, fetch__timeout=60 if is_on_this_machine else 1)
    heir = crawl(location, "heir", site, own, scope__max_depth=0, batch__duration=20)
    ticket, onlooker = heir.plan(OWNER), crawl(location, "onlooker", site)
    machine = {} if is_on_this_machine else {"XDG_CACHE_HOME": str(tmp_path / "elsewhere")}
    with fetching_elsewhere(doomed, site, **machine):
        assert heir.why(site.url()).startswith("Waiting: its host waits for the crawl doomed, whose turn it is.")
        with monkeypatch.context() as reader:
            reader.setenv("XDG_CACHE_HOME", __file__)  # no folder can be made there
            assert waits_of(heir.crawl, [site.host, own.host]).keys() == {site.host}
        assert heir.sql("SELECT host, waits_for FROM hosts WHERE waits_for NOTNULL") == [(site.host, "doomed")]
        with pytest.raises(CrawlhouseError, match="The crawl doomed is fetching from"):
            preview(onlooker.definition, onlooker.deployment, site.url(), warm=WARM)
    killed_at = time.time()
    assert run_slice(heir, ticket)["pages"] == 2
    assert turns(site) == ["doomed", "heir"]
    taken_over_at = next(request.began for request in site.log if asker(request) == "heir")
    assert taken_over_at >= killed_at + (0.3 if is_on_this_machine else 1.3)
    assert own.log[0].began < taken_over_at


def test_a_stalled_crawl_loses_its_turn_and_knows_it_and_the_wait_costs_no_empty_batch(serve, tmp_path):
    site = serve(branching("a", 100))
    stalled = crawl(tmp_path, "stalled", site, politeness__delay=0.3, fetch__timeout=1)
    heir = crawl(tmp_path, "heir", site, politeness__delay=0.1, batch__duration=1)
    ticket = heir.plan(OWNER)
    with fetching_elsewhere(stalled, site) as process, ThreadPoolExecutor() as pool:
        asked = len(site.log)
        until(lambda: len(site.log) > asked)  # so that it is not stopped in the act of sending
        process.send_signal(signal.SIGSTOP)
        fetched = pool.submit(run_slice, heir, ticket)
        until(lambda: "heir" in turns(site))
        process.send_signal(signal.SIGCONT)
        until(lambda: len(turns(site)) >= 3)
        assert fetched.result()["requests"]
    assert min(hand_overs(site)) >= 0.3


def test_a_host_that_lends_a_script_is_shared_with_the_crawl_that_has_it(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.fetch.claim_keeper.TURN_SECONDS", 0.5)
    lender = serve(branching("l", 500) | {"/lib.js": text_file("", "text/javascript")})
    shell = f'<div id="root"></div><script src="{lender.url("/lib.js")}"></script><script src="/app.js"></script>'
    app = crawl(tmp_path, "app", serve(single_page_app() | {"/": shell}), render__when="auto")
    owner = crawl(tmp_path, "owner", lender, politeness__delay=0.2)
    with fetching_elsewhere(owner, lender):
        assert run_slice(app)["pages"] == 1
    assert [request.path for request in lender.log if asker(request) == "app"] == ["/robots.txt", "/lib.js"]
    assert min(hand_overs(lender)) >= 0.2
