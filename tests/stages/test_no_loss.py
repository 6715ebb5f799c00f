"""Whatever fails, and whenever: readers see no uncommitted or doubled row, and the next run finishes the job."""

import contextlib
import errno
import io
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from crawlhouse.errors import StoreError, Superseded
from crawlhouse.lake.head import Owner
from crawlhouse.lake.lake import Lake
from crawlhouse.stages.check import check
from crawlhouse.stages.extract import extract
from crawlhouse.stages.fetch import fetch
from crawlhouse.stages.merge import merge
from crawlhouse.stages.publish import publish
from harness import WARM, Rig
from loopback import branching

OWNER = Owner.airflow("dag", "run")
WRITES = ("create", "put", "delete")


class Killed(BaseException):
    pass


class Meddled:
    """A store whose every call goes through `meddle(verb, arguments, call)`."""

    def __init__(self, store, meddle):
        self._store, self._meddle = store, meddle

    def __getattr__(self, verb):
        method = getattr(self._store, verb)
        if verb in ("address", "remote"):
            return method
        return lambda *arguments: self._meddle(verb, arguments, lambda: method(*arguments))


class Saboteur:
    """Fails each kind of store call once: a read, and a write both before and after it takes effect."""

    def __init__(self, seed):
        self.struck, self.dead, self._random = set(), False, random.Random(seed)

    def __call__(self, verb, arguments, call):
        key = "" if verb == "delete" else re.sub(r"[0-9a-f]{12}|\d+", "#", arguments[0])
        event = re.search(rb'"event": "([^"]+)"', arguments[1]) if key.endswith("#.json") and verb == "create" else None
        kind = verb, key, event and event[1]
        self._strike(*kind, "before")
        result = call()
        if verb in WRITES:
            self._strike(*kind, "after")
        return result

    def _strike(self, *moment):
        if not self.dead and moment not in self.struck:
            self.struck.add(moment)
            # A process that is killed cleans nothing up. The lease's own thread only ever sees errors.
            self.dead = self._random.random() < 0.5 and threading.current_thread().name != "lease"
            if not self.dead:
                raise StoreError("Out of order")
        if self.dead:
            raise StoreError("Dead") if threading.current_thread().name == "lease" else Killed()


def published(lake, table, column):
    """What a reader with a plain glob sees: (batch, value) for each row."""
    parts = [file.key for file in lake.store.files(table) if file.key.endswith(".parquet")]
    return [
        (int(re.search(r"batch=(\d+)", key)[1]), value)
        for key in parts
        for value in pq.ParquetFile(io.BytesIO(lake.store.get(key))).read([column])[column].to_pylist()
    ]


def assert_whole(lake, site):
    pages = sorted(site.url(path) for path in site.routes)
    for table in ("documents", "changes"):
        assert sorted(url for _, url in published(lake, table, "url")) == pages
    assert sorted(url for _, url in published(lake, "fetches", "url") if url in pages) == pages
    assert len(published(lake, "links", "target")) == len(pages) - 1
    stored = {file.key for file in lake.store.files("warc")}
    assert {name for _, name in published(lake, "documents", "warc_filename")} <= stored


def test_a_fault_at_every_store_operation(serve, location):
    site, saboteur, clean = serve(branching("a", 3)), Saboteur(seed=1), Lake(location)
    rig = Rig(location, [site.url()])
    rig.lake = Lake(location, Meddled(clean.store, saboteur))
    for _ in range(200):
        saboteur.dead = False
        with contextlib.suppress(StoreError, Killed):
            if rig.batch() is None:
                break
        rows, head = published(clean, "documents", "url"), clean.crawl("test").log.read()
        assert len({url for _, url in rows}) == len(rows)
        assert all(head.commit_of(batch) for batch, _ in rows)
    assert_whole(clean, site)
    events = {event for _, _, event, moment in saboteur.struck if moment == "after"}
    assert events >= {b"admit", b"open", b"claim", b"segment", b"extracted", b"merged", b"checked", b"commit"}


