"""Trying one URL: from its stored body, or from its site and as politely as a batch."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from crawlhouse.cli.main import main
from crawlhouse.errors import Busy, CrawlhouseError, UserError
from crawlhouse.lake.owners import local_owner
from crawlhouse.operations.control import pause_host
from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.preview import preview, wording
from crawlhouse.query.preview.stored import NotStored
from harness import WARM, Rig
from loopback import Response, article, moved, single_page_app, text_file


def tried(rig, url, source="site", **options):
    return preview(rig.definition, rig.deployment, url, source, warm=WARM, **options)


def test_a_stored_page_gives_what_a_fetch_gives_at_its_own_depth_and_asks_nothing(serve, tmp_path):
    site = serve({"/": article("home", ["/a"]), "/a": article("a", ["/b"]), "/b": article("b", ["/c", "/"])})
    rig = Rig(tmp_path / "lake", [site.url()], scope__max_depth=2).run()
    rig.set(extract__chunks={"size": 300}, extract__records={"heads": {"fields": {"name": "title"}}})
    asked = len(site.log)
    stored = tried(rig, site.url("/b").removeprefix("http://"), "either")
    shown = CliRunner().invoke(
        main, ["preview", rig.save(tmp_path), site.url("/b"), "--stored", "--lake", rig.lake.location]
    )
    assert "The site was not asked." in shown.output
    assert "heads: 1 record" in shown.output
    with pytest.raises(NotStored, match="not among the stored pages"):
        tried(rig, site.url("/c"), "lake")
    assert len(site.log) == asked

    fetched = tried(rig, site.url("/b"))
    assert (stored.document, stored.links) == (fetched.document, fetched.links)
    assert dict(stored.links)[site.url("/c")].skip_reason == "scope.max_depth"
    assert len(stored.document.chunks) > 1

    rig.lake.store.delete(rig.column("SELECT DISTINCT warc_filename FROM pages"))
    with pytest.raises(NotStored, match="has expired"):
        tried(rig, site.url("/b"), "lake")
    assert tried(rig, site.url("/b"), "either").visits


def test_the_command_fetches_with_an_unreadable_lake_and_no_cache(serve, tmp_path, monkeypatch):
    site = serve({"/": text_file("Plain words.")})
    rig = Rig(tmp_path / "lake", [site.url()])
    (blocked := tmp_path / "file").touch()
    monkeypatch.setattr("crawlhouse.query.preview.turns.cache_folder", lambda: blocked)
    words = ["preview", rig.save(tmp_path), site.url(), "--lake", str(blocked / "lake")]
    shown = CliRunner().invoke(main, words, env=rig.deployment.environment())
    assert (shown.exit_code, "The lake cannot be read" in shown.stderr) == (0, True)
    assert any(request.path == "/" for request in site.log)
    assert "Could not read" in CliRunner().invoke(main, [*words, "--stored"]).output


def test_it_says_whether_a_page_needed_a_browser(serve, tmp_path):
    site = serve(single_page_app() | {"/plain": article("plain")})
    rig = Rig(tmp_path, [site.url(), site.url("/plain")]).run()

    def browser(path, source):
        return wording.browser_use(tried(rig, site.url(path), source), rig.definition)

    assert browser("/", "lake").endswith("(set render: auto)")
    assert browser("/plain", "lake") == "not needed"
    rig.set(render="auto")
    assert browser("/", "lake").endswith("(fetch it, to see it rendered)")
    assert browser("/", "site").startswith("needed, and used")
    rig.revisit_all()
    asked = len(site.log)
    assert "all about home" in tried(rig, site.url(), "lake").document.text
    assert browser("/", "lake").startswith("needed, and used")
    assert len(site.log) == asked


def test_tries_at_once_keep_the_delay_after_the_crawl_and_among_themselves(serve, tmp_path):
    site = serve({...: article("any")})
    rig = Rig(tmp_path, [site.url()], politeness__delay=0.5, scope__sitemaps=False).run()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda path: tried(rig, site.url(path)), ["/a", "/b"]))
    assert sorted(site.pages_asked()) == ["/", "/a", "/b"]
    assert site.least_pause() >= 0.5


@pytest.mark.parametrize("first", ["try", "crawl"])
def test_a_retry_after_binds_the_next_try(serve, tmp_path, first):
    site = serve({"/": Response("", 429, {"Retry-After": "3600"}), "/a": article("a")})
    rig = Rig(tmp_path, [site.url()], scope__sitemaps=False)
    tried(rig, site.url()) if first == "try" else rig.batch()
    asked = len(site.log)
    with pytest.raises(CrawlhouseError, match="must rest until"):
        tried(rig, site.url("/a"))
    assert len(site.log) == asked


def test_robots_txt_and_the_guard_hold(serve, tmp_path):
    site = serve({"/robots.txt": text_file("User-agent: *\nDisallow: /private"), ...: article("any")})
    rig = Rig(tmp_path, [site.url()])
    assert "robots.txt disallows" in wording.why_no_document(tried(rig, site.url("/private")).page)
    with pytest.raises(UserError, match=r"scope\.exclude"):
        tried(rig.set(scope__exclude=["admin"]), site.url("/admin"), only_in_scope=True)
    assert [request.path for request in site.log] == ["/robots.txt"]
    rig.deployment = rig.deployment.model_copy(update={"allow_networks": ""})
    assert "is not public" in wording.why_no_document(tried(rig, site.url()).page)
    assert len(site.log) == 1

    broken = serve({"/robots.txt": Response("", 500), "/": article("home")})
    with pytest.raises(CrawlhouseError, match=r"not asked for.*robots\.txt"):
        tried(Rig(tmp_path, [broken.url()]), broken.url())
    assert broken.pages_asked() == []


def test_a_redirect_to_an_excluded_page_is_named_or_not_followed(serve, tmp_path):
    site = serve({"/go": moved("/admin"), "/admin": article("admin")})
    rig = Rig(tmp_path, [site.url()], scope__exclude=["admin"])
    ((target, decision),) = tried(rig, site.url("/go"), only_in_scope=True).links
    assert (target, decision.skip_reason, site.pages_asked()) == (site.url("/admin"), "scope.exclude", ["/go"])
    assert tried(rig, site.url("/go")).skip_reason == "scope.exclude"


def test_a_paused_host_and_a_purged_url_are_not_asked_even_by_a_redirect(serve, tmp_path):
    other = serve({"/": article("other")})
    routes = {"/": article("home", ["/gone"]), "/gone": article("gone")}
    site = serve({**routes, "/to-gone": moved("/gone"), "/to-other": moved(other.url())})
    rig = Rig(tmp_path, [site.url()]).run()
    purge(rig.crawl, Target("url", site.url("/gone")), author="tester")
    pause_host(rig.crawl, other.host, "tester")
    for url, reason in {
        site.url("/gone"): "was purged",
        site.url("/to-gone"): "was purged",
        other.url(): "is paused",
        site.url("/to-other"): "is paused",
    }.items():
        with pytest.raises(UserError, match=reason):
            tried(rig, url, "either")
    assert (other.log, site.pages_asked().count("/gone")) == ([], 1)
    assert tried(rig, site.url(), "lake").links == []


def test_a_host_that_a_batch_is_fetching_is_left_to_it(serve, tmp_path):
    site, other = serve({...: article("any")}), serve({"/": article("other")})
    rig = Rig(tmp_path / "lake", [site.url()])
    with local_owner() as owner:
        ticket = rig.plan(owner)
        with pytest.raises(Busy, match="Batch 1 is fetching"):
            tried(rig, site.url("/a"))
        assert site.log == []
        assert tried(rig, other.url()).document
        words = ["preview", rig.save(tmp_path), site.url("/b")]
        shown = CliRunner().invoke(main, words, env=rig.deployment.environment())
        assert (shown.exit_code, "A batch is fetching" in shown.stderr, site.pages_asked()) == (0, True, ["/b"])
        rig.fetch_and_extract(ticket)
        assert tried(rig, site.url("/a")).document
