import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from crawlhouse.cli.main import main
from crawlhouse.errors import Busy, StoreError, UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.owners import local_owner
from crawlhouse.lake.upkeep import compaction, snapshot
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.amend import purge as stage
from crawlhouse.stages.amend.blanking import blank_record, response_urls
from crawlhouse.stages.maintain import maintain
from harness import Rig
from traces import traces


def html(text, *links):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return f"<html><body><article><p>{text}</p></article>{anchors}</body></html>"


def warcio_check(*paths):
    done = subprocess.run([Path(sys.executable).with_name("warcio"), "check", *paths], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def command(rig, *words):
    return CliRunner().invoke(main, [*words, "--lake", rig.lake.location])


def test_a_purged_page_leaves_only_its_removal_and_never_comes_back(serve, location, tmp_path):
    routes = {"/": html("Home.", "/hidden", "/other"), "/hidden": html("Zanzibar.", "/"), "/other": html("Other.")}
    site = serve(routes)
    rig, url = Rig(location, [site.url("/")]).run(), site.url("/hidden")
    maintain(rig.lake, "test")
    (warc,) = rig.column("SELECT warc_filename FROM documents WHERE url = ?", url)
    warcio_check(rig.lake.store.local(warc, tmp_path / "before"))
    assert "1 live pages" in command(rig, "purge", "test", "--url", url).output
    assert len(traces(rig, "Zanzibar")) == 3  # its part, a snapshot and the WARC

    done = command(rig, "purge", "test", "--url", url, "--yes")
    assert done.exit_code == 0, done.output

    assert rig.last_changes() == {url: ("removed", "purged")}
    left = rig.sql("SELECT url, warc_record_offset, warc_record_length FROM fetches WHERE warc_filename = ?", warc)
    assert {(url, *place) for (url,), place in response_urls(rig.crawl, warc)} == set(left) != set()
    warcio_check(rig.lake.store.local(warc, tmp_path / "after"))
    site.routes["/other"] = html("Other, edited.", "/hidden")
    rig.definition = rig.definition.model_copy(update={"seeds": (site.url("/"), url)})
    rig.revisit_all()
    assert rig.texts().keys() == {site.url("/"), site.url("/other")}
    assert traces(rig, "Zanzibar") == []
    named_in = [key for key in traces(rig, url) if not key.startswith("changes/")]
    assert {Path(key).name for key in named_in} == {"seeds.parquet"}
    assert "purged" in rig.why(url)


def test_maintenance_finishes_an_interrupted_purge_and_cannot_undo_it(serve, tmp_path, monkeypatch):
    text = "The same long words stand on both of these hosts, so that one page is a copy of the other."
    first, second = serve({"/": html(text)}), serve({"/": html(text)})
    rig = Rig(tmp_path, [first.url("/")]).run()
    rig.definition = rig.definition.model_copy(update={"seeds": (first.url("/"), second.url("/"))})
    rig.run()
    write = snapshot._write

    def fail(_):
        raise StoreError("The disk is full.")

    def write_and_be_overtaken(*arguments):
        write(*arguments)
        patch.setattr(stage, "erase_published", fail)
        with pytest.raises(StoreError):
            purge(rig.crawl, Target.typed("host", first.host, rig.crawl), author="ada")

    with monkeypatch.context() as patch:
        patch.setattr(snapshot, "_write", write_and_be_overtaken)
        assert snapshot.write_snapshot(rig.crawl) == 0
    assert compaction.compact(rig.crawl) == 0

    assert maintain(rig.lake, "test")["purges_finished"] == 1
    assert rig.last_changes() == {first.url("/"): ("removed", "purged"), second.url("/"): ("changed", "promoted")}
    assert rig.batch() is None
    assert rig.column("SELECT host FROM hosts") == rig.column("SELECT host FROM corpus") == [second.host]
    assert {Path(key).name for key in traces(rig, first.origin)} == {
        *("seeds.parquet", "part-00000.parquet", "changes-00000.parquet")
    }
    assert rig.column("SELECT count(*) FROM documents WHERE duplicate_of IS NOT NULL") == [0]


def test_a_whole_crawl_is_deleted_but_not_under_a_running_batch(serve, location):
    rig = Rig(location, [serve({"/": html("Zanzibar.")}).url("/")])
    with local_owner() as owner:
        ticket = rig.plan(owner)
        with pytest.raises(Busy):
            stage.delete_crawl(rig.crawl)
        with pytest.raises(Busy):
            purge(rig.crawl, Target.typed("site", "example.org", rig.crawl), author="ada")
        rig.finish(ticket)
    assert "Nothing was changed" in command(rig, "purge", "test", "--everything").output
    assert traces(rig, "Zanzibar")
    assert command(rig, "purge", "test", "--everything", "--yes").exit_code == 0
    assert (traces(rig, ""), rig.lake.crawls()) == ([], [])


def test_retention_keeps_the_bodies_of_current_versions(serve, location, tmp_path):
    site = serve({"/": html("Constant.", "/news"), "/news": html("Monday.")})
    rig = Rig(location, [site.url("/")], retention__raw_bodies=0).run()
    for day in ("Tuesday.", "Wednesday."):
        site.routes["/news"] = html(day)
        rig.revisit_all()

    assert maintain(rig.lake, "test")["bodies_expired"] >= 2
    kept = {word for word in ("Constant", "Monday", "Tuesday", "Wednesday") if ".warc" in str(traces(rig, word))}
    assert kept == {"Constant", "Wednesday"}
    assert rig.lake.store.files(rig.crawl.warc_folder(2)) == []
    warcio_check(*(rig.lake.store.local(file.key, tmp_path) for file in rig.lake.store.files("warc")))
    assert maintain(rig.lake, "test")["bodies_expired"] == 0


def test_a_blank_is_a_valid_record_of_any_length(tmp_path):
    lengths = [*range(220, 300), *range(65_700, 65_900, 7), 5_000_000]
    blanks = [blank_record(length) for length in lengths]
    assert list(map(len, blanks)) == lengths
    (tmp_path / "blanks.warc.gz").write_bytes(b"".join(blanks))
    warcio_check(tmp_path / "blanks.warc.gz")


@pytest.mark.parametrize(
    ("level", "given"),
    [("url", "/x"), ("host", ""), ("host", "a.org/page"), ("host", "*.a.org"), ("site", "blog.example.org")],
)
def test_a_target_that_could_be_misread_is_refused(tmp_path, level, given):
    with pytest.raises(UserError):
        Target.typed(level, given, Lake(str(tmp_path)).crawl("test"))


def test_exact_copies_are_listed_and_go_only_if_asked_for(serve, tmp_path):
    routes = {"/": html("Home.", "/a", "/b", "/c"), "/a": html("Zanzibar."), "/b": html("Zanzibar.")}
    site = serve(routes | {"/c": html("Zanzibar.")})
    rig = Rig(tmp_path, [site.url()]).run()
    done = command(rig, "purge", "test", "--url", site.url("/b"), "--yes").output
    assert f"2. They stay live, unless you add --copies.\n  {site.url('/a')}\n  {site.url('/c')}\n" in done
    assert len(rig.texts()) == 3
    assert command(rig, "purge", "test", "--url", site.url("/a"), "--copies", "--yes").exit_code == 0
    assert (list(rig.texts()), traces(rig, "Zanzibar")) == ([site.url()], [])
