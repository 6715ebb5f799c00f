"""What the Pages, Hosts and Batches tabs say, to an administrator and to a Viewer. The tests that write come last."""

import pytest

from crawlhouse.errors import Quarantined
from crawlhouse.operations import control
from crawlhouse.operations.purge import Target, purge
from loopback import Response, Server, article, moved, single_page_app

CRAWL = "/crawls/truthful"
LONG_HOST = "a-rather-long-name.of-one-department.example.org"


@pytest.fixture(scope="module")
def rig(stored_crawl):
    links = ["/old", "/dir", "/secret", "/twin", "/twin-copy", f"http://{LONG_HOST}/{'far/' * 40}"]
    routes = {"/": article("home", links), "/old": moved("/new"), "/dir": moved("/dir/"), "/new": article("new", ["/"])}
    routes |= {"/dir/": article("dir"), "/secret": article("secret"), "/twin": article("twin")}
    closed, shell = Server({...: Response("No", 403)}), Server(single_page_app())
    rig = stored_crawl("truthful", routes | {"/twin-copy": article("twin")})
    rig.closed, rig.shell = closed, shell
    rig.set(seeds=[rig.site.url(), closed.url(), shell.url()]).run()
    rig.site.routes["/new"] = article("newer", ["/dir/"])
    rig.revisit_all()
    purge(rig.crawl, Target("url", rig.site.url("/secret")), author="ada")
    yield rig
    closed.stop()
    shell.stop()


@pytest.fixture(scope="module")
def quarantined(stored_crawl):
    arguments = {"column": "title", "regex": "^On (home|p[1-4])$"}
    expectation = {"table": "documents", "type": "expect_column_values_to_match_regex", "arguments": arguments}
    paths = [f"/p{n}" for n in range(1, 9)]
    routes = {"/": article("home", paths), **{path: article(path[1:]) for path in paths}}
    rig = stored_crawl("suspect", routes, quality__expectations=[expectation])
    with pytest.raises(Quarantined):
        rig.run()
    return rig


@pytest.fixture(scope="module")
def waiting(stored_crawl):
    """The home page is stored, on a paused host. The saved definition has no budget, and excludes /b."""
    rig = stored_crawl("halted", {"/": article("home", ["/a", "/b"])}, scope__exclude=["/b$"])
    rig.set(scope__exclude=[], scope__max_pages=1).run()
    control.pause_host(rig.crawl, rig.site.host, "ada")
    return rig


def verdict(person, rig, path):
    console = person.open(f"/crawls/{rig.definition.name}/pages/why")
    console.get_by_label("URL").fill(rig.site.url(path).removeprefix("http://"))
    return person.click("Explain").get_by_role("status").inner_text()


def fits(person):
    """Nothing scrolls sideways, and each host name is on one line."""
    return person.console.evaluate(
        """[...document.querySelectorAll('html, .scroll')].every(each => each.scrollWidth <= each.clientWidth)
        && [...document.querySelectorAll('.host, .url .nowrap')].every(each => each.getClientRects().length < 2)"""
    )


def test_why_says_what_is_true(person, rig, quarantined, waiting):
    assert verdict(person, rig, "/dir/").startswith("Stored in batch 1")
    assert verdict(person, rig, "/secret").startswith("Not stored: it was purged")
    assert verdict(person, rig, "/robots.txt").startswith("Asked for as a host's robots.txt")
    assert verdict(person, waiting, "/a").startswith(f"Waiting: its host, {waiting.site.host}, is paused")
    assert verdict(person, waiting, "/b").startswith("Will not be fetched: by the saved definition, it is excluded")
    assert verdict(person, quarantined, "/p8").startswith("Fetched in batch 1, which is quarantined")


def test_a_quarantined_batch_shows_the_rows_that_fail(person, quarantined):
    person.open("/crawls/suspect/batches/1")
    assert "4 of 9 rows fail" in person.text
    failing = sorted(row for row in person.rows if len(row) == 2)
    assert failing == [[quarantined.site.url(f"/p{n}"), f"'On p{n}'"] for n in range(5, 9)]
    assert fits(person)


def test_links_in_follow_redirects_and_an_old_version_has_its_own_links_out(person, rig):
    def links(heading):
        table = person.console.locator(f"h2:has-text('{heading}') + .scroll")
        return table.locator("td:first-child > a").all_inner_texts()

    person.open(f"{CRAWL}/pages/view", url=rig.site.url())
    assert fits(person)
    person.open(f"{CRAWL}/pages/view", url=rig.site.url("/dir/"))
    assert links("Links in") == [rig.site.url(), rig.site.url("/new")]
    person.open(f"{CRAWL}/pages/view", url=rig.site.url("/new"))
    assert (links("Links in"), links("Links out")) == ([rig.site.url()], [rig.site.url("/dir/")])
    person.follow("View")
    assert links("Links out") == [rig.site.url()]
    person.follow("What changed")
    assert "all about newer today" in person.text


def test_a_host_that_answers_403_is_red_and_first(person, rig):
    console = person.open(f"{CRAWL}/hosts")
    assert [row[0].split()[0] for row in person.rows] == [rig.closed.host, rig.shell.host, rig.site.host]
    assert "403" in person.rows[0][1]
    assert console.locator("tbody tr").first.locator(".badge.bad").first.inner_text() == "failed"
    assert "empty until JavaScript runs" in person.rows[1][1]
    assert fits(person)


def test_a_viewer_is_offered_no_pause_rendering_or_purge(viewer, rig):
    viewer.open(f"{CRAWL}/hosts")
    assert (viewer.buttons, "render: auto" in viewer.text) == (["Search"], True)
    viewer.open(f"{CRAWL}/pages/purge")
    assert viewer.buttons == []


def test_a_mistyped_host_is_questioned(admin, rig):
    typo = f"www{rig.site.host}x"
    admin.open(f"{CRAWL}/hosts").get_by_label("Host to pause").fill(typo)
    admin.click("Pause a host")
    assert (f"Did you mean {rig.site.host}?" in admin.text, rig.crawl.log.read().paused_hosts) == (True, [])
    admin.click(f"Pause {rig.site.host}")
    assert rig.crawl.log.read().paused_hosts == [rig.site.host]

    console = admin.open(f"{CRAWL}/pages/purge")
    console.get_by_label("What to purge").select_option("host")
    console.get_by_label("Its address or name").fill(typo)
    admin.click("Preview")
    assert f"Did you mean {rig.site.host}?" in admin.text


def test_a_host_of_empty_shells_offers_to_turn_rendering_on(admin, rig):
    admin.open(f"{CRAWL}/hosts")
    admin.click("Turn rendering on")
    assert "Rendering is on" in admin.text
    admin.follow("Definition")
    assert f"  {rig.shell.host}:\n    render: auto" in admin.console.locator("[name=text]").input_value()


def test_a_purge_takes_its_copies_and_ends_without_a_reload(admin, viewer, rig):
    twins = [rig.site.url("/twin"), rig.site.url("/twin-copy")]
    admin.open(f"{CRAWL}/pages/purge/confirm", level="url", name=twins[0])
    assert [twins[1], "Preview its purge"] in admin.rows
    admin.click("Purge it and its copy")
    viewer.open(f"{CRAWL}/pages/purge")
    for person in (admin, viewer):
        person.console.locator(".notice.good", has_text="is done").wait_for()
    assert not set(twins) & set(rig.texts())
