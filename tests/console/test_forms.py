"""A form that is refused says why beside the field, and keeps what was typed."""

import html
import re

import pytest

from console_rig import VIEWER, Person
from crawlhouse.config.loading import find_definition
from crawlhouse.config.seeds import read_seeds

NEW = {"name": "docs", "seeds": "a.test"}


def errors(page):
    return dict(re.findall(r'(?s)id="([\w.]+)-error" role="alert">(.*?)</small>', html.unescape(page.text)))


def test_numbers_are_read_as_people_write_them(console):
    console.post("/new", **NEW, **{"scope.max_pages": "1,000", "politeness.delay": "0,5", "schedule": ""})
    created = find_definition("docs", console.deployment.crawls)
    assert (created.scope.max_pages, created.politeness.delay) == (1000, 0.5)
    assert (created.schedule, created.revisit.schedule) == (None, None)


def test_every_mistake_of_a_new_crawl_is_beside_its_field(console):
    typed = {"name": "my docs", "scope.max_pages": "lots", "scope.max_depth": "1.5", "politeness.delay": "soon"}
    typed |= {"politeness.contact": "Ann (ann@a.test)"}
    page = console.post("/new", **typed, seeds="not a url", files={"table": ("t.pdf", b"%PDF")})
    found = errors(page)
    assert set(found) == {*typed, "seeds", "table"}
    assert found["scope.max_pages"] == "This should be a whole number, 0 or more."
    assert not re.search(r"scope\.|politeness\.|\^|`", " ".join(found.values()))
    assert all(f'value="{value}"' in page.text for value in typed.values())


def test_no_message_is_a_regular_expression(console):
    assert "no space" in errors(console.post("/new", **NEW, **{"politeness.contact": "é@a.test"}))["politeness.contact"]
    console.post("/new", **NEW)
    text = "name: docs\nseeds: [a.test]\npoliteness: {contact: a b}\n"
    text += "extract: {records: {p: {fields: {f: {css: a, attribute: a b}}}}}"
    page = console.post("/crawls/docs/definition", text=text, check="yes").text
    assert ("e-mail address" in page, "one attribute" in page, "pattern" in page) == (True, True, False)


def test_an_upload_outlasts_a_mistake_in_another_field(console):
    page = console.post("/new", name="1st", files={"table": ("ours.csv", b"url,tags\na.test,x\n")})
    kept = dict(re.findall(r'name="(kept|kept_name)" value="([^"]*)"', page.text))
    console.post("/new", name="docs", **kept)
    assert [seed.tags for seed in read_seeds(find_definition("docs", console.deployment.crawls)).seeds] == [("x",)]


def test_a_crawl_that_may_not_be_started_is_still_created(console):
    page = console.log_in(Person("tom", triggers=False)).post("/new", **NEW, start="yes")
    assert (page.status_code, "docs is created, but not started. You need" in page.text) == (200, True)


def test_save_refuses_a_pool_that_airflow_lacks(console):
    console.post("/new", **NEW)
    text = "name: docs\nseeds: [a.test]\nairflow: {fetch_pool: nosuch}\n"
    page = console.post("/crawls/docs/definition", text=text, check="yes")
    assert (page.status_code, "no pool called nosuch" in page.text) == (400, True)


@pytest.mark.parametrize(
    ("person", "fields", "message"),
    [(None, {}, "session has ended"), (VIEWER, {}, "right to edit"), (Person("ada"), {"token": "old"}, "has expired")],
)
def test_without_the_script_a_refusal_gives_the_text_back(console, person, fields, message):
    console.post("/new", **NEW)
    page = console.log_in(person).post("/crawls/docs/definition", text="<mine>", **fields).text
    assert (message in page, "&lt;mine&gt;</textarea>" in page) == (True, True)


def test_another_site_cannot_put_text_on_the_error_page(console):
    page = console.log_in(None).post("/new", name="Call this number", headers={"Sec-Fetch-Site": "cross-site"})
    assert "Call this" not in page.text
