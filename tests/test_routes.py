"""Routes in the fragment: their normal form, and all that takes such a URL apart."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds import read_seeds
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.traps import _filter_set, pattern_of
from crawlhouse.lake.head import Purge
from crawlhouse.lake.purges import Purged, digest_of
from crawlhouse.urls import DEFAULT_PARAMETERS, ParameterRules, normalize, normalize_with_route, path_of

APP = "https://a.org/app/"
ROUTED = ParameterRules(routes=True)


def definition(seeds=(APP,), **settings):
    return Definition.model_validate({"name": "app", "seeds": list(seeds), **settings})


@pytest.mark.parametrize(
    ("link", "ending"),
    [
        ("#/guide", "#/guide"),
        ("#!guide", "#!guide"),
        ("#/./guide/", "#/guide/"),
        ("#/", ""),
        ("#!", ""),
        ("#!/", ""),
        ("#section", ""),
        ("#/?id=intro", ""),
        ("#/?page=2", "#/?page=2"),
        ("#/guide?id=intro&tab=2&utm_source=x", "#/guide?tab=2"),
        ("#/guide#intro", "#/guide"),
        ("#/café au %7elait%2f%", "#/caf%C3%A9%20au%20~lait%2F%25"),
        ("?gclid=1&a=b#/guide;jsessionid=1", "?a=b#/guide;jsessionid=1"),
        ("#/" + "x" * 5000, ""),
    ],
    ids=lambda value: value[:30],
)
def test_the_normal_form_of_a_route(link, ending):
    assert normalize_with_route(link, f"{APP}#/other", ROUTED) == APP + ending
    assert "#" not in normalize(link, f"{APP}#/other")


@given(st.lists(st.sampled_from([*"/!?#&=.% \t\né\ud800`", "id=", "%69", "%2e", "%2F", "gclid=1", "a"])).map("".join))
def test_a_route_is_ascii_and_normalising_it_again_changes_nothing(fragment):
    url = normalize_with_route(f"#/{fragment}", APP, ROUTED)
    assert url.isascii()
    assert normalize_with_route(url, None, ROUTED) == url
    assert path_of(url) == "/app/"  # which is all that robots.txt and the server see


def test_rendering_leaves_the_stored_digest_of_the_parameter_rules_alone():
    rules = definition(render="auto", sites={"b.org": {"render": "never"}}).parameter_rules
    assert rules.digest == DEFAULT_PARAMETERS.digest
    assert repr(rules) == "ParameterRules(keep=(), drop=(), sites=())"


def test_a_seed_keeps_its_route_only_if_its_host_is_rendered():
    seeds = ["https://a.org/#/x", "www.a.org/#!y", "https://old.a.org/#/x", "https://b.org/#/x", "https://a.org/#top"]
    table = read_seeds(definition(seeds, sites={"a.org": {"render": "auto"}, "old.a.org": {"drop": [".ad"]}}))
    kept = ["https://a.org/#/x", "https://www.a.org/#!y", "https://old.a.org/", "https://b.org/", "https://a.org/"]
    assert [seed.url for seed in table.seeds] == kept


@pytest.mark.parametrize(
    ("render", "url", "reason"),
    [
        ("auto", f"{APP}#/guide.md", None),
        ("auto", f"{APP}#/photos/a.png?size=2", None),
        ("auto", "https://a.org/#/app/", "scope.stay_on"),
        ("auto", f"{APP}#/a?utm_source=x", "scope.drop_parameters"),
        ("never", f"{APP}#/a?b=c", "render"),
    ],
)
def test_the_scope_of_a_seed_with_a_route_is_that_of_its_bare_url(render, url, reason):
    crawl = definition([f"{APP}#/docs/start"], render=render, scope={"stay_on": "prefix"})
    (seed,) = read_seeds(crawl).seeds
    assert Scope(crawl, [seed]).skip_reason(url, "page", 1, 0, seed.url) == reason


def test_traps_tell_routes_apart():
    patterns = [pattern_of(APP + ending) for ending in ("", "#/app/help", "#/day/17?view=week")]
    assert patterns == ["/app/", "/app/#/app/help", "/app/#/day/*?view=*"]
    assert _filter_set(f"{APP}#/a?x=1&y=2") == _filter_set(f"{APP}#/a?y=2&x=1") != _filter_set(f"{APP}#/b?x=1&y=2")


def test_purging_a_route_unlinks_only_that_route():
    purged = Purged([Purge(level="url", digest=digest_of(f"{APP}#/a"), after_batch=1)])
    assert purged.unlink(f"[a]({APP}#/a?id=x) [b]({APP}#/b) [c]({APP})") == f"[a]() [b]({APP}#/b) [c]({APP})"
