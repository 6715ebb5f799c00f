"""Each button does what it says and no more, and Overview says why a run does not happen."""

from pathlib import Path

import pytest
import yaml

from crawlhouse.errors import Quarantined
from loopback import article, branching
from shared_airflow import DATED


def wait_for_state(visitor, state):
    visitor.console.locator(".badge").get_by_text(state, exact=True).wait_for()


def wait_for_dag(airflow, crawl):
    airflow.wait_for("the DAG", lambda: f"crawl_{crawl}" in airflow.api.dag_ids())


def save(airflow_deployment, crawl, **settings):
    """As the operator would, whom nothing refuses."""
    file = Path(airflow_deployment.crawls, f"{crawl}.yaml")
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | settings))


@pytest.fixture(scope="module", autouse=True)
def rigs(stored_crawl, airflow_deployment):
    """Defined at the start, so that no test waits for Airflow's next reading of the definitions."""
    rigs = {
        "parked": stored_crawl("parked", branching("parked", 3), scope__max_pages=1, quality__expectations=[DATED]),
        "pooled": stored_crawl("pooled", {"/": article("pooled")}, airflow__fetch_pool="nosuch"),
        "unseeded": stored_crawl("unseeded", {}),
    }
    save(airflow_deployment, "unseeded", seeds="lost.csv")
    return rigs


def test_crawls_that_are_created_at_once_each_get_one_run_and_no_revisits(admin, viewer, airflow, serve):
    sites = {name: serve({"/": article(name)}) for name in ("first", "second")}
    for name, site in sites.items():
        console = admin.open("/new")
        console.get_by_label("Name").fill(name)
        console.get_by_label("Paste seeds").fill(site.url())
        console.get_by_label("Runs").select_option("Only when started")
        admin.click("Create and start")
    for name, site in sites.items():
        airflow.wait_for("the run", lambda: site.pages_asked() and airflow.api.runs(f"crawl_{name}")[0].is_over)  # noqa: B023
        viewer.open(f"/crawls/{name}")
        wait_for_state(viewer, "idle")
        assert "It next runs when it is started. Pages are revisited only on request." in viewer.text
        assert [run.state for run in airflow.api.runs(f"crawl_{name}")] == ["success"]
        assert airflow.api.runs(f"revisit_{name}") == []
    admin.open("/crawls/first")
    admin.click("Revisit all pages")
    airflow.api.call("PATCH", "/dags/crawl_first", {"is_paused": True})  # the scheduler's tests follow a revisit on
    (run,) = airflow.wait_for("the revisit", lambda: [run for run in airflow.api.runs("revisit_first") if run.is_over])
    assert (run.state, airflow.api.call("GET", run.path)["conf"]) == ("success", {"all": True})
    airflow.api.call("PATCH", run.path, {"state": "failed"})
    assert "Why the last run of the revisit DAG failed" in viewer.open("/crawls/first").inner_text("main")


def test_retry_accept_and_reextract_are_done_with_the_dags_paused(admin, viewer, airflow, airflow_deployment, rigs):
    rig = rigs["parked"]
    with pytest.raises(Quarantined):
        rig.run()
    save(airflow_deployment, "parked", scope={})
    wait_for_dag(airflow, "parked")
    asked = list(rig.site.pages_asked())

    admin.open("/crawls/parked/batches/1")
    admin.click("Retry")
    wait_for_state(admin, "quarantined")
    admin.open("/crawls/parked/batches/1")
    admin.click("Accept")
    wait_for_state(admin, "off")
    assert rig.crawl.log.read().last_published == 1

    admin.open("/crawls/parked/hosts")
    admin.click("Re-extract")
    assert "in a moment. The site is not asked." in admin.text
    viewer.open("/crawls/parked")
    wait_for_state(viewer, "off")
    assert (rig.crawl.log.read().last_published, viewer.buttons) == (2, [])

    assert rig.site.pages_asked() == asked
    for dag_id in ("crawl_parked", "revisit_parked"):
        assert (airflow.api.call("GET", f"/dags/{dag_id}")["is_paused"], airflow.api.runs(dag_id)) == (True, [])
    events = airflow.api.items("/assets/events", "asset_events", source_dag_id="crawlhouse_finish")
    assert sorted(event["extra"]["batch"] for event in events if event["name"] == "parked.batches") == [1, 2]


def test_a_pool_that_cannot_run_a_task_is_refused_or_named_and_stop_ends_its_run(
    admin, viewer, airflow, airflow_deployment, rigs
):
    rig = rigs["pooled"]
    wait_for_dag(airflow, "pooled")
    admin.open("/crawls/pooled")
    admin.click("Start")
    assert "airflow.fetch_pool: Airflow has no pool called nosuch" in admin.text
    assert airflow.api.runs("crawl_pooled") == []

    airflow.api.unpause("crawl_pooled")
    airflow.api.trigger("crawl_pooled")  # as its schedule would
    airflow.wait_for("the batch", lambda: rig.crawl.log.read().open)
    viewer.open("/crawls/pooled")
    wait_for_state(viewer, "blocked")
    assert "Airflow has no pool called nosuch" in viewer.text
    admin.open("/crawls/pooled")
    admin.click("Stop")
    wait_for_state(admin, "stopped")
    assert (rig.crawl.log.read().open, rig.site.pages_asked()) == (None, [])

    # This run fetches only if it has the new pools. Its extraction then has no slot.
    airflow.api.ensure_pool("closing", slots=1)
    save(airflow_deployment, "pooled", airflow={"extract_pool": "closing"})
    admin.click("Resume")
    airflow.api.call("PATCH", "/pools/closing", {"pool": "closing", "slots": 0, "include_deferred": False})
    airflow.wait_for("the page", rig.site.pages_asked)
    assert "The pool closing has no slots" in viewer.open("/crawls/pooled").inner_text("main")
    admin.open("/crawls/pooled")
    admin.click("Stop")
    wait_for_state(admin, "stopped")
    assert rig.column("SELECT url FROM pages WHERE crawl = 'pooled'") == [rig.site.url()]
    assert all(run.is_over for run in airflow.api.runs("crawl_pooled"))


def test_a_start_that_another_server_left_happens_and_overview_says_why_it_failed(admin, viewer, airflow):
    airflow.api.call("POST", "/variables", {"key": "crawlhouse_start.unseeded", "value": "ada"})
    admin.open("/crawls/unseeded")
    wait_for_state(admin, "failing")
    for visitor in (admin, viewer):
        reason = visitor.open("/crawls/unseeded").get_by_text("Why the last run failed:").inner_text()
        assert "lost.csv" in reason
        assert "Traceback" not in reason
    (run,) = airflow.api.runs("crawl_unseeded")
    assert airflow.api.call("GET", run.path)["triggering_user_name"] == "ada"
