"""The console inside a real Airflow, in headless Chromium: the way in, the rights, and a crawl's whole life."""

import re

from console_browser import Visitor, add_user
from console_rig import every_route
from loopback import branching


def refusals(tab, routes):
    answers = [tab.request.fetch(f"/crawlhouse{path}", method=method) for method, path in routes]
    return {(answer.status, "you need the right" in answer.text().lower()) for answer in answers}


def test_a_crawl_is_created_seeded_started_watched_stopped_and_searched(admin, airflow, serve):
    small, endless = serve(branching("harbour", 2)), serve(branching("sea", 2000))
    console = admin.open("/")
    admin.follow("New crawl")
    console.get_by_label("Name").fill("tour")
    console.get_by_label("Paste seeds").fill(small.url())
    console.get_by_label("Delay between").fill("0.3s")
    console.get_by_label("Runs").select_option("Only when started")
    admin.click("Create")
    admin.follow("Seeds")
    console.locator("summary", has_text="Add seeds").click()
    table = f"url,tags\n{endless.url()},sea\nftp://127.0.0.1/,old\n".encode()
    console.get_by_label("Or upload").set_input_files({"name": "s.csv", "mimeType": "text/csv", "buffer": table})
    admin.click("Add")
    console.get_by_role("cell", name="ftp://127.0.0.1/").wait_for()

    admin.follow("Overview")
    admin.click("Start")
    console.locator(".stat").filter(has_text=re.compile(r"Fetched\s*\d\d")).wait_for()  # with no reload
    admin.click("Stop")
    console.locator(".badge", has_text="stopped").wait_for()
    asked = len(set(small.pages_asked())) + len(set(endless.pages_asked()))
    assert console.locator(".stat b").first.inner_text() == str(asked)
    assert 10 <= asked < 2000

    admin.follow("Pages")
    console.locator("[name=q]").fill("harbour1")
    console.locator("[name=q]").press("Enter")
    admin.follow("On harbour1")
    console.get_by_text("This page is all about harbour1 today.").first.wait_for()

    admin.tab.evaluate("document.documentElement.className = 'dark'")
    console.locator("html[data-theme=dark]").wait_for()
    admin.tab.evaluate("document.documentElement.className = 'light'")
    airflow.wait_for("the run", lambda: all(run.is_over for run in airflow.api.runs("crawl_tour")))
    assert airflow.api.call("GET", airflow.api.runs("crawl_tour")[0].path)["triggering_user_name"] == airflow.username
    assert [airflow.api.call("GET", f"/dags/{kind}_tour")["is_paused"] for kind in ("crawl", "revisit")] == [False] * 2
    logged = airflow.api.items("/eventLogs", "event_logs", dag_id="crawl_tour", event="crawlhouse.stop")
    assert [event["owner"] for event in logged] == [airflow.username]


def test_an_anonymous_user_is_refused_on_every_route(chromium, airflow):
    with chromium.new_context(base_url=airflow.address) as context:
        assert refusals(context, every_route("held")) == {(401, False)}


def test_a_viewer_has_the_menu_reads_and_is_refused_on_every_write(viewer):
    viewer.open("/")
    viewer.follow("held")
    assert viewer.buttons == []
    writes = [(method, path) for method, path in every_route("held") if method != "GET" or path == "/new"]
    assert refusals(viewer.tab, writes) == {(403, True)}


def test_the_user_role_has_the_menu(chromium, airflow):
    add_user(airflow, "uma", "User")
    uma = Visitor(chromium, airflow, "uma")
    assert "New crawl" in uma.console.inner_text("header")
    uma.leave()


def test_a_new_role_for_one_dag_has_the_menu_and_opens_only_its_crawl(chromium, airflow):
    add_user(airflow, "olga", "Held", [("can_read", "DAG:crawl_held"), ("can_edit", "DAG:crawl_held")])
    olga = Visitor(chromium, airflow, "olga")
    assert olga.console.locator("tbody a").all_inner_texts() == ["held"]
    assert refusals(olga.tab, [route for route in every_route("yearly") if route[1] != "/"]) == {(403, True)}
    olga.open("/crawls/held/definition")
    olga.click("Check")
    assert "The definition is valid" in olga.text
    olga.leave()
