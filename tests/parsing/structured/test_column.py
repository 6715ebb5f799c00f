import json
import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.metadata import read_metadata
from crawlhouse.parsing.structured.column import MAX_LENGTH
from crawlhouse.parsing.structured.microdata import MAX_DEPTH, MAX_TEXT
from crawlhouse.parsing.structured.paths import values_at
from crawlhouse.parsing.structured.stable import stable_hash
from harness import Rig
from loopback import article

DOCS = Path(__file__).parents[3] / "docs/structured-data.md"


def text_of(html):
    tree = parse_html(html.encode(), "text/html; charset=utf-8")
    return read_metadata(tree, "https://shop.test/lamps/7").structured_data


def data_of(html):
    text = text_of(html)
    assert duckdb.connect().execute("SELECT json_valid(?)", [pa.scalar(text).as_py()]).fetchone() == (True,)
    return json.loads(text, parse_constant=pytest.fail)


def script(block):
    return f'<script type="application/ld+json">{block if isinstance(block, str) else json.dumps(block)}</script>'


def item(inside, attributes=""):
    return f'<div itemscope itemtype="https://schema.org/Product" {attributes}>{inside}</div>'


def depth_of(value):
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if members is None else 1 + max(map(depth_of, members), default=0)


def test_a_page_without_any_has_null():
    assert (
        text_of(f"<meta name=description content=A><meta property=og:title content=' '>{item('')}{script({})}") is None
    )


def test_a_graphs_members_stand_beside_the_other_blocks_in_page_order():
    graph = {"@context": "https://schema.org", "@graph": [{"n": 1}, {"@graph": {"n": 2}}]}
    assert data_of(script(graph) + script([{"n": 3}])) == {"json_ld": [{"n": 1}, {"n": 2}, {"n": 3}]}


@pytest.mark.parametrize(
    ("block", "name"),
    [
        ('{"name": "a", "n": 1,};', "a"),
        ('{"name": "The 24" desk", "n": 1}', 'The 24" desk'),
        ('{"name": "<a href="https://a.test/">A</a>", "n": 1}', '<a href="https://a.test/">A</a>'),
        ('{"name": "a"\n  "n": 1}', "a"),
        ('{"name": "Q&amp;A &quot;x&quot; &#92; it&amp;#39;s &#xE9;", "n": 1}', 'Q&A "x" \\ it\'s é'),
        ('{"name": "/?a=1&copy=2&nosuch;", "n": 1}', "/?a=1&copy=2&nosuch;"),
        (r'{"name": "a\u0000b\ud800c \\u0000 \ud83d\ude00", "n": 1}', "abc \\u0000 😀"),
        ('{"name": [NaN, -Infinity, 1e999, 1.5], "n": 1}', [None, None, None, 1.5]),
    ],
)
def test_json_ld_is_mended(block, name):
    assert data_of(script(block)) == {"json_ld": [{"name": name, "n": 1}]}


def test_other_alphabets_stay_readable():
    assert "Lampe für 東京" in text_of(script({"name": "Lampe für 東京"}))


def test_microdata_has_the_shape_of_json_ld():
    inside = """
        <a itemprop="name" href="/x"> Desk <b>lamp</b>s</a> <a itemprop="url sameAs" href="?a=1">More</a>
        <img itemprop="image" src="a.png"><img itemprop="image" src="data:," data-src="//cdn.test/b.png">
        <div itemprop="description">One<p>two &amp;lt;</p>three<script>x()</script></div>
        <div itemprop="offers" itemscope itemtype="http://schema.org/Offer">
            <span itemprop="price" content="19.90">19,90 €</span>
            <time itemprop="validFrom" datetime="2024-03-05">x</time>
            <link itemprop="availability" href="https://schema.org/InStock"><data itemprop="sku" value="7">seven</data>
        </div>"""
    assert data_of(item(inside, "itemid=urn:lamp"))["microdata"] == [
        {
            "@type": "Product",
            "@id": "urn:lamp",
            "name": "Desk lamps",
            "url": "https://shop.test/lamps/7?a=1",
            "sameAs": "https://shop.test/lamps/7?a=1",
            "image": ["https://shop.test/lamps/a.png", "https://cdn.test/b.png"],
            "description": "One two &lt; three",
            "offers": {
                "@type": "Offer",
                "price": "19.90",
                "validFrom": "2024-03-05",
                "availability": "https://schema.org/InStock",
                "sku": "7",
            },
        }
    ]


