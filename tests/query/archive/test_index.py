import gzip

import pytest

from crawlhouse.lake.engine import Engine
from crawlhouse.query.archive.index import LINES_IN_A_BLOCK, index_blocks, surt

SESSION = "0123456789abcdef" * 2


@pytest.mark.parametrize(
    ("url", "key"),  # as pywb 2.10 computes them
    [
        ("https://example.org/", "org,example)/"),
        ("http://www2.example.org:8080/Docs/", "org,example:8080)/docs"),
        ("https://docs.www.example.org/a//b", "org,example,www,docs)/a/b"),
        ("http://127.0.0.2:81/", "2,0,0,127:81)/"),
        ("http://[::1]:81/a", "::1:81)/a"),
        ("https://a.org/caf%C3%A9%20au%2520lait%2C%23", "org,a)/caf%c3%a9%20au%20lait,%23"),
        ("https://a.org/a/b%2F..%2F.%2Fc", "org,a)/a/c"),
        ("https://a.org/list?page=2&a-b=1&a=%41&a", "org,a)/list?a&a=a&a-b=1&page=2"),
        (f"https://a.org/?sid={SESSION}&id=1", "org,a)/?id=1"),
        (f"https://a.org/(S({SESSION[:24]}))/shop.aspx", "org,a)/shop.aspx"),
        ("https://a.org/app#/route", "org,a)/app"),
    ],
)
def test_a_url_has_the_key_that_replay_tools_look_up(url, key):
    assert surt(url) == key


def test_the_lines_are_sorted_by_their_bytes_across_blocks(tmp_path):
    lines = [f'org,a)/{mark}{n} 2026 {{"url": "\\"{n}\\", x"}}\n' for n in range(700) for mark in ("", "#", "~", "%")]
    (path := tmp_path / "[lines]").write_text("".join(lines))
    with Engine() as engine:
        blocks = list(index_blocks(engine, path))
    assert b"".join(gzip.decompress(block) for _, block in blocks).decode() == "".join(sorted(lines))
    assert [first for first, _ in blocks] == [line.partition(" {")[0] for line in sorted(lines)[::LINES_IN_A_BLOCK]]
