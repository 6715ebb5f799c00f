"""Every command and query of the guides, on small sites that do what the guides describe."""

import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq

from harness import Rig
from loopback import Response, article, moved, paragraphs, text_file
from sample_documents import pdf

DOCS = Path(__file__).parents[2] / "docs"
GERMAN = "Der Bäcker fand am frühen Morgen eine alte Laterne hinter der Mühle und brachte sie nach Hause. " * 4


def test_the_readmes_first_query_gives_the_current_pages(guide, serve):
    paths = ["/same", "/edited", "/deleted", "/back"]
    site = serve({"/": article("home", paths), **{path: article(path) for path in paths}})
    rig = Rig(Path("lake").absolute(), [site.url()]).run()
    site.routes |= {"/edited": article("news"), "/deleted": Response("", 410)}
    site.routes["/robots.txt"] = text_file("User-agent: *\nDisallow: /back")
    rig.revisit_all()
    assert rig.last_changes()[site.url("/back")] == ("removed", "robots")
    del site.routes["/robots.txt"]
    rig.revisit_all()

    _, rows = guide("../README.md", {"example.org": site}).follow("A first query")
    assert sorted(rows) == sorted(rig.sql("SELECT url, title, text FROM pages"))
    titles = {"/": "On home", "/same": "On /same", "/edited": "On news", "/back": "On /back"}
    assert {url: title for url, title, _ in rows} == {site.url(path): title for path, title in titles.items()}
    assert rig.column("SELECT count(*) FROM documents") == [7]


def test_the_concepts_name_every_table_and_view():
    reference = (DOCS / "tables.md").read_text()
    views = reference.partition("## Views of the tables")[2].partition("##")[0]
    names = re.findall(r"^## `(\w+)`", reference, re.MULTILINE) + re.findall(r"^\| `(\w+)`", views, re.MULTILINE)
    assert len(names) > 10
    assert [name for name in names if f"`{name}`" not in (DOCS / "concepts.md").read_text()] == []


def test_the_architecture_names_only_real_files():
    paths = re.findall(r"`([\w/]+(?:\.py|\.sql|/))`", (DOCS / "architecture.md").read_text())
    roots = [DOCS.parent / folder for folder in ("", "include/crawlhouse", "sql/stages/merge")]
    assert len(paths) > 50
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_the_engineers_guide(guide, serve):
    def hurried(text):
        return text.replace("politeness:\n", "batch: {shards: 1}\npoliteness:\n  delay: 0\n")

    busy = serve({"/": article("language")})
    redesigned = serve({"/": article("database")})
    archived = serve({"/": article("server", ["/archive/2019.html"]), "/archive/2019.html": article("the past")})
    page = guide("guides/engineer.md", {"example.org": busy, "example.com": redesigned, "example.net": archived})
    rig = Rig(Path("lake").absolute(), [busy.url()], "manuals")

    seeds, _ = page.follow("Start from a spreadsheet", hurried)
    assert re.search(r"line 6.*e-mail address", seeds)
    assert len(rig.texts()) == 4

    busy.routes["/"] = Response("", 429, {"Retry-After": "3600"})
    redesigned.routes["/"] = f"<div><p>Buy our mugs</p></div><div id=content><p>{paragraphs('new')[0]}</p></div>"
    (shown,) = page.follow("A site sends 429")
    assert re.search(rf"{busy.host}\W+HTTP 429", shown)
    assert "about language" in rig.texts()[busy.url()]
    assert "mugs" in rig.texts()[redesigned.url()]

    previewed, _ = page.follow("A site is redesigned", hurried)
    assert "mugs" not in previewed
    assert rig.texts()[redesigned.url()] == paragraphs("new")[0]
    assert redesigned.pages_asked() == ["/"] * 3  # the crawl, the revisit and the preview

    (why,) = page.follow("A part of a site is not wanted", hurried)
    assert "scope.exclude" in why

    archived.routes["/"], archived.latency = article("a new server"), 0.5
    rig.command("revisit", "manuals", "--all")
    asked = len(archived.log)
    with rig.start("run", "manuals") as killed:
        while len(archived.log) == asked and killed.poll() is None:
            time.sleep(0.02)
        killed.kill()
    assert rig.crawl.log.read().open
    archived.latency = 0
    page.follow("Airflow dies in the middle of a batch")
    assert rig.last_changes() == {archived.url(): ("changed", "text")}
    assert not page.unread


