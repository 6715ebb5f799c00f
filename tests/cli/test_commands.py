import csv
import io
import json
import signal
import time

import psutil
import pytest

from harness import Rig
from loopback import article, branching, moved, text_file


@pytest.fixture(scope="module")
def crawled(first_crawl):
    marked = article("x").replace("On x", "=1+1 \x1b[31m[bold]")
    return first_crawl({"/": article("home", ["/a", "/b.png"]), "/a": marked})


def test_run_crawls_a_url_and_ends_with_a_summary(serve, location):
    site = serve({"/": article("home")})
    done = Rig(location, [site.url()]).command_in_new_process("run", site.url(), "--name", "mine")
    assert "1 added" in done.stderr
    assert site.host in done.stdout
    assert "crawl = 'mine'" in done.stdout
    assert site.least_pause() >= 1


def test_flags_stand_in_for_a_definition(serve, tmp_path):
    other = serve({"/": article("other", ["/too-deep"])})
    site = serve({"/": article("home", [other.url(), "/notes"]), "/notes": text_file("Notes")})
    rig = Rig(tmp_path, [site.url()])
    rig.command(
        "run", site.url(), "--name", "test", "--depth", 1, "--span-hosts", "--wait", "200ms", "--types", "html,pdf"
    )
    assert rig.texts().keys() == {site.url(), other.url()}
    assert other.pages_asked() == ["/"]
    assert rig.column("SELECT DISTINCT settings->>'$.politeness.delay' FROM batches") == ["0.2"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_publishes_what_was_fetched(serve, tmp_path, number):
    site = serve(branching("a", 500), latency=0.1)
    rig = Rig(tmp_path / "lake", [site.url()])
    with rig.start("run", rig.save(tmp_path)) as process:
        while len(site.pages_asked()) < 3 and process.poll() is None:
            time.sleep(0.05)
        for child in psutil.Process(process.pid).children(recursive=True) if number == signal.SIGTERM else ():
            child.send_signal(number)  # as a service manager does
        process.send_signal(number)
        process.communicate(timeout=120)
    assert process.returncode == 0
    assert 3 <= len(rig.texts()) == len(site.pages_asked()) < 500


def test_crawled_text_stays_text_in_every_format(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path)
    query = f"SELECT title, sum(depth) AS depth, max(date) AS day FROM pages WHERE url = '{site.url('/a')}' GROUP BY 1"
    (row,) = json.loads(rig.command("sql", query, "--format", "json").stdout)
    assert (row["title"][:4], row["depth"], len(row["day"])) == ("=1+1", 1, 10)
    assert list(csv.reader(io.StringIO(rig.command("sql", query, "--format", "csv").stdout)))[1][0].startswith("'=1+1")
    table = rig.command_in_new_process("sql", query).stdout
    assert "[bold]" in table
    assert "\x1b" not in table


def test_why_and_status(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path)
    assert "extract.types" in rig.command("why", site.url("/b.png")).stdout
    assert "exhausted" in rig.command("status", "test").stdout
    assert "Did you mean test?" in rig.command_in_new_process("status", "tets", status=2).stderr


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["sql", "SELECT 1"], "no lake"),
        (["run", "missing.yaml"], "missing.yaml"),
        (["run", "http://127.42.0.1/", "--allow-networks", "nonsense"], "nonsense"),
        (["run", "http://127.42.0.1/", "--name", "1st"], "letter"),
        (["run", "http://127.42.0.1/", "--types", "html,pfd"], "pfd"),
        (["run", "http://127.42.0.1/", "--span-hosts", "--stay-on", "site"], "contradict"),
    ],
)
def test_a_mistake_is_named_with_status_2(tmp_path, words, named):
    assert named in Rig(tmp_path, ["http://127.42.0.1/"]).command(*words, status=2).stderr


def test_preview_shows_what_would_be_stored_and_followed_and_writes_nothing(serve, tmp_path):
    site = serve({"/old": moved("/"), "/": article("home", ["/in", "/out"])})
    rig = Rig(tmp_path / "lake", [site.url()], scope__exclude=["out"])
    shown = " ".join(rig.command("preview", rig.save(tmp_path), site.url("/old")).stdout.split())
    assert "all about home" in shown
    assert f"{site.url('/in')} yes {site.url('/out')} no: scope.exclude" in shown
    assert site.pages_asked() == ["/old", "/"]
    assert not (tmp_path / "lake").exists()
