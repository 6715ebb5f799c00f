import pytest

from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.amend.importing.summary import KNOWN, OLDER
from foreign_archives import SITE, imported, response, saved
from harness import Rig
from loopback import article
from traces import traces

CDN = "http://cdn.test"
CSS = {"Content-Type": "text/css"}


def picture(url, name, year=2015):
    return response(url, b"\x89PNG\r\n\x1a\n" + name.encode(), year, headers={"Content-Type": "image/png"})


PAGES = [
    response(
        "/", article("home", ["/hidden"], head='<link rel="stylesheet" href="/main.css">', footer="<img src=/logo>")
    ),
    response(
        "/hidden", article("hidden", head='<meta name="robots" content="noindex">', footer="<img src=/private.png>")
    ),
]
ASSETS = [
    response("/main.css", f'@import "{CDN}/more.css"; a {{ background: url(/absent.png) }}', headers=CSS),
    response(CDN + "/more.css", "a { background: url(paper.png) } b { background: url(closed.png) }", headers=CSS),
    response(CDN + "/robots.txt", "User-agent: *\nDisallow: /closed", headers={"Content-Type": "text/plain"}),
    picture(CDN + "/paper.png", "paper"),
    picture(CDN + "/closed.png", "closed"),
    response("/logo", status=302, headers={"Location": "/logo.png"}),
    picture("/logo.png", "logo"),
    picture("/private.png", "private"),
    picture("/unused.png", "unused"),
]
KEPT = sorted([CDN + "/more.css", CDN + "/paper.png", SITE + "/main.css", SITE + "/logo", SITE + "/logo.png"])


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path / "lake", [SITE], fetch__assets=True)


def kept(rig):
    return rig.column("SELECT url FROM fetches WHERE kind = 'asset' AND warc_filename IS NOT NULL")


def test_the_assets_that_pages_need_go_in_once_and_can_be_mirrored(rig, tmp_path):
    path = saved(tmp_path, *ASSETS, *PAGES)
    assert imported(rig, path).left_out == {"extract.types": 2, "robots.txt": 1, "scope.stay_on": 1}
    assert kept(rig) == KEPT
    assert rig.column("SELECT url FROM fetches WHERE kind = 'page'") == [SITE + "/", SITE + "/hidden"]
    again = imported(rig, path)
    assert (again.batches, again.left_out[KNOWN]) == (0, 7)
    rig.command("mirror", "test", "--out", tmp_path / "mirror")
    pictures = {file.read_bytes()[8:] for file in (tmp_path / "mirror").rglob("*.png")}
    assert pictures == {b"paper", b"logo"}
    purge(rig.crawl, Target("url", SITE + "/"), author="tester")
    imported(rig, path)
    assert kept(rig) == traces(rig, "PNG") == []


@pytest.mark.parametrize("were_assets_on", [True, False])
def test_assets_may_follow_their_pages(rig, tmp_path, were_assets_on):
    imported(rig.set(fetch__assets=were_assets_on), pages := saved(tmp_path, *PAGES))
    imported(rig.set(fetch__assets=True), saved(tmp_path, *ASSETS), *[pages][were_assets_on:])
    assert kept(rig) == KEPT


def test_an_assets_newest_capture_is_its_current_one(rig, tmp_path):
    page = response("/", article("home", footer="<img src=/a.png><img src=/b.png>"), 2010)
    imported(rig.set(fetch__max_assets=1), saved(tmp_path, page, picture("/a.png", "one", 2010)))
    later = [picture("/a.png", name, year) for year, name in {2013: "one", 2012: "two", 2009: "none"}.items()]
    assert imported(rig, saved(tmp_path, *later, picture("/b.png", "b"))).left_out == {OLDER: 1, "fetch.max_assets": 1}
    rig.command("mirror", "test", "--out", tmp_path / "mirror")
    assert [file.read_bytes()[8:] for file in (tmp_path / "mirror").rglob("*.png")] == [b"one"]
