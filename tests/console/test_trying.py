"""Trying a URL in the console. What a preview obeys is tested in tests/query/test_preview.py."""

import html
import json
import os
import threading
from pathlib import Path

import pytest

from console_rig import VIEWER, Console
from crawlhouse.console import trial_process
from harness import Rig
from loopback import article

TRY = "/crawls/test/try"
RULE = "extract: {records: {heads: {fields: {name: title, price: .price}}}, chunks: {size: 300}}\n"


@pytest.fixture
def site(serve):
    return serve({"/": article("&lt;b&gt;home", ["/cart", "/" + "a" * 60 + "!"]), ...: article("new")})


@pytest.fixture
def text(console, site):
    text = f"name: test\nseeds: [{site.url()}]\npoliteness: {{delay: 0}}\n"
    (console.folder / "test.yaml").write_text(text)
    return text


def test_an_unsaved_text_is_tried_on_a_stored_page_and_kept(console, site, text, tmp_path):
    Rig(tmp_path / "lake", [site.url()], scope__max_depth=0).run()
    site.log.clear()
    edited = f"{text}{RULE}scope: {{exclude: cart}}\n"
    page = console.post(TRY, text=edited, version="v1", url=site.url()).text
    for shown in (edited, 'value="v1"', "not saved yet", "price: not found", "Position", "scope.exclude", "not needed"):
        assert shown in page
    assert ("On &lt;b&gt;home" in page, "<b>home" in page) == (True, False)
    assert (console.folder / "test.yaml").read_text() == text

    console.log_in(VIEWER)
    assert "The site was not asked" in console.get(TRY, url=site.url(), text=edited).text
    page = console.get(TRY, url=site.url("/new"), fetch="yes").text
    assert ("you need the right to edit" in page, 'method="post"' in page) == (True, False)
    assert site.log == console.airflow.events == []


def test_only_a_post_asks_the_site_and_it_is_audited(console, site, text):
    assert "Fetch and try" in console.get(TRY, url=site.url("/new"), fetch="yes").text
    assert site.log == []
    assert "all about new" in console.post(TRY, url=site.url("/new")).text
    assert [(event.action, event.detail) for _, event in console.airflow.events] == [("try", site.host)]
    assert console.deployment.lake not in map(str, console.folder.parent.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("name: test", "name: other", "The name must stay"),
        ("seeds: [", "seeds: ../table.csv #", "`seeds` can be"),
        ("politeness", "sites: {HOST: {secrets: key}}\npoliteness", "cannot be given the secret"),
        ("politeness", "extract: {records: {r: {function: mine}}}\npoliteness", "CRAWLHOUSE_FUNCTIONS"),
        ("delay: 0", "delay: soon", "politeness.delay"),
    ],
)
def test_a_text_that_could_not_be_saved_or_run_is_refused_and_kept(console, site, text, old, new, reason):
    edited = text.replace(old, new.replace("HOST", site.host))
    answer = console.post(TRY, text=edited, url=site.url())
    page = html.unescape(answer.text)
    assert (answer.status_code, reason in page, edited in page, site.log) == (400, True, True, [])


def test_a_bad_url_is_refused_beside_its_field(console, text):
    answer = console.post(TRY, text=text + "# mine", url="ftp://x.test/")
    assert answer.status_code == 400
    assert all(part in answer.text for part in ('id="url-error"', 'value="ftp://x.test/"', "# mine"))


def test_read_only_definitions_cannot_be_widened_by_a_try(console, site, text):
    (console.folder / "test.yaml").write_text(text + "scope: {exclude: cart}\n")
    fixed = Console(console.deployment.lake, console.folder, read_only_crawls="true")
    assert fixed.post(TRY, text=text, url=site.url("/cart")).status_code == 400
    assert "the crawl would skip this URL" in fixed.post(TRY, url=site.url("/cart")).text
    assert site.log == []


def test_a_listed_function_and_a_saved_secret_work(console, site, text, tmp_path, monkeypatch):
    Path(tmp_path, "tried_parsers.py").write_text("def rows(page):\n    yield {'size': 6 * 7007}\n")
    monkeypatch.syspath_prepend(tmp_path)
    text += f"sites: {{{site.host}: {{secrets: key}}}}\n"
    (console.folder / "test.yaml").write_text(text)
    secrets = json.dumps({"key": {"origin": site.origin, "bearer": "open-sesame"}})
    console = Console(console.deployment.lake, console.folder, functions="rows=tried_parsers:rows", secrets=secrets)
    page = console.post(TRY, text=text + "extract: {records: {r: {function: rows}}}", url=site.url()).text
    assert ("42042" in page, "open-sesame" in page) == (True, False)
    assert site.log[-1].headers["authorization"] == "Bearer open-sesame"


def test_a_pattern_that_never_ends_is_stopped_at_the_deadline(console, site, text, monkeypatch):
    monkeypatch.setattr(trial_process, "DEADLINE", 2)
    edited = text + "scope: {exclude: '/(a|aa)+(a|aa)+$'}\n"
    page = html.unescape(console.post(TRY, text=edited, url=site.url("/" + "a" * 60 + "!")).text)
    assert ("timed out after 2 s" in page, edited in page) == (True, True)


def test_the_child_is_used_again_and_ends_when_idle(console, site, text, monkeypatch):
    console.get(TRY, url=site.url())
    child, _ = trial_process._idle[-1]
    process = child.call(os.getpid)
    monkeypatch.setattr(trial_process, "KEPT_FOR", 0.5)
    console.get(TRY, url=site.url())
    for timer in threading.enumerate():
        if getattr(timer, "interval", None) == 0.5:
            timer.join()
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
