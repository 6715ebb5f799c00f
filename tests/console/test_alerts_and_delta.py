import json
import sys

import pytest
from click.testing import CliRunner

from console_rig import VIEWER, Console
from crawlhouse.cli.main import main
from crawlhouse.config.alerts import AlertRule
from crawlhouse.stages.alert.outbox import Alert, update_outbox
from crawlhouse.stages.sync.progress import table_progress
from delta_tables import delta_table, synced
from harness import Rig
from inbox import TOKEN, Inbox
from loopback import article

ALERTS = "/crawls/test/alerts"


@pytest.fixture(scope="module")
def crawled(first_crawl):
    return first_crawl({"/": article("home")}, alerts=[{"when": "added", "to": "ops"}] * 2)


@pytest.fixture
def watched(console, crawled):
    """A crawl whose one batch owes two messages to a channel that is down."""
    inbox, rules = Inbox(), [{"when": "added", "to": name} for name in ("ops", "ops", "unknown")]
    _, rig = crawled.copy_to(console.deployment.lake)
    channels = json.dumps({"ops": inbox.channel, "unknown": inbox.channel})
    rig.deployment = type(rig.deployment)(**{**dict(rig.deployment), "channels": channels})
    rig.set(alerts=rules).save(console.folder)
    inbox.status = 500
    rig.alert()
    channels = json.dumps({"ops": inbox.channel, "other": inbox.channel})
    yield Console(console.deployment.lake, console.folder, channels=channels), rig, inbox
    inbox.stop()


def test_waiting_alerts_say_why_and_can_be_sent(watched):
    console, rig, inbox = watched
    listed = CliRunner().invoke(main, ["alerts", "test"], env=rig.deployment.environment()).output
    for shown in (console.get(ALERTS).text, listed):
        assert "answered with HTTP 500" in shown
        assert "it follows the message of batch 1, rule 1" in shown
    assert "still wait: 2" in console.post(f"{ALERTS}/send").text
    inbox.status = 200
    page = console.post(f"{ALERTS}/send").text
    assert ("Messages sent: 2." in page, page.count(">sent<"), len(inbox.payloads)) == (True, 2, 2)


def test_only_the_crawls_channels_can_be_tested_and_no_url_is_shown(watched):
    console, _, inbox = watched
    pages = [console.post(f"{ALERTS}/test", channel=name).text for name in ("ops", "unknown", "other", inbox.channel)]
    inbox.status = 200
    pages += [console.post(f"{ALERTS}/test", channel="ops").text, console.post(f"{ALERTS}/drop", channel="ops").text]
    said = ["ops failed", "is unknown", "No alert of test", "No alert of test", "was sent to ops", "discarded: 2"]
    assert [part for part, page in zip(said, pages, strict=True) if part not in page] == []
    assert inbox.texts() == ["This is a test of the channel ops."]
    assert not any(secret in str([pages, console.airflow.events]) for secret in (TOKEN, inbox.address))
    assert 'method="post"' not in console.log_in(VIEWER).get(ALERTS).text


def test_alerts_are_paged_with_those_that_wait_first(watched):
    console, rig, _ = watched
    rule = AlertRule(when="added", to="ops")
    sent = [Alert(batch=n, rule_number=1, rule=rule, owed_at=n, state="sent") for n in range(2, 62)]
    update_outbox(rig.crawl, lambda outbox: outbox.adding(sent, 0))
    first, second = (console.get(ALERTS, page=page).text for page in (1, 2))
    assert [(page.count(">waiting<"), page.count(">sent<")) for page in (first, second)] == [(2, 48), (0, 12)]
    assert "batches/61" in first


def test_each_delta_table_shows_its_batch_without_the_extra(console, serve, monkeypatch):
    site = serve({"/": article("home", ["/a"])})
    rig = Rig(console.deployment.lake, [site.url()], delta__tables=["pages", "links", "records"]).run()
    first = synced(rig)["pages"].batch
    site.routes["/"] = article("changed")
    last = synced(rig.revisit_all().set(delta__tables=["pages"]))["pages"].batch
    rig.set(delta__tables=["pages", "links", "chunks"]).save(console.folder)
    # Another writer's commit records no batch, and only a checkpoint is left of those before it.
    (pages := delta_table(rig, "pages")).alter.set_table_description("Ours")
    pages.create_checkpoint()
    rig.lake.store.delete(f"delta/test/pages/_delta_log/{version:020}.json" for version in (0, 1))
    rig.lake.store.put(f"delta/test/records_old/_delta_log/{0:020}.json", b"{damaged")
    monkeypatch.setitem(sys.modules, "deltalake", None)

    tables = table_progress(rig.crawl, rig.crawl.log.read(), rig.definition.delta.tables)
    assert [(table.name, table.batch, table.state) for table in tables] == [
        ("pages", last, "current"),
        ("links", first, "behind"),
        ("chunks", None, "not written"),
        ("records", first, "not kept"),
        ("records_old", None, "unreadable"),
    ]
    page = console.get("/crawls/test/delta").text
    assert all(part in page for part in (">behind<", f"The crawl is at batch {last}.", "lacks deltalake"))
    shown = CliRunner().invoke(main, ["sync", "test", "--status"], env=console.deployment.environment()).output
    assert f"links {first} {last} behind" in " ".join(shown.split())