def test_the_analysts_guide(guide, serve):
    links = ["/de.html", "/paper.pdf", "/lost.html", "/private/notes.html"]
    site = serve(
        {
            "/robots.txt": text_file("User-agent: *\nDisallow: /private/"),
            "/": article("home", links),
            "/de.html": f"<html><p>{GERMAN}",
            "/paper.pdf": text_file(pdf(), "application/pdf"),
        }
    )
    page = guide("guides/analyst.md", {"example.org": site})
    rig = Rig(Path("lake").absolute(), [site.url()], "manuals").run()
    site.routes["/de.html"] = Response("", 410)
    rig.revisit_all()
    (first,) = Path("lake/batches").glob("*/*/batch=1/*.parquet")
    page.db.execute(
        f"COPY (SELECT * REPLACE (committed_at - INTERVAL 8 DAYS AS committed_at) "
        f"FROM read_parquet('{first}', hive_partitioning = false)) TO 'aged.parquet'"
    )
    Path("aged.parquet").replace(first)

    page.follow("Set up the views")
    page.db.execute(Path("views.sql").read_text())
    assert page.follow("Pages, languages and PDFs by site") == [[(site.host, 2, 1, "en", 1)]]
    assert page.follow("Broken links") == [
        [(site.url("/de.html"), "410", [site.url()]), (site.url("/lost.html"), "404", [site.url()])]
    ]
    asked, why, reasons = page.follow("Why a URL is missing")
    assert [row[1:3] for row in asked] == [("client_error", 404)] * 2  # the revisit asked again
    assert "robots.txt" in why
    assert ("blocked", "robots.txt", 1) in reasons
    _, counted = page.follow("Last week's numbers again")
    assert re.search(rf"{site.host}\W+3\b", counted)
    assert page.follow("Pages, languages and PDFs by site") == [[(site.host, 3, 2, "en", 1)]]
    assert not page.unread


def test_the_ml_engineers_guide(guide, serve):
    def indexed():
        with closing(sqlite3.connect("index.db")) as db:
            return dict(db.execute("SELECT chunk_id, url FROM chunks"))

    def feed(heading):
        """How many texts were embedded."""
        (printed,) = page.follow(heading, adapt)
        return printed.count("embedding!")

    def adapt(text):
        counting = text.replace('return b""', 'return print("embedding!") or b""')
        return counting.replace("extract:\n", "politeness: {delay: 0}\nbatch: {shards: 1}\nextract:\n")

    paths = ["/edited", "/old", "/deleted", "/copy", "/reserved"]
    site = serve({"/": article("home", paths), **{path: article(path) for path in paths}})
    site.routes |= {"/copy": article("/deleted"), "/reserved": article("x", head='<meta name=robots content="noai">')}
    purged = serve({"/": article("other")})
    page = guide("guides/ml.md", {"example.org": site, "example.com": purged})
    rig = Rig(Path("lake").absolute(), [site.url(), purged.url()], "manuals", extract__chunks={"size": 1500})
    assert feed("Feed a retrieval index") == len(before := indexed())
    assert site.url("/copy") not in before.values()

    site.routes |= {"/edited": article("news"), "/old": moved("/new"), "/new": article("/old")}
    site.routes["/deleted"] = Response("", 410)
    assert feed("Keep it in step") == len(indexed().keys() - before.keys()) > 0
    kept = {site.url(path) for path in ("/", "/edited", "/new", "/copy")}
    assert indexed() == dict(rig.sql("SELECT unnest(chunks).chunk_id, url FROM corpus"))
    assert set(indexed().values()) == {*kept, site.url("/reserved"), purged.url()}

    page.follow("Export a training set")
    assert sorted(pq.read_table("train.parquet")["url"].to_pylist()) == sorted([*kept, purged.url()])
    page.follow("Purge a site")
    assert set(indexed().values()) == {*kept, site.url("/reserved")}
    assert not page.unread


def test_the_page_for_users_of_wget_and_scrapy_names_only_real_settings_and_flags():
    rows = [line.split("|")[4] for line in (DOCS / "wget-and-scrapy.md").read_text().split("\n") if line[:1] == "|"]
    reference = (DOCS / "settings.md").read_text() + (DOCS / "commands.md").read_text()
    names = re.findall(r"`(--[a-z-]+|[a-z]+\.[\w.<>]+|CRAWLHOUSE_\w+)", "".join(rows))
    assert len(names) > 30
    assert [name for name in names if not re.search(rf"`{re.escape(name)}[` ]", reference)] == []
