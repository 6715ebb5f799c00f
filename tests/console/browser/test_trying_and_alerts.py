"""Trying a URL, alerts and Delta tables, in a real Airflow whose Connections hold the secret and the channel."""

import json
from pathlib import Path

import pytest
from pydantic import SecretStr

from delta_tables import synced
from inbox import TOKEN, Inbox
from loopback import Response, article, single_page_app, text_file

RULE = "extract: {records: {heads: {fields: {name: title}}}, chunks: {size: 400}}\n"


@pytest.fixture(scope="module")
def inbox():
    yield (server := Inbox())
    server.stop()


@pytest.fixture(scope="module")
def crawl(stored_crawl, airflow, airflow_deployment, inbox):
    """Its Delta table is a batch behind, and of its two alerts the second waits."""
    routes = single_page_app(["app"]) | {
        "/": article("tried", ["/cart", "https://elsewhere.test/"]),
        "/robots.txt": text_file("User-agent: *\nDisallow: /private\n"),
        "/members": lambda request: article("members") if "authorization" in request.headers else Response("", 401),
    }
    alerts = [{"when": ["added", "changed"], "to": "desk"}]
    rig = stored_crawl("tried", routes, alerts=alerts, delta__tables=["pages"], scope__exclude=["cart"])
    channels = SecretStr(json.dumps({"desk": inbox.channel}))
    rig.deployment = rig.deployment.model_copy(update={"channels": channels})
    rig.run().alert()
    synced(rig)
    rig.site.routes["/"], inbox.status = article("tried again", ["/cart", "https://elsewhere.test/"]), 503
    rig.revisit_all().alert()
    inbox.status = 200
    for name, values in {
        "channel_desk": {"password": inbox.channel},
        "secret_desk": {"host": rig.site.origin, "password": "open-sesame"},
    }.items():
        airflow.api.call("POST", "/connections", {"connection_id": f"crawlhouse_{name}", "conn_type": "http", **values})
    rig.file = Path(airflow_deployment.crawls, "tried.yaml")
    rig.file.write_text(f"{rig.file.read_text()}sites: {{{rig.site.host}: {{secrets: desk}}}}\n")
    return rig


def test_an_administrator_tries_an_unsaved_definition_on_stored_and_new_pages(admin, crawl):
    site, saved, asked = crawl.site, crawl.file.read_text(), len(crawl.site.log)
    console = admin.open("/crawls/tried/definition")
    editor, field = console.get_by_label("Definition"), console.get_by_label("Try a URL")
    editor.fill(edited := f"{saved}{RULE}render: auto\n")
    field.fill(site.url())
    with console.expect_navigation():
        field.press("Enter")
    assert ["On tried again"] in admin.rows
    assert [site.url("/cart"), "no it is excluded by a pattern in scope.exclude"] in admin.rows
    assert len(site.log) == asked

    for path, shown in {"/members": "all about members", "/app": "needed, and used", "/private": "disallows"}.items():
        field.fill(site.url(path))
        admin.click("Try")
        assert shown in admin.text
    assert "/private" not in site.pages_asked()
    assert (editor.input_value(), crawl.file.read_text()) == (edited, saved)


def test_a_viewer_tries_only_stored_pages(viewer, crawl):
    asked = len(crawl.site.log)
    console = viewer.open("/crawls/tried/definition")
    viewer.follow("Try a URL")
    for path, shown in {"/": "all about tried again", "/members": "you need the right to edit"}.items():
        console.get_by_label("Try a URL").fill(crawl.site.url(path))
        viewer.click("Try")
        assert shown in viewer.text
    assert (viewer.buttons, len(crawl.site.log)) == (["Try"], asked)


def test_both_see_the_alerts_and_only_an_administrator_tests_a_channel(admin, viewer, crawl, inbox):
    for visitor in (admin, viewer):
        visitor.open("/crawls/tried")
        visitor.follow("Alerts")
        assert [(row[4], row[7]) for row in visitor.rows[1:]] == [
            ("waiting", "the service answered with HTTP 503"),
            ("sent", ""),
        ]
    assert viewer.buttons == []
    admin.click("Send a test")
    assert inbox.texts()[-1] == "This is a test of the channel desk."
    admin.click("Send now")
    assert [row[4] for row in admin.rows[1:]] == ["sent", "sent"]
    assert TOKEN not in admin.console.content()


def test_both_see_the_batch_that_a_delta_table_has_reached(admin, viewer, crawl):
    for visitor in (admin, viewer):
        visitor.open("/crawls/tried")
        visitor.follow("Delta")
        assert [row[:3] for row in visitor.rows] == [["pages", "1", "behind\nThe crawl is at batch 2."]]
