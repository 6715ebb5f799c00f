import gzip
import io
import json
import tarfile
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest
from pydantic import SecretStr
from warcio.archiveiterator import ArchiveIterator

from crawlhouse.config.definition import RetentionSettings
from crawlhouse.errors import Busy, UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.archive import write_archive
from crawlhouse.query.archive.index import surt
from crawlhouse.stages.maintain import maintain
from crawlhouse.web.warc import MADE_UP
from harness import Rig
from loopback import Response, article, moved, single_page_app


class Replay:
    """Reads a WACZ as a replay tool does: through both levels of its index, by ranges."""

    def __init__(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as wacz:
            self.entries = {entry.filename: entry for entry in wacz.infolist()}
            self.files = {name: wacz.read(name) for name in self.entries}
        self.warc = gzip.decompress(self.files["archive/data.warc.gz"])
        self.pages = [json.loads(line) for line in self.files["pages/pages.jsonl"].splitlines()[1:]]
        self.index = []
        for line in self.files["indexes/index.idx"].splitlines()[1:]:
            block = self._range("indexes/index.cdx.gz", json.loads(line.split(b" ", 2)[2]))
            self.index += [line.split(" ", 2) for line in gzip.decompress(block).decode().splitlines()]

    def _range(self, name, place):
        return self.files[name][int(place["offset"]) :][: int(place["length"])]

    def responses(self, url):
        """(status, Location, body, whether it is made up)"""
        found = []
        for place in (json.loads(fields) for key, _, fields in self.index if key == surt(url)):
            for record in ArchiveIterator(io.BytesIO(self._range(f"archive/{place['filename']}", place))):
                assert (record.rec_type, record.rec_headers["WARC-Target-URI"]) == ("response", place["url"])
                assert record.http_headers.get_statuscode() == place["status"]
                head = int(place["status"]), record.http_headers["Location"]
                found.append((*head, record.content_stream().read(), MADE_UP in record.rec_headers))
        return found

    def bodies(self, url):
        return sorted(body for _, _, body, _ in self.responses(url))


def archived(crawl, as_of=None):
    summary = write_archive(crawl, out := io.BytesIO(), as_of)
    return Replay(out.getvalue()), summary


def small_site():
    return {
        "/": article("harbours", ["/old", "/tides?port=Cl%C3%A9s"]),
        "/old": moved("/new", 308),
        "/new": article("lighthouses"),
        "/tides?port=Cl%C3%A9s": article("tides"),
    }


@pytest.fixture(scope="module")
def crawled(first_crawl):
    return first_crawl(small_site())


def test_every_version_and_redirect_is_found_through_the_index(crawled, location, monkeypatch):
    monkeypatch.setattr("crawlhouse.query.body.BYTES_IN_A_READ", 1500)
    site, rig = crawled.copy_to(location)
    last = rig.crawl.log.read().last_batch
    site.routes |= {"/new": article("buoys"), "/tides?port=Cl%C3%A9s": Response("", 410)}
    rig.revisit_all()
    asked = len(site.log)

    replay, summary = archived(rig.crawl)
    assert replay.bodies(site.url("/new")) == sorted(article(topic).encode() for topic in ("lighthouses", "buoys"))
    assert replay.bodies(site.url("/tides?port=Cl%C3%A9s")) == [article("tides").encode()]
    assert {each[:2] + each[3:] for each in replay.responses(site.url("/old"))} == {(308, site.url("/new"), False)}
    assert [(page["url"], page["title"]) for page in replay.pages] == [
        (site.url(), "On harbours"),
        (site.url("/new"), "On buoys"),
    ]
    assert (summary.pages, summary.responses, summary.made_up) == (2, len(replay.index), 0)
    assert len(site.log) == asked

    earlier, _ = archived(rig.crawl, as_of=last)
    assert earlier.bodies(site.url("/new")) == [article("lighthouses").encode()]
    assert len(earlier.pages) == 3


def test_the_manifest_has_each_files_hash_and_what_is_read_by_ranges_is_not_compressed_again(crawled, tmp_path):
    _, rig = crawled.copy_to(tmp_path)
    replay, _ = archived(rig.crawl)
    hashes = {name: f"sha256:{sha256(content).hexdigest()}" for name, content in replay.files.items()}
    resources = json.loads(replay.files["datapackage.json"])["resources"]
    assert {each["path"]: (each["hash"], each["bytes"]) for each in resources} == {
        name: (hashes[name], len(content)) for name, content in replay.files.items() if "/" in name
    }
    digest = {"path": "datapackage.json", "hash": hashes["datapackage.json"]}
    assert json.loads(replay.files["datapackage-digest.json"]) == digest
    stored = {name for name, entry in replay.entries.items() if entry.compress_type == zipfile.ZIP_STORED}
    assert stored == {"archive/data.warc.gz", "indexes/index.cdx.gz"}


def test_redirects_that_an_earlier_release_did_not_store_are_made_up(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "lake/formats/lake-1.tar.gz") as packed:
        packed.extractall(tmp_path, filter="data")
    fetches = json.loads((tmp_path / "rows.json").read_text())["fetches"]
    redirects = [row for row in fetches if row["redirect_to"]]
    replay, summary = archived(Lake(str(tmp_path / "lake")).crawl("old"))
    assert summary.made_up == len(redirects) > 0
    for row in redirects:
        assert (row["status"], row["redirect_to"], b"", True) in replay.responses(row["url"])


def test_an_expired_body_is_counted_and_an_expired_refresh_still_leads_on(serve, tmp_path):
    site = serve({"/": article("one", ["/hop"]), "/hop": '<meta http-equiv=refresh content="0;url=/">'})
    rig = Rig(tmp_path, [site.url()]).run()
    site.routes["/"] = article("two", ["/hop"])
    maintain(rig.revisit_all().lake, "test", retention=RetentionSettings(raw_bodies=0.001))
    replay, summary = archived(rig.crawl)
    assert replay.bodies(site.url()) == [article("two", ["/hop"]).encode()]
    assert (302, site.url(), b"", True) in replay.responses(site.url("/hop"))
    assert (summary.expired, summary.unreadable) == (1, 0)
    assert archived(rig.crawl, as_of=1)[1].unreadable == 0

    rig.lake.store.delete(rig.column("SELECT warc_filename FROM pages"))
    _, summary = archived(rig.crawl)
    assert (summary.expired, summary.unreadable) == (1, 1)


@pytest.mark.parametrize("is_finished", [True, False], ids=["finished", "only recorded"])
def test_nothing_purged_is_in_it_even_as_of_an_earlier_batch(crawled, tmp_path, monkeypatch, is_finished):
    site, rig = crawled.copy_to(tmp_path)
    before = rig.crawl.log.read().last_batch
    if not is_finished:
        monkeypatch.setattr("crawlhouse.operations.purge.finish_purge", lambda *_, **__: None)
    purge(rig.crawl, Target("url", site.url("/new")), author="tester")
    assert rig.crawl.log.read().is_purge_done is is_finished
    for as_of in (None, before):
        replay, _ = archived(rig.crawl, as_of)
        everything = replay.warc + repr((replay.index, replay.pages)).encode()
        assert [word for word in (b"lighthouses", b"/new", b"tides") if word in everything] == [b"tides"]


def test_a_purge_during_the_writing_spoils_the_archive(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path)

    class Out(io.BytesIO):
        def write(self, content):
            if b"pages/pages.jsonl" in content and not rig.crawl.log.read().purges:
                purge(rig.crawl, Target("url", site.url("/new")), author="tester")
            return super().write(content)

    with pytest.raises(Busy, match="A purge of test began"):
        write_archive(rig.crawl, out := Out())
    assert b"datapackage" not in out.getvalue()


def test_no_secret_cookie_or_setting_is_in_it(serve, tmp_path):
    token, cookie = "token-4f9c0a7e51", "8d1b6c22f0a7e51c9d3b"
    headers = {"Set-Cookie": f"session={cookie}", "X-Echo": token}
    site = serve({"/": Response(article(token, ["/in"]), headers=headers), "/in": moved(f"/?s={cookie}", **headers)})
    host = site.url().split("/")[2].partition(":")[0]
    rig = Rig(tmp_path, [site.url()], sites={host: {"secrets": ["wiki"], "headers": {"X-Team": "analytics"}}})
    secrets = json.dumps({"wiki": {"origin": site.url(), "bearer": token}})
    rig.deployment = rig.deployment.model_copy(update={"secrets": SecretStr(secrets)})
    replay, _ = archived(rig.run().crawl)
    assert site.log[-1].headers["authorization"] == f"Bearer {token}"
    assert replay.responses(site.url("/in"))
    everything = b"".join([replay.warc, repr(replay.index).encode(), *replay.files.values()]).decode("latin-1")
    assert [word for word in (token, cookie, "analytics", str(tmp_path)) if word in everything] == []


def test_a_rendered_page_replays_from_its_servers_answers_and_keeps_its_dom(serve, tmp_path):
    leaving = 'if (location.hash == "#/away") location.href = "/gone"'
    site = serve(single_page_app(["tides", "away"], "#/", leaving))
    rig = Rig(tmp_path, [site.url()], render="auto", fetch__assets=True).run()
    replay, _ = archived(rig.crawl)
    assert [page["url"] for page in replay.pages] == [site.url(), site.url("/#/tides")]
    assert rig.column("SELECT url FROM fetches WHERE outcome = 'redirect'") == [site.url("/#/away")]
    assert set(replay.bodies(site.url())) == {site.routes["/"].encode()}
    assert replay.bodies(site.url("/api/tides")) == [article("tides").encode()]
    assert replay.warc.count(b"WARC-Type: conversion") == 2


def test_the_command_writes_to_a_file_or_a_pipe_and_names_what_is_damaged(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    with rig.start("archive", "test", "--out", "-") as process:
        piped = Replay(process.stdout.buffer.read())
    assert piped.bodies(site.url("/new")) == [article("lighthouses").encode()]

    ((key, offset),) = rig.sql("SELECT warc_filename, warc_record_offset FROM pages WHERE url = ?", site.url("/new"))
    with (tmp_path / "lake" / key).open("r+b") as file:
        file.seek(offset + 100)
        file.write(b"rot")
    said = rig.command("archive", "test", "--out", tmp_path / "site.wacz", status=1).stderr
    assert f"lacks 1 response that could not be read:\n  {site.url('/new')} in " in said
    assert "set fetch.assets" in said
    assert len(Replay((tmp_path / "site.wacz").read_bytes()).index) == len(piped.index) - 1
    assert "end site.zip with .wacz" in rig.command("archive", "test", "--out", "site.zip", status=2).stderr


def test_a_crawl_with_nothing_stored_gives_no_archive(serve, tmp_path):
    with pytest.raises(UserError, match="test has no stored responses"):
        archived(Rig(tmp_path, [serve({}).url()]).run().crawl)
