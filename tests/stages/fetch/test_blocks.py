"""Firewalls, blocks and closed sections."""

import itertools
import json

import pytest

from harness import Rig
from loopback import Response, article, text_file

DAY = 86400
FORBIDDEN = Response("No", 403)
CHALLENGE = Response("<p>One moment</p>", 202, {"x-amzn-waf-action": "challenge"})
PAGES = [f"/p{n}" for n in range(30)]

pytestmark = pytest.mark.usefixtures("no_brief_backoff")


@pytest.mark.parametrize("refusal", [FORBIDDEN, Response("Log in", 401), CHALLENGE], ids=["403", "401", "challenge"])
def test_a_block_is_backed_off_from_and_loses_no_page(serve, tmp_path, wait, refusal):
    served = itertools.count()
    good = {"/": article("home", PAGES), **{path: article(path) for path in PAGES}}
    site = serve(dict.fromkeys(good, lambda request: good[request.path] if next(served) < 5 else refusal))
    rig = Rig(tmp_path, [site.url()]).run()
    ((pages, queued, reason),) = rig.sql("SELECT pages, queued, reason FROM hosts")
    assert (pages, queued) == (5, 26)
    assert f"blocks the crawler: HTTP {refusal.status}" in reason
    assert len(site.pages_asked()) == 5 + 3 + 6  # the good ones, three refusals, and then the brief backoff
    site.routes = good | {"/robots.txt": FORBIDDEN}  # as on hosts that refuse every missing file
    wait(DAY)
    assert len(rig.run().texts()) == 31
    assert rig.sql("SELECT failing, failed FROM hosts") == [(False, 0)]


@pytest.mark.parametrize("refusal", [FORBIDDEN, Response("", 403, {"cf-mitigated": "challenge"})], ids=["403", "cf"])
def test_a_closed_section_is_no_block(serve, tmp_path, refusal):
    site = serve({"/": article("home", [*PAGES, "/open"]), "/open": article("open"), **dict.fromkeys(PAGES, refusal)})
    rig = Rig(tmp_path, [site.url()]).run()
    assert rig.texts().keys() == {site.url(), site.url("/open")}
    assert rig.sql("SELECT failing FROM hosts") == [(False,)]
    assert rig.column("SELECT url FROM fetches WHERE kind = 'probe'") == [site.url()] * 3
    assert sorted(set(site.pages_asked())) == sorted(["/", "/open", *PAGES])


def test_only_a_real_answer_replaces_the_policy_files(serve, tmp_path, wait):
    tdmrep = text_file(json.dumps([{"location": "/", "tdm-reservation": 1}]), "application/json")
    page = article("log in", footer="\n  Sitemap\n  Allow cookies\n  User agent: yours\n")
    answers = [CHALLENGE, FORBIDDEN, page, text_file("Access denied"), Response("", 404), text_file("")]
    policies = {"/robots.txt": text_file("User-agent: *\nDisallow: /staff"), "/.well-known/tdmrep.json": tdmrep}
    sites = [serve({"/": article("home", ["/staff"]), "/staff": article("staff"), **policies}) for _ in answers]
    rig = Rig(tmp_path, [site.url() for site in sites]).run()
    for site, answer in zip(sites, answers, strict=True):
        site.routes |= dict.fromkeys(policies, answer)
    rig.revisit_all()
    assert ["/staff" in site.pages_asked() for site in sites] == [False] * 4 + [True] * 2
    assert rig.column("SELECT url FROM changes WHERE reason = 'opt_outs'") == [sites[4].url()]
    wait(31 * DAY)  # a site may have dropped its robots.txt, and answer every path with a page
    rig.revisit_all()
    assert ["/staff" in site.pages_asked() for site in sites] == [False] + [True] * 5


def test_a_challenge_does_not_replace_a_page(serve, tmp_path):
    site = serve({"/": article("home", ["/a"]), "/a": article("a")})
    rig = Rig(tmp_path, [site.url()]).run()
    site.routes["/a"] = Response(article("please wait"), 202)
    assert rig.revisit_all().last_changes() == {}
    assert site.pages_asked().count("/a") == 2
    assert "challenge" in rig.why(site.url("/a"))


def test_retry_after_counts_only_where_it_has_a_meaning(serve, tmp_path):
    always = {"Retry-After": "86400"}
    site = serve({"/": Response(article("home", ["/no", "/next"]), headers=always), "/next": article("next")})
    site.routes["/no"] = Response("", 404, always)
    assert site.url("/next") in Rig(tmp_path, [site.url()]).run().texts()


def test_a_closed_section_is_no_block_where_no_page_has_worked_yet(serve, tmp_path):
    site = serve({"/": article("home"), "/open": article("open"), **dict.fromkeys(PAGES, FORBIDDEN)})
    rig = Rig(tmp_path, [*map(site.url, PAGES), site.url("/open")]).run()
    assert rig.texts().keys() == {site.url("/open")}


def test_a_rate_limit_that_comes_as_a_challenge_is_backed_off_from(serve, tmp_path):
    limited = Response("", 429, {"x-vercel-mitigated": "challenge"})
    site = serve({"/": article("home", PAGES[:2]), **dict.fromkeys(PAGES, limited)})
    assert Rig(tmp_path, [site.url()], scope__sitemaps=False).run().column("SELECT failures FROM hosts") == [2]
