import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from pydantic import SecretStr

from crawlhouse.cli.main import main
from crawlhouse.config.alerts import AlertRule, read_channels
from crawlhouse.config.loading import parse_definition
from crawlhouse.errors import UserError
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.alert import list_alerts, outbox, sending
from crawlhouse.stages.alert.outbox import Alert, Outbox
from crawlhouse.stages.amend.purge import delete_crawl
from harness import Rig
from inbox import TOKEN
from loopback import Response, article, branching, text_file
from shared_airflow import DATED


@pytest.fixture
def watch(inbox, tmp_path):
    def rig_for(seeds, *rules, location=tmp_path / "lake", **settings):
        rig = Rig(location, seeds, alerts=[{"to": "ops", **rule} for rule in rules], **settings)
        rig.deployment = rig.deployment.model_copy(update={"channels": SecretStr(json.dumps({"ops": inbox.channel}))})
        return rig

    return rig_for


def command(rig, *words, status=0):
    done = CliRunner().invoke(main, words, env=rig.deployment.environment(), catch_exceptions=False)
    assert done.exit_code == status, done.output
    assert TOKEN not in done.output
    return done.output


def states(rig):
    return [each.state for each in list_alerts(rig.crawl)]


def test_only_the_sites_later_changes_are_told_and_each_once(serve, watch, inbox, location):
    site = serve(branching("old", 15, width=14) | {"/p2": article("twin"), "/p3": article("twin")})
    rig = watch([site.url()], location=location).run()
    assert rig.alert() == 0
    assert outbox.read_outbox(rig.crawl) is None

    rig.set(alerts=[{"when": ["added", "changed", "removed"], "urls": "/p", "to": "ops"}], extract__markdown=True)
    assert rig.reextract().alert() == 0
    assert len(rig.last_changes()) == 15

    site.routes |= {f"/p{n}": article(f"new{n}") for n in range(4, 15)} | {
        "/p2": Response("", 410),
        "/": article("home"),
    }
    assert (rig.revisit_all().alert(), rig.alert()) == (1, 0)
    assert rig.last_changes()[site.url("/p3")] == ("changed", "promoted")
    (text,) = inbox.texts()
    assert text.startswith("11 pages changed, 1 page removed.")
    assert len(text) <= 3500
    assert text.endswith(f"And {12 - text.count(site.origin)} more.")
    assert inbox.payloads[0]["title"] == "crawlhouse: test, batch 3"


def test_messages_wait_in_order_and_lose_what_is_purged(serve, watch, inbox, tmp_path, caplog):
    site = serve({"/secret-page": article("one"), "/open": article("first")})
    rig = watch([site.url(path) for path in site.routes], {"when": ["added", "changed", "removed"]})
    inbox.status = 500
    rig.run().alert()
    for path, topic in (("/secret-page", "confession"), ("/open", "second")):
        site.routes[path] = article(topic)
        rig.revisit_all().alert()
    assert "HTTP 500" in caplog.text
    assert TOKEN not in caplog.text
    assert "HTTP 500" in command(rig, "alerts", "test", "--send", status=1)
    stored = (tmp_path / "lake/_crawls/test/alerts.json").read_text()
    assert states(rig) == ["waiting"] * 3
    assert site.host not in stored
    assert "confession" not in stored

    purge(rig.crawl, Target("url", site.url("/secret-page")), author="ann")
    inbox.status = 200
    command(rig, "maintain", "test")
    assert states(rig) == ["sent", "dropped", "sent"]
    assert [text.split("\n")[0] for text in inbox.texts()] == ["1 page added.", "1 page changed."]
    assert "secret-page" not in str(inbox.payloads)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]

    delete_crawl(rig.crawl)
    assert rig.alert() == 0
    assert rig.lake.crawls() == []


def test_two_senders_send_once_and_one_that_hangs_or_dies_is_made_up_for(serve, watch, inbox, monkeypatch, wait):
    site = serve({"/": article("one")})
    rig = watch([site.url()], {"when": "added"}, {"when": "changed"}).run()
    inbox.is_answering.clear()
    with ThreadPoolExecutor() as threads:
        senders = [threads.submit(rig.alert) for _ in range(2)]
        assert inbox.arrived.wait(60)
        assert rig.alert() == 0
        inbox.is_answering.set()
    assert sorted(each.result() for each in senders) == [0, 1]
    assert len(inbox.payloads) == 1

    site.routes["/"] = article("two")
    inbox.is_answering.clear()
    inbox.status = 500
    with monkeypatch.context() as patch:
        patch.setattr(sending, "TIMEOUT", 1)
        assert rig.revisit_all().alert() == 0
    assert list_alerts(rig.crawl)[-1].error == "sending timed out after 1 s"
    inbox.is_answering.set()

    assert sending._claim(rig.crawl, "ops")
    assert rig.alert() == 0
    wait(sending.CLAIM_SECONDS)
    inbox.status = 200
    assert rig.alert() == 1
    assert len(inbox.payloads) == 2


