import os
import signal
import subprocess
import sys
import tarfile
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import pytest
import turbohtml

from crawlhouse.config.definition import RetentionSettings
from crawlhouse.errors import Busy, UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.mirror import contents, writer
from crawlhouse.query.mirror.folder import OWN, open_folder
from crawlhouse.query.mirror.writer import write_mirror
from crawlhouse.stages.maintain import maintain
from harness import Rig
from loopback import Response, article, moved, text_file


def links_in(file):
    """Where each link leads: to a file, or to a web address."""
    links = turbohtml.parse(file.read_bytes()).select("a[href]")
    urls = [urljoin(file.as_uri(), link.attr("href")) for link in links]
    return [Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else url for url in urls]


def topics_from(file):
    """The title of each linked file, or the web address."""
    return [
        turbohtml.parse(link.read_bytes()).find("title").text.removeprefix("On ") if isinstance(link, Path) else link
        for link in links_in(file)
    ]


def home_of(root):
    return links_in(root / "index.html")[0]


def everything_in(root):
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def small_site():
    return {
        "/": article("harbours", ["/old", "/tides"]),
        "/old": moved("/private/new"),
        "/private/new": article("lighthouses"),
        "/tides": article("tides"),
    }


@pytest.fixture(scope="module")
def crawled(first_crawl):
    return first_crawl(small_site())


