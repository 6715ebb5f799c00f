"""Starting, stopping and finishing, and what Overview says comes next."""

import re

import pytest

from console_rig import ADMIN, VIEWER, Person
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import FINISH_DAG
from crawlhouse.console.activity import activity
from crawlhouse.console.ports import Dag
from crawlhouse.lake.head import Head, Owner
from crawlhouse.operations import control
from crawlhouse.operations.finish import next_batch
from crawlhouse.stages.amend import reextract
from crawlhouse.stages.fetch import fetch
from harness import WARM, Rig
from loopback import article, branching

RUN = Owner.airflow("crawl_test", "run")
FINISHER = Owner.airflow(FINISH_DAG, "run")
IDLE = Dag(False, "success")


def words(page, status=200):
    assert page.status_code == status, page.text
    return " ".join(re.sub(r"<[^>]+>", " ", page.text).split())


def finishing(rig, owner=FINISHER, is_gone=False):
    return next_batch(rig.crawl, owner, lambda: rig.definition, lambda _: is_gone)


@pytest.fixture
def rig(console, serve, tmp_path):
    site = serve(branching("sea", 3))
    rig = Rig(tmp_path / "lake", [site.url()])
    rig.save(console.folder)
    rig.site = site
    return rig


@pytest.fixture(scope="module")
def sea(first_crawl):
    return first_crawl(branching("sea", 3))


@pytest.fixture
def crawled(console, sea):
    """As `rig`, after its first run."""
    site, rig = sea.copy_to(console.deployment.lake)
    rig.save(console.folder)
    rig.site = site
    return rig


@pytest.mark.parametrize(
    ("settings", "dag", "said"),
    [
        ({"schedule": None}, IDLE, "when it is started, or by itself when pages are due for a revisit"),
        ({"schedule": None, "revisit": {"schedule": None}}, IDLE, "started. Pages are revisited only on request."),
        ({"schedule": None}, Dag(False, "success", are_revisits_paused=True), "started. No page is revisited"),
        ({"schedule": None, "batch": {"one_per_tick": True}}, IDLE, "started, and then also revisits"),
        ({"schedule": "@once", "revisit": {"schedule": None}}, IDLE, "when it is started."),
        ({"schedule": "@daily"}, IDLE, "on the schedule @daily, or by itself"),
        ({"schedule": "@daily"}, Dag(False, "failed"), "failed. It next runs on the schedule @daily"),
        ({"schedule": "@daily"}, Dag(True, "failed"), "failed. Its DAG is paused"),
        ({}, Dag(False, "quarantined"), "It next runs"),
        ({}, Dag(False, "queued", stall="No scheduler."), "cannot go on. No scheduler."),
        ({}, Dag(False, "success", unread="An import error."), "It cannot run. An import error."),
    ],
)
def test_overview_says_what_runs_next(settings, dag, said):
    definition = Definition.model_validate({"name": "test", "seeds": ["a.test"], **settings})
    assert said in activity(Head(last_batch=1), definition, dag).meaning


@pytest.mark.parametrize("setting", ["fetch_pool", "extract_pool"])
@pytest.mark.parametrize(("pools", "reason"), [({}, "no pool called net"), ({"net": 0}, "net has no slots")])
def test_a_start_is_refused_if_a_pool_could_never_run_its_tasks(console, rig, setting, pools, reason):
    rig.set(airflow={setting: "net"}).save(console.folder)
    console.post("/crawls/test/control/pause")
    console.airflow.pools = pools
    assert re.search(f"airflow.{setting}: .*{reason}", words(console.post("/crawls/test/control/resume"), 400))
    assert (console.airflow.runs, rig.crawl.log.read().paused) == ([], True)


@pytest.mark.parametrize("verb", ["pause", "stop"])
def test_a_start_that_waits_says_why_and_can_be_called_off(console, rig, verb):
    console.airflow.waiting["test"] = "There is an import error."
    assert "starting The start waits. There is an import error." in words(console.get("/crawls/test"))
    assert "starting" in words(console.get("/"))
    assert "start waits" not in words(console.post(f"/crawls/test/control/{verb}"))


def test_a_failures_reason_is_shown_to_a_viewer_as_text(console, rig):
    console.airflow.dags["test"] = Dag(False, "failed", failure="<b>seeds.csv is missing")
    assert "failed: &lt;b&gt;seeds.csv is missing" in words(console.log_in(VIEWER).get("/crawls/test"))


def test_a_failed_revisit_is_shown_though_the_last_run_succeeded(console, rig):
    console.airflow.dags["test"] = Dag(False, "success", revisit_failure="The store is down.")
    assert "revisit DAG failed: The store is down." in words(console.log_in(VIEWER).get("/crawls/test"))


