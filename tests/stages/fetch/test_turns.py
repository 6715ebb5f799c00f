"""The claims of several slices in one lake, without their requests."""

import math
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import pytest

from crawlhouse.config.definition import Definition
from crawlhouse.errors import StoreError, UserError
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.claims import KEPT_FOR, Claim, ClaimFiles, Rest, list_claims
from crawlhouse.lake.head import Owner
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.state import HostRecord
from crawlhouse.lake.stores.folder import FolderStore
from crawlhouse.lake.waits import waits_of
from crawlhouse.stages.fetch import claim_keeper
from crawlhouse.stages.fetch.claim_keeper import ClaimKeeper
from crawlhouse.stages.fetch.hosts import Host
from crawlhouse.urls import key_of
from crawlhouse.web.http.outcome import Outcome

SITE, HOST, SIBLING = "example.org", "a.example.org", "b.example.org"


def until(condition):
    deadline = time.time() + 30
    while not condition():
        assert time.time() < deadline
        time.sleep(0.005)


class Watched:
    """A store that calls `before(verb)` first."""

    def __init__(self, store, before):
        self._store, self._before = store, before

    def __getattr__(self, verb):
        def call(*arguments):
            self._before(verb)
            return getattr(self._store, verb)(*arguments)

        return call


class Asker:
    """What a slice does with its `Turns`."""

    def __init__(self, definition, turns):
        self.definition, self.turns = definition, turns

    def take(self, name=HOST):
        now = time.time()
        self.turns.review([(0, name)], now, is_ending=False)
        return self.turns.take(name, self.definition.politeness.delay, now) - now

    def wait_for(self, name=HOST):
        until(lambda: self.take(name) <= 0)

    def release(self, name=HOST, *, backoff=0):
        host = Host(HostRecord(name, SITE, failures=int(backoff > 0)), self.definition)
        host.pause_for_others, host.backoff_for_others = self.definition.politeness.delay, backoff
        self.turns.release(host, time.time())

    def answer(self, host, outcome, status):
        visit = Visit(QueuedUrl(f"https://{HOST}/", f"https://{HOST}/"), time.time(), outcome=outcome, status=status)
        host.set_next_allowed(visit, delay_factor=0)
        self.turns.release(host, time.time())

    def ask(self, name=HOST, **outcome):
        self.wait_for(name)
        self.release(name, **outcome)


@contextmanager
def slice_of(store, crawl, sites=(SITE,), delay=0):
    definition = Definition(name=crawl, seeds=["https://example.org/"], politeness={"delay": delay})
    with ClaimKeeper(store, definition, 0, Owner(id=crawl), lambda _: None).claiming(sites) as turns:
        yield Asker(definition, turns)


@pytest.fixture
def store(tmp_path):
    return FolderStore(tmp_path)


@pytest.fixture
def quick(monkeypatch):
    for name, seconds in {"RENEW_EVERY": 0.05, "POLL_EVERY": 0.02, "TURN_SECONDS": 0.03}.items():
        monkeypatch.setattr(claim_keeper, name, seconds)


def test_a_crawl_that_is_alone_never_waits_and_pays_the_same_for_every_batch(store):
    sites, calls = [f"site{n}.org" for n in range(10_000)], Counter()
    for batch in range(3):
        calls.clear()
        with slice_of(Watched(store, lambda verb: calls.update([verb])), "alone", sites) as alone:
            assert alone.take(sites[batch]) == 0
            alone.release(sites[batch], backoff=3600)
    assert calls == {"put": 3, "files": 1, "get": 1, "delete": 1}
    assert len(store.files("_claims")) == 2
    with slice_of(store, "alone", ["example.com"]):  # a batch without those sites keeps their rests
        pass
    with slice_of(store, "later", sites) as later:
        assert later.take(sites[0]) > 3500


