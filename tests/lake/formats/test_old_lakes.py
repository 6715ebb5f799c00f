"""A lake of each released format opens whole, and can be crawled on from. The kept lakes are never written again."""

import json
import shutil
import tarfile
from pathlib import Path

import duckdb
import pytest

import crawlhouse
import full_web
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.log import FORMAT
from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.mirror.writer import write_mirror
from crawlhouse.query.search import Query, search
from crawlhouse.query.view_script import view_script
from crawlhouse.stages.maintain import maintain
from crawlhouse.web.warc import read_record
from delta_tables import differing, synced
from full_web import APP, CDN, SHOP, product
from loopback import article
from old_web import HARBOUR, MILL, rig_for, routes
from scripted import needs_chromium

LATER_COLUMNS = ("headline", "author", "modified_at", "markdown")
each_format = pytest.mark.parametrize("old", range(1, FORMAT + 1), indirect=True)
every_feature = pytest.mark.parametrize("old", ["1-full"], indirect=True)


@pytest.fixture
def old(request, tmp_path):
    """The lake's folder, and the rows that each table and view had when it was written."""
    with tarfile.open(Path(__file__).with_name(f"lake-{request.param}.tar.gz")) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    return tmp_path / "old/lake", json.loads((tmp_path / "old/rows.json").read_text())


def assert_holds(lake, held, **options):
    """Later releases may add columns."""
    with crawlhouse.connect(lake, **options) as db:
        for name, rows in held.items():
            found = [json.loads(row) for (row,) in db.sql(f"SELECT to_json(row) FROM {name} row").fetchall()]
            assert sorted((json.dumps({key: row[key] for key in rows[0]})) for row in found) == sorted(
                map(json.dumps, rows)
            ), name


@each_format
def test_it_opens_whole(old):
    lake, held = old
    assert_holds(lake, held)
    assert {row["kind"] for row in held["batches"]} == {"crawl", "purge"}
    events = [event for batch in crawlhouse.read_changes(lake, "old") for event in batch.changes()]
    assert len(events) == len(held["changes"])
    for row in held["documents"]:
        member = (lake / row["warc_filename"]).read_bytes()[row["warc_record_offset"] :][: row["warc_record_length"]]
        assert row["text"][:40].encode() in read_record(member).body


def move(folder, location):
    store = Lake(location).store
    for path in filter(Path.is_file, folder.rglob("*")):
        store.put(path.relative_to(folder).as_posix(), path)
    shutil.rmtree(folder)


@each_format
def test_it_is_crawled_on_from(old, serve, location):
    folder, held = old
    move(folder, location)
    proxy = serve(routes() | {f"{MILL}/wheel": article("a new wheel")})
    proxy.routes[f"{HARBOUR}/edited"] = article("the second draft").replace("<title>On", "<title>About")
    proxy.routes[f"{HARBOUR}/copy"] += "<!-- built again -->"
    rig = rig_for(location, proxy).set(scope__max_depth=2).run()  # the lake has revisits queued

    last = max(row["batch"] for row in held["batches"])
    assert sorted(rig.sql("SELECT url, reason FROM changes WHERE batch > ? AND reason <> 'reextracted'", last)) == [
        (f"{HARBOUR}/deep", "new"),
        (f"{HARBOUR}/edited", "metadata"),
        (f"{MILL}/wheel", "text"),
    ]
    assert rig.column("SELECT headline FROM pages WHERE url = ?", f"{HARBOUR}/copy") == ["On the ebb"]
    original = next(row["duplicate_of"] for row in held["pages"] if row["duplicate_kind"] == "near")
    assert rig.column("SELECT duplicate_of FROM pages WHERE url = ?", f"{HARBOUR}/deep") == [original]
    asked = {request.path: request.headers for request in proxy.log}
    assert asked[f"{HARBOUR}/"]["if-none-match"] == '"1"'
    assert not {f"{HARBOUR}/secret", f"{HARBOUR}/barred"} & asked.keys()
    maintain(rig.lake, "old", grace=0)
    assert_holds(location, {name: held[name] for name in ("documents", "pages", "current_links")}, as_of=last)


