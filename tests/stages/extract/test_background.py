"""What a slice extracts while it fetches, and what it leaves to `extract`."""

import os
import time

import pytest

from crawlhouse.lake.head import Owner
from crawlhouse.lake.owners import local_owner
from crawlhouse.stages.extract import background
from crawlhouse.stages.fetch import fetch, recorder
from crawlhouse.system.sandbox import Sandbox
from harness import WARM, Rig
from loopback import branching, text_file

OF_THE_FETCH = "fetched_at, warc_filename, warc_record_offset, warc_record_length"


@pytest.fixture
def patient(monkeypatch):
    """However busy the machine is, the parsers get their turn, and a segment waits for its rows."""
    monkeypatch.setattr("crawlhouse.system.sandbox._LOWEST_PRIORITY", os.nice(0))
    monkeypatch.setattr(background, "GRACE_SECONDS", 120)


@pytest.fixture
def eager(monkeypatch, patient):
    monkeypatch.setattr(background, "MIN_PAGES", 1)


def test_a_slice_with_cpu_to_spare_leaves_nothing_to_extract(serve, tmp_path, patient, extractions):
    site = serve(branching("a", background.MIN_PAGES + 5))
    rig = Rig(tmp_path, [site.url()]).run()
    assert extractions == []
    assert rig.column("SELECT url FROM documents WHERE text LIKE '%all about%'") == sorted(map(site.url, site.routes))


def test_rows_are_the_same_wherever_they_are_made(serve, tmp_path, eager, extractions, monkeypatch):
    monkeypatch.setattr(recorder, "SEGMENT_VALUES", 40)
    site = serve(branching("a", 8) | {"/p7": text_file("Plain words")})
    records = {"links": {"each": "a", "fields": {"target": {"type": "url"}}}}
    settings = {"extract__markdown": True, "extract__chunks": {"size": 200}, "extract__records": records}
    early = Rig(tmp_path / "early", [site.url()], **settings).run()
    assert extractions == []
    assert len(set(early.column("SELECT warc_filename FROM documents"))) > 1

    late = Rig(tmp_path / "late", [site.url()], airflow__extract_pool="cores", **settings)
    late.finish(late.plan(Owner.airflow("dag", "run")))
    assert sorted(extractions) == sorted(map(site.url, site.routes))
    rows = f"SELECT * EXCLUDE ({OF_THE_FETCH}) FROM documents ORDER BY url"
    assert early.sql(rows) == late.sql(rows)


def test_a_retry_keeps_the_stored_segments_rows_and_makes_none_twice(serve, tmp_path, eager, extractions, monkeypatch):
    site = serve(branching("a", 4, width=1))
    rig, add = Rig(tmp_path, [site.url()]), recorder.Recorder.add

    def crash(self, visit):
        add(self, visit)
        if visit.queued.url == site.url("/p2"):
            raise RuntimeError("killed")

    with local_owner() as owner:
        ticket = rig.plan(owner)
        with monkeypatch.context() as patched, pytest.raises(RuntimeError):  # noqa: PT012
            patched.setattr(recorder, "SEGMENT_SECONDS", 0)
            patched.setattr(recorder.Recorder, "add", crash)
            fetch(rig.lake, ticket, 0, rig.deployment, warm=WARM)
        rig.finish(ticket)
    assert (site.pages_asked(), extractions) == (["/", "/p1", "/p2", "/p2", "/p3"], [])
    assert rig.column("SELECT url FROM documents WHERE text LIKE '%all about%'") == sorted(map(site.url, site.routes))


def test_a_page_that_a_users_function_reads_is_left(serve, tmp_path, eager, extractions, monkeypatch):
    (tmp_path / "sizes_module.py").write_text("def size(page): return {'bytes': len(page.body)}")
    monkeypatch.syspath_prepend(tmp_path)
    site = serve(branching("a", 3))
    rig = Rig(tmp_path / "lake", [site.url()], extract__records={"sizes": {"urls": "/p1", "function": "size"}})
    rig.deployment = rig.deployment.model_copy(update={"functions": "size=sizes_module:size"})
    rig.run()
    assert extractions == [site.url("/p1")]
    assert rig.sql("SELECT url, bytes FROM records_sizes") == [(site.url("/p1"), len(site.routes["/p1"]))]


@pytest.mark.parametrize(("timeout", "grace"), [(0.01, 120), (120, 0)], ids=["times out", "is late"])
def test_what_a_busy_machine_cannot_finish_is_left(serve, tmp_path, eager, extractions, monkeypatch, timeout, grace):
    monkeypatch.setattr(background, "Sandbox", lambda *_, **__: _Stuck(1, timeout=timeout))
    monkeypatch.setattr(background, "GRACE_SECONDS", grace)
    site = serve(branching("a", 2))
    rig = Rig(tmp_path, [site.url()]).run()
    assert sorted(extractions) == [site.url(), site.url("/p1")]
    assert rig.sql("SELECT extract_error, text LIKE '%all about%' FROM documents") == [(None, True)] * 2


class _Stuck(Sandbox):
    def call(self, *_):
        return super().call(time.sleep, 600)


def test_its_parsers_have_the_lowest_priority():
    with Sandbox(1, is_background=True) as sandbox:
        assert sandbox.call(os.nice, 0) == 19
