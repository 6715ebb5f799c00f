from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.errors import UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.query import search as searching
from crawlhouse.query.page import read_page
from crawlhouse.query.search import Cursor, Query, search, snippet
from harness import Rig
from loopback import Response, Server, article, moved, text_file

TODAY = datetime.now(UTC).date()


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    """Crawled, and then revisited: /fruit has changed and dropped its link, and /gone has gone."""
    routes = {
        "/": article("home", ["/fruit", "/gone", "/twin-a", "/twin-b", "/notes.txt", "/lost"]),
        "/fruit": [article("quince", ["/twin-a"]), article("medlar", ["/"])],
        "/gone": [article("dodo", ["/twin-a"]), Response("", 410)],
        "/twin-a": article("twins"),
        "/twin-b": article("twins"),
        "/notes.txt": text_file("Crème BRÛLÉE is 100% sure, and it's C++ (not a.c)."),
    }
    site = Server(routes)
    try:
        yield site, Rig(tmp_path_factory.mktemp("lake"), [site.url("/")]).run().revisit_all()
    finally:
        site.stop()


def paths(web, **typed):
    site, rig = web
    return sorted(
        hit.url.removeprefix(site.url("/")) for hit in search(rig.crawl, Query.typed(**typed), seconds=600).hits
    )


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("MEDLAR", ["fruit"]),
        ("quince", []),  # of an old version
        ("dodo", []),  # of a removed page
        ("twins twin-b", ["twin-b"]),
        ("twins medlar", []),
        ("CRÈME brûlée", ["notes.txt"]),
        ("100% it's c++ (not", ["notes.txt"]),
        ("med.ar", []),
        ("med_ar", []),
        ("')-- \\ \0 [", []),
    ],
)
def test_every_word_must_be_in_the_live_version_as_typed_but_for_case(web, words, found):
    assert paths(web, words=words) == found


def test_filters_narrow_a_search(web):
    everything, day = ["", "fruit", "notes.txt", "twin-a", "twin-b"], timedelta(days=2)
    assert paths(web, host=web[0].url("/"), since=str(TODAY - day), until=str(TODAY + day)) == everything
    assert paths(web, format="text") == ["notes.txt"]
    assert paths(web, words="medlar", language="EN") == ["fruit"]
    for nothing in ({"host": "example.org"}, {"language": "ja"}, {"since": TODAY + day}, {"until": TODAY - day}):
        assert paths(web, **{name: str(value) for name, value in nothing.items()}) == []


@pytest.mark.parametrize(("most", "seconds"), [(2, 600), (20, 0)], ids=["full", "out of time"])
def test_going_on_gives_every_live_page_once(web, monkeypatch, most, seconds):
    monkeypatch.setattr(searching, "_FIRST_STEP", 1)
    rig, answers, place = web[1], [], None
    while not answers or place:
        answers.append(search(rig.crawl, Query(), place, most=most, seconds=seconds, clock=count().__next__))
        place = answers[-1].next and Cursor.parse(str(answers[-1].next))
    newest_first = rig.sql("SELECT url FROM pages ORDER BY batch DESC, fetched_at DESC")
    assert [(hit.url,) for answer in answers for hit in answer.hits] == newest_first
    assert len(answers) > 1
    assert answers[0].unsearched == (0 if seconds else answers[0].stored - 1)


def test_an_empty_lake_has_no_pages(tmp_path):
    crawl = Lake(str(tmp_path)).crawl("test")
    assert search(crawl, Query(("word",))).hits == []
    assert read_page(crawl, "https://example.org/") is None


@pytest.mark.parametrize(
    "typed",
    [{"words": "x" * 501}, {"since": "soon"}, {"since": "2026-02-01", "until": "2026-01-01"}, {"host": "a b"}],
)
def test_a_bad_search_is_refused(typed):
    with pytest.raises(UserError):
        Query.typed(**typed)


@given(st.text(), st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=20), st.integers(0, 400))
def test_a_snippet_is_short_and_marks_the_word(around, word, padding):
    pieces = snippet(f"{' ' * padding}{around} {word} {around * 20}", [word])
    assert any(piece.is_match for piece in pieces)
    assert sum(len(piece.text) for piece in pieces) < 270


def test_a_page_has_each_of_its_versions_and_requests(web):
    site, rig = web
    page = read_page(rig.crawl, site.url("/fruit"))
    assert [event.change for event in page.events] == ["changed", "added"]
    assert "medlar" in page.document["text"]
    assert "quince" in read_page(rig.crawl, page.url, page.events[1].batch).document["text"]
    assert [fetch.batch for fetch in page.fetches.rows] == [event.batch for event in page.events]
    with pytest.raises(UserError, match="no version"):
        read_page(rig.crawl, page.url, 99)


@pytest.mark.parametrize("path", ["/", "/fruit", "/twin-a"])
def test_a_pages_links_are_the_current_ones(web, path):
    site, rig = web
    page = read_page(rig.crawl, url := site.url(path), most=2)
    for links, mine, other in ((page.links_in, "target", "source"), (page.links_out, "source", "target")):
        current = rig.column(f"SELECT {other} FROM current_links WHERE {mine} = ?", url)
        assert ([link.url for link in links.rows], links.total) == (current[:2], len(current))
    assert page.is_live


def test_links_in_follow_redirects_and_an_old_version_keeps_its_links_out(tmp_path, serve):
    routes = {"/": article("home", ["/old", "/dir"]), "/old": moved("/older", 302), "/older": moved("/new")}
    site = serve(routes | {"/dir": moved("/dir/"), "/dir/": article("dir", ["/"]), "/new": article("new", ["/"])})
    rig = Rig(tmp_path, [site.url()]).run()

    def links_in(path):
        return [(link.url, link.via) for link in read_page(rig.crawl, site.url(path)).links_in.rows]

    assert (links_in("/new"), links_in("/dir/")) == ([(site.url(), site.url("/old"))], [(site.url(), site.url("/dir"))])
    assert read_page(rig.crawl, site.url("/new")).redirects_in.rows == [site.url("/old"), site.url("/older")]

    site.routes |= {"/older": article("back"), "/new": article("newer", ["/dir/"]), "/dir/": Response("", 410)}
    rig.revisit_all()
    assert (links_in("/new"), links_in("/older")) == ([], [(site.url(), site.url("/old"))])
    for path, batch, target in (("/new", 1, "/"), ("/new", None, "/dir/"), ("/dir/", None, "/")):
        assert [link.url for link in read_page(rig.crawl, site.url(path), batch).links_out.rows] == [site.url(target)]


def test_an_original_and_its_copy_name_each_other(web):
    rig = web[1]
    ((duplicate, original),) = rig.sql("SELECT url, duplicate_of FROM pages WHERE duplicate_of IS NOT NULL")
    assert [each.url for each in read_page(rig.crawl, original).duplicates.rows] == [duplicate]
    assert read_page(rig.crawl, duplicate).duplicates.total == 0