def test_every_stage_run_twice_at_once(serve, location):
    site = serve(branching("a", 12), latency=0.1)
    rig = Rig(location, [site.url()], politeness__delay=0.05)

    def twice(stage):
        def attempt(_):
            with contextlib.suppress(Superseded):
                return stage()

        with ThreadPoolExecutor(2) as both:
            return [result for result in both.map(attempt, range(2)) if result]

    ticket, same_ticket = twice(lambda: rig.plan(OWNER))
    assert ticket == same_ticket
    twice(lambda: fetch(rig.lake, ticket, 0, rig.deployment))
    twice(lambda: extract(rig.lake, ticket, 0, warm=WARM))
    twice(lambda: merge(rig.lake, ticket))
    twice(lambda: check(rig.lake, ticket))
    assert len(twice(lambda: publish(rig.lake, ticket))) == 2
    assert_whole(rig.lake, site)
    assert site.least_pause() >= 0.05


def test_a_superseded_attempt_that_wakes_up_late_changes_nothing(serve, location, monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.fetch.lease.RENEW_EVERY", 0.1)
    monkeypatch.setattr("crawlhouse.stages.fetch.lease.LEASE_SECONDS", 1)
    site = serve(branching("a", 30), latency=0.05)
    rig = Rig(location, [site.url()], fetch__timeout=1, politeness__delay=0.02)
    ticket, asleep, wake = rig.plan(OWNER), threading.Event(), threading.Event()

    def sleep_once_under_way(verb, arguments, call):
        if site.pages_asked():
            asleep.set()
            wake.wait()
        return call()

    sleepy = Lake(location, Meddled(rig.lake.store, sleep_once_under_way))
    with ThreadPoolExecutor(1) as thread:
        late = thread.submit(fetch, sleepy, ticket, 0, rig.deployment)
        try:
            assert asleep.wait(60)
            rig.finish(ticket)
        finally:
            asked = len(site.log)
            wake.set()
        with pytest.raises(Superseded):
            late.result()
    assert len(site.log) == asked
    assert site.least_pause() >= 0.02
    assert_whole(rig.lake, site)


def test_a_failed_fetch_goes_on_from_its_last_segment(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlhouse.stages.fetch.recorder.SEGMENT_VALUES", 30)
    site = serve(branching("a", 25))
    rig = Rig(tmp_path, [site.url()], scope__max_pages=25)

    def fail_late(verb, arguments, call):
        if verb == "put" and len(site.pages_asked()) > 15:
            time.sleep(0.2)  # so that it fails while the next segment is being closed
            raise StoreError("Out of order")
        return call()

    ticket = rig.plan(OWNER)
    with pytest.raises(StoreError):
        fetch(Lake(str(tmp_path), Meddled(rig.lake.store, fail_late)), ticket, 0, rig.deployment)
    rig.finish(ticket)
    assert_whole(rig.lake, site)
    assert max(Counter(site.pages_asked())[path] for path in list(site.routes)[:9]) == 1


def test_a_full_disk_is_named_and_leaves_no_part_of_a_file(serve, tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    site = serve(branching("a", 3))
    rig = Rig(tmp_path, [site.url()])
    ticket = rig.plan(OWNER)
    rig.fetch_and_extract(ticket)
    before = rig.lake.store.files("_crawls")
    with monkeypatch.context() as full:
        full.setattr("os.fsync", no_space)
        with pytest.raises(StoreError, match="No space left"):
            merge(rig.lake, ticket)
    assert (rig.lake.store.files("_crawls"), rig.lake.store.files("_scratch")) == (before, [])
    rig.finish(ticket)
    assert_whole(rig.lake, site)


def test_the_batch_of_a_killed_run_is_adopted(serve, tmp_path):
    site = serve(branching("a", 20), latency=0.05)
    rig = Rig(tmp_path / "lake", [site.url()])
    with rig.start("run", rig.save(tmp_path)) as process:
        while len(site.pages_asked()) < 3 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert rig.run().column("SELECT batch FROM batches") == [1]
    assert_whole(rig.lake, site)
