"""Delta tables through whole batches: their rows, columns, versions and files."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pyarrow as pa
import pytest
from click.testing import CliRunner
from deltalake import write_deltalake

from crawlhouse.cli.main import main
from crawlhouse.errors import UserError
from crawlhouse.lake.owners import local_owner
from crawlhouse.lake.stores.folder import FolderStore
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.sync import batches_reached, delta_log, table
from delta_tables import current_rows, delta_table, differing, stored_rows, synced, unused_files
from foreign_archives import imported, response, saved
from harness import Rig
from loopback import Response, article


def command(rig, *words):
    return CliRunner().invoke(main, [*map(str, words), "--lake", rig.lake.location])


def change(site, rig, price, name="kettle"):
    site.routes[f"/{name}"] = site.item(name, price, ["/"])
    rig.revisit_all()


def test_each_table_follows_its_view_with_one_commit_a_sync(shop, location):
    site, rig = shop(location)
    assert batches_reached(rig.crawl) == {}
    first = synced(rig)["pages"].batch
    assert differing(rig) == []
    assert [row["price"] for row in stored_rows(rig, "records_items")] == [0.5, 1.5, 2.5]

    site.routes |= {"/lamp": Response("", 410), "/stool": site.item("stool")}
    site.routes["/"] = article("home", ["/kettle", "/stool"])  # only its links change
    change(site, rig, 7)
    maintain(rig.set(delta__tables=[]).lake, "test", delta=rig.definition.delta)  # for its snapshot
    rig.set(delta__tables=list(batches_reached(rig.crawl)))
    synced(rig)
    assert differing(rig) == []
    assert sorted(row["name"] for row in stored_rows(rig, "records_items")) == ["kettle", "stool", "zanzibar"]

    site.routes |= {"/lamp": site.item("lamp", 9, ["/stool"]), "/stool": Response("", 410)}
    change(site, rig, 8)
    change(site, rig, 9)
    synced(rig)
    assert differing(rig) == []
    names, last = rig.definition.delta.tables, rig.crawl.log.read().last_batch
    assert batches_reached(rig.crawl) == dict.fromkeys(names, last)
    assert len(names) == 5
    assert {delta_table(rig, name).version() for name in names} == {2}
    assert next(iter(delta_table(rig, "pages").history()))["crawlhouse.batch"] == last
    assert stored_rows(rig, "pages", version=0) == current_rows(rig, "pages", as_of=first)


def test_tables_follow_an_import_and_a_duplicates_mark(shop, tmp_path):
    site, rig = shop(tmp_path / "lake", ["pages", "links"])
    synced(rig)
    imported(rig, saved(tmp_path, response(site.url("/kettle/copy"), site.item("kettle", 0, ["/lamp"]))))
    synced(rig)
    assert differing(rig) == []
    assert {row["duplicate_of"] for row in stored_rows(rig, "pages")} == {None, site.url("/kettle")}

    site.routes |= {"/kettle": Response("", 410), "/kettle/copy": site.item("kettle", 0, ["/"])}
    synced(rig.revisit_all())
    assert differing(rig) == []
    assert {row["duplicate_of"] for row in stored_rows(rig, "pages")} == {None}


def test_a_sync_reads_and_writes_only_what_it_must(shop, tmp_path):
    site, rig = shop(tmp_path, ["pages"])
    synced(rig)
    first = delta_table(rig, "pages").file_uris()
    rig.revisit_all()  # a batch that changes nothing
    assert synced(rig)["pages"].batch == rig.crawl.log.read().last_batch
    site.routes |= {"/": article("home", ["/stool"]), "/stool": site.item("stool")}
    rig.revisit_all()
    for part in tmp_path.glob("documents/*/*/batch=1/*.parquet"):
        part.unlink()
    synced(rig)
    assert set(first) < set(delta_table(rig, "pages").file_uris())
    assert len(stored_rows(rig, "pages")) == 5

    for file in tmp_path.rglob("*.parquet"):
        file.write_bytes(b"unreadable")
    assert not synced(rig)["pages"].is_updated


def test_columns_follow_the_records_and_have_types_that_spark_reads(shop, tmp_path, monkeypatch):
    site, rig = shop(tmp_path / "lake", ["pages", "records_items"])
    synced(rig)
    fields = {"price": ".price", "count": {"css": ".price", "type": "integer"}, "day": {"css": "time", "type": "date"}}
    fields |= dict.fromkeys(["filename", "key", "stale", "page_id"], "h2")  # names that a sync's queries could confuse
    (tmp_path / "odd_keys.py").write_text("def odd(page): yield {'a b': 1, 'a_b': 2.5, 'x=(y)': [True], 'url': 'é'}")
    monkeypatch.syspath_prepend(tmp_path)
    rig.deployment = rig.deployment.model_copy(update={"functions": "odd=odd_keys:odd"})
    rig.set(extract__records={"Items": {"fields": fields}, "odd": {"function": "odd"}})
    rig.set(delta__tables=["pages", "records_items", "records_odd"])
    assert synced(rig)["records_odd"].batch is None
    synced(rig.reextract())

    assert differing(rig, ["pages", "records_items"]) == []
    assert sorted(row["price"] for row in stored_rows(rig, "records_items")) == ["0.50", "1.50", "2.50"]
    change(site, rig, 5)
    synced(rig)
    assert differing(rig, ["records_items"]) == []
    odd = stored_rows(rig, "records_odd")
    assert [(row["a_b_"], row["a_b"], row["x__y_"], row["url_"]) for row in odd] == [(1, 2.5, [True], "é")] * 4
    pages = delta_table(rig, "pages")
    assert (pages.protocol().min_reader_version, pages.protocol().min_writer_version) == (1, 2)
    assert pa.schema(pages.schema().to_arrow()).field("fetched_at").type == pa.timestamp("us", "UTC")


def test_a_table_may_start_and_end_with_no_rows(serve, tmp_path):
    site = serve({"/": article("home")})
    rig = Rig(tmp_path, [site.url()], delta__tables=["links"])
    assert synced(rig)["links"].batch is None
    for links in ([], ["https://example.org/"], []):
        site.routes["/"] = article("home", links)
        synced(rig.revisit_all() if site.log else rig.run())
        assert [row["target"] for row in stored_rows(rig, "links")] == links


def test_a_commit_whose_answer_is_lost_counts(shop, tmp_path, monkeypatch):
    _, rig = shop(tmp_path, ["pages"])
    create = rig.lake.store.create
    monkeypatch.setattr(rig.lake.store, "create", lambda *given: create(*given) and False)
    assert synced(rig)["pages"].is_updated
    assert (differing(rig), delta_table(rig, "pages").version()) == ([], 0)


def test_a_column_of_a_later_release_comes_through(shop, tmp_path, monkeypatch):
    site, rig = shop(tmp_path, ["pages"])
    with monkeypatch.context() as earlier_release:
        attach = table.TableUpdate._attach
        earlier_release.setattr(table.TableUpdate, "_attach", lambda *given: attach(*given).remove(9))
        synced(rig)
    assert "title" not in stored_rows(rig, "pages")[0]
    change(site, rig, 5)
    synced(rig)
    assert differing(rig) == []
    assert all(row["title"] for row in stored_rows(rig, "pages"))


class Killed(BaseException):
    pass


def test_a_sync_that_is_killed_at_any_write_leaves_a_whole_batch(shop, tmp_path, monkeypatch):
    site, rig = shop(tmp_path / "lake", ["pages"], delta__retention=0)
    monkeypatch.setattr(delta_log, "CHECKPOINT_INTERVAL", 1)
    first = synced(rig)["pages"].batch
    change(site, rig, 5)
    versions = {batch: current_rows(rig, "pages", as_of=batch) for batch in (first, rig.crawl.log.read().last_batch)}
    shutil.copytree(folder := tmp_path / "lake/delta", tmp_path / "saved")
    reached = set()
    for limit in count():
        writes = count()

        def dying(write, limit=limit, writes=writes):
            def call(store, *given):
                if store is rig.lake.store and next(writes) >= limit:
                    raise Killed
                return write(store, *given)

            return call

        with monkeypatch.context() as patch:
            for name in ("put", "create", "delete"):
                patch.setattr(FolderStore, name, dying(getattr(FolderStore, name)))
            try:
                synced(rig)
                break
            except Killed:
                pass
        reached.add(batch := batches_reached(rig.crawl)["pages"])
        assert stored_rows(rig, "pages") == versions[batch]
        synced(rig)
        assert stored_rows(rig, "pages") == versions[max(versions)]
        assert (delta_table(rig, "pages").version(), unused_files(rig, "pages")) == (1, set())
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "saved", folder)
    assert reached == set(versions)


@pytest.mark.parametrize(("location", "step"), [("folder", "_attach"), ("s3", "_commit")], indirect=["location"])
def test_a_sync_that_is_overtaken_applies_nothing_twice(shop, location, monkeypatch, step):
    site, rig = shop(location, ["pages"], delta__retention=0)
    original = getattr(table.TableUpdate, step)

    def overtaken(*given):
        monkeypatch.setattr(table.TableUpdate, step, original)
        assert synced(rig)["pages"].is_updated
        return original(*given)

    for version in range(2):  # as it makes the table, and as it changes it
        if version:
            change(site, rig, 5)
        monkeypatch.setattr(table.TableUpdate, step, overtaken)
        assert not synced(rig)["pages"].is_updated
        assert (differing(rig), delta_table(rig, "pages").version(), unused_files(rig, "pages")) == ([], version, set())


def test_syncs_at_once_beside_an_open_batch(shop, tmp_path):
    site, rig = shop(tmp_path, ["pages", "links"], delta__retention=0)
    for version in range(2):
        change(site, rig, 5 + version)
        rig.definition = rig.definition.model_copy(update={"seeds": (site.url(f"/new{version}"),)})
        with local_owner() as owner, ThreadPoolExecutor(3) as pool:
            ticket = rig.plan(owner)
            results = [each["pages"] for each in pool.map(synced, [rig] * 3)]
            assert sorted(each.is_updated for each in results) == [False, False, True]
            assert {each.batch for each in results} == {ticket.batch - 1}
            assert (differing(rig), delta_table(rig, "pages").version()) == ([], version)
            rig.finish(ticket)


def test_small_files_are_compacted_and_old_versions_vacuumed(shop, tmp_path, monkeypatch, wait):
    monkeypatch.setattr(table, "MAX_SMALL_FILES", 3)
    monkeypatch.setattr(delta_log, "CHECKPOINT_INTERVAL", 2)
    site, rig = shop(tmp_path, ["pages"])
    files = []
    for n in range(5):
        synced(rig)
        files.append(len(delta_table(rig, "pages").file_uris()))
        site.routes[f"/new{n}"] = site.item(f"new{n}")
        rig.definition = rig.definition.model_copy(update={"seeds": (site.url(), site.url(f"/new{n}"))})
        rig.run()
    assert files == [1, 2, 3, 1, 2]
    assert len(stored_rows(rig, "pages", version=0)) == 4
    assert len(unused_files(rig, "pages")) == 3
    assert maintain(rig.lake, "test")["tables_synced"] == 1

    wait(86_401)
    assert synced(rig)["pages"].files_deleted
    assert (differing(rig), unused_files(rig, "pages")) == ([], set())
    entries = [path.name.lstrip("0") for path in sorted((tmp_path / "delta/test/pages/_delta_log").iterdir())]
    assert entries == ["4.checkpoint.parquet", "4.json", "5.json", "_last_checkpoint"]


def test_a_table_of_many_files_in_a_folder_with_an_odd_name(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "FILE_BYTES", 1)
    monkeypatch.setattr(table, "_row_groups", one_row_each(table._row_groups))
    site, rig = shop(tmp_path / "a [b] #c 100%25 'é'", ["pages"])
    synced(rig)
    before = set((folder := tmp_path / rig.lake.location / "delta/test/pages").glob("*.parquet"))
    change(site, rig, 5)
    synced(rig)
    assert (len(before), len(set(folder.glob("*.parquet")) - before)) == (4, 1)
    shutil.copytree(rig.lake.location, tmp_path / "plain")
    assert differing(Rig(tmp_path / "plain", [site.url()]), ["pages"]) == []


def one_row_each(row_groups):
    return lambda *given: (group.slice(n, 1) for group in row_groups(*given) for n in range(len(group)))


def test_a_table_that_another_program_changed_is_put_right(shop, tmp_path):
    _, rig = shop(tmp_path, ["pages", "links"])
    synced(rig)
    delta_table(rig, "pages").delete("url LIKE '%lamp'")
    write_deltalake(tmp_path / "delta/test/links", pa.table({"n": [1]}), mode="overwrite", schema_mode="overwrite")
    synced(rig)
    assert differing(rig) == []

    (tmp_path / "delta/test/pages/_delta_log/00000000000000000002.json").write_text("{broken")
    with pytest.raises(UserError, match=r"delta/test/pages\. Delete that folder"):
        synced(rig)
    shutil.rmtree(tmp_path / "delta/test/pages")
    synced(rig)
    assert differing(rig) == []


def test_the_command_follows_the_definition_and_says_what_is_missing(shop, tmp_path, monkeypatch):
    site, rig = shop(tmp_path / "lake", [])
    assert "test has no Delta tables" in command(rig, "sync", "test").stderr
    path = rig.set(delta__tables="links").save(tmp_path)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "deltalake", None)
        for name in ("sync", "maintain"):
            done = command(rig, name, path)
            assert done.exit_code == 2
            assert "pip install 'crawlhouse[delta]'" in done.stderr
    assert rig.crawl.log.read().ranks  # the rest of maintenance was done
    assert command(rig, "sync", path).stdout == f"links: now at batch 1, in {tmp_path}/lake/delta/test/links\n"
    assert "already at batch 1" in command(rig, "sync", "test", "--crawls", tmp_path).stdout
    rig.set(delta__tables=["links", "pages"]).save(tmp_path)
    assert "1 tables synced" in command(rig, "maintain", "--crawls", tmp_path).stdout

    change(site, rig, 5)
    assert "pages: now at batch 2" in command(rig, "sync", "test").stdout  # by the last batch's definition
    assert differing(rig) == []


@pytest.mark.parametrize("name", ["documents", "../pages", "pages\n", "records_", "records_a/b", "records_absent", ""])
def test_a_bad_table_name_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=r"delta\.tables"):
        Rig(tmp_path, ["http://example.org/"], delta__tables=["pages", name])