@pytest.mark.parametrize("old", [1], indirect=True)
def test_the_later_columns_are_null_until_a_reextraction(old, serve, location, tmp_path):
    def assert_null(**options):
        with crawlhouse.connect(location, **options) as db:
            for view in ("documents", "pages", "corpus"):
                assert db.sql(f"SELECT DISTINCT {', '.join(LATER_COLUMNS)} FROM {view}").fetchall() == [(None,) * 4]

    move(old[0], location)
    rig = rig_for(location, proxy := serve({}))
    assert_null()
    purge(rig.crawl, Target("url", f"{HARBOUR}/tide"), author="tester")  # which promotes a row of the old release
    maintain(rig.lake, "old", grace=0)
    assert_null()
    events = [event for batch in crawlhouse.read_changes(location, "old") for event in batch.changes()]
    assert {event.document.columns[name] for event in events if event.document for name in LATER_COLUMNS} == {None}
    rig.command("export", "pages", "--out", tmp_path / "pages.jsonl")
    assert json.loads((tmp_path / "pages.jsonl").read_text().splitlines()[0])["markdown"] is None
    if not location.startswith("s3:"):
        assert duckdb.connect().sql(f"{view_script(rig.lake)} SELECT count(headline) FROM pages").fetchall() == [(0,)]

    (last,) = rig.column("SELECT max(batch) FROM batches")
    rig.set(extract__markdown=True).reextract()
    maintain(rig.lake, "old", grace=0)
    assert rig.last_changes() == dict.fromkeys(rig.texts(), ("changed", "reextracted"))
    assert rig.sql("SELECT url FROM pages WHERE markdown IS NULL OR format = 'html' AND headline IS NULL") == []
    assert [hit.url for hit in search(rig.crawl, Query(("ebb",))).hits] == [f"{HARBOUR}/copy"]
    assert_null(as_of=last)
    assert proxy.log == []


@every_feature
def test_a_lake_with_every_feature_opens_whole(old, tmp_path):
    lake, held = old
    assert_holds(lake, held)
    assert {row["kind"] for row in held["batches"]} == {"crawl", "import", "reextract", "purge"}
    events = [event for batch in crawlhouse.read_changes(lake, "full") for event in batch.changes()]
    assert len(events) == len(held["changes"])
    latest = {event.url: event.document for event in events}
    assert b"all about guide" in latest[f"{APP}/#/guide"].body(rendered=True)
    assert latest[f"{SHOP}/p/lamp"].body() == product("lamp", "17.25").encode()

    crawl = Lake(str(lake)).crawl("full")
    assert [hit.url for hit in search(crawl, Query(("desk",))).hits] == [f"{SHOP}/p/desk"]
    mirrored = write_mirror(crawl, tmp_path / "mirror")
    assert (mirrored.pages, mirrored.assets, mirrored.unreadable) == (len(held["pages"]), 2, 0)


@needs_chromium
@every_feature
def test_a_lake_with_every_feature_is_crawled_on_from(old, serve, inbox):
    lake, held = old
    proxy = serve(full_web.routes() | {f"{SHOP}/p/desk": product("desk", "199")})
    rig = full_web.rig_for(lake, proxy, inbox).run()  # the lake has revisits queued

    last = max(row["batch"] for row in held["batches"])
    changes = rig.sql("SELECT url, reason FROM changes WHERE batch > ? AND reason <> 'reextracted'", last)
    assert changes == [(f"{SHOP}/p/desk", "data")]
    asked = {request.path for request in proxy.log}
    assert asked >= {f"{APP}/api/guide", f"{CDN}/shop.css"}
    assert f"{SHOP}/p/secret" not in asked
    history = "SELECT (fields->>'price')::DOUBLE FROM record_history WHERE name = 'products' AND url = ? GROUP BY ALL"
    assert rig.column(history, f"{SHOP}/p/lamp") == [17.25, 19.5, 24]
    assert rig.column(history, f"{SHOP}/p/desk") == [199, 240]

    rig.alert()
    waited, new = inbox.texts()
    assert "price: 17.25" in waited
    assert "price: 199" in new
    assert all(table.is_updated for table in synced(rig).values())
    assert differing(rig) == []
    maintain(rig.lake, "full", grace=0)
    assert_holds(lake, {name: held[name] for name in ("pages", "chunks", "records_lengths")}, as_of=last)
