import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlhouse.urls import normalize
from crawlhouse.web.politeness.robots import MAX_BYTES, Robots, product_token


def parse(text):
    return Robots.parse(text.encode() if isinstance(text, str) else text, "CrawlHouse")


def closed(robots, paths):
    return [path for path in paths.split() if not robots.allows(normalize("http://a.test" + path))]


@pytest.mark.parametrize(
    ("rules", "shut", "opened"),
    [
        ("Disallow:", "", "/ /a"),
        ("Disallow: /", "/ /a", "/robots.txt"),
        ("Disallow: /a\nAllow: /a/b", "/a /ab /a/c", "/A /a/b"),
        ("Disallow: /a\nAllow: /a", "", "/a"),
        ("Disallow: /*sort=\nDisallow: /shop/\nAllow: /shop/*/p=*/$", "/?sort=up /shop/a/p=2/x", "/shop/a/p=2/"),
        ("Disallow: *.gif$", "/a.gif /a.gif.gif", "/a.gif?x /a.gifs"),
        ("Disallow: /café\nDisallow: /%7ea%2fb", "/caf%c3%a9 /~a%2Fb", "/~a/b"),
        ("Disallow: /a%2A\nDisallow: /b%24\nDisallow: /c$d", "/a* /b$ /c$d", "/ab /b /c"),
        ("Disallow: /?a[]=\nDisallow: /b c", "/?a%5B%5D=1 /?a[]=1 /b%20c", "/b"),
        ("Disallow: /go?to=https://b\nDisallow: /*/x", "/go?to=https%3A%2F%2Fb /go?to=https://b /?a=/x", "/go"),
        ("dissallow /a # no colon\r  DISALLOW : /b\r\n<br>", "/a /b", "/c"),
    ],
)
def test_the_longest_matching_rule_decides(rules, shut, opened):
    assert closed(parse("User-agent: *\n" + rules), f"{shut} {opened}") == shut.split()


def test_our_own_groups_are_merged_and_replace_the_general_one():
    robots = parse(
        "Disallow: /z\nUser-agent: *\nDisallow: /a\nCrawl-delay: 9\nUser-agent: crawl\nDisallow: /b\n"
        "User-agent: crawlhouse/1.0\n\nSitemap: /s.xml\nUser-agent: other\nDisallow: /c\n"
        "User-agent: one, CRAWLHOUSE\nCrawl-delay: 86400\nDisallow: /d\nSitemap: /s.xml"
    )
    assert closed(robots, "/a /b /c /d /z") == ["/c", "/d"]
    assert robots.rules == "User-agent: *\nDisallow: /c\nDisallow: /d\nCrawl-delay: 86400\nSitemap: /s.xml\n"


def test_an_empty_file_or_an_empty_group_of_our_own_allows_all():
    assert closed(parse(""), "/") == closed(parse("User-agent: *\nDisallow: /\nUser-agent: crawlhouse"), "/") == []


@pytest.mark.parametrize(("value", "delay"), [("0.5", 0.5), ("10s", 10), ("9" * 400, 1e9), ("-1", None), ("nan", None)])
def test_crawl_delay_is_any_number_of_seconds(value, delay):
    assert parse(f"User-agent: *\nCrawl-delay: {value}").delay == delay


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_understood(codec):
    assert closed(parse("User-agent: *\nDisallow: /a".encode(codec)), "/a /b") == ["/a"]


def test_a_line_cut_by_the_size_limit_is_ignored():
    body = b"User-agent: *\nDisallow: /a\nDisallow: /".rjust(MAX_BYTES, b"\n")
    assert closed(parse(body), "/a /b") == ["/a"]


def test_many_wildcards_need_no_backtracking():
    assert parse("User-agent: *\nDisallow: /" + "*a" * 500 + "*b$").allows("http://a.test/" + "a" * 4000)


@pytest.mark.parametrize(
    "user_agent",
    ["MyBot", "mybot/1.0 (+https://a.test)", "Mozilla/5.0 (compatible; mybot/1.0)", "Mozilla/5.0 (X11) MyBot/2"],
)
def test_the_product_token_is_the_crawlers_own_name(user_agent):
    assert product_token(user_agent) == "mybot"


@settings(max_examples=300)
@given(st.text("ab/*", max_size=6), st.booleans(), st.text("ab/", max_size=6))
def test_wildcards_agree_with_a_regular_expression(pattern, anchored, path):
    end = "$" * anchored
    robots = parse(f"User-agent: *\nDisallow: /{pattern}{end}")
    assert robots.allows(f"http://a.test/{path}") == (not re.match(pattern.replace("*", ".*") + end, path))


KEYS = [b"User-agent: *", b"User-agent: crawlhouse", b"Allow: /", b"Disallow: /", b"Crawl-delay:", b"Sitemap:", b""]
values = st.lists(st.sampled_from([b"", b"%2a", b"\xc3\xa9", *(bytes([c]) for c in b"a/*$?%# 1.e:\0\xff")]), max_size=4)
files = st.lists(st.builds(lambda key, value: key + b"".join(value), st.sampled_from(KEYS), values)).map(b"\n".join)


@settings(max_examples=300)
@given(files | st.binary())
def test_the_stored_rules_are_clean_text_and_mean_the_same(body):
    robots = parse(b"User-agent: *\n" + body)
    again = parse(robots.rules)
    paths = "/ /a /a/ /aa /* /$ /é /?a /?/ /%25 /1 /%FF"
    assert (again.rules, again.delay, again.sitemaps) == (robots.rules, robots.delay, robots.sitemaps)
    assert closed(again, paths) == closed(robots, paths)
    assert "\0" not in robots.rules
