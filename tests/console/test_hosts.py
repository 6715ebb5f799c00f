import os
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from console_rig import VIEWER, Console
from crawlhouse.cli.main import main
from crawlhouse.lake.lake import Lake
from crawlhouse.operations import rendering
from harness import COMMAND, Rig
from loopback import Response, Server, article, moved, single_page_app, text_file

HOSTS = "/crawls/test/hosts"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    routes = {status: {...: Response("No", status)} for status in (401, 403, 404, 429, 500)}
    routes[403] |= {"/": moved("/home"), "/robots.txt": Response("No", 403)}
    routes |= {"barred": {"/robots.txt": text_file("User-agent: *\nDisallow: /")}, "shell": single_page_app()}
    sites = {name: Server(each) for name, each in {**routes, "fine": {"/": article("home")}}.items()}
    try:
        rig = Rig(tmp_path_factory.mktemp("lake"), [site.url() for site in sites.values()], batch__duration=2)
        rig.batch()
        yield rig, {name: site.host for name, site in sites.items()}
    finally:
        for site in sites.values():
            site.stop()


@pytest.fixture
def console(crawled, tmp_path):
    shutil.copytree(crawled[0].lake.location, tmp_path / "lake")
    (tmp_path / "test.yaml").write_text("name: test  # ours\nseeds: [https://example.org/]\n")
    return Console(tmp_path / "lake", tmp_path, browser_sandbox="false")


def test_hosts_that_give_no_page_are_red_and_come_first(console, crawled):
    rig, hosts = crawled
    rows = {row.split('title="')[1].split('"')[0]: row for row in console.get(HOSTS).text.split("<tr>")[2:]}
    assert list(rows)[-2:] == [hosts["shell"], hosts["fine"]]
    assert [host for host, row in rows.items() if "badge good" in row] == [hosts["fine"]]
    assert all("badge bad" in row for row in list(rows.values())[:-2])
    assert all(str(status) in rows[hosts[status]].split("</td>")[1] for status in (401, 403, 404, 429, 500))
    assert rig.sql("SELECT status, reason FROM hosts WHERE host = ?", hosts[403]) == [("failed", "client_error (403)")]
    assert rig.why(rig.column("SELECT url FROM urls WHERE host = ?", hosts[401])[0]).endswith("client_error 401")
    listed = rig.command("status", "test").stdout
    assert listed.index(hosts[403]) < listed.index(hosts["fine"])
    assert f"{hosts['shell']} needs `render: auto`" in listed
    assert "1 match" in console.get(HOSTS, q=f" http://{hosts['fine']}:80/page ").text


def test_a_mistyped_host_is_not_paused_until_that_is_confirmed(console):
    log = Lake(console.deployment.lake).crawl("test").log
    answer = console.post(f"{HOSTS}/pause", host="Exmaple.org")
    assert "test has no host exmaple.org. Did you mean example.org?" in answer.text
    answer = console.post(f"{HOSTS}/pause", host="not a host")
    assert ('value="not a host"' in answer.text, "is not a host name" in answer.text) == (True, True)
    assert (log.read().paused_hosts, console.airflow.events) == ([], [])
    console.post(f"{HOSTS}/pause", host="https://EXAMPLE.org/page")
    console.post(f"{HOSTS}/pause", host="exmaple.org", anyway="yes")
    assert log.read().paused_hosts == ["example.org", "exmaple.org"]


def command(console, *words):
    return CliRunner().invoke(main, words, env=console.deployment.environment(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("words", "status", "said", "paused_and_purged"),
    [
        ("pause", 0, "Nothing is held back now", (1, 0)),
        ("resume", 0, "is not paused", (0, 0)),
        ("purge", 0, "Nothing was changed", (0, 0)),
        ("purge --yes", 0, "No page was erased", (0, 1)),
        ("reextract", 2, "", (0, 0)),
    ],
)
def test_a_script_may_name_an_unknown_host_and_is_warned(console, crawled, words, status, said, paused_and_purged):
    host = crawled[1]["fine"]
    done = command(console, *words.split(), "test", "--host", f"{host}.x")
    assert (done.exit_code, f"Did you mean {host}?" in done.stderr, said in done.stdout) == (status, True, True)
    head = Lake(console.deployment.lake).crawl("test").log.read()
    assert (len(head.paused_hosts), len(head.purges)) == paused_and_purged


def test_at_a_terminal_an_unknown_host_is_not_paused_unless_that_is_confirmed(console):
    log, (keyboard, terminal) = Lake(console.deployment.lake).crawl("test").log, os.openpty()
    environment = os.environ | console.deployment.environment()
    with open(keyboard, "r+b", buffering=0) as user, open(terminal) as screen:
        user.write(b"\n")
        words = [COMMAND, "pause", "test", "--host", "exmaple.org"]
        done = subprocess.run(words, stdin=screen, stderr=screen, env=environment, timeout=180, check=False)
    assert (done.returncode, log.read().paused_hosts) == (2, [])


def test_a_paused_name_that_is_no_host_can_be_resumed(console):
    log = Lake(console.deployment.lake).crawl("test").log
    log.update("pause", lambda head: head.but(paused_hosts=["*.a.test", "*.b.test"]), author="ada")
    command(console, "resume", "test", "--host", "*.a.test")
    console.post(f"{HOSTS}/pause", host="*.b.test", resume="yes")
    assert log.read().paused_hosts == []


def test_rendering_is_turned_on_for_a_host_of_empty_shells(console, crawled):
    host, file = crawled[1]["shell"], console.folder / "test.yaml"
    before = file.read_text() + f"sites:\n  {host}:\n    render: {{allow_post: true}}  # GraphQL\n"
    file.write_text(before)
    assert console.get(HOSTS).text.count("Turn rendering on") == 1
    assert "Rendering is on" in console.post(f"{HOSTS}/render", host=host).text
    assert file.read_text() == before.replace("{allow", "{when: auto, allow")
    assert [event.action for _, event in console.airflow.events] == ["edit definition"]


def test_rendering_uses_the_entry_of_a_parent_domain_and_spares_an_alias(console):
    file = console.folder / "test.yaml"
    file.write_text(before := file.read_text() + "sites:\n  Example.org: &shared\n    keep: main\n")

    def turn_on():
        return rendering.turn_rendering_on(rendering.DefinitionFile.named("test", console.deployment), "a.example.org")

    assert (turn_on(), file.read_text()) == ("example.org", before + "    render: auto\n")
    file.write_text(before + "  other.org: *shared\n")
    with pytest.raises(rendering.UserError, match="cannot be changed safely"):
        turn_on()


@pytest.mark.parametrize("obstacle", ["right to edit", "read-only", "crawlhouse[render]"])
def test_whoever_cannot_turn_rendering_on_is_told_what_to_do(console, crawled, monkeypatch, obstacle):
    if obstacle == "right to edit":
        console.log_in(VIEWER)
    elif obstacle == "read-only":
        console = Console(console.deployment.lake, console.folder, read_only_crawls="true")
    else:
        monkeypatch.setattr("crawlhouse.web.browser.launch.find_spec", lambda name: None)
    shown = console.get(HOSTS).text
    assert (obstacle in shown, "render: auto" in shown, "Turn rendering on" in shown) == (True, True, False)
    assert console.post(f"{HOSTS}/render", host=crawled[1]["shell"]).status_code in (400, 403)
    assert "render" not in (console.folder / "test.yaml").read_text()
