"""What a crawl fetches, and how it explains the rest."""

from crawlhouse.config.deployment import Deployment
from harness import Rig
from loopback import NETWORK, article, branching, moved, text_file


def test_limits_are_kept_explained_and_can_be_lifted(serve, tmp_path):
    site = serve(branching("a", 13))
    rig = Rig(tmp_path, [site.url()], scope__max_depth=1, scope__exclude=["/p2$"]).run()
    assert sorted(site.pages_asked()) == ["/", "/p1", "/p3"]
    assert "scope.max_depth" in rig.why(site.url("/p4"))
    assert "scope.exclude" in rig.why(site.url("/p2"))
    assert "Never seen" in rig.why(site.url("/p7"))
    assert "Stored in batch 1" in rig.why(site.url("/p1#top"))
    rig.set(scope__max_depth=None, scope__exclude=["/p4$"]).run()
    assert sorted(site.pages_asked()) == sorted(set(site.routes) - {"/p4"})


def test_the_page_budget_holds_across_shards_and_batches(serve, tmp_path):
    sites = [serve(branching("small", 2)), serve(branching("b", 30)), serve(branching("c", 30))]
    rig = Rig(tmp_path, [site.url() for site in sites], scope__max_pages=20, batch__shards=2).run()
    small, *large = (len(site.pages_asked()) for site in sites)
    assert (small, sum(large)) == (2, 18)
    assert min(large) >= 8
    assert "scope.max_pages" in rig.why(sites[1].url("/p12"))
    rig.set(scope__max_pages=None, scope__max_pages_per_host=11).run()
    assert [len(site.pages_asked()) for site in sites] == [2, 11, 11]
    assert rig.sql("SELECT reason, count(*) FROM hosts WHERE status = 'capped' GROUP BY ALL") == [
        ("scope.max_pages_per_host", 2)
    ]


def test_each_seed_has_its_own_tags_and_limits(serve, tmp_path):
    shallow, small, off = (serve(branching(name, 13)) for name in "abc")
    table = tmp_path / "seeds.csv"
    table.write_text(
        f"url,tags,max_depth,max_pages,enabled\n{shallow.url()},news,1,,\n{small.url()},,,6,\n{off.url()},,,,no\n"
    )
    rig = Rig(tmp_path / "lake", str(table)).run()
    assert rig.sql("SELECT seed, tags, count(*) FROM pages GROUP BY ALL ORDER BY 3") == [
        (shallow.url(), ["news"], 4),
        (small.url(), [], 6),
    ]
    assert not off.log


def test_a_url_belongs_to_the_first_seed_that_may_have_it(serve, tmp_path):
    outside = serve(branching("outside", 1))
    confined, shallow, first, second = (
        serve({"/": article(n, [outside.url()])}, latency=latency).url() for n, latency in enumerate((0, 0, 0.05, 0.3))
    )
    table = tmp_path / "seeds.csv"
    table.write_text(f"url,stay_on,max_depth\n{confined},host,\n{shallow},any,0\n{second},any,\n{first},any,\n")
    rig = Rig(tmp_path / "lake", str(table))
    rig.batch()
    assert rig.sql("SELECT state, seed FROM urls WHERE url = $1", outside.url()) == [("queued", first)]


def test_a_seeds_redirect_brings_its_target_in_and_a_link_does_not(serve, tmp_path):
    other = serve(branching("other", 1))
    new = serve({"/": article("new", ["/inner", other.url()]), "/inner": article("inner")})
    rig = Rig(tmp_path, [serve({"/": moved(new.url())}).url()]).run()
    assert rig.sql("SELECT url, depth FROM pages ORDER BY url") == [(new.url(), 0), (new.url("/inner"), 1)]
    assert not other.log
    assert "scope.stay_on" in rig.why(other.url())


def test_links_are_followed_to_other_hosts_but_not_to_forbidden_addresses(serve, tmp_path):
    private, allowed = serve(branching("private", 1), address="127.43.0.1"), serve(branching("allowed", 1))
    home = serve({"/": article("home", [private.url(), allowed.url()])})
    rig = Rig(tmp_path, [home.url()], scope__stay_on="any").run()
    assert set(rig.texts()) == {home.url(), allowed.url()}
    assert not private.log
    assert "CRAWLHOUSE_ALLOW_NETWORKS" in rig.why(private.url())
    rig.deployment = Deployment(lake=str(tmp_path), allow_networks=f"{NETWORK},127.43.0.1/32")
    assert private.url() in rig.run().texts()


def test_robots_txt_is_read_first_and_obeyed(serve, tmp_path):
    site = serve(branching("a", 4) | {"/robots.txt": text_file("User-agent: *\nDisallow: /p2\nCrawl-delay: 0.2")})
    rig = Rig(tmp_path, [site.url()]).run()
    assert site.log[0].path == "/robots.txt"
    assert site.pages_asked() == ["/", "/p1", "/p3"]
    assert site.least_pause() >= 0.2
    assert "robots.txt" in rig.why(site.url("/p2"))
