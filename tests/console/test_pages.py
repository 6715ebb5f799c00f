import html
import json
import re
import shutil
import time
from pathlib import Path

import pytest

from console_rig import VIEWER
from crawlhouse.console import purge_job
from crawlhouse.lake.head import OpenBatch, Owner
from crawlhouse.lake.lake import Lake
from crawlhouse.operations.purge import Target
from foreign_archives import SITE, imported, response, saved
from harness import Rig
from loopback import Server, article, branching, single_page_app, text_file

PAGES = "/crawls/test/pages"
MARKUP = "<b id=crawled>bold</b>"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    escaped = html.escape(MARKUP)
    routes = branching("tree", 22) | {
        "/start": article(
            "start", ["/", "/marked", "/notes.txt", "/lost"], head='<meta name=author content="Ada Byron">'
        ),
        "/marked": f'<title>{escaped}</title><p>It says {escaped} here.</p><a href="/start">{escaped}</a>',
        "/notes.txt": text_file(f"Zanzibar {MARKUP}"),
    }
    site = Server(routes)
    try:
        yield site, Rig(tmp_path_factory.mktemp("lake"), [site.url("/start")], scope__stay_on="host").run()
    finally:
        site.stop()


@pytest.fixture
def site(crawled, console):
    """The console has its own copy of the lake."""
    shutil.copytree(crawled[1].lake.location, console.deployment.lake)
    return crawled[0]


@pytest.fixture
def crawl(site, console):
    return Lake(console.deployment.lake).crawl("test")


def link(answer, label):
    return html.unescape(re.search(f'href="([^"]+)"[^>]*>{label}<', answer.text)[1])


def test_results_are_paged_and_keep_the_search(console, site):
    first = console.get(PAGES, q="ABOUT")
    second = console.client.get(link(first, "Next"))
    shown = [re.findall(r'pages/view\?url=([^"]+)', answer.text) for answer in (first, second)]
    assert (len(shown[0]), len(shown[1]), len({*shown[0], *shown[1]})) == (20, 3, 23)
    assert "<mark>about</mark>" in second.text
    assert ">Next<" not in second.text


def test_a_page_shows_its_headline_and_author(console, site):
    shown = console.get(f"{PAGES}/view", url=site.url("/start")).text
    assert "<dt>Headline</dt><dd>On start</dd>" in shown
    assert "<dt>Author</dt><dd>Ada Byron</dd>" in shown


def test_a_route_shows_that_it_was_rendered_and_what_was_refused(console, serve):
    app = serve(single_page_app(["one"], "#/", 'fetch("/order", {method: "POST"}).catch(() => {})'))
    Rig(console.deployment.lake, [app.url("/#/one")], render="auto").run()
    shown = console.get(f"{PAGES}/view", url=app.url("/#/one"))
    assert "<dt>Rendered</dt><dd>Yes, in a browser</dd>" in shown.text
    assert f"{app.origin}</span>/order" in shown.text.partition("Refused requests")[2]
    assert "It was rendered in a browser." in console.client.get(link(shown, r"How was it found\?")).text
    assert "only fetched as an asset" in console.get(f"{PAGES}/view", url=app.url("/app.js")).text


def test_crawled_and_typed_markup_stays_text(console, site):
    answers = [console.get(PAGES, q="id=crawled"), console.get(PAGES, q=MARKUP, language=MARKUP)]
    answers += [console.get(f"{PAGES}/view", url=site.url(path)) for path in ("/marked", "/notes.txt", "/start")]
    answers += [console.get(f"{PAGES}/why", url=url) for url in (site.url("/marked"), MARKUP)]
    for answer in answers:
        assert "<b id=" not in answer.text
        assert "&lt;b " in answer.text


@pytest.mark.parametrize(
    ("path", "query", "message"),
    [
        ("", {"since": "soon"}, "is not a date"),
        ("", {"after": "x"}, "is damaged"),
        ("/view", {"url": "ftp://a"}, "is not an http"),
        ("/purge/confirm", {"level": "host", "name": "example.org/page"}, "names a page"),
        ("/purge/confirm", {"level": "everything", "name": "example.org"}, "Say whether"),
    ],
)
def test_bad_input_is_explained(console, site, path, query, message):
    answer = console.get(PAGES + path, **query)
    assert (answer.status_code, message in answer.text) == (400, True)


def test_a_crawl_that_has_not_run_has_empty_screens(console):
    (console.folder / "test.yaml").write_text("name: test\nseeds: [https://example.org/]\n")
    assert "No pages yet" in console.get(PAGES).text
    assert "a seed, which no run has read yet" in console.get(f"{PAGES}/view", url="example.org").text
    assert "Never seen" in console.get(f"{PAGES}/view", url="example.org/a").text
    assert "stored nothing yet" in console.get(f"{PAGES}/purge/confirm", level="host", name="example.org").text
    assert console.post(f"{PAGES}/purge", level="host", name="example.org").status_code == 409
    assert not Path(console.deployment.lake).exists()


def test_a_missing_url_is_explained_and_has_a_history(console, site):
    answer = console.get(f"{PAGES}/why", url=site.url("/lost"))
    assert "Not stored" in answer.text
    assert "client error" in console.client.get(link(answer, "See its history")).text