def test_a_slice_or_a_reader_gets_only_the_sites_of_a_crawl_that_shares_none(store, tmp_path, monkeypatch):
    with slice_of(store, "unrelated", ["example.com"]) as unrelated:
        unrelated.ask("example.com", backoff=3600)
    read, get = [], FolderStore.get
    monkeypatch.setattr(FolderStore, "get", lambda self, key: (read.append(key), get(self, key))[1])
    with slice_of(store, "ours") as ours:
        ours.ask()
        assert waits_of(Lake(str(tmp_path)).crawl("ours"), [HOST]) == {}
        assert [key.rpartition(".")[2] for key in read if "unrelated" in key] == ["sites", "sites"]

        until(lambda: ours.take("example.com") < math.inf)  # as when a page needs a script from there
        assert ours.take("example.com") > 3500


@pytest.mark.parametrize("content", [b"", b'{"owner": {"id', b'{"owner": 3}'])
def test_a_damaged_claim_holds_its_sites_for_a_while_and_stops_no_crawl(store, tmp_path, wait, content):
    damaged = ClaimFiles.new("damaged", 0)
    damaged.add_sites(store, [key_of(SITE)])
    store.put(damaged.key, content)
    store.put(f"{damaged.name}.1.sites", content)
    with slice_of(store, "ours", [SITE, "example.com"]) as ours:
        assert (ours.take(), ours.take("example.com")) == (math.inf, 0)
    assert waits_of(Lake(str(tmp_path)).crawl("ours"), [HOST])[HOST].crawl == "damaged"
    wait(KEPT_FOR + 200)
    with slice_of(store, "ours") as ours:
        assert ours.take() == 0
    assert [files.crawl for files in list_claims(store)] == ["ours"]


def test_a_slice_that_is_too_busy_to_use_its_turn_gives_it_up_and_gets_another(store, quick, monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.fetch.turns.MAX_UNUSED_TURN", 0.5)
    monkeypatch.setattr("crawlhouse.stages.fetch.turns.LINGER", 0)
    with slice_of(store, "busy") as busy, slice_of(store, "ready") as ready:
        ready.ask()
        until(lambda: busy.turns.is_sharing)
        busy.turns.review([(0, HOST)], time.time(), is_ending=False)  # it wants the host, and never gets round to it
        until(lambda: ready.turns.is_given_up(HOST))
        ready.ask()
        busy.ask()


def test_many_crawls_that_come_and_go_on_a_faulty_store_never_ask_at_once_and_none_starves(store, quick):
    requests = []

    def crawl(number):
        chance, is_faulty = random.Random(number), False

        def hinder(verb):
            time.sleep(chance.random() * 0.005)
            if is_faulty and chance.random() < 0.1:
                raise StoreError("Not now.")

        for _ in range(3):
            # Every other crawl only borrows the host.
            with slice_of(Watched(store, hinder), f"c{number}", [SITE] * (number % 2), delay=0.01) as asker:
                is_faulty = True
                for _ in range(4):
                    asker.wait_for()
                    began = time.time()
                    time.sleep(0.01)
                    requests.append((began, time.time()))
                    asker.release()
                    time.sleep(0.01)
                is_faulty = False

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(crawl, range(5)))
    assert len(requests) == 60
    assert min(began - ended for (_, ended), (began, _) in pairwise(sorted(requests))) >= 0.01


def test_a_request_in_flight_keeps_its_host_but_no_other_host_of_its_site(store, quick):
    with slice_of(store, "one") as one, slice_of(store, "two") as two:
        one.wait_for(HOST)
        assert two.take(HOST) == math.inf
        two.ask(SIBLING)
        assert two.take(HOST) == math.inf
        one.release(HOST)
        two.ask(HOST)


@pytest.mark.parametrize(("delay", "seconds"), [(100, 100), (86400, 240)])
def test_a_crawl_with_a_long_delay_has_the_host_left_alone_for_no_longer_than_it_will_wait(store, delay, seconds):
    with slice_of(store, "quick") as quick_one:
        quick_one.ask()
    with slice_of(store, "slow", delay=delay) as slow:
        assert slow.take() == pytest.approx(seconds, abs=10)
    with slice_of(store, "quick") as quick_one:
        assert quick_one.take() == pytest.approx(seconds, abs=10)


