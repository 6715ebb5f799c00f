import os
import re
import signal
import socket
import stat
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import psutil
import pytest

from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.orchestration.local.home import Home, claimed
from crawlhouse.orchestration.local.launcher import local_airflow
from crawlhouse.orchestration.local.rest import RestApi

CRAWLHOUSE = Path(sys.executable).with_name("crawlhouse")
MAKEFILE = Path(__file__).parents[2] / "Makefile"


def crawlhouse(folder, *arguments):
    environment = {**os.environ, "COLUMNS": "160"}
    return subprocess.run([CRAWLHOUSE, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_up_prints_a_login_listens_on_one_loopback_port_and_leaves_nothing_running(tmp_path):
    command = [CRAWLHOUSE, "up", "--port", "0", "--home", tmp_path / "home", "--crawls", tmp_path]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as up:
        try:
            address, user, password = (up.stdout.readline().split()[-1] for _ in range(3))
            RestApi(address).log_in(user, password)
            family = psutil.Process(up.pid).children(recursive=True)
            listening = {c.laddr for p in family if alive(p) for c in p.net_connections() if c.status == "LISTEN"}
        finally:
            up.send_signal(signal.SIGTERM)
        assert up.wait(60) == 0
    assert [f"http://{ip}:{port}" for ip, port in listening] == [address]
    assert not any(map(alive, family))
    assert stat.S_IMODE((tmp_path / "home/admin-password").stat().st_mode) == 0o600


def test_a_component_does_not_outlive_a_launcher_that_is_killed(tmp_path):
    script = (
        "import os, pathlib; from crawlhouse.orchestration.local.components import running\n"
        "with running('nap', ['sleep', '600'], os.environ, pathlib.Path('log')) as nap:\n"
        "    print(nap.process.pid, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as launcher:
        component = psutil.Process(int(launcher.stdout.readline()))
        launcher.kill()
    deadline = time.monotonic() + 60
    while alive(component):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_demo_crawls_its_web_afresh_and_prints_the_pages(tmp_path):
    stale = tmp_path / ".demo" / "lake" / "left-by-an-earlier-demo"
    stale.mkdir(parents=True)
    demo = crawlhouse(tmp_path, "demo")
    assert demo.returncode == 0, demo.stderr
    assert re.search(r"Die Fähre fährt wieder +de ", demo.stdout)
    assert re.search(r"Why there are two tides a day .* exact", demo.stdout)
    assert "Lights of the approach" in demo.stdout
    assert "keeper's log" not in demo.stdout
    assert not stale.exists()


@pytest.mark.parametrize(
    ("arguments", "named"), [(["ftp://example.org/"], "ftp://example.org/"), (["--lake", "mine"], "--lake")]
)
def test_the_demo_refuses_a_mistake_before_it_touches_anything(tmp_path, arguments, named):
    demo = crawlhouse(tmp_path, "demo", *arguments)
    assert (demo.returncode, named in demo.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        up = crawlhouse(tmp_path, "up", "--port", str(port), "--crawls", tmp_path)
    assert up.returncode == 2
    assert f"Port {port} is in use" in up.stderr


def start(folder):
    with local_airflow(Deployment(crawls=str(folder)), folder / "home"):
        pass


def test_a_home_holds_one_airflow_at_a_time(tmp_path):
    with claimed(tmp_path / "home"), pytest.raises(UserError, match="Another crawlhouse"):
        start(tmp_path)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(metadata, "version", lambda _: metadata.distribution("not-installed"))
    with pytest.raises(UserError, match=r"`airflow` extra"):
        start(tmp_path)


def test_a_start_that_fails_shows_the_end_of_its_log(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "airflow.db").write_text("Something else entirely. " * 100)
    with pytest.raises(CrawlhouseError, match="not a database"):
        start(tmp_path)


def test_another_airflows_variables_cannot_redirect_the_local_one(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "postgresql://production/airflow")
    monkeypatch.setenv("AIRFLOW__CORE__PARALLELISM", "3")
    environment = Home(tmp_path).environment(Deployment(), 8080)
    assert environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] == f"sqlite:///{tmp_path}/airflow.db"
    assert environment["AIRFLOW__CORE__PARALLELISM"] == "3"


@pytest.mark.parametrize("url", ["", "https://example.org/a b?x=$(y)&z=$HOME;'\"`w`#top"])
def test_make_hands_the_url_over_as_it_was_typed(tmp_path, url):
    echo = tmp_path / ".venv" / "bin" / "crawlhouse"
    echo.parent.mkdir(parents=True)
    echo.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    echo.chmod(0o700)
    command = ["make", "--silent", "--file", MAKEFILE, "--old-file", ".venv/.installed", "demo", f"URL={url}"]
    made = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert made.stdout.splitlines() == (["demo", "--", url] if url else ["demo"])
