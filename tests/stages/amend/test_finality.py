"""Nothing brings a purged page back: no race, no killed process and no older worker."""

import gzip
import subprocess
import sys
import tempfile

import pytest

from crawlhouse.errors import UserError
from crawlhouse.lake.head import Owner
from crawlhouse.lake.lake import Lake
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.maintain import maintain
from crawlhouse.system.scratch import scratch_folder
from loopback import article

HOLD_A_FOLDER = """
import pathlib, sys
from crawlhouse.system.scratch import scratch_folder
with scratch_folder() as temporary, scratch_folder(pathlib.Path(sys.argv[1])) as draft:
    for folder in (temporary, draft):
        (folder / "body").write_text("Zanzibar")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def crawled(first_crawl):
    return first_crawl(
        {"/": article("home", ["/secret", "/news"]), "/secret": article("Zanzibar"), "/news": article("Monday")}
    )


def bodies(rig):
    return b"".join(gzip.decompress(rig.lake.store.get(file.key)) for file in rig.lake.store.files("warc"))


def purge_secret(rig, site):
    purge(Lake(rig.lake.location).crawl("test"), Target.typed("url", site.url("/secret"), rig.crawl), author="ada")


def test_retention_does_not_write_back_a_copy_made_before_a_purge(crawled, location, monkeypatch):
    site, rig = crawled.copy_to(location)
    site.routes["/news"] = article("Tuesday")
    rig.set(retention__raw_bodies=0).revisit_all()
    real, seen = rig.lake.store.replace, []

    def overtaken(key, *arguments):
        if key.startswith(rig.crawl.warc_folder(1)) and not seen:
            seen.append(purge_secret(rig, site))
        result = real(key, *arguments)
        assert not seen or b"Zanzibar" not in bodies(rig)  # wherever the process may be killed
        return result

    monkeypatch.setattr(rig.lake.store, "replace", overtaken)
    maintain(rig.lake, "test")
    assert seen
    assert [word for word in (b"Zanzibar", b"Monday", b"Tuesday") if word in bodies(rig)] == [b"Tuesday"]


def test_a_conditional_write_neither_overwrites_a_change_nor_restores_a_deleted_file(location, tmp_path):
    store = Lake(location).store
    (tmp_path / "new").write_bytes(b"new")
    store.put("a/file", b"first")
    stale = store.version("a/file")
    store.put("a/file", b"second")
    assert not store.replace("a/file", tmp_path / "new", stale)
    assert store.replace("a/file", tmp_path / "new", store.version("a/file"))
    assert store.get("a/file") == b"new"
    last = store.version("a/file")
    store.delete(["a/file"])
    assert not store.replace("a/file", tmp_path / "new", last)
    assert store.version("a/file") is None


def test_a_second_purge_finds_a_body_that_has_been_restored(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path)
    backup = {file.key: rig.lake.store.get(file.key) for file in rig.lake.store.files("warc")}
    purge_secret(rig, site)
    for key, content in backup.items():
        rig.lake.store.put(key, content)
    purge_secret(rig, site)
    assert b"Zanzibar" not in bodies(rig)
    assert b"Monday" in bodies(rig)
    assert (len(rig.crawl.log.read().purges), rig.column("SELECT kind FROM batches")) == (1, ["crawl", "purge"])


def test_a_purge_sweeps_the_files_of_a_killed_process_and_not_of_a_live_one(crawled, tmp_path, monkeypatch):
    site, rig = crawled.copy_to(tmp_path / "lake")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    command = [sys.executable, "-c", HOLD_A_FOLDER, tmp_path / "lake/_scratch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other, scratch_folder() as own:
        other.stdout.readline()
        purge_secret(rig, site)
        assert len(list(tmp_path.rglob("body"))) == 2
        other.kill()
        other.wait()
        purge_secret(rig, site)
        assert (list(tmp_path.rglob("body")), own.exists()) == ([], True)


def test_what_a_newer_release_wrote_is_kept_by_a_purge_and_refused_by_a_fetch(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path)
    purge(rig.crawl, Target.typed("host", "example.org", rig.crawl), author="ada")

    def newer(head):
        definition = head.definition | {"scope": head.definition["scope"] | {"later": 3}}
        return head.but(later=1, purges=[head.purges[0].but(later=2)], definition=definition)

    rig.crawl.log.update("newer", newer)
    purge_secret(rig, site)
    maintain(rig.lake, "test")
    head = rig.crawl.log.read()
    assert (head.later, head.purges[0].later, head.definition["scope"]["later"]) == (1, 2, 3)
    assert site.url("/secret") not in rig.texts()

    rig.set(seeds=[site.url("/other")])
    ticket = rig.plan(Owner.airflow("dag", "run"))
    rig.crawl.log.update("newer", newer)
    with pytest.raises(UserError, match=r"scope\.later.*Upgrade all workers"):
        rig.finish(ticket)
    rig.crawl.log.update("newer", lambda head: head.but(open=head.open.but(kind="later")))
    with pytest.raises(UserError, match=r"open\.kind.*Upgrade all workers"):
        rig.crawl.log.read()
