"""The DAGs through one real Airflow, with its scheduler."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pytest
import requests

from crawlhouse.config.loading import find_definition
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.head import Owner
from crawlhouse.lake.lake import Lake
from crawlhouse.operations import quarantine
from crawlhouse.orchestration.local.runs import crawl_to_the_end
from crawlhouse.stages.plan import plan
from harness import Rig
from inbox import TOKEN
from shared_airflow import SLICE


@pytest.fixture
def sites(airflow_sites):
    return airflow_sites


@pytest.fixture
def deployment(airflow_deployment):
    return airflow_deployment


@pytest.fixture(scope="module")
def chained_runs(airflow):
    return list(crawl_to_the_end(airflow, "chained", {"duration": f"{SLICE}s", "shards": 2}))


def states(airflow, run):
    return {(task.task_id, task.map_index): task.state for task in airflow.api.tasks(run)}


def events(airflow, dag_id, task_id):
    query = {"source_dag_id": dag_id, "source_task_id": task_id, "order_by": "timestamp"}
    return airflow.api.items("/assets/events", "asset_events", **query)


def files(deployment):
    return {path: path.stat().st_mtime_ns for path in Path(deployment.lake).rglob("*") if path.is_file()}


def test_batches_follow_one_another_until_every_page_is_fetched_once(airflow, chained_runs, sites):
    assert [run.run_type for run in chained_runs] == ["manual", "asset_triggered"]
    assert sites["slow"].pages_asked() == ["/", "/later"]
    assert sorted(sites["quick"].pages_asked()) == ["/", "/p1", "/p2", "/p3", "/p4"]


def test_the_trigger_forms_values_hold_for_one_run(airflow, chained_runs):
    shards = [sorted(n for task, n in states(airflow, run) if task == "shard.extract") for run in chained_runs]
    assert shards == [[0, 1], [0]]


def test_each_batch_has_one_unkeyed_event_with_its_paths(airflow, chained_runs, deployment):
    published = events(airflow, "crawl_chained", "publish")
    assert [event["source_run_id"] for event in published] == [run.run_id for run in chained_runs]
    assert {(event["uri"], event["partition_key"]) for event in published} == {("crawlhouse://chained/batches", None)}
    paths = [path for event in published for path in event["extra"]["paths"]["documents"]]
    assert sorted(paths) == sorted(map(str, Path(deployment.lake).glob("documents/crawl=chained/**/*.parquet")))
    assert duckdb.connect().execute(
        "SELECT count(*), count(DISTINCT url) FROM read_parquet(?)", [paths]
    ).fetchone() == (7, 7)


def test_a_task_renders_pages_in_a_browser(airflow, deployment, sites):
    list(crawl_to_the_end(airflow, "rendered"))
    rig, site = Rig(deployment.lake, [sites["rendered"].url()]), sites["rendered"]
    texts = dict(rig.sql("SELECT url, text FROM pages WHERE crawl = 'rendered' AND rendered"))
    assert sorted(texts) == [site.url(), site.url("/#/guide")]
    assert "all about guide" in texts[site.url("/#/guide")]


def test_counters_and_timings_reach_statsd(chained_runs, statsd, sites):
    sent = statsd.under("airflow.crawlhouse.chained.")
    asked = len(sites["slow"].log) + len(sites["quick"].log)
    expected = {"fetch.requests": asked, "fetch.pages": 7, "fetch.errors": 0, "extract.documents": 7}
    expected |= {"publish.batches": 2, "publish.added": 7, "publish.changed": 0, "publish.removed": 0}
    assert {name: sum(sent[name]) for name in expected} == expected
    assert sum(sent["fetch.bytes"]) == sum(sent["publish.bytes"]) > 7000
    timings = {name.removesuffix(".duration"): len(values) for name, values in sent.items() if "duration" in name}
    assert timings == {"plan": 2, "fetch": 3, "extract": 3, "merge": 2, "check": 2, "publish": 2}
    assert max(sent["fetch.duration"]) > SLICE * 1000


def test_an_idle_run_writes_and_emits_nothing(airflow, chained_runs, deployment):
    def traces():
        return files(deployment), [len(events(airflow, "crawl_chained", task)) for task in ("publish", "chain")]

    before = traces()
    [run] = crawl_to_the_end(airflow, "chained")
    assert set(states(airflow, run).values()) == {"skipped"}
    assert traces() == before


def test_a_batch_is_left_to_a_live_owner_and_adopted_from_a_run_that_is_gone(airflow, deployment, sites):
    paused = airflow.api.trigger("crawl_seedless")  # it stays queued, as its DAG is paused
    definition = find_definition("held", deployment.crawls)
    ticket = plan(Lake(deployment.lake), definition, Owner.airflow(paused.dag_id, paused.run_id), deployment)

    [waiting] = crawl_to_the_end(airflow, "held")
    assert set(states(airflow, waiting).values()) == {"skipped"}
    assert sites["held"].log == []

    airflow.api.call("DELETE", paused.path)
    list(crawl_to_the_end(airflow, "held"))
    assert [event["extra"]["batch"] for event in events(airflow, "crawl_held", "publish")] == [ticket.batch]
    assert sites["held"].pages_asked() == ["/", "/p1"]


def test_a_revisit_starts_the_crawl_only_when_pages_wait(airflow, deployment, sites):
    def ended(dag_id):
        return [run for run in airflow.api.runs(dag_id) if run.is_over]

    def revisit(params):
        run = airflow.api.trigger("revisit_revisited", params)
        airflow.wait_for("the revisit", lambda: run.run_id in [each.run_id for each in ended(run.dag_id)])
        return states(airflow, run)["revisit", -1]

    airflow.api.unpause("revisit_revisited")
    airflow.api.unpause("crawl_revisited")
    assert revisit({"all": True}) == "skipped"  # the crawl has never run
    Rig(deployment.lake, [sites["revisited"].url()], name="revisited").run()
    assert [revisit({}), revisit({"all": True})] == ["skipped", "success"]
    [run] = airflow.wait_for("the crawl", lambda: ended("crawl_revisited"), timeout=300)
    assert (run.run_type, run.state) == ("asset_triggered", "success")
    assert sites["revisited"].pages_asked() == ["/", "/"]


def test_a_quarantine_and_a_batch_are_told_of_through_a_connection(airflow, deployment, sites):
    with pytest.raises(CrawlhouseError, match=r"check: .*quarantined"):
        list(crawl_to_the_end(airflow, "watched"))
    quarantine.accept(Lake(deployment.lake).crawl("watched"), author="ann")
    list(crawl_to_the_end(airflow, "watched"))
    held, added = sites["inbox"].texts()
    assert "quarantined" in held
    assert f"Added: {sites['watched'].url()}" in added
    logs = [path.read_text() for path in airflow.home.log("scheduler").parent.rglob("*.log") if "watched" in str(path)]
    assert logs
    assert not any(TOKEN in text for text in logs)


def test_a_backfill_fetches_nothing(airflow, sites):
    # Without a run for this year, the schedule would make one as the DAG is unpaused, and that one does fetch.
    new_year = datetime(2024, 1, 1, tzinfo=UTC)
    this_year = {"dag_run_id": "done", "logical_date": new_year.replace(year=datetime.now(UTC).year).isoformat()}
    airflow.api.call("POST", "/dags/crawl_yearly/dagRuns", this_year)
    airflow.api.call("PATCH", "/dags/crawl_yearly/dagRuns/done", {"state": "success"})
    period = {"from_date": new_year.isoformat(), "to_date": (new_year + timedelta(days=1)).isoformat()}
    airflow.api.call("POST", "/backfills", {"dag_id": "crawl_yearly", **period})
    airflow.api.unpause("crawl_yearly")
    [run] = airflow.wait_for(
        "the backfill", lambda: [r for r in airflow.api.runs("crawl_yearly") if r.run_type == "backfill" and r.is_over]
    )
    assert (run.state, set(states(airflow, run).values())) == ("success", {"skipped"})
    assert (len(airflow.api.runs("crawl_yearly")), sites["untouched"].log) == (2, [])


def test_a_users_mistake_fails_the_run_without_a_retry(airflow):
    with pytest.raises(CrawlhouseError, match=r"plan: .*missing\.csv"):
        list(crawl_to_the_end(airflow, "seedless"))
    tasks = airflow.api.tasks(airflow.api.runs("crawl_seedless")[-1])
    assert [task.try_number for task in tasks if task.state == "failed"] == [1]


def test_a_broken_definitions_dag_fails_with_its_message(airflow):
    with pytest.raises(CrawlhouseError, match=r"(?s)read_definition: .*\{\{ scoop \}\}"):
        list(crawl_to_the_end(airflow, "misspelt"))


def test_the_api_wants_a_login(airflow):
    with requests.Session() as stranger:
        stranger.trust_env = False
        assert stranger.get(f"{airflow.address}/api/v2/dags").status_code == 401