def test_a_start_that_has_to_wait_is_not_called_started(console, rig):
    assert "is started" in words(console.post("/crawls/test/control/start"))
    console.airflow.waiting["test"] = "There is an import error."
    assert "The crawl starts as soon as it can." in words(console.post("/crawls/test/control/start"))


def test_finish_is_refused_if_only_a_run_that_fetches_could_do_the_work(console, crawled, monkeypatch):
    reextract.request(crawled.crawl, None, "ada")
    monkeypatch.setattr(console.airflow, "finish", lambda *_: False)
    assert f"does not have the DAG {FINISH_DAG}" in words(console.post("/crawls/test/control/finish"), 400)
    (console.folder / "test.yaml").unlink()
    assert "without a valid definition" in words(console.post("/crawls/test/control/finish"), 400)


def test_a_reextraction_is_done_in_a_paused_crawl_and_leaves_the_frontier_alone(console, rig):
    rig.set(scope__max_pages=1).run().set(scope__max_pages=None).save(console.folder)
    control.pause(rig.crawl, "ada")
    assert "in a moment" in words(console.post("/crawls/test/hosts/reextract", host=rig.site.host))
    assert (console.airflow.runs, console.airflow.finishes) == ([], [("test", ADMIN.name)])
    rig.finish(finishing(rig))
    head = rig.crawl.log.read()
    assert (finishing(rig), head.last_published, head.paused, rig.site.pages_asked()) == (None, 2, True, ["/"])


def test_work_that_could_not_be_triggered_is_shown_and_can_be_finished_later(console, crawled):
    editor = console.log_in(Person("eve", triggers=False))
    assert "next run" in words(editor.post("/crawls/test/hosts/reextract", host=crawled.site.host))
    assert editor.post("/crawls/test/control/finish").status_code == 403
    assert f"{crawled.site.host} wait to be extracted again" in words(console.log_in(ADMIN).get("/crawls/test"))
    console.post("/crawls/test/control/finish")
    assert (console.airflow.runs, console.airflow.finishes) == ([], [("test", ADMIN.name)])


def test_finishing_takes_no_batch_that_has_yet_to_fetch_and_none_from_a_live_run(crawled):
    rig = crawled
    reextract.request(rig.crawl, None, "ada")
    other = Owner.airflow(FINISH_DAG, "other")
    assert finishing(rig).batch == 2
    assert finishing(rig, other) is None
    rig.finish(finishing(rig, other, is_gone=True))

    rig.set(seeds=[rig.site.url("/new")]).plan(RUN)
    reextract.request(rig.crawl, None, "ada")
    assert finishing(rig, is_gone=True) is None


@pytest.mark.parametrize(
    "dag",
    [Dag(False, "failed", failure="It was killed."), Dag(False, None), Dag(False, "failed", unread="An import error.")],
    ids=["failed", "deleted", "lost with its DAG"],
)
def test_stop_closes_a_batch_that_fetched_nothing_and_whose_run_is_gone(console, rig, dag):
    rig.plan(RUN)
    console.airflow.dags["test"] = dag
    assert "running" not in words(console.get("/crawls/test"))
    assert "stopped No batch is opened" in words(console.post("/crawls/test/control/stop"))
    assert (rig.crawl.log.read().open, console.airflow.finishes) == (None, [])


def test_stop_publishes_what_a_failed_run_fetched_and_asks_for_no_more(console, serve, tmp_path):
    sites = [serve({"/": article(name)}) for name in ("north", "south")]
    rig = Rig(tmp_path / "lake", [site.url() for site in sites], batch__shards=2)
    rig.save(console.folder)
    fetch(rig.lake, rig.plan(RUN), 0, rig.deployment, warm=WARM)
    console.airflow.dags["test"] = Dag(False, "failed", failure="It was killed.")
    assert "will be published in a moment" in words(console.post("/crawls/test/control/stop"))
    rig.finish(finishing(rig))
    assert (len(rig.texts()), sorted(site.pages_asked() for site in sites)) == (1, [[], ["/"]])


def test_revisiting_on_request_is_offered_only_where_nothing_else_revisits(console, crawled):
    console.airflow.dags["test"] = IDLE
    assert "Revisit all pages" not in words(console.get("/crawls/test"))
    crawled.set(revisit__schedule=None).save(console.folder)
    assert "Revisit all pages" in words(console.get("/crawls/test"))
    console.post("/crawls/test/control/revisit")
    control.pause(crawled.crawl, "ada")
    assert "Start it first" in words(console.post("/crawls/test/control/revisit"), 400)
    assert (console.airflow.runs, console.airflow.revisits) == ([], [("test", ADMIN.name)])