def test_each_link_leads_to_its_own_page_or_keeps_its_web_address(serve, location, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlhouse.query.body.BYTES_IN_A_READ", 1500)
    paths = ["/a", "/A", "/a/", "/a.html", "/a.html/b", "/A/index.html", "/a?p=1", "/a?P=1", "/%C3%A9", "/e%CC%81"]
    others = ["/a?p=1&utm_source=x&sort=up", "/hop", "/refresh", "/copy", "/gone?utm_source=x#y", "/away", "/loop"]
    site = serve(
        {
            "/start": moved("/"),
            "/": article("home", paths + others),
            **{path: article(f"page {n}") for n, path in enumerate(paths)},
            "/copy": article("page 0"),
            "/hop": moved("/refresh", 302),
            "/refresh": '<meta http-equiv=refresh content="0;url=/A">',
            "/away": moved("/gone"),
            "/loop": moved("/loop2"),
            "/loop2": moved("/loop"),
        }
    )
    rig = Rig(location, [site.url("/start"), site.url()], scope__drop_parameters=["sort"]).run()
    asked = len(site.log)
    summary = write_mirror(rig.crawl, root := tmp_path / "deep/mirror")
    assert topics_from(root / "index.html") == ["home", "test: Pages 1 to 12"]
    assert topics_from(home_of(root)) == [
        *(f"page {n}" for n in (*range(10), 6, 1, 1, 0)),
        *map(site.url, others[-3:]),
    ]
    assert (summary.pages, summary.unreadable, len(site.log)) == (12, 0, asked)


def test_pages_that_no_link_leads_to_are_listed_and_titles_stay_text(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "PAGES_IN_A_LIST", 2)
    hidden = article("home", ["/a", "/b", "/c"], head='<meta name="robots" content="noindex">')
    site = serve({"/": hidden, "/a": article("&lt;script&gt;"), "/b": article("b"), "/c": article("c")})
    write_mirror(Rig(tmp_path / "lake", [site.url()]).run().crawl, root := tmp_path / "mirror")
    lists = links_in(root / "index.html")
    assert [topics_from(each) for each in lists] == [["test", "<script>", "b"], ["test", "c"]]
    assert "<script" not in lists[0].read_text()


def test_a_renewal_follows_the_site_and_as_of_goes_back(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    root = tmp_path / "mirror"
    first = rig.crawl.log.read().last_batch
    write_mirror(rig.crawl, root)
    before = everything_in(root)

    # The home page gains a link, and no version.
    site.routes |= {"/": article("harbours", ["/old", "/tides", "/buoys"]), "/buoys": article("buoys")}
    site.routes |= {"/private/new": Response("", 410), "/tides": moved("/buoys")}
    write_mirror(rig.revisit_all().crawl, root)
    assert rig.column("SELECT count(*) FROM documents WHERE url = ?", site.url()) == [1]
    assert topics_from(home_of(root)) == [site.url("/old"), "buoys", "buoys"]
    assert "private" not in repr(everything_in(root))

    write_mirror(rig.crawl, root, first)
    assert everything_in(root) == before


def test_a_page_keeps_its_newer_links_when_its_duplicate_mark_changes(serve, tmp_path):
    twins = {path: article("tides", ["/"]) for path in ("/a", "/a/copy")}
    site = serve({"/": article("harbours", twins), **twins})
    rig, root = Rig(tmp_path / "lake", [site.url()]).run(), tmp_path / "mirror"
    site.routes["/a/copy"] = article("tides", ["/a"])
    rig.revisit_all()
    site.routes["/a"] = article("buoys")
    write_mirror(rig.revisit_all().crawl, root)
    marks = rig.sql("SELECT duplicate_of FROM documents WHERE url LIKE '%copy' ORDER BY batch")
    assert marks == [(site.url("/a"),), (None,)]
    assert topics_from(links_in(home_of(root))[1]) == ["buoys"]


def test_expired_bodies_are_counted_and_a_page_falls_back_on_its_versions_body(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    root = tmp_path / "mirror"
    site.routes["/"] = article("harbours", ["/tides"])
    second = rig.revisit_all().crawl.log.read().last_batch
    site.routes |= {"/": article("harbours", ["/tides", "/old"]), "/tides": article("waves")}
    rig.revisit_all()
    maintain(rig.lake, "test", retention=RetentionSettings(raw_bodies=0.001))
    assert write_mirror(rig.crawl, root).expired == 0
    assert topics_from(home_of(root)) == ["waves", "lighthouses"]
    summary = write_mirror(rig.crawl, root, second)
    assert (summary.pages, summary.expired, summary.unreadable) == (2, 1, 0)
    assert topics_from(home_of(root)) == ["lighthouses", site.url("/tides")]


def test_a_sick_hosts_notice_replaces_no_page(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    root = tmp_path / "mirror"
    site.routes |= dict.fromkeys(("/", "/tides", "/private/new"), article("repairs"))
    write_mirror(rig.revisit_all().crawl, root)
    assert topics_from(home_of(root)) == ["lighthouses", "tides"]
    assert "repairs" not in repr(everything_in(root))


def test_a_purge_reaches_a_renewed_mirror_even_as_of_an_earlier_batch(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    root = tmp_path / "mirror"
    before = rig.crawl.log.read().last_batch
    write_mirror(rig.crawl, root)
    purge(rig.crawl, Target("url", site.url("/private/new")), author="tester")
    for as_of in (None, before):
        write_mirror(rig.crawl, root, as_of)
        assert [word for word in ("lighthouses", "private", "tides") if word in repr(everything_in(root))] == ["tides"]
    purge(rig.crawl, Target("host", site.host), author="tester")
    assert write_mirror(rig.crawl, root).pages == 0
    assert site.host not in repr(everything_in(root))
    with pytest.raises(UserError, match="test has no live pages"):
        write_mirror(rig.crawl, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_purge_during_the_writing_leaves_the_folder_as_it_was(crawled, tmp_path, monkeypatch):
    site, rig = crawled.copy_to(tmp_path / "lake")
    monkeypatch.setattr(writer, "cores", lambda: purge(rig.crawl, Target("url", site.url()), author="tester") or 1)
    with pytest.raises(Busy, match="A purge of test began"):
        write_mirror(rig.crawl, tmp_path / "mirror")
    assert set(everything_in(tmp_path / "mirror")) == {OWN, f"{OWN}/lock"}


def test_a_folder_with_other_things_is_refused(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    crawl = rig.crawl
    write_mirror(Rig(tmp_path / "lake", [site.url()], name="other").run().crawl, tmp_path / "other")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/index.html").write_text("mine")
    before = everything_in(tmp_path)
    for out, reason in {"mine": "holds other things", "mine/index.html": "is a file", "other": "crawl 'other'"}.items():
        with pytest.raises(UserError, match=reason):
            write_mirror(crawl, tmp_path / out)
    assert everything_in(tmp_path) == before
    with open_folder(tmp_path / "busy", "test"), pytest.raises(Busy, match="Another process"):
        write_mirror(crawl, tmp_path / "busy")


def test_a_users_files_and_symbolic_links_are_neither_replaced_nor_followed(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    root = tmp_path / "mirror"
    write_mirror(rig.crawl, root)
    host = home_of(root).parent
    (host / "private").rename(outside := tmp_path / "outside")
    (host / "private").symlink_to(outside)
    mine = [host / "Buoys.html", root / "notes/a.txt", root / os.fsdecode(b"\xff"), outside / "new.html"]
    for file in mine:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    with (root / OWN / "manifest").open("a") as manifest:
        manifest.write("../outside/new.html\n")
    site.routes |= {"/tides": moved("/buoys"), "/buoys": article("buoys")}
    rig.revisit_all()
    for _ in range(2):
        write_mirror(rig.crawl, root)
        assert topics_from(home_of(root)) == ["lighthouses", "buoys"]
        assert [file.read_text() for file in mine] == ["mine"] * 4
    assert os.listdir(outside) == ["new.html"]
    assert not (host / "buoys.html").is_file() or (host / "buoys.html").read_text() == "mine"


KILLED = """
import os, pathlib, signal, sys
from crawlhouse.lake.lake import Lake
from crawlhouse.query.mirror.writer import write_mirror

lake, root, name = sys.argv[1:]
method = getattr(pathlib.Path, name)
def and_die(path, *given, **named):
    method(path, *given, **named)
    if path.is_relative_to(root):
        os.kill(os.getpid(), signal.SIGKILL)
setattr(pathlib.Path, name, and_die)
write_mirror(Lake(lake).crawl("test"), pathlib.Path(root))
"""


def test_a_killed_run_can_be_run_again(crawled, tmp_path):
    _, rig = crawled.copy_to(tmp_path / "lake")
    root = tmp_path / "mirror"
    write_mirror(rig.crawl, tmp_path / "whole")
    for step in ("write_bytes", "rename", "unlink"):
        killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path / "lake", root, step], check=False)
        assert killed.returncode == -signal.SIGKILL
    write_mirror(rig.crawl, root)
    assert everything_in(root) == everything_in(tmp_path / "whole")


def test_a_page_that_defeats_the_rewriting_costs_only_itself(serve, tmp_path):
    nested = "x"
    for _ in range(20):
        nested = f'<iframe srcdoc="{nested.replace("&", "&amp;").replace(chr(34), "&quot;")}"></iframe>'
    inflating = article("lighthouses", head=f'<base href="/{"x" * 4000}/">', footer="<q cite=a></q>" * 20_000)
    site = serve(small_site() | {"/tides": article("tides", footer=nested), "/private/new": inflating})
    site.routes |= {"/": article("harbours", ["/old", "/tides", "/buoys"]), "/buoys": article("buoys")}
    rig = Rig(tmp_path / "lake", [site.url()]).run()
    summary = write_mirror(rig.crawl, root := tmp_path / "mirror")
    assert sorted(fault.split()[0] for fault in summary.faults) == [site.url("/private/new"), site.url("/tides")]
    assert topics_from(home_of(root)) == [site.url("/old"), site.url("/tides"), "buoys"]


def test_a_released_lake_is_mirrored(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "lake/formats/lake-1.tar.gz") as packed:
        packed.extractall(tmp_path, filter="data")
    summary = write_mirror(Lake(str(tmp_path / "lake")).crawl("old"), root := tmp_path / "mirror")
    listed = links_in(links_in(root / "index.html")[-1])[1:]
    assert summary.pages == len(listed) > 1
    assert all(file.is_file() for file in listed)


def test_the_command_names_what_is_damaged_and_writes_the_rest(serve, tmp_path):
    site = serve(small_site() | {"/tides": text_file("High water is at noon.")})
    rig, root = Rig(tmp_path / "lake", [site.url()]).run(), tmp_path / "mirror"
    ((key, offset),) = rig.sql("SELECT warc_filename, warc_record_offset FROM pages WHERE url LIKE '%/new'")
    with (tmp_path / "lake" / key).open("r+b") as file:
        file.seek(offset + 100)
        file.write(b"rot")
    said = rig.command_in_new_process("mirror", "test", "--out", root, status=1).stderr
    assert f"Mirrored 2 pages and 0 assets. Open {root.as_uri()}/index.html" in said
    assert f"lacks 1 file that could not be read:\n  {site.url('/private/new')} in " in said
    assert "set fetch.assets" in said
    web_address, text = links_in(home_of(root))
    assert (web_address, text.name, text.read_text()) == (site.url("/old"), "tides.txt", "High water is at noon.")
    assert "lake's own files" in rig.command("mirror", "test", "--out", tmp_path / "lake/links/m", status=2).stderr