def test_an_item_that_is_no_property_of_another_stands_alone():
    html = item("<b itemprop=name>A</b>" + item("<b itemprop=name>B</b>"), "itemprop=mainEntity")
    assert [each["name"] for each in data_of(html)["microdata"]] == ["A", "B"]


def test_itemref_is_followed_and_not_in_circles():
    html = (
        item("", "itemref='a b a missing'")
        + "<p id=a><b itemprop=name>Lamp</b><i itemscope><b itemprop=name>Other</b></i></p>"
        + "<p id=b itemprop=brand itemscope itemref=c><b itemprop=name>Acme</b></p>"
        + "<p id=c itemprop=owner itemscope itemref=b><b itemprop=name>Ann</b></p>"
    )
    assert data_of(html)["microdata"] == [
        {"@type": "Product", "name": "Lamp", "brand": {"name": "Acme", "owner": {"name": "Ann"}}},
        {"name": "Other"},
    ]


def test_opengraph():
    metas = """
        <meta property="og:title twitter:title" content="Q&amp;amp;A"><meta name="OG:type" content="product">
        <meta property="og:type" content="product"><meta property="og:image" content="/a.png">
        <meta property="article:tag" content="a"><meta property="article:tag" content="b">
        <meta property="product:price:amount" content="19.90"><meta name="twitter:card" content="summary">"""
    assert data_of(metas)["opengraph"] == {
        "og:title": "Q&A",
        "og:type": "product",
        "og:image": "https://shop.test/a.png",
        "article:tag": ["a", "b"],
        "product:price:amount": "19.90",
    }


PAST_A_LIMIT = {
    "large block": script({"name": "x" * MAX_LENGTH}),
    "deep block": script('{"a":' * 200 + "1" + "}" * 200),
    "deep items": item("<div itemprop=a itemscope><b itemprop=a>x</b>" * 200),
    "long text": item(f"<b itemprop=a>{'x' * (MAX_TEXT + 1)}</b>"),
    "nested text": item("<div itemprop=a>" * 400 + "word " * 15_000),
    "doubling references": item("", "itemref=n0")
    + "".join(f"<p id=n{n} itemprop='a b c' itemscope itemref=n{n + 1}><b itemprop=x>y</b></p>" for n in range(40)),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_passing_a_limit_is_marked_and_spares_the_rest(name):
    html = PAST_A_LIMIT[name] + script({"@type": "Product", "name": "Lamp"})
    data = data_of(html)
    assert data["truncated"] is True
    assert data["json_ld"][-1]["name"] == "Lamp"
    assert len(text_of(html)) <= MAX_LENGTH
    assert depth_of(data) <= MAX_DEPTH + 2


KEYWORDS = ["@type", "@id", "@graph", "@value", "@list"]
KEYS = st.sampled_from([*KEYWORDS, "name", "sku", "url", "offers", "price", "hasVariant", "isVariantOf", "brand"])
LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.sampled_from(["Product", "#a"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5))


@settings(max_examples=60, deadline=None)
@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=3))
def test_json_ld_of_any_shape_can_be_stored_searched_and_hashed(things):
    html = script([{"@type": "Product", **thing} for thing in things]) + "<meta property=og:title content=A>"
    data = json.loads(text_of(html).encode(), parse_constant=pytest.fail)
    for path in ("Product.offers.price", "Product.brand", "Product"):
        assert None not in values_at(data, path) + values_at(data, path, every=True)
    assert stable_hash(data) == stable_hash(data | {"json_ld": data.get("json_ld", [])[::-1]})


@pytest.mark.parametrize("text", [True, False])
def test_the_manuals_query_and_identical_pages_at_two_urls(serve, tmp_path, text):
    head = script({"@type": "Product", "name": "Lamp", "offers": {"price": 19.9}})
    page = article("lamp", head=head + "<meta property=og:image content=lamp.png>")
    site = serve({"/a/lamp": page, "/b/lamp": page})
    rig = Rig(tmp_path, [site.url(path) for path in site.routes], extract__text=text).run()
    (query,) = re.findall(r"```sql\n(.*?)```", DOCS.read_text(), re.DOTALL)
    assert rig.sql(query) == [(site.url(f"/{n}/lamp"), site.url(f"/{n}/lamp.png"), "Lamp", "19.9") for n in "ab"]
