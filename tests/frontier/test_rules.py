import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds import Seed
from crawlhouse.frontier.budget import split
from crawlhouse.frontier.scope import Scope


def scope_of(*seeds, **settings):
    return Scope(Definition(name="x", seeds=["https://unused.example/"], **settings), seeds)


@pytest.mark.parametrize(
    ("seed", "stay_on", "url", "inside"),
    [
        ("https://a.example/docs", "prefix", "https://a.example/docs/x", True),
        ("https://a.example/docs/index.html", "prefix", "http://www.a.example/docs?page=2", True),
        ("https://a.example/v1.2", "prefix", "https://a.example/v1.3/", False),
        ("https://a.example/docs", "prefix", "https://a.example/docs-old/x", False),
        ("https://www.a.example/x", "host", "https://a.example:8443/", True),
        ("https://a.example/", "host", "https://blog.a.example/", False),
        ("https://a.co.uk/", "site", "https://blog.a.co.uk/", True),
        ("https://a.github.io/", "site", "https://b.github.io/", False),
        ("https://a.example/", "any", "https://b.example/", True),
    ],
)
def test_stay_on(seed, stay_on, url, inside):
    held = scope_of(Seed(seed, stay_on=stay_on)).skip_reason(url, "page", 1, 0, seed)
    assert held == (None if inside else "scope.stay_on")


def test_one_unbounded_seed_does_not_unleash_the_others():
    scope = scope_of(Seed("https://a.example/", stay_on="any"), Seed("https://b.example/"))
    assert scope.skip_reason("https://c.example/", "page", 1, 0, "https://b.example/") == "scope.stay_on"


def test_a_seed_need_not_match_the_include_patterns():
    seed = "https://a.example/"
    scope = scope_of(Seed(seed), scope={"include": ["/news/"]})
    held = [
        scope.skip_reason(seed + path, "page", depth, 0, seed) for path, depth in [("", 0), ("news/1", 1), ("shop", 1)]
    ]
    assert held == [None, None, "scope.include"]


def test_of_two_delays_for_a_host_the_longer_holds():
    seeds = [
        Seed("https://a.example/x", delay=0.1),
        Seed("https://a.example/y", delay=5),
        Seed("https://b.example/", delay=0),
    ]
    scope = scope_of(*seeds, Seed("https://c.example/"))
    assert [scope.delay(host, "https://b.example/") for host in ("a.example", "b.example", "c.example")] == [5, 0, 1]


@given(st.integers(0, 10_000), st.lists(st.floats(0, 1000), min_size=1, max_size=30))
def test_a_budget_is_split_whole_and_nobody_starves(pages, weights):
    parts = split(pages, dict(enumerate(weights)))
    assert sum(parts.values()) == pages
    assert min(parts.values()) >= (pages >= len(weights))
