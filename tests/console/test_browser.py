"""The console inside a real Airflow, in headless Chromium."""

import re
import shutil

import pytest
import requests

from console_rig import every_route
from loopback import branching

CHROMIUM = shutil.which("chromium")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
]
PASSWORD = "only for this test"

pytestmark = [
    pytest.mark.xdist_group("airflow"),
    pytest.mark.skipif(not CHROMIUM, reason="The console's browser tests need `chromium` on PATH."),
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def tab(browser, airflow):
    with browser.new_context(base_url=airflow.address) as context:
        context.set_default_timeout(180_000)
        yield context.new_page()


def log_in(tab, airflow, username, password):
    tab.goto(f"/auth/login/?next={airflow.address}/crawlhouse/")
    tab.fill("#username", username)
    tab.fill("#password", password)
    tab.keyboard.press("Enter")
    tab.wait_for_url(lambda url: "login" not in url)


def add_user(airflow, name, role, rights=()):
    with requests.Session() as admin:
        admin.trust_env = False
        login = {"username": airflow.username, "password": airflow.password}
        token = admin.post(f"{airflow.address}/auth/token", json=login).json()["access_token"]
        admin.headers["Authorization"] = f"Bearer {token}"
        if rights:
            actions = [{"action": {"name": action}, "resource": {"name": resource}} for action, resource in rights]
            admin.post(
                f"{airflow.address}/auth/fab/v1/roles", json={"name": role, "actions": actions}
            ).raise_for_status()
        user = {"username": name, "first_name": name, "last_name": name, "email": f"{name}@example.org"}
        user |= {"password": PASSWORD, "roles": [{"name": role}]}
        admin.post(f"{airflow.address}/auth/fab/v1/users", json=user).raise_for_status()


def refusals(tab, routes):
    answers = [tab.request.fetch(f"/crawlhouse{path}", method=method) for method, path in routes]
    return {
        (answer.status, "You need the right" in answer.text() or "you need the right" in answer.text())
        for answer in answers
    }


def test_a_crawl_is_created_seeded_started_watched_stopped_and_searched(tab, airflow, serve):
    small, endless = serve(branching("harbour", 2)), serve(branching("sea", 2000))
    log_in(tab, airflow, airflow.username, airflow.password)
    tab.goto("/")
    tab.get_by_role("link", name="Crawls").click()
    console = tab.frame_locator("iframe")

    def click(role, name):
        console.get_by_role(role, name=name, exact=True).click()

    click("link", "New crawl")
    console.get_by_label("Name").fill("tour")
    console.get_by_label("Paste seeds").fill(small.url())
    console.get_by_label("Delay between").fill("0.3s")
    console.get_by_label("Runs").select_option("Only when started")
    click("button", "Create")
    click("link", "Seeds")
    console.locator("summary", has_text="Add seeds").click()
    table = f"url,tags\n{endless.url()},sea\nftp://127.0.0.1/,old\n".encode()
    console.get_by_label("Or upload").set_input_files({"name": "s.csv", "mimeType": "text/csv", "buffer": table})
    click("button", "Add")
    console.get_by_role("cell", name="ftp://127.0.0.1/").wait_for()

    click("link", "Overview")
    click("button", "Start")
    console.locator(".stat").filter(has_text=re.compile(r"Fetched\s*\d\d")).wait_for()  # with no reload
    click("button", "Stop")
    console.locator(".badge", has_text="stopped").wait_for()
    asked = len(set(small.pages_asked())) + len(set(endless.pages_asked()))
    assert console.locator(".stat b").first.inner_text() == str(asked)
    assert 10 <= asked < 2000

    click("link", "Pages")
    console.locator("[name=q]").fill("harbour1")
    console.locator("[name=q]").press("Enter")
    console.get_by_role("link", name="On harbour1").click()
    console.get_by_text("This page is all about harbour1 today.").first.wait_for()

    tab.evaluate("document.documentElement.className = 'dark'")
    console.locator("html[data-theme=dark]").wait_for()
    airflow.wait_for("the run", lambda: all(run.is_over for run in airflow.api.runs("crawl_tour")))
    assert airflow.api.call("GET", airflow.api.runs("crawl_tour")[0].path)["triggering_user_name"] == airflow.username
    assert [airflow.api.call("GET", f"/dags/{kind}_tour")["is_paused"] for kind in ("crawl", "revisit")] == [False] * 2
    logged = airflow.api.items("/eventLogs", "event_logs", dag_id="crawl_tour", event="crawlhouse.stop")
    assert [event["owner"] for event in logged] == [airflow.username]


def test_an_anonymous_user_is_refused_on_every_route(tab):
    assert refusals(tab, every_route("held")) == {(401, False)}


def test_a_viewer_reads_and_is_refused_on_every_write(tab, airflow):
    add_user(airflow, "vic", "Viewer")
    log_in(tab, airflow, "vic", PASSWORD)
    assert tab.goto("/crawlhouse/crawls/held").ok
    assert tab.get_by_role("button").count() == 0
    writes = [(method, path) for method, path in every_route("held") if method != "GET" or path == "/new"]
    assert refusals(tab, writes) == {(403, True)}


def test_rights_on_one_dag_open_only_its_crawl(tab, airflow):
    add_user(airflow, "olga", "Held", [("can_read", "DAG:crawl_held"), ("can_edit", "DAG:crawl_held")])
    log_in(tab, airflow, "olga", PASSWORD)
    tab.goto("/crawlhouse/")
    assert tab.locator("tbody a").all_inner_texts() == ["held"]
    assert refusals(tab, [route for route in every_route("yearly") if route[1] != "/"]) == {(403, True)}
    tab.goto("/crawlhouse/crawls/held/definition")
    tab.get_by_role("button", name="Check").click()
    tab.get_by_text("The definition is valid").wait_for()
