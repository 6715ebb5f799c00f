"""`why` where the tables alone would mislead. Its other answers are tested with the stages that cause them."""

import pytest

from crawlhouse.errors import Quarantined
from crawlhouse.lake.owners import local_owner
from crawlhouse.operations import control
from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.why import explain
from harness import Rig
from loopback import article, moved, text_file

NO_TITLE_WITH_A = {
    "table": "documents",
    "type": "expect_column_values_to_not_match_regex",
    "arguments": {"column": "title", "regex": "^On a$"},
}


def said(rig, url):
    found = explain(rig.crawl, url, rig.definition)
    return " ".join([found.verdict, *found.details])


def test_urls_that_are_typed_without_a_scheme(tmp_path, serve):
    pages = {"/": article("home", ["/old", "/secret", "/to-secret", "/dir/"]), "/old": moved("/new")}
    pages |= {"/to-secret": moved("/secret"), **{path: article(path) for path in ("/new", "/secret", "/dir/")}}
    site = serve({**pages, "/robots.txt": text_file("User-agent: *\nDisallow: /private")})
    rig, bare = Rig(tmp_path, [site.url()]).run(), site.origin.removeprefix("http://")
    purge(rig.crawl, Target("url", site.url("/secret")), author="ada")
    expected = {
        "/new": "Stored in batch 1",
        "/secret": "Not stored: it was purged",
        "/to-secret": "Not stored here: it redirects to a purged URL",
        "/old": f"Not stored here: it redirects to {site.url('/new')}",
        "/robots.txt": "Asked for as a host's robots.txt",
        "/private": "Never seen, and it would not be fetched: the site's robots.txt",
        "/dir": "Never seen: ",
    }
    assert {path: said(rig, bare + path)[: len(start)] for path, start in expected.items()} == expected
    assert f"Reached by a redirect from {site.url('/old')}" in said(rig, f"{bare}/new")
    assert explain(rig.crawl, f"{bare}/dir").other_url == site.url("/dir/")


def test_pauses_and_saved_rules_count_before_a_run_has_applied_them(tmp_path, serve):
    site = serve({"/": article("home", ["/a", "/left-out"])})
    rig = Rig(tmp_path / "lake", [site.url()], scope__max_pages=1, scope__exclude=["left-out"]).run()
    url = site.url("/a")
    assert said(rig, url).startswith("Not fetched: the crawl has used up scope.max_pages")
    assert said(rig.set(scope__max_pages=None), url).startswith("Queued")
    assert said(rig.set(scope__max_depth=0), url).startswith("Will not be fetched: by the saved definition, it is more")
    rig.set(scope__max_depth=None, scope__exclude=["/a$", "/$"])
    assert said(rig, url).startswith("Will not be fetched: by the saved definition, it is excluded")
    assert "no longer asked for: it is excluded" in said(rig, site.url())
    assert said(rig, site.url("/left-out")).startswith("Not fetched yet: the saved definition lets it in")
    rig.save(tmp_path)
    assert "by the saved definition" in rig.command("why", url, "--crawls", tmp_path).stdout

    rig.set(scope__exclude=[], seeds=[site.url(), site.url("/new-seed")])
    assert said(rig, site.url("/new-seed")) == "Not fetched yet. It is a seed, which no run has read yet."
    control.pause_host(rig.crawl, site.host, "ada")
    assert said(rig, url).startswith(f"Waiting: its host, {site.host}, is paused.")
    control.pause(rig.crawl, "ada")
    assert "is paused, and the crawl is paused." in said(rig, url)


def test_what_an_open_or_a_quarantined_batch_has_found(tmp_path, serve):
    site = serve({"/": article("home", ["/a", "/b"]), "/a": article("a", ["/deep"]), "/b": moved("/a")})
    rig = Rig(tmp_path, [site.url()], scope__exclude=["deep"], quality__expectations=[NO_TITLE_WITH_A])
    with local_owner() as owner:
        ticket = rig.plan(owner)
        assert "what it has found in the last minute is not known" in said(rig, site.url("/a"))
        rig.fetch_and_extract(ticket)
        assert said(rig, site.url("/a")).startswith("Fetched in batch 1, which is still open.")
        with pytest.raises(Quarantined):
            rig.finish(ticket)
    for path in ("/", "/a"):
        assert said(rig, site.url(path).removeprefix("http://")).startswith("Fetched in batch 1, which is quarantined.")
    assert "Its row of documents fails" in said(rig, site.url("/a"))
    assert f"It redirects to {site.url('/a')}" in said(rig, site.url("/b"))
    assert f"scope.exclude. Linked from {site.url('/a')} in batch 1" in said(rig, site.url("/deep"))
    assert "batch 1, which is quarantined" in said(rig, site.url("/robots.txt"))
