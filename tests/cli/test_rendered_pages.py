"""What the commands say of shells, rendered pages, routes and assets. A real browser runs the pages."""

import pytest

from crawlhouse import UserError, read_changes
from crawlhouse.operations.purge import Target
from harness import Rig
from loopback import SHELL, Response, Server, article, single_page_app, text_file

WISHES = 'fetch("/private/a").catch(() => {}); fetch("/plain", {headers: {"X-Part": "1"}}); fetch("/lost");'


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """/plain is a page, and later an asset that is not found. /lost is such an asset, and a link that is excluded."""
    routes = single_page_app(["one"], "#/", WISHES) | {
        "/robots.txt": text_file("User-agent: *\nDisallow: /private\n"),
        "/plain": lambda request: Response(status=404) if "x-part" in request.headers else article("plain", ["/"]),
    }
    routes["/api/one"] = article("one", ["/plain", "/lost"])
    site = Server(routes)
    try:
        seeds = [site.url("/plain")]
        yield site, Rig(tmp_path_factory.mktemp("lake"), seeds, render="auto", scope__exclude=["lost"]).run()
    finally:
        site.stop()


def test_why_tells_a_rendered_page_from_a_plain_one_and_an_asset(app):
    site, rig = app
    route = rig.why(site.url("/#/one?id=heading"))
    assert f"First linked from {site.url()} " in route
    assert "It was rendered in a browser." in route
    assert f"in vain for {site.url('/private/a')}: the site's robots.txt disallows it" in route
    plain = rig.why(site.url("/plain"))
    assert "UTC: ok 200 It was not rendered" in plain
    assert f"only fetched as an asset, for rendering {site.url('/#/one')} " in rig.why(site.url("/api/one"))


def test_an_asset_is_no_broken_link(app):
    site, rig = app
    assert (site.url("/plain"), 404) in rig.sql("SELECT url, status FROM fetches WHERE kind = 'asset'")
    health = dict(rig.sql("SELECT url, health FROM url_health()"))
    assert health[site.url("/plain")] == "working"
    assert site.url("/lost") not in health


def test_a_rendered_page_has_two_bodies(app):
    site, rig = app
    assert rig.command("body", site.url("/#/one")).output == SHELL
    dom = rig.command("body", site.url("/#/one#part"), "--rendered").output
    assert "On one" in dom
    assert "On home" in rig.command("body", site.url("/#/"), "--rendered").output
    assert "was not rendered" in rig.command("body", site.url("/plain"), "--rendered", status=2).output
    changes = (change for batch in read_changes(rig.lake.location, "test") for change in batch.changes())
    documents = {change.url: change.document for change in changes}
    assert documents[site.url("/#/one")].body(rendered=True).decode() == dom
    assert f"No version of {site.url('/#/two')} is" in rig.command("diff", site.url("/#/two"), status=2).output


def test_a_route_and_its_bare_url_are_purged_apart(app):
    site, rig = app
    typed = [Target.typed("url", site.url(path), rig.crawl).name for path in ("/#/one", "/#/", "/#section")]
    assert typed == [site.url("/#/one"), site.url(), site.url()]
    with pytest.raises(UserError, match="names a page"):
        Target.typed("host", site.url("/#/one"), rig.crawl)


def test_preview_shows_a_route_with_its_refused_requests(app, tmp_path):
    site, rig = app
    shown = rig.command("preview", rig.save(tmp_path), site.url("/#/one")).output
    assert "rendered: yes" in shown
    assert "On one" in shown
    assert any("/private/a" in line and "robots.txt disallows" in line for line in shown.splitlines())


def test_a_run_names_render_and_following_that_advice_fills_the_shells(serve, tmp_path):
    site = serve(single_page_app(["one", "two"], "#/"))
    rig = Rig(tmp_path, [site.url()])
    run = ["run", site.url(), site.url("/#/two"), "--name", "test", "--wait", "0"]
    said = rig.command(*run).stdout
    assert f"1 page is empty until JavaScript runs, such as {site.url()}\nAdd --render auto" in said
    assert "was not rendered" in rig.why(site.url("/#/two"))
    with pytest.raises(UserError, match="has no page for the route"):
        Target.typed("url", site.url("/#/two"), rig.crawl)

    assert "--render" not in rig.command(*run, "--render", "auto").stdout
    assert "about home" in rig.texts()[site.url()]
    assert "It is a seed." in rig.why(site.url("/#/two"))

    rig.run()  # which does not render
    assert "its host is no longer rendered" in rig.why(site.url("/#/one"))


def test_why_explains_what_kept_a_page_from_being_rendered(serve, tmp_path):
    site = serve(single_page_app() | {"/endless": "<div id=root></div><script>for (;;);</script>"})
    rig = Rig(tmp_path, [site.url(), site.url("/endless")], render={"when": "auto", "timeout": 5}).run()
    assert rig.why(site.url("/endless")).startswith("Not stored: the browser could not render it (")
    site.routes["/api/home"] = Response(status=500)
    said = rig.set(scope__exclude=["endless"]).revisit_all().why(site.url())
    assert (
        f"stays, because on its last visit a request that it needs for rendering failed ({site.url('/api/home')}"
        in said
    )