def test_trouble_is_told_when_it_starts_and_when_it_comes_back(serve, watch, inbox, no_brief_backoff, wait):
    site, barred = serve({"/": article("up")}), serve({"/robots.txt": text_file("User-agent: *\nDisallow: /")})
    rig = watch([site.url(), barred.url()], {"when": "trouble"}, {"when": "trouble", "urls": "/nothing"})
    assert rig.run().alert() == 1
    assert inbox.texts() == [f"1 host in trouble.\n\nBlocked: {barred.host}\n(=) robots.txt"]

    told = []
    for answer in (Response("", 503), Response("", 503), article("up"), Response("", 503)):
        site.routes["/"] = answer
        wait(2 * 86400)
        told.append(rig.revisit_all().alert())
    assert told == [1, 0, 0, 1]
    assert f"Failing: {site.host}\n(=) HTTP 503" in inbox.texts()[-1]
    assert barred.host not in inbox.texts()[-1]
    assert inbox.payloads[-1]["type"] == "warning"


def test_a_new_price_is_told_with_its_old_and_new_value(serve, watch, inbox):
    def lamp(price):
        return article("lamp", footer=f"<b>{price} EUR</b>")

    site = serve({"/": lamp("19.90")})
    fields = {"name": "title", "price": {"css": "footer b", "type": "number"}}
    rig = watch([site.url()], {"when": "changed"}, extract__records={"lamps": {"fields": fields}}).run()
    site.routes["/"] = lamp("24.50")
    rig.revisit_all().alert()
    lines = f'Changed (data): {site.url()}\n(=) name: "On lamp"\n(-) price: 19.9\n(+) price: 24.5'
    assert inbox.texts() == [f"1 page changed.\n\n{lines}"]
    assert command(rig, "diff", site.url()).endswith('lamps[0]\n name: "On lamp"\n-price: 19.9\n+price: 24.5\n')


def test_a_sick_host_is_trouble(serve, watch, inbox):
    site = serve(branching("well", 4))
    rig = watch([site.url()], {"when": ["changed", "trouble"], "urls": "/p1"}).run()
    site.routes |= dict.fromkeys(site.routes, article("a notice"))
    assert (rig.revisit_all().alert(), rig.revisit_all().alert()) == (1, 0)
    assert inbox.texts() == [f"1 host in trouble.\n\nSick: {site.host}\n(=) its pages show one notice"]


def test_the_commands_tell_of_a_quarantine_once_and_then_of_the_accepted_batch(serve, watch, inbox, tmp_path):
    site = serve({"/": article("undated")})
    rig = watch([site.url()], {"when": ["added", "trouble"]}, quality__expectations=[DATED])
    for _ in range(2):
        command(rig, "run", rig.save(tmp_path), status=1)
    (text,) = inbox.texts()
    assert "quarantined" in text
    assert "published_at" in text
    assert "crawlhouse batch show test" in text
    inbox.status = 500
    command(rig, "batch", "accept", "test")
    assert "Messages discarded: 0." in command(rig, "alerts", "test", "--discard", "other")
    inbox.status = 200
    command(rig, "run", rig.save(tmp_path))  # which has nothing to fetch
    assert inbox.texts()[1:] == [f"1 page added.\n\nAdded: {site.url()}\n(+) On undated"]
    assert command(rig, "alerts", "test").count(" sent ") == 2


@pytest.mark.parametrize(
    ("channels", "fault"),
    [
        ({"other": "json://127.0.0.1"}, "ops is unknown"),
        ({"ops": f"slack://{TOKEN}"}, "ops cannot be used"),
        ({"ops": [TOKEN]}, "one Apprise URL"),
        ({f"json://{TOKEN}": "ops"}, "should map names"),
    ],
)
def test_a_bad_channel_stops_a_run_before_it_fetches(serve, watch, tmp_path, channels, fault):
    site = serve({"/": article("never")})
    rig = watch([site.url()], {"when": "added"})
    assert fault in command(rig, "run", rig.save(tmp_path), "--channels", json.dumps(channels), status=2)
    assert site.log == []
    assert TOKEN not in repr(rig.deployment)


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        (f"{{when: added, to: 'slack://{TOKEN}'}}", r"to: .*not its URL"),
        ("{when: edited, to: ops}", "'changed'"),
        ("{when: [], to: ops}", "when"),
        ("{when: added}", "to: is required"),
        ("{when: added, url: /a, to: ops}", "of an alert. Did you mean urls"),
        ("{when: added, urls: '(', to: ops}", "regular expression"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(rule, fault):
    with pytest.raises(UserError, match=rf"(?i)line 4.*{fault}") as raised:
        parse_definition(f"name: a\nseeds: [http://a.test/]\nalerts:\n  - {rule}\n", "a.yaml")
    assert TOKEN not in str(raised.value)


def test_a_url_in_place_of_the_setting_is_not_shown():
    with pytest.raises(UserError, match="CRAWLHOUSE_CHANNELS is neither") as raised:
        read_channels(f"slack://{TOKEN}")
    assert TOKEN not in str(raised.value)


def test_the_backlog_is_bounded_and_counts_what_it_drops():
    box = Outbox()
    for batch in range(1, 401):
        box = box.adding([Alert(batch=batch, rule_number=1, rule=AlertRule(when="added", to="ops"), owed_at=0)], 1)
    assert [each.batch for each in box.waiting()] == list(range(301, 401))
    assert (box.waiting()[0].dropped_before, len(box.alerts)) == (300, outbox.MAX_WAITING + outbox.MAX_FINISHED)


def test_apprise_is_not_imported_by_the_commands():
    code = "import sys, crawlhouse.cli.run, crawlhouse.cli.maintain; sys.exit('apprise' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent).returncode == 0
