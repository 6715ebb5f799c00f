import json

import pytest

from crawlhouse.parsing.scan import scan
from crawlhouse.web.politeness.robots import Robots
from crawlhouse.web.politeness.tdmrep import is_reserved, parse_tdmrep

SITE = "http://a.test"


@pytest.mark.parametrize(
    ("headers", "meta", "opt_outs", "tdm_allowed"),
    [
        ({}, ("robots", "noimageai"), (), False),
        ({}, ("ROBOTS", "index, NoAI"), ("noai",), False),
        ({"x-robots-tag": "other: noindex, noai"}, None, (), False),
        ({"x-robots-tag": "other: noindex, crawlhouse: nofollow, noai"}, None, ("noai",), False),
        (
            {"tdm-reservation": "1", "content-signal": "search=yes, ai-train=no"},
            None,
            ("content-signal", "tdmrep"),
            False,
        ),
        ({"content-signal": "ai-train=yes, ai-input=no", "tdm-reservation": "0"}, None, (), True),
        ({"content-usage": "train-ai=n"}, None, ("content-signal",), False),
        ({"tdm-reservation": "1"}, ("tdm-reservation", "0"), (), True),
        ({"tdm-reservation": "0"}, ("tdm-reservation", "1"), ("tdmrep",), False),
    ],
)
def test_a_page_opts_out_in_headers_and_meta_tags(headers, meta, opt_outs, tdm_allowed):
    head = '<meta name="{}" content="{}">'.format(*meta) if meta else ""
    found = scan(SITE + "/", f"<html>{head}<p>Hello".encode(), headers, "crawlhouse")
    assert (found.opt_outs, found.tdm_allowed) == (opt_outs, tdm_allowed)


@pytest.mark.parametrize(
    ("text", "opted_out"),
    [
        ("User-agent: *\nContent-Signal: search=yes,ai-train=no\nContent-Signal: /open/ ai-train=yes", ["/", "/a.pdf"]),
        ("User-agent: *\nContent-Signal: /*.pdf$ ai-train=no\nContent-Signal: ai-input=no", ["/a.pdf"]),
        ("User-agent: *\nContent-Signal: ai-train=no\nAllow: /\nUser-agent: crawlhouse\nAllow: /", []),
        ("User-agent: other\nContent-Signal: ai-train=no", []),
        ("Content-Usage: /open train-ai=n", ["/open/1"]),
    ],
)
def test_content_signals_of_the_group_that_applies_survive_storing(text, opted_out):
    first = Robots.parse(text.encode(), "crawlhouse")
    for robots in (first, Robots.parse(first.rules.encode(), "crawlhouse")):
        assert [path for path in ("/", "/a.pdf", "/open/1") if robots.opts_out(SITE + path)] == opted_out
        assert robots.allows(SITE + "/a.pdf")


def test_the_first_matching_tdmrep_rule_decides():
    stated = {"/free/*.pdf$": 1, "/free/": 0, "/free/late": 1, "/caf\u00e9\n/": 0, "/odd": 2, "/": 1}
    rules = parse_tdmrep(json.dumps([{"location": key, "tdm-reservation": stated[key]} for key in stated]).encode())
    paths = ["/free/a.pdf", "/free/a", "/free/late", "/odd"]
    assert [path for path in paths if is_reserved(rules, SITE + path)] == ["/free/a.pdf", "/odd"]


@pytest.mark.parametrize("body", [b"", b"<html>", b"\xff", b"{}", b'[1, {"location": 1}]', b"[" * 9999], ids=range(6))
def test_an_invalid_tdmrep_file_reserves_nothing(body):
    assert parse_tdmrep(body) == ("" if body.endswith((b"}", b"]")) else None)  # what is no JSON is no answer
    assert not is_reserved("", SITE + "/")
