"""In a real Airflow and a browser, nothing that was typed or uploaded is lost."""

from pathlib import Path

import pytest

from console_browser import Visitor
from crawlhouse.config.loading import find_definition
from crawlhouse.console.security import MAX_FORM_BYTES
from loopback import article


def upload(console, content):
    console.get_by_label("Or upload").set_input_files({"name": "ours.csv", "mimeType": "text/csv", "buffer": content})


def error_of(console, label):
    return console.locator(f'[id="{console.get_by_label(label).get_attribute("aria-describedby")}"]').inner_text()


@pytest.fixture(scope="module")
def orchard(stored_crawl):
    routes = {"/": article("trees", ["/apple"]), "/apple": article("apple", ["/pear"]), "/pear": article("pear")}
    return stored_crawl("orchard", routes, scope__max_depth=1).run()


def test_seeds_are_checked_and_mended(admin, viewer, airflow_deployment):
    (file := Path(airflow_deployment.crawls, "unsown.yaml")).write_text("name: unsown\nseeds: gone.csv\nschedule:\n")
    console = admin.open("/crawls/unsown/definition")
    assert "no such file" in admin.click("Check").get_by_role("alert").inner_text()
    console.get_by_label("Definition").fill(typed := "name: unsown\nseeds: [not a url]\n")
    assert "'not a url' is not a URL" in admin.click("Save").get_by_role("alert").inner_text()
    assert (console.get_by_label("Definition").input_value(), "gone.csv" in file.read_text()) == (typed, True)

    viewer.open("/crawls/unsown/seeds")
    assert ("cannot start" in viewer.text, viewer.buttons) == (True, [])
    admin.follow("Seeds").get_by_label("Paste seeds").fill("http://127.0.0.1:9/")
    admin.click("Add")
    assert [row[0] for row in admin.rows] == ["http://127.0.0.1:9/"]


def test_an_uploaded_seed_is_updated_edited_and_deleted_and_the_crawl_follows(
    admin, viewer, orchard, airflow_deployment
):
    def run():
        orchard.definition = find_definition("orchard", airflow_deployment.crawls)
        return orchard.run()

    home, other = orchard.site.url(), orchard.site.url("/apple")
    console = admin.open("/crawls/orchard/seeds")
    console.locator("summary", has_text="Add seeds").click()
    upload(console, f"url;tags;owner\n{home};fruit;ann\n{other};;\nftp://127.0.0.1/;;bob\n".encode())
    admin.click("Add")
    assert "1 seed added. 1 updated." in admin.text
    with console.expect_navigation() as reloaded:
        console.evaluate("location.reload()")
    assert reloaded.value.request.method == "GET"
    viewer.open("/crawls/orchard/seeds")
    assert all(kept in viewer.text for kept in ("owner: ann", "ftp://127.0.0.1/", "owner: bob", "is not an http"))
    assert (viewer.buttons, viewer.console.get_by_role("link", name="Edit").count()) == (["Search"], 0)

    admin.follow("Delete", console.get_by_role("row", name=other))
    admin.click("Delete")
    assert "/pear" not in run().site.pages_asked()
    admin.follow("Edit", console.get_by_role("row", name=home))
    console.get_by_label("Most links").fill("two")
    admin.click("Save")
    assert "whole number" in error_of(console, "Most links")
    console.get_by_label("Most links").fill("2")
    admin.click("Save")
    tags = run().sql("SELECT tags FROM documents WHERE crawl = 'orchard' ORDER BY depth")
    assert tags == [([],), ([],), (["fruit"],)]


def test_a_new_crawl_keeps_its_fields_and_its_upload_through_mistakes(admin, airflow_deployment, tmp_path):
    console = admin.open("/new")
    console.get_by_label("Name").fill("thousand")
    console.get_by_label("Most pages").fill("1,000")
    console.get_by_label("Runs").select_option("Only when started")
    console.get_by_label("Contact").fill("Ann (at home)")
    (large := tmp_path / "large.csv").write_bytes(b"x" * MAX_FORM_BYTES)
    console.get_by_label("Or upload").set_input_files(large)  # Playwright takes seconds to pass on so many bytes
    console.get_by_role("button", name="Create", exact=True).click()
    assert "at most 20 MB" in error_of(console, "Or upload")
    upload(console, b"url\nhttp://127.0.0.1:9/\n")
    admin.click("Create")
    assert "e-mail address" in error_of(console, "Contact")
    console.get_by_label("Contact").fill("ann@example.org")
    admin.click("Create")
    assert find_definition("thousand", airflow_deployment.crawls).scope.max_pages == 1000
    admin.follow("Seeds")
    assert [row[0] for row in admin.rows] == ["http://127.0.0.1:9/"]


def test_a_text_outlasts_a_lost_right_an_ended_session_and_an_old_token(chromium, airflow, viewer, orchard):
    author = Visitor(chromium, airflow, airflow.username, airflow.password)
    console, context = author.open("/crawls/orchard/definition"), author.tab.context
    text, own = console.get_by_label("Definition").input_value() + "# mine\n", context.cookies()
    console.get_by_label("Definition").fill(text)
    for cookies, message in [(viewer.tab.context.cookies(), "the right to edit"), ([], "session has ended")]:
        context.clear_cookies()
        context.add_cookies(cookies)
        console.get_by_role("button", name="Save").click()
        console.get_by_role("alert").filter(has_text=message).wait_for()
        assert console.get_by_label("Definition").input_value() == text

    author.tab.goto("/auth/login/")  # as Airflow does once it notices
    context.add_cookies(own)
    author.tab.goto("/plugin/crawlhouse")
    author.console.get_by_role("heading", name="Crawls").wait_for()
    console = author.open("/crawls/orchard/definition")
    assert (console.get_by_label("Definition").input_value(), "It is not saved" in author.text) == (text, True)
    console.locator("[name=token]").first.evaluate("input => input.value = 'expired'")
    author.click("Save")
    assert ("The definition is saved" in author.text, "# mine" in author.console.content()) == (True, True)
    author.leave()
