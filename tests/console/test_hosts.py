import shutil

import pytest

from console_rig import VIEWER, Console
from crawlhouse.lake.lake import Lake
from crawlhouse.operations import rendering
from harness import Rig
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


@pytest.mark.parametrize("words", [["pause"], ["resume"], ["reextract"], ["purge", "--yes"]], ids=lambda each: each[0])
def test_a_command_refuses_a_mistyped_host_and_names_the_nearest(crawled, tmp_path, words):
    rig, hosts = crawled
    rig.save(tmp_path)
    before = rig.crawl.log.read()
    refused = rig.command(*words, "test", "--host", f"{hosts['fine']}.x", "--crawls", tmp_path, status=2)
    assert f"Did you mean {hosts['fine']}?" in refused.stderr
    assert rig.crawl.log.read() == before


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
