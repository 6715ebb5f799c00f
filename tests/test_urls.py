import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlhouse.urls import MAX_URL_LENGTH, host_of, key_of, normalize, origin_of, path_of, site_of

BASE = "http://a.test/b/c?d=1"


@pytest.mark.parametrize(
    ("link", "normal"),
    [
        ("e", "http://a.test/b/e"),
        ("", BASE),
        ("#top", BASE),
        ("\n /x/../Map\t", "http://a.test/Map"),
        ("//b.test", "http://b.test/"),
        ("HTTPS://me:secret@B.Test.:443?", "https://b.test/"),
        ("http://b.test.:81/", "http://b.test:81/"),
        ("http://bücher.test/a b/café", "http://xn--bcher-kva.test/a%20b/caf%C3%A9"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://[0:0::1]:80/", "http://[::1]/"),
        ("/%61%7e/R%26D%2f%e4", "http://a.test/a~/R%26D%2F%E4"),
        ("/90%/%%34%31", "http://a.test/90%25/%2541"),
        ("/?z=1&utm_source=n&a=&&fbclid=x&PHPSESSID=1", "http://a.test/?z=1&a="),
        ("/?sid=7&gclid_like=1", "http://a.test/?sid=7&gclid_like=1"),
        ("/?sid=" + "0a" * 16, "http://a.test/"),
        ("/a;jsessionid=0A1B.node1?x=1", "http://a.test/a?x=1"),
        ("/a/b/..;jsessionid=1", "http://a.test/a/"),
        ("/\ud83d", "http://a.test/%EF%BF%BD"),
        ("/a#" + "x" * 5000, "http://a.test/a"),
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_a_link_gets_its_normal_form(link, normal):
    assert normalize(link, BASE) == normal


@pytest.mark.parametrize(
    "link", ["mailto:a@b.test", "javascript:go()", "ftp://a.test/", "http://[oops/x", "http://Tel:1 2", "http://./"]
)
def test_what_cannot_be_fetched_has_no_normal_form(link):
    assert normalize(link, BASE) is None


def test_only_an_absolute_link_does_without_a_good_base():
    assert normalize("/a") is normalize("a.test") is normalize("/a", "http://[") is None
    assert normalize("http://A.test", "http://[") == "http://a.test/"


def test_the_length_limit_holds_after_escaping():
    longest = "http://a.test/".ljust(MAX_URL_LENGTH, "x")
    assert normalize(longest) == longest
    assert normalize(longest + "x") is normalize("é" * 1000, BASE) is normalize("data:," + "A" * 2_000_000) is None


PIECES = [*"/\\.%?#&=;:@ '|^é\0aZ4~*(", "..", "%2e", "%34", "%2F", ";jsessionid=1", "utm_id=1", "xn--", ".test", "//"]
links = st.builds(
    lambda start, pieces: start + "".join(pieces),
    st.sampled_from(["", "/", "http://", "https://a.test", "http://a.test/", "http://1.2"]),
    st.lists(st.sampled_from(PIECES), max_size=8),
)


@settings(max_examples=500)
@given(links | st.text())
def test_the_normal_form_is_ascii_and_stays_as_it_is(link):
    if normal := normalize(link, BASE):
        assert normalize(normal) == normal == origin_of(normal) + path_of(normal)
        assert all(" " < character < "\x7f" and character != "#" for character in normal)


@settings(max_examples=500)
@given(links, links)
def test_the_fast_path_agrees_with_the_parser(link, base):
    assert normalize(link, base) == normalize(" " + link, base)  # only the parser strips a leading space


def test_the_parts_of_a_url():
    assert [part("https://a.test:8/b?c=/d") for part in (origin_of, host_of, path_of)] == [
        "https://a.test:8",
        "a.test",
        "/b?c=/d",
    ]
    assert (host_of("http://[::1]:8/"), origin_of("http://a/")) == ("[::1]", "http://a")


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("www.shop.example.co.uk", "example.co.uk"),
        ("docs.me.github.io", "me.github.io"),
        ("www.a.test", "a.test"),
        ("co.uk", "co.uk"),
        ("intranet", "intranet"),
        ("127.0.0.1", "127.0.0.1"),
        ("[::1]", "[::1]"),
    ],
)
def test_a_site_is_the_registered_domain(host, site):
    assert site_of(host) == site


@pytest.mark.parametrize("text", ["", BASE, "café"])
def test_a_key_is_the_same_in_duckdb(text):
    assert duckdb.connect().execute("SELECT md5_number_lower(?)", [text]).fetchone() == (key_of(text),)