def test_a_purge_is_previewed_then_runs_by_itself_and_names_its_author(console, site, crawl):
    target, before = {"level": "url", "name": site.url("/notes.txt")}, crawl.log.read()
    assert "Live pages</span><b>1<" in console.get(f"{PAGES}/purge/confirm", **target).text
    assert crawl.log.read() == before

    assert "ada started a purge" in console.post(f"{PAGES}/purge", **target).text
    assert "is under way" in console.post(f"{PAGES}/purge", **target).text
    deadline = time.monotonic() + 180
    while purge_job.last_job(crawl).state == "running" and time.monotonic() < deadline:
        time.sleep(0.2)

    assert "is done" in console.get(f"{PAGES}/purge").text
    assert "No page matches" in console.get(PAGES, q="Zanzibar").text
    assert "<td>purged</td>" in console.get(f"{PAGES}/view", url=target["name"]).text
    entries = [json.loads(crawl.store.get(file.key)) for file in crawl.store.files(f"{crawl.folder}/log")[:-1]]
    assert [entry["author"] for entry in entries if entry["event"] == "purge"] == ["ada"]
    assert [(event.author, event.action) for _, event in console.airflow.events] == [("ada", "purge")]


def test_a_mistyped_target_is_questioned(console, site):
    for level, typed, meant in (
        ("host", f"{site.host}.x", site.host),
        ("url", site.url("/start/"), site.url("/start")),
    ):
        shown = console.get(f"{PAGES}/purge/confirm", level=level, name=typed).text
        assert f"Did you mean {meant}?" in re.sub("<[^>]+>", "", shown)
        assert "Purge it anyway" in shown
        assert "Did you mean" not in console.get(f"{PAGES}/purge/confirm", level=level, name=meant).text
    assert "Did you mean" in console.get(PAGES, host=f"{site.host}.x").text


def test_a_purge_tells_of_a_delta_table_that_it_had_to_delete(console, site, crawl, monkeypatch):
    crawl.store.put(f"{crawl.delta}/pages/_delta_log/0.json", b"{}")
    monkeypatch.setattr("crawlhouse.stages.sync.find_spec", lambda name: None)
    crawl.log.update("purge", lambda head: head.but(purges=[Target("host", "a.org").rule(head).but(step="forgotten")]))
    purge_job.run(crawl, [], purge_job.PurgeJob(author="ada", started_at=0, seen_at=0))
    assert re.search(r"is done.*deleted the Delta table.*needs deltalake", console.get(f"{PAGES}/purge").text, re.S)


def test_a_purge_whose_process_cannot_start_is_shown_as_failed(console, site, crawl, monkeypatch):
    monkeypatch.setattr(purge_job.sys, "executable", shutil.which("false"))
    console.post(f"{PAGES}/purge", level="url", name=site.url("/"))
    deadline = time.monotonic() + 60  # less than the time after which a missing heartbeat tells
    while purge_job.last_job(crawl).state == "running" and time.monotonic() < deadline:
        time.sleep(0.05)
    assert "did not finish. Its process ended" in console.get(f"{PAGES}/purge").text


def test_a_viewer_cannot_purge(console, site, crawl):
    target = {"level": "url", "name": site.url("/")}
    console.log_in(VIEWER)
    assert "purge/confirm" not in console.get(f"{PAGES}/view", url=site.url("/")).text
    assert console.get(f"{PAGES}/purge/confirm", **target).status_code == 403
    assert console.post(f"{PAGES}/purge", **target).status_code == 403
    assert console.post(f"{PAGES}/purge/finish").status_code == 403
    assert purge_job.last_job(crawl) is None


def test_an_open_batch_refuses_a_purge_even_one_that_has_started(console, site, crawl):
    batch = OpenBatch(number=9, opened_at=0, owner=Owner.airflow("test", "run"), folder="none", shards=1)
    crawl.log.update("open", lambda head: head.but(open=batch))
    answer = console.post(f"{PAGES}/purge", level="url", name=site.url("/"))
    assert (answer.status_code, "Nothing was purged. Batch 9 is open" in answer.text) == (409, True)
    assert console.airflow.events == []

    purge_job.run(crawl, [Target("url", site.url("/"))], purge_job.PurgeJob(author="ada", started_at=0, seen_at=0))
    assert "did not finish. Batch 9 of test is open" in console.get(f"{PAGES}/purge").text


def test_a_purge_whose_process_died_says_so_and_can_be_finished(console, site, crawl):
    job, target = purge_job.PurgeJob(author="ada", started_at=0, seen_at=0), Target("host", "example.org")
    crawl.log.update("purge", lambda head: head.but(purges=[target.rule(head).but(step="forgotten")]))
    crawl.store.put(f"{crawl.folder}/purge-job.json", job.model_dump_json().encode())
    page = console.get(f"{PAGES}/purge").text
    assert "ended before it was done" in page
    assert "Finish it now" in page

    purge_job.run(crawl, [], job)
    assert "No purge is left to finish" in console.post(f"{PAGES}/purge/finish").text


def test_an_import_is_not_passed_off_as_a_visit(console, tmp_path):
    rig = Rig(console.deployment.lake, [f"{SITE}/"])
    imported(rig, saved(tmp_path, response("/", article("home"), 2015)))
    assert "Imported from an archive. It was captured at 2015" in console.get(f"{PAGES}/why", url=SITE).text
    shown = console.get("/crawls/test/batches/1").text
    assert ("An import" in shown, "Captures" in shown, "Requests" in shown) == (True, True, False)
    rig.reextract()
    assert "A re-extraction" in console.get("/crawls/test/batches/2").text
