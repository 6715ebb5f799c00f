import re

import pytest

from console_rig import ADMIN
from crawlhouse.config.definition import Definition
from crawlhouse.console.activity import activity
from crawlhouse.console.ports import Dag
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Commit, Copying, Finding, Head, OpenBatch, Owner
from crawlhouse.stages.merge import merge
from crawlhouse.stages.publish import publish
from harness import Rig
from loopback import article, text_file

RUN = Owner.airflow("crawl_test", "run")
COPYING = Copying(commit=Commit(batch=1, date="", version=0, parts={}, rows={}), folder="", sources={})
OPEN = Head(last_batch=1, open=OpenBatch(number=1, opened_at=0, owner=RUN, folder="f", shards=1))


def words(page):
    assert page.status_code == 200, page.text
    return " ".join(re.sub(r"<[^>]+>", " ", page.text).split())


@pytest.mark.parametrize(
    ("head", "dag", "state"),
    [
        (Head(), None, "new"),
        (Head(), Dag(True, None), "off"),
        (Head(), Dag(False, "queued"), "planning"),
        (Head(), Dag(False, "success"), "idle"),
        (Head(paused=True), Dag(False, "failed"), "paused"),
        (OPEN, Dag(False, "running"), "running"),
        (OPEN, Dag(False, "failed", failure="It was killed."), "failing"),
        (OPEN, Dag(False, "success"), "waiting"),
        (OPEN, Dag(False, "running", stall="No pool."), "blocked"),
        (OPEN.but(paused=True), Dag(False, "running", stall="No pool."), "blocked"),
        (Head(), Dag(True, "running", is_finishing=True), "finishing"),
        (OPEN, Dag(True, "running"), "suspended"),
        (OPEN.but(paused=True), Dag(False, "running"), "pausing"),
        (OPEN.but(paused=True, stopped_batch=1), Dag(False, "running"), "stopping"),
        (OPEN.but(paused=True, stopped_batch=1, open=None), Dag(False, "success"), "stopped"),
        (OPEN.but(paused=True, stopped_batch=1, open=None, copying=COPYING), Dag(False, "running"), "stopping"),
        (OPEN.but(paused=True, open=None, copying=COPYING), Dag(False, "running"), "pausing"),
    ],
)
def test_a_crawls_state(head, dag, state):
    assert activity(head, Definition(name="test", seeds=["a.test"]), dag).state == state


def test_a_batch_is_followed_through_quarantine_into_every_tab(console, serve, tmp_path):
    robots = text_file("User-agent: *\nDisallow: /private<b>")
    site = serve({"/": article("home", ["/a", "/gone"]), "/a": article("a"), "/robots.txt": robots})
    rig = Rig(tmp_path / "lake", [site.url()])
    rig.save(console.folder)
    assert "Pages 0" in words(console.post("/crawls/test/control/start"))

    rig.fetch_and_extract(ticket := rig.plan(RUN))
    console.airflow.dags["test"] = Dag(False, "running")
    assert "running" in words(console.get("/"))
    assert "Batch 1 is owned by the Airflow run" in words(console.get("/crawls/test"))
    merge(rig.lake, ticket)
    failed = [Finding(table="documents", check="dated", severity="error", passed=False, detail="<i>none")]
    BatchContext(rig.lake, ticket).update(
        "checked", lambda now: now.but(quarantine="undated", staged=now.staged.but(findings=failed))
    )
    assert "error documents dated &lt;i&gt;none" in words(console.get("/crawls/test/batches/1"))
    assert console.post("/crawls/test/batches/2/discard").status_code == 409
    console.post("/crawls/test/batches/1/accept")
    assert console.airflow.runs == console.airflow.finishes == [("test", ADMIN.name)]

    publish(rig.lake, rig.plan(RUN))
    assert re.search(
        r"Pages 2 on 1 host Frontier 0 .* 0 documents .* ada accept batch", words(console.get("/crawls/test"))
    )
    assert "Batch 1" in words(console.get("/crawls/test/batches"))
    assert re.search(r"accepted by ada.* fetch 0 ", words(console.get("/crawls/test/batches/1")))
    hosts = console.get("/crawls/test/hosts", q=site.host)
    assert re.search(r"/private.* exhausted", words(hosts))
    assert "<b>" not in hosts.text
    assert "No host matches" in words(console.get("/crawls/test/hosts", q="%"))
    report = console.get("/crawls/test/report/download")
    assert (site.host in report.text, report.headers["content-disposition"][:10]) == (True, "attachment")


def test_a_reextraction_waits_for_the_open_batch_and_goes_before_the_next(console, serve, tmp_path):
    site = serve({"/": article("home", footer="The end")})
    rig = Rig(tmp_path / "lake", [site.url()])
    rig.save(console.folder)
    ticket = rig.plan(RUN)
    assert "extracted again after batch 1" in words(console.post("/crawls/test/hosts/reextract", host=site.host))
    rig.finish(ticket)
    rig.set(sites={site.host: {"keep": "footer"}}).run()
    assert (rig.texts(), site.pages_asked()) == ({site.url(): "The end"}, ["/"])
    assert console.airflow.runs == console.airflow.finishes == []


def test_the_verbs_reach_the_crawls_log_and_only_going_on_reaches_airflow(console, tmp_path):
    rig = Rig(tmp_path / "lake", ["http://a.test/"])
    rig.save(console.folder)
    for verb, paused, runs in [("start", False, 1), ("pause", True, 1), ("resume", False, 2), ("stop", True, 2)]:
        console.post(f"/crawls/test/control/{verb}")
        assert (rig.crawl.log.read().paused, len(console.airflow.runs)) == (paused, runs)
    assert "Resume a.test" in words(console.post("/crawls/test/hosts/pause", host="A.test"))
    console.post("/crawls/test/hosts/pause", host="a.test", resume="yes")
    assert rig.crawl.log.read().paused_hosts == []
