"""With a budget, the ordering decides which pages are fetched: inside a slice, and in the plan."""

import pytest

from crawlhouse.config.definition import BatchSettings
from crawlhouse.stages.plan.shard_assignment import ReadyHost, assign_shards
from harness import Rig
from loopback import article, branching, paragraphs

BIRDS = ["heron", "falcon", "plumage", "nesting", "warbler", "migration", "feather", "sparrow"]
GRAPH = {"/": ["/a", "/b", "/c"], "/a": ["/a1", "/a2", "/a3", "/hub"], "/b": ["/b1", "/hub"], "/c": ["/c1"]}
AFTER_THE_FIRST_LEVEL = {"breadth": "/a1", "backlinks": "/hub", "opic": "/c1"}


def graph_site(serve, graph):
    return serve({...: lambda request: article(request.path, graph.get(request.path, ()))})


@pytest.mark.parametrize("order", AFTER_THE_FIRST_LEVEL)
def test_the_plan_picks_by_the_ordering(serve, tmp_path, monkeypatch, order):
    monkeypatch.setattr("crawlhouse.stages.plan.planner.URLS_IN_A_SHARD", 1)
    site = graph_site(serve, GRAPH)
    rig = Rig(tmp_path, [site.url()], selection__order="breadth", scope__max_pages=4, scope__sitemaps=False).run()
    rig.set(selection__order=order, scope__max_pages=5).run()
    assert site.pages_asked() == ["/", "/a", "/b", "/c", AFTER_THE_FIRST_LEVEL[order]]


@pytest.mark.parametrize(
    ("order", "asked"),
    [("depth", "/ /a /a1 /a2 /a3"), ("backlinks", "/ /a /b /hub /c"), ("opic", "/ /a /b /c /c1")],
)
def test_a_slice_follows_the_ordering(serve, tmp_path, order, asked):
    site = graph_site(serve, GRAPH)
    Rig(tmp_path, [site.url()], selection__order=order, scope__max_pages=5).batch()
    assert site.pages_asked() == asked.split()


@pytest.mark.parametrize("by_example", [False, True])
def test_a_topic_steers_the_crawl_through_a_few_irrelevant_pages(serve, tmp_path, by_example):
    def page(request):
        text = paragraphs(request.path, nouns=BIRDS) if request.path.startswith("/zz") else None
        return article("things", [f"{request.path}{branch}" for branch in "xyz"], text=text or paragraphs(request.path))

    site, example = serve({...: page}), serve({"/": article("birds", ["/more"], text=paragraphs("e", nouns=BIRDS))})
    topic = [example.url()] if by_example else "herons, falcons and their migrations"
    rig = Rig(tmp_path, [site.url()], selection={"order": "topic", "topic": topic}, scope__max_pages=30).run()
    assert len(site.pages_asked()) == 30 - by_example
    assert all(path.startswith("/zz") for path in site.pages_asked()[13:])
    assert example.pages_asked() == ["/"] * by_example
    relevance = dict(rig.sql("SELECT url LIKE '%/zz%', avg(relevance) FROM pages WHERE host = ? GROUP BY 1", site.host))
    assert relevance[True] > 0.5 > relevance[False]


def test_a_detour_has_an_end_that_can_be_moved(serve, tmp_path):
    site = serve(branching("a", 6, width=1))
    rig = Rig(tmp_path, [site.url()], selection={"order": "topic", "topic": "heron", "max_detours": 2}).run()
    assert site.pages_asked() == ["/", "/p1", "/p2"]
    assert "selection.max_detours" in rig.why(site.url("/p3"))
    rig.set(selection__max_detours=3).run()
    assert site.pages_asked() == ["/", "/p1", "/p2", "/p3"]


@pytest.mark.parametrize("first_budget", [None, 4], ids=["in one batch", "across batches"])
def test_a_shorter_path_found_late_releases_what_lies_behind_it(serve, tmp_path, first_budget):
    graph = {"/": ["/long", "/short"], "/long": ["/mid"], "/mid": ["/x"], "/short": ["/x"], "/x": ["/y"], "/y": ["/z"]}
    site = graph_site(serve, graph)
    rig = Rig(tmp_path, [site.url()], selection__order="depth", scope__max_depth=3, scope__max_pages=first_budget)
    rig.run().set(scope__max_pages=None).run()
    assert site.pages_asked() == ["/", "/long", "/mid", "/x", "/short", "/y"]


def test_a_budget_is_shared_by_the_seeds_priority(serve, tmp_path):
    major, minor = serve(branching("a", 30)), serve(branching("b", 30))
    (tmp_path / "seeds.csv").write_text(f"url,priority\n{major.url()},9\n{minor.url()},1\n")
    Rig(tmp_path / "lake", str(tmp_path / "seeds.csv"), scope__max_pages=22).run()
    assert (len(major.pages_asked()), len(minor.pages_asked())) == (19, 3)


def ready(site, urls, partners=()):
    return ReadyHost(0, site, list(partners), urls, urls, 1, 0, 0, 1)


def test_dynamic_shards_balance_the_work_that_fits_in_a_slice():
    hosts = [ready("huge", 10**6), ready("a", 300), ready("b", 300), ready("c", 1, partners=["huge", "idle"])]
    assert assign_shards(hosts, 2, BatchSettings(duration=600)) == {"huge": 0, "c": 0, "idle": 0, "a": 1, "b": 1}


def test_static_shards_do_not_depend_on_the_work():
    sites, static = [f"site{n}.org" for n in range(40)], BatchSettings(assignment="static")
    shards = assign_shards([ready(site, 1) for site in sites], 3, static)
    assert shards == assign_shards([ready(site, n + 1) for n, site in enumerate(reversed(sites))], 3, static)
    assert set(shards.values()) == {0, 1, 2}
