"""People who use the console of the shared Airflow in headless Chromium, and crawls for them to look at."""

from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import pytest
import requests
import yaml

from harness import Rig
from loopback import Server

PASSWORD = "only for this test"


class Visitor:
    """Somebody who has logged in and chosen Crawls in Airflow's navigation. `console` is the frame that it opens."""

    def __init__(self, browser, airflow, name, password=PASSWORD):
        self.name, self._address = name, airflow.address
        context = browser.new_context(base_url=airflow.address, viewport={"width": 1024, "height": 768})
        context.set_default_timeout(120_000)
        self.tab = context.new_page()
        self.tab.goto(f"/auth/login/?next={airflow.address}/")
        self.tab.fill("#username", name)
        self.tab.fill("#password", password)
        self.tab.keyboard.press("Enter")
        self.tab.get_by_role("link", name="Crawls").click()
        self.console.get_by_role("heading", name="Crawls").wait_for()

    @property
    def console(self):
        return self.tab.wait_for_selector("iframe").content_frame()

    def open(self, path, **query):
        """Opens a path below the console's root, such as `/crawls/shop/hosts`. Gives the frame."""
        self.console.goto(f"{self._address}/crawlhouse{path}{'?' * bool(query)}{urlencode(query)}")
        return self.console

    def click(self, name, role="button", within=None):
        """Clicks what leads to another page, and waits for that page."""
        with self.console.expect_navigation():
            (within or self.console).get_by_role(role, name=name, exact=True).click()
        return self.console

    def follow(self, name, within=None):
        return self.click(name, "link", within)

    @property
    def text(self):
        return self.console.inner_text("main")

    @property
    def buttons(self):
        return self.console.get_by_role("button").all_inner_texts()

    @property
    def rows(self):
        """The cells' texts, of every table on the screen."""
        return self.console.locator("tbody tr").evaluate_all(
            "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
        )

    def stop_refreshing(self):
        """A live page that is left open would keep Airflow's server busy through the tests that follow."""
        self.console.evaluate("document.getElementById('live')?.remove()")

    def leave(self):
        self.tab.context.close()


def add_user(airflow, name, role, rights=()):
    """With `rights`, pairs of an action and a resource, the role is made first."""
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


# Tests share these two for as long as Chromium runs, as Airflow's own page takes seconds to load.
_logged_in = cache(Visitor)
_add_user_once = cache(add_user)


@pytest.fixture
def admin(chromium, airflow):
    yield (visitor := _logged_in(chromium, airflow, airflow.username, airflow.password))
    visitor.stop_refreshing()


@pytest.fixture
def viewer(chromium, airflow):
    _add_user_once(airflow, "vera", "Viewer")
    yield (visitor := _logged_in(chromium, airflow, "vera"))
    visitor.stop_refreshing()


@pytest.fixture(params=["admin", "viewer"])
def person(request, chromium, airflow):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module", autouse=True)
def forget_crawls(airflow_deployment):
    """Deletes the definitions that a module's tests have added, as Airflow reads each one again every few seconds."""
    folder = Path(airflow_deployment.crawls)
    before = set(folder.glob("*.yaml"))
    yield
    for added in set(folder.glob("*.yaml")) - before:
        added.unlink()


@pytest.fixture(scope="module")
def stored_crawl(airflow, airflow_deployment):
    """Serves routes and defines a crawl of them in Airflow, with no schedule. Gives a `Rig`, with its `site`.

    The test runs it in its own process, with `.run()`, which takes a fraction of the time of a DAG run.
    """
    sites = []

    def define(name, routes, **settings):
        sites.append(site := Server(routes))
        rig = Rig(airflow_deployment.lake, [site.url()], name, schedule=None, revisit__schedule=None, **settings)
        written = rig.definition.model_dump(mode="json", exclude_defaults=True)
        Path(airflow_deployment.crawls, f"{name}.yaml").write_text(yaml.safe_dump(written, sort_keys=False))
        rig.site = site
        return rig

    yield define
    for site in sites:
        site.stop()
