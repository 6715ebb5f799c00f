import gzip
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlhouse.parsing.listings import stream
from crawlhouse.parsing.listings.xml_tags import Tag, tags_and_text
from crawlhouse.parsing.scan import scan
from crawlhouse.urls import normalize

SITE = "http://a.test"
MAY_DAY = datetime(2024, 5, 1, tzinfo=UTC).timestamp()
URLSET = f"<urlset><url><loc>{SITE}/é</loc><lastmod>2024-05-01</lastmod></url></urlset>"
PIECES = [
    *(f"<{slash}{name}>" for slash in ("", "/") for name in ("url", "loc", "item", "link", "guid", "image", "lastmod")),
    *("<![CDATA[", "]]>", "<!--", "-->", "<link href='", "'/>", "<entry xml:base='//[", "'>", "&#0;", "&#xD800;", "&"),
    *(f"{SITE}/", f"<url><loc>{SITE}/", f"<item><link>{SITE}/", "../", "%", "?", "#", "\n", "é", "0001-01-01T00:00+01"),
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def look(body, label="text/xml", expects=False):
    body = body.encode() if isinstance(body, str) else body
    return scan(f"{SITE}/maps/s", body, {"content-type": label}, "crawlhouse", expects)


def paths(found):
    return [target.removeprefix(SITE) for target in found.links.targets]


def urlset(count):
    return "<urlset>" + "".join(f"<url><loc>{SITE}/{n}/end</loc></url>" for n in range(count)) + "</urlset>"


@pytest.mark.parametrize(
    "body",
    [
        URLSET,
        "\n\n<?xml version='1.0'?><!-- <rss> -->" + URLSET,
        gzip.compress(URLSET.encode()),
        URLSET.encode("utf-8-sig"),
        URLSET.encode("utf-16-be"),
        gzip.compress(URLSET.encode("utf-16")),
        ("<?xml version='1.0' encoding='macintosh'?>" + URLSET).encode("mac-roman"),
        URLSET.replace("<", "<s:").replace("<s:/", "</s:"),
        URLSET.replace("<loc>", "<loc>\n <![CDATA[").replace("</loc>", "]]> </loc>"),
        URLSET.replace("<loc>", "").replace("</loc>", ""),
        URLSET.replace("<url>", "").replace("</url>", ""),
        URLSET.replace("é", "&eacute;").replace("</loc>", ""),
        URLSET.replace("<loc>", f"<i:image><i:loc>{SITE}/i</i:loc></i:image><video><loc>{SITE}/v</loc></video><loc>"),
    ],
    ids=range(13),
)
def test_a_sitemap_is_known_whatever_its_form_and_label(body):
    found = look(body, "text/html")
    assert (found.listing, found.format, found.warning) == ("sitemap", None, None)
    assert (paths(found), found.links.kinds, found.lastmods) == (["/%C3%A9"], ["entry"], [MAY_DAY])


@pytest.mark.parametrize("title", ["£5 off", "año", "Tromsø", "é", "“Þú”"])
def test_a_feed_that_claims_utf8_may_hold_windows_1252(title):
    item = f"<item><title>{title}</title><link>{SITE}/{{}}</link></item>".format
    body = b"<rss>" + item(1).encode() + item(2).encode("cp1252")
    assert look(body, "text/xml; charset=utf-8").links.anchors == [title, title]


def test_an_index_lists_sitemaps():
    found = look(f"<sitemapindex><sitemap><loc>{SITE}/1?a&copy=2&amp;b</loc><lastmod>0000-00-00</lastmod></sitemap>")
    assert (paths(found), found.links.kinds, found.lastmods) == (["/1?a&copy=2&b"], ["sitemap"], [None])


def test_a_new_lastmod_changes_the_links_hash():
    assert look(URLSET).links_hash != look(URLSET.replace("05-01", "05-02")).links_hash


def test_an_ill_formed_rss_feed_gives_its_items_and_no_enclosures():
    found = look(
        f"""<rss><channel><link>{SITE}/</link><item><title>Q & A at the caf&eacute;</title><description><br>
        </description>
        <enclosure url="{SITE}/a.bin"/><link>{SITE}/1</link><pubDate>Wed, 01 May 2024 00:00:00 GMT</pubDate>
        <item><guid>{SITE}/2</guid></item><item><guid isPermaLink="false">{SITE}/3</guid></item>"""
    )
    assert (found.listing, paths(found), found.lastmods) == ("feed", ["/1", "/2"], [MAY_DAY, None])
    assert found.links.anchors[0] == "Q & A at the café"


def test_an_atom_feed_gives_alternate_links_against_their_base():
    found = look(
        """<feed xml:base="/blog/"><link href="/"/><entry xml:base="2024/"><source><link href="/from"/></source>
        <link rel="enclosure" href="a.bin"/><link title="a > b" rel="alternate" href="one"/>
        <updated>2024-05-01T02:00:00+02:00</updated></entry><entry><link href='two'/></entry></feed>"""
    )
    assert (paths(found), found.lastmods) == (["/blog/2024/one", "/blog/two"], [MAY_DAY, None])


def test_rdf_is_a_feed_only_when_it_is_rss():
    rdf = f'<rdf:RDF xmlns="{{}}"><item rdf:about="{SITE}/1"><dc:date>2024-05-01</dc:date></item></rdf:RDF>'.format
    found = look(rdf("http://purl.org/rss/1.0/"))
    assert (paths(found), found.lastmods) == (["/1"], [MAY_DAY])
    assert look(rdf("http://xmlns.com/foaf/0.1/")).listing is None


def test_text_is_a_sitemap_when_expected_or_nothing_but_urls():
    urls = f"{SITE}/1\r\n\r\n {SITE}/2"
    for found in (look(urls, "text/plain"), look(gzip.compress(urls.encode())), look(f"Ours:\n{urls}", expects=True)):
        assert (found.listing, paths(found)) == ("sitemap", ["/1", "/2"])
    assert look(f"{urls} is the best", "text/plain").format == "text"


def test_an_expected_listing_may_follow_a_warning_but_is_never_a_page():
    assert paths(look("<br><b>Warning</b>: no such index" + URLSET, expects=True)) == ["/%C3%A9"]
    assert look("<html><body><feed>Not found</feed>", "text/html", expects=True).format == "html"


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    found = look(
        f'<!DOCTYPE urlset [<!ENTITY a "lol"><!ENTITY b SYSTEM "{secret.as_uri()}">]>'
        f"<urlset><url><loc>{SITE}/&a;&b;</loc></url></urlset>"
    )
    assert paths(found) == ["/&a;&b;"]


@pytest.mark.parametrize("count", [50_000, 50_001])
def test_entries_up_to_the_limit_are_kept(count):
    found = look("".join(f"{SITE}/{n}\n" for n in range(count)))
    assert len(found.links) == len(found.lastmods) == 50_000
    assert ("50,000 entries" in (found.warning or "")) == (count > 50_000)


@pytest.mark.parametrize("text", [urlset(3000), "".join(f"{SITE}/{n}/end\n" for n in range(6000))], ids=["xml", "text"])
def test_a_cut_keeps_the_whole_entries_before_it(text, monkeypatch):
    packed = gzip.compress(text.encode())
    damaged = look(packed[: len(packed) // 2])
    monkeypatch.setattr(stream, "MAX_BYTES", 100_000)
    for found, cause in ((damaged, "gzip"), (look(packed), "larger")):
        assert cause in found.warning
        assert len(found.links) > 1000
        assert paths(found) == [f"/{n}/end" for n in range(len(found.links))]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["<urlset>", "<rss>", "<feed>", ""]), SOUP, st.binary(max_size=8), st.booleans(), st.booleans())
def test_any_listing_gives_distinct_normal_urls(root, soup, noise, is_packed, expects):
    body = (root + soup).encode() + noise + soup.encode()
    found = look(gzip.compress(body)[: len(body)] if is_packed else body, expects=expects)
    targets = found.links.targets
    assert [normalize(target) for target in dict.fromkeys(targets)] == targets
    assert len(found.lastmods) == (len(targets) if found.listing else 0)


@settings(derandomize=True, deadline=None)
@given(SOUP, st.integers(1, 9))
def test_where_chunks_end_makes_no_difference(soup, size):
    def tokens(chunks):
        found = tags_and_text(chunks, {b"url", b"loc", b"link"})
        return b"".join(repr(token).encode() if isinstance(token, Tag) else token for token in found)

    data = soup.encode() + b"-->]]></url>"
    assert tokens(data[start : start + size] for start in range(0, len(data), size)) == tokens([data])
