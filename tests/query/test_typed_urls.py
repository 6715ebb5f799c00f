import pytest

from crawlhouse.config.definition import Definition
from crawlhouse.errors import UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.typed_urls import nearest_host, similar_url, url_in
from crawlhouse.urls import typed_host, typed_url
from harness import Rig
from loopback import article


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("  Example.ORG/a\n", "https://example.org/a"),
        ("\u200bexample.org:8080", "https://example.org:8080/"),
        ("//example.org/a", "https://example.org/a"),
        ("<http://example.org/a>", "http://example.org/a"),
        ('"HTTP://example.org/a"', "http://example.org/a"),
        ("https:/example.org/a", "https://example.org/a"),
        ("example.org/go?to=http://other.org/", "https://example.org/go?to=http://other.org/"),
    ],
)
def test_a_url_and_its_host_are_read_as_people_paste_them(given, url):
    assert (typed_url(given), typed_host(given)) == (url, "example.org")


@pytest.mark.parametrize(
    "given", ["", "/about", "ada@example.org", "mailto:a@example.org", "ftp://a.org", "*.a.org", "https//a.org", "a b"]
)
def test_what_names_no_host_is_refused(given):
    for read in (typed_url, typed_host):
        with pytest.raises(UserError, match="is not a"):
            read(given)


def test_a_url_without_a_scheme_gets_the_one_that_the_crawl_knows(tmp_path, serve):
    site = serve({})
    bare = site.origin.removeprefix("http://")
    links = ["/a", "/secret", "/dir/", f"https://{bare}/a", f"https://{bare}/only-secure"]
    site.routes.update({"/": article("home", links), **{path: article(path) for path in links[:3]}})
    rig = Rig(tmp_path, [site.url()], scope__exclude=["^https"]).run()
    purge(rig.crawl, Target.typed("url", f"{bare}/secret", rig.crawl), author="ada")

    for path in ("/a", "/secret", "/never-seen", "/robots.txt"):
        assert url_in(rig.crawl, f"{bare}{path}?utm_source=mail") == site.url(path)
    assert url_in(rig.crawl, f"{bare}/only-secure") == f"https://{bare}/only-secure"
    assert url_in(rig.crawl, f"https://{bare}/secret") == f"https://{bare}/secret"
    assert site.url("/secret") not in rig.texts()
    assert similar_url(rig.crawl, f"https://{bare}/dir") == site.url("/dir/")
    assert similar_url(rig.crawl, f"http://{site.host}/dir/") == site.url("/dir/")
    assert similar_url(rig.crawl, site.url("/never-seen")) is None


def test_the_seeds_stand_in_for_a_crawl_that_has_not_run(tmp_path):
    crawl = Lake(str(tmp_path / "lake")).crawl("test")
    definition = Definition(name="test", seeds=["http://www.example.org/", "https://examples.org/"])
    assert url_in(crawl, "www.example.org/a", definition) == "http://www.example.org/a"
    assert url_in(crawl, "www.example.org/a") == "https://www.example.org/a"
    typed = ("example.org", "exmaples.org", "examples.org")
    assert [nearest_host(crawl, host, definition) for host in typed] == ["www.example.org", *["examples.org"] * 2]
    assert nearest_host(crawl, "example.org") is None
