"""What a slice extracts while it fetches, and what it leaves to `extract`."""

import os
import threading
import time
import weakref
from pathlib import Path

import pytest

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.head import Owner
from crawlhouse.stages.extract import background
from crawlhouse.stages.extract.extractor import Extractor
from crawlhouse.stages.fetch import recorder
from crawlhouse.system.sandbox import Sandbox, SandboxError
from crawlhouse.tables import Chunk, DocumentRow, StoredRecord
from harness import Rig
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
    site = serve(branching("a", 8) | {"/p5": '<frameset><frame src="/p4"></frameset>', "/p7": text_file("Plain words")})
    site.routes["/p6"] = text_file(rf"{{\rtf1 Only extraction finds {site.url('/far')} here.}}", "application/rtf")
    site.routes["/far"] = site.routes["/p4"]
    records = {"links": {"each": "a", "fields": {"target": {"type": "url"}}}}
    extract = {"markdown": True, "chunks": {"size": 200}, "records": records, "types": ["html", "text", "word"]}
    settings = {"extract": extract, "selection": {"order": "topic", "topic": ["ferry"]}}
    early = Rig(tmp_path / "early", [site.url()], **settings).run()
    assert extractions == []
    assert len(set(early.column("SELECT warc_filename FROM documents"))) > 1

    late = Rig(tmp_path / "late", [site.url()], airflow__extract_pool="cores", **settings)
    for _ in range(2):
        late.finish(late.plan(Owner.airflow("dag", "run")))
    assert sorted(extractions) == sorted(map(site.url, site.routes))
    rows = f"SELECT * EXCLUDE ({OF_THE_FETCH}) FROM documents ORDER BY url"
    assert early.sql(rows) == late.sql(rows)


def test_a_retry_keeps_the_stored_segments_rows_and_makes_none_twice(serve, tmp_path, eager, extractions):
    site = serve(branching("a", 4, width=1))
    rig, add = Rig(tmp_path, [site.url()]), recorder.Recorder.add

    def crash(self, visit):
        add(self, visit)
        if visit.queued.url == site.url("/p2"):
            raise RuntimeError("killed")

    rig.batch_with_crash(crash)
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


class _Page(Visit):
    """Unlike a `Visit`, it can be referred to weakly."""


@pytest.fixture
def extracting(monkeypatch, eager):
    """Makes a background extractor that reads each page with the given function."""

    def start(read):
        monkeypatch.setattr(Extractor, "read_one", lambda *_: read())
        return background.BackgroundExtractor(Definition(name="test", seeds=["http://example.org/"]), 1, None)

    return start


def add_pages(extractor):
    pages = [_Page(QueuedUrl(f"http://example.org/{n}", ""), 0) for n in range(10)]
    for page in pages:
        extractor.add(page, Path())
    return weakref.WeakValueDictionary(enumerate(pages))


def test_pages_do_not_pile_up_behind_a_stuck_parser(extracting, monkeypatch):
    monkeypatch.setattr(background, "GRACE_SECONDS", 0)
    over, held = threading.Event(), []
    with extracting(lambda: over.wait() and DocumentRow()) as extractor:
        for _ in range(3):
            pages = add_pages(extractor)
            held.append((extractor.close_segment().finish(), len(pages) <= 1))
        over.set()
    assert held == [([], True)] * 3


def test_a_parser_that_cannot_start_is_tried_once_a_segment(extracting, caplog):
    def fail():
        tries.append(1)
        raise SandboxError("no more processes")

    tries = []
    with extracting(fail) as extractor, caplog.at_level("INFO", "crawlhouse"):
        for _ in range(2):
            add_pages(extractor)
            assert extractor.close_segment().finish() == []
    assert len(tries) == caplog.text.count("no more processes") == 2


def test_a_segments_rows_are_bounded_with_their_records_and_chunks(extracting, monkeypatch):
    monkeypatch.setattr(background, "SEGMENT_ROW_BYTES", 250_000)
    row = DocumentRow(records=[StoredRecord("a", 0, "x" * 100_000)], chunks=[Chunk("", 0, [], None, "x" * 100_000)])
    with extracting(lambda: row) as extractor:
        add_pages(extractor)
        assert len(extractor.close_segment().finish()) == 3


def test_its_parsers_have_the_lowest_priority():
    with Sandbox(1, is_background=True) as sandbox:
        assert sandbox.call(os.nice, 0) == 19