@pytest.mark.parametrize(("robots", "seconds"), [("", 240), ("User-agent: *\nCrawl-delay: 3600", 3600)])
def test_a_long_delay_holds_other_crawls_only_if_it_is_the_hosts_own(store, robots, seconds):
    with slice_of(store, "slow", delay=86400) as slow:
        slow.wait_for()
        host = Host(HostRecord(HOST, SITE), slow.definition)
        host.seed_delay, host.origin(f"https://{HOST}").robots = 86400, robots
        slow.answer(host, Outcome.ok, 200)
    with slice_of(store, "other") as other:
        assert other.take() == pytest.approx(seconds, abs=10)


def test_a_backoff_is_handed_on_unless_the_host_has_answered_another_crawl_in_between(store):
    for crawl, backoff in [("well", 0), ("ill", 3600), ("well", 0), ("well", 3600)]:
        with slice_of(store, crawl) as asker:
            assert asker.take() == 0
            asker.release(backoff=backoff)
    with slice_of(store, "third") as third:
        assert third.take() > 3500


@pytest.mark.parametrize(
    ("outcome", "status", "seconds"),
    [(Outcome.rate_limited, 429, 86400), (Outcome.server_error, 503, 86400), (Outcome.refused, None, 120)],
)
def test_a_long_backoff_holds_other_crawls_only_if_the_host_has_said_that_it_is_overloaded(
    store, outcome, status, seconds
):
    with slice_of(store, "failing") as failing:
        failing.wait_for()
        failing.answer(Host(HostRecord(HOST, SITE, failures=20), failing.definition), outcome, status)
    with slice_of(store, "other") as other:
        assert other.take() == pytest.approx(seconds, abs=10)


@pytest.mark.parametrize("skew", [-4, 4])
def test_a_clock_that_is_off_does_not_shorten_a_rest(store, skew):
    began = time.time()
    rests = {key_of(HOST): Rest(began + skew, began + skew + 2, site=key_of(SITE))}
    claim = Claim(owner=Owner(id="far"), written_at=began + skew, is_over=True, rests=rests)
    far = ClaimFiles.new("far", 0)
    far.write(store, claim)
    far.add_sites(store, [key_of(SITE)])
    with slice_of(store, "near") as near:
        allowed_at = near.turns.take(HOST, 0, began)
    assert began + 2 <= allowed_at <= time.time() + 2


def test_a_slice_that_cannot_renew_its_claim_stops_asking_before_it_runs_out(store, quick, wait):
    errors = []

    def fail(verb):
        if errors:
            raise errors[-1]

    with ExitStack() as stack:
        cut_off = stack.enter_context(slice_of(Watched(store, fail), "cut-off"))
        stack.callback(errors.clear)
        cut_off.ask()
        errors.append(StoreError("No answer."))
        wait(claim_keeper.CLAIM_SECONDS + 5)
        assert cut_off.take() == math.inf
        with slice_of(store, "other") as other:
            assert other.take() == math.inf
        errors.append(UserError("Access denied."))
        with pytest.raises(UserError, match="Access denied"):
            cut_off.wait_for()


def test_any_slice_sweeps_the_claims_that_have_nothing_more_to_say(store, wait):
    for crawl, backoff in [("done", 0), ("told.to.wait", 86400)]:
        with slice_of(store, crawl) as asker:
            asker.ask(f"{crawl}.{SITE}", backoff=backoff)
    dead = ClaimFiles.new("dead", 3)
    dead.write(store, Claim(owner=Owner(id="dead"), runs_out_at=time.time() + 60))
    dead.add_sites(store, [key_of(SITE)])
    store.put("_claims/.DS_Store", b"")
    wait(KEPT_FOR + 100)
    with slice_of(store, "new", ["example.com"]):
        pass
    assert [files.crawl for files in list_claims(store)] == ["new", "told.to.wait"]
