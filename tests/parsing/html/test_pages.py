import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.formats import detect
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.scan import scan

SITE = "http://a.test"
PROSE = "<p>The harbour board met on a wet evening and agreed to mend the old sea wall before winter.</p>"
ARTICLE = '<meta property="og:type" content="article">'


def look(html, header="", path="/"):
    return scan(SITE + path, html.encode(), {"content-type": "text/html", "x-robots-tag": header}, "crawlhouse")


def read(html):
    return read_document(SITE + "/", html.encode(), "text/html", ReadOptions())


def test_links_are_distinct_and_resolved_against_the_first_base():
    links = look(
        '<base href="/w/"><base href="/no/"><a href=x rel=nofollow><img alt=Ex></a><a href="x#y">2</a>'
        "<a href='http://[oops'>3</a><button onclick=\"location.href='/js'\"></button><iframe src=/i></iframe>"
    ).links
    assert links.targets == [f"{SITE}/w/x", f"{SITE}/js", f"{SITE}/i"]
    assert (links.kinds, links.anchors[0], links.nofollow[0]) == (["anchor", "script", "iframe"], "Ex", False)


@pytest.mark.parametrize(
    ("header", "noindex"),
    [("NONE", True), ("other: noindex", False), ("crawlhouse: noindex", True), ("max-image-preview: none", False)],
)
def test_robots_header(header, noindex):
    assert look(PROSE, header).noindex is noindex


def test_only_a_prompt_refresh_outside_noscript_redirects():
    meta = '<meta http-equiv=refresh content="{};url=/new">'.format
    pages = [meta(0), meta(600), f"<noscript>{meta(0)}</noscript>"]
    assert [look(page).refresh_to for page in pages] == [f"{SITE}/new", None, None]


def test_the_fingerprint_ignores_dates_and_echoes_but_no_other_number():
    may = look("Monday 5 May 2031, 9:30 pm: nothing at /c?d=1 on 2031-05-05", path="/c?d=1")
    june = look("Friday 20 June 2032, 11:00 am: nothing at /c?d=2 on 2032-06-20", path="/c?d=2")
    assert may.fingerprint == june.fingerprint
    assert look("Item 17", path="/17").fingerprint != look("Item 18", path="/18").fingerprint


@pytest.mark.parametrize(
    ("body", "label", "expected"),
    [(b"<html>", "image/png", "html"), (b"%PDF-1", "text/html", "pdf"), (b"hi", None, "text"), (b"<rss>", None, None)],
)
def test_content_decides_the_format(body, label, expected):
    assert detect(body, label) == expected


@pytest.mark.parametrize(
    ("word", "codec", "head", "label"),
    [
        ("圖書館", "gbk", "<meta charset=gb2312>", "text/html"),
        ("“año”", "cp1252", "", "text/html; charset=latin1"),
        ("Grüße", "utf-8-sig", "", "text/html; charset=latin1"),
        ("Grüße", "utf-8-sig", "", "text/plain"),
        ("perché", "utf-8", "", "text/html; charset=utf-9"),
        ("łódź", "iso8859_2", '<?xml version="1.0" encoding="ISO-8859-2"?>', "text/html"),
    ],
)
def test_charsets(word, codec, head, label):
    assert read_document(SITE + "/", (head + word).encode(codec), label, ReadOptions()).text == word


def test_a_manual_keeps_its_shape_and_loses_its_chrome():
    assert read(
        "<nav>Menu</nav><h2>Use</h2><ul><li><a href=a>a_b</a><ol><li>c</ol></ul><pre>if x:\n    y()</pre>"
        '<table><tr><th colspan="2">k<tr><td>1<td>2</table><footer>Foot</footer>'
    ).text == ("## Use\n\n- a_b\n  1. c\n\n```\nif x:\n    y()\n```\n\n| k |  |\n| --- | --- |\n| 1 | 2 |")


def test_shells_and_framesets():
    assert read("<div id=root></div><script src=a.js></script>").is_shell
    assert not read(f"{PROSE}<script src=a.js></script>").is_shell
    assert read("<frameset><frame src=l></frameset>").frames == [f"{SITE}/l"]


PIECES = st.sampled_from(
    [
        *(f"<{tag}>" for tag in ("table", "td colspan=4000000000", "tr", "pre", "li", "br", "nav", "a href=x", "h1")),
        *(ARTICLE, PROSE * 4, "<div>" * 600, "\0", "&#xd800;", "<frameset>", "<script>", "<meta name=date content=0>"),
    ]
).map(str.encode)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(PIECES | st.binary(max_size=8), max_size=20), st.sampled_from(["text/html", "text/plain", None]))
def test_any_bytes_give_clean_text(pieces, label):
    body = b"".join(pieces)
    page = read_document(SITE + "/", body, label, ReadOptions())
    anchors = scan(SITE + "/", body, {"content-type": label or ""}, "crawlhouse").links.anchors
    assert b"\0" not in "".join([page.text, page.title or "", *anchors]).encode()


@pytest.mark.parametrize(
    ("charset", "text", "query"),
    [
        ("latin1", "é€日", "%E9%80%26%2326085%3B"),
        ("shift_jis", "日本", "%93%FA%96{"),
        ("koi8-r", "я", "%D1"),
        ("gbk", "日", "%C8%D5"),
        ("utf-8", "é", "%C3%A9"),
    ],
)
def test_a_query_is_in_the_charset_of_its_page_and_a_path_in_utf8(charset, text, query):
    body = f'<a href="/é?q={text}#é">'.encode("ascii", "xmlcharrefreplace")
    found = scan(SITE + "/", body, {"content-type": f"text/html; charset={charset}"}, "crawlhouse")
    assert found.links.targets == [f"{SITE}/%C3%A9?q={query}"]
