"""What a purge and a deletion do to Delta tables."""

import shutil
import sys
import threading
from contextlib import suppress

import pytest

from crawlhouse.errors import Busy, StoreError
from crawlhouse.lake.head import Owner
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.amend import purge as stage
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.sync import batches_reached, delta_log, fence, table
from delta_tables import delta_table, differing, synced
from traces import traces


def erase(site, rig):
    purge(rig.crawl, Target.typed("url", site.url("/zanzibar"), rig.crawl), author="ada")


def left(rig):
    """The Delta tables' files that hold the page's URL, text or records."""
    return [key for key in traces(rig, "zanzibar") if key.startswith("delta/")]


@pytest.mark.parametrize(("location", "tables"), [("folder", None), ("s3", ["pages"])], indirect=["location"])
def test_a_purge_rewrites_every_table_and_erases_its_history(shop, location, tables, monkeypatch):
    monkeypatch.setattr(delta_log, "CHECKPOINT_INTERVAL", 1)
    site, rig = shop(location, tables)
    names = list(synced(rig))
    site.routes["/zanzibar"] = site.item("zanzibar", 9)
    synced(rig.revisit_all())
    identity = delta_table(rig, "pages").metadata().id
    assert {key.split("/")[2] for key in left(rig)} == set(names)

    erase(site, rig.set(delta__tables=[]).revisit_all())

    assert (left(rig), differing(rig, names)) == ([], [])
    assert batches_reached(rig.crawl) == dict.fromkeys(names, rig.crawl.log.read().last_batch)
    assert delta_table(rig, "pages").metadata().id == identity
    site.routes["/lamp"] = site.item("lamp", 9, ["/zanzibar"])
    synced(rig.set(delta__tables=names).revisit_all())
    assert (left(rig), differing(rig)) == ([], [])


def test_a_purge_erases_the_statistics_that_another_writer_left(shop, tmp_path):
    site, rig = shop(tmp_path, ["records_items"])
    synced(rig)
    items = delta_table(rig, "records_items")
    items.alter.set_table_properties({"delta.dataSkippingNumIndexedCols": "32", "delta.enableChangeDataFeed": "true"})
    items.update(new_values={"price": 3.0})
    items.create_checkpoint()
    assert {"00000000000000000002.json", "00000000000000000002.checkpoint.parquet"} < {
        key.rpartition("/")[2] for key in left(rig)
    }
    erase(site, rig)
    assert (left(rig), differing(rig)) == ([], [])


def test_tables_that_a_purge_cannot_rewrite_are_deleted_with_a_warning(shop, tmp_path, caplog):
    site, rig = shop(tmp_path, ["pages", "links", "records_items"])
    synced(rig)
    (tmp_path / "delta/test/pages/_delta_log/00000000000000000000.json").write_text("{broken")
    shutil.rmtree(tmp_path / "delta/test/links/_delta_log")  # as if its first sync had been killed
    erase(site, rig.set(delta__tables=["pages"], extract__records={}).revisit_all())
    assert (left(rig), list(batches_reached(rig.crawl))) == ([], ["links"])
    assert "log could not be read" in caplog.text
    assert "no longer has a rule" in caplog.text
    synced(rig)
    assert differing(rig, ["pages", "links"]) == []


def test_a_purge_without_the_extra_deletes_the_tables_and_says_so(shop, location, monkeypatch, caplog):
    site, rig = shop(location, ["pages"])
    synced(rig)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "deltalake", None)
        erase(site, rig)
    assert rig.lake.store.files("delta") == []
    assert "deleted the Delta table" in caplog.text
    assert "crawlhouse[delta]" in caplog.text
    synced(rig)
    assert (left(rig), differing(rig)) == ([], [])


def test_an_interrupted_purge_holds_up_syncs_until_maintenance_finishes_it(shop, tmp_path, monkeypatch):
    site, rig = shop(tmp_path, ["pages"])
    synced(rig)

    def fail(_):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(delta_log.DeltaLog, "erase_history", fail)
        with pytest.raises(StoreError):
            erase(site, rig)
    with pytest.raises(Busy, match="not finished"):
        synced(rig)
    assert maintain(rig.lake, "test")["purges_finished"] == 1
    assert (left(rig), differing(rig)) == ([], [])


def test_a_sync_makes_up_for_a_purge_that_missed_the_table(shop, tmp_path, monkeypatch):
    site, rig = shop(tmp_path, ["pages", "links"])
    synced(rig)
    monkeypatch.setattr(stage, "erase_from_tables", lambda *_: None)  # as in a release without Delta tables
    erase(site, rig)
    assert left(rig)
    synced(rig)
    assert (left(rig), differing(rig)) == ([], [])


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("moment", ["before its file", "before its commit"])
def test_a_sync_that_an_erasure_overtakes_writes_nothing(shop, tmp_path, monkeypatch, moment, everything):
    site, rig = shop(tmp_path, ["pages"])
    files = table._files

    def overtake():
        monkeypatch.setattr(table, "_files", files)
        stage.delete_crawl(rig.crawl) if everything else erase(site, rig)

    def overtaken(*given):
        for file in files(*given):
            if moment == "before its file":
                overtake()
            yield file
        overtake()

    monkeypatch.setattr(table, "_files", overtaken)
    with pytest.raises(Busy):
        synced(rig)
    assert left(rig) == []
    if everything:
        assert (traces(rig, ""), rig.lake.crawls()) == ([], [])


def test_a_purge_waits_for_a_write_that_is_under_way(shop, tmp_path, monkeypatch):
    site, rig = shop(tmp_path, ["pages"])
    put, is_writing, may_go_on = rig.lake.store.put, threading.Event(), threading.Event()

    def slow_put(key, content):
        if key.startswith("delta/") and not is_writing.is_set():
            is_writing.set()
            may_go_on.wait(60)
        put(key, content)

    def run():
        with suppress(Busy):
            synced(rig)

    monkeypatch.setattr(rig.lake.store, "put", slow_put)
    monkeypatch.setattr(fence, "_PATIENCE", 0)
    (thread := threading.Thread(target=run)).start()
    is_writing.wait(60)
    with pytest.raises(Busy, match="being written"):
        erase(site, rig)
    may_go_on.set()
    thread.join()
    erase(site, rig)
    assert (left(rig), differing(rig)) == ([], [])


def test_a_write_of_another_machine_is_given_up_in_time(shop, tmp_path, monkeypatch, wait):
    _, rig = shop(tmp_path, ["pages"])
    synced(rig)
    rig.lake.store.put("_crawls/test/syncs/far.json", Owner(id="far", machine="far/1").model_dump_json().encode())
    monkeypatch.setattr(fence, "_PATIENCE", 0)
    with pytest.raises(Busy, match="a process on far"):
        stage.delete_crawl(rig.crawl)
    wait(1000)
    stage.delete_crawl(rig.crawl)
    assert traces(rig, "") == []
    assert not (tmp_path / "delta").exists()
