import json

import pytest

from crawlhouse.config.records import RecordRule
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.files.limits import Unreadable
from crawlhouse.parsing.formats import detect
from crawlhouse.parsing.reading import ReadOptions, RecordSource
from crawlhouse.parsing.records.fields import read_fields

URL = "http://a.test/shop/lamp"


def collect(body, content_type="text/html", **rule):
    body = body.encode() if isinstance(body, str) else body
    row = read_document(URL, body, content_type, ReadOptions())
    source = RecordSource(URL, detect(body, content_type), row.language, None, row.structured_data)
    return read_fields("things", RecordRule.model_validate(rule), source, body, content_type)


def records(*arguments, **rule):
    return [json.loads(record.fields) for record in collect(*arguments, **rule).records]


def field(html, rule):
    return next((record["value"] for record in records(html, fields={"value": rule})), None)


@pytest.mark.parametrize(
    ("html", "rule", "value"),
    [
        ("<h1>Brass <b>la</b>mp<br>XL<script>x()</script></h1><h1>Other</h1>", "h1", "Brass lamp XL"),
        ("<ul><li>a<li>b</ul>", "ul", "a b"),
        ("<ul><li>a<li> <li>b</ul>", {"css": "li", "all": True}, ["a", "b"]),
        ("<i>1</i><i>x</i>", {"css": "i", "all": True, "type": "integer"}, [1, None]),
        ("<p></p><p>second</p>", "p", None),
        ('<meta name=sku content="A 1">', "meta[name=sku]", "A 1"),
        ('<p data-ID=" 7 ">', {"css": "p", "attribute": "data-ID", "type": "integer"}, 7),
        ('<base href="/b/"><a href="c?d=é">Words</a>', {"css": "a", "type": "url"}, "http://a.test/b/c?d=%C3%A9"),
        ('<meta content="/a.png">', {"css": "meta", "type": "url"}, "http://a.test/a.png"),
        ('<html lang=de><meta content="4.667">', {"css": "meta", "type": "number"}, None),
        ("<input checked>", {"css": "input", "attribute": "checked", "type": "boolean"}, True),
        ("<a>Words</a>", {"css": "a", "type": "url"}, None),
        ('<time datetime="2024-03-05">yesterday</time>', {"css": "time", "type": "date"}, "2024-03-05"),
        ("<p>a\x00b\ud800</p>".encode(errors="replace"), "p", "ab?"),
    ],
)
def test_a_selector_gives_what_the_element_says(html, rule, value):
    assert field(html, rule) == value


@pytest.mark.parametrize(
    ("html", "price"),
    [
        ("<del>120</del> <ins>100</ins>", None),
        ("<del>120</del><ins>100</ins>", None),
        ("$19<sup>99</sup>", 19.99),
        ("1.299\n<span class=price-cents>99</span> €", 1299.99),
        ("$1,299<sup>99</sup>", 1299.99),
        ("10<sup>12</sup>", None),
        ("$49<span class='text-center discount-percent'>12</span>", None),
        ("19€<sup>99</sup>", 19.99),
        ("<span>$</span><span>19<span>.</span></span><span>99</span>", 19.99),
        ("<span class=offscreen>$19.99</span><span>$19.99</span>", 19.99),
    ],
)
def test_the_digits_of_two_elements_are_one_number_only_as_a_price_and_its_cents(html, price):
    assert field(f"<p>{html}</p>", {"css": "p", "type": "number"}) == price


def test_the_pages_language_or_the_rules_locale_settles_a_separator():
    fields = {"price": {"css": "p", "type": "number"}}
    assert records("<html lang=de-AT><p>€ 1.299</p>", fields=fields, locale="de") == [{"price": 1299}]
    assert records("<html lang=de><p>1.299 €</p>", fields=fields) == [{"price": 1299}]
    assert records("<html lang=x-unknown><p>1.299 €</p>", fields=fields) == []


def test_each_match_is_a_record_and_gaps_are_counted():
    head = '<meta property="og:site_name" content="Lamps">'
    cards = "<a class=c href=1><b>A</b><i>$5</i></a><a class=c href=2><i>ask</i></a><a class=c href=3><b>C</b></a>"
    fields = {"name": "b", "price": {"css": "i", "type": "number"}}
    found = collect(cards, each=".c", fields=fields)
    assert [(record.position, json.loads(record.fields)) for record in found.records] == [
        (0, {"name": "A", "price": 5}),
        (1, {"name": "C", "price": None}),
    ]
    assert [(count.filled, count.invalid) for count in found.counts.values()] == [(2, 0), (1, 1)]
    own = {"link": {"attribute": "href", "type": "url"}, "all": ":scope", "shop": {"data": "og:site_name"}}
    assert records(head + cards, each=".c", fields=own)[0] == {
        "link": "http://a.test/shop/1",
        "all": "A$5",
        "shop": "Lamps",
    }


def test_json_paths_read_within_each_item():
    items = [{"id": 1, "tags": ["a", "b"], "stock": {"count": "12"}, "at": "/1"}, {"id": "x", "tags": "[c"}, "[", None]
    fields = {
        "id": {"json": "$.id", "type": "integer"},
        "tags": {"json": "$.tags", "all": True},
        "stock": {"json": "$.stock.count", "type": "integer"},
        "link": {"json": "$.at", "type": "url"},
    }
    assert records(json.dumps({"items": items}), "application/vnd.api+json", each="$.items[*]", fields=fields) == [
        {"id": 1, "tags": ["a", "b"], "stock": 12, "link": "http://a.test/1"},
        {"id": None, "tags": ["[c"], "stock": None, "link": None},
    ]
    assert records('["{", "b"]', "text/json", each="$[*]", fields={"word": {"json": "$"}}) == [
        {"word": "{"},
        {"word": "b"},
    ]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ('name,unit price\n"Lamp, grün","1,299.50"\n\nPot,3\n'.encode(), "text/csv"),
        ("\ufeffname;unit price\r\nLamp, grün;1.299,50\r\nPot;3\r\n".encode(), "application/vnd.ms-excel"),
        ("sep=;\r\nname;unit price\r\nLamp, grün;1299,5\r\nPot;3".encode("cp1252"), "text/csv; charset=latin1"),
        ("name\tunit price\rLamp, grün\t1299.5\rPot\t3\r".encode("utf-16"), "text/tab-separated-values"),
    ],
)
def test_a_csv_file_gives_the_same_records_however_it_was_saved(body, content_type):
    fields = {"name": {"json": "$.name"}, "price": {"json": "$['unit price']", "type": "number"}}
    assert records(body, content_type, fields=fields) == [
        {"name": "Lamp, grün", "price": 1299.5},
        {"name": "Pot", "price": 3},
    ]
    assert read_document(URL, body, content_type, ReadOptions()).text.startswith("| name | unit price |\n| --- |")


def test_csv_rows_are_never_read_out_of_their_columns():
    fields = {"name": {"json": "$.name"}, "price": {"json": "$.price", "type": "number"}}
    found = collect("Our list\n# in euros, net\nname,price\nLamp,1,299.00\nPot,3,\nPan,4", "text/csv", fields=fields)
    assert [json.loads(each.fields)["price"] for each in found.records] == [3, 4]
    assert found.counts["price"].invalid == 1
    tsv = 'name\tprice\n"Best lamp\t2,5\n"a ""b"""\t1,799\nC 12"\t7'
    assert [tuple(each.values()) for each in records(tsv, "text/tab-separated-values", fields=fields)] == [
        *(('"Best lamp', 2.5), ('a "b"', None), ('C 12"', 7))
    ]
    assert records("name;size, cm, total;price\nPot;1;3\n", "text/csv", fields=fields) == [{"name": "Pot", "price": 3}]
    assert records("name\nPot\nPan; large\n", "text/csv", fields=fields)[1]["name"] == "Pan; large"


def test_json_is_utf_8_and_its_numbers_stay_as_written_in_a_text():
    body = '{"items": [{"a": "Käse <meta charset=latin1>"}, {"a": 1.10}]}'
    found = records(body, "application/json", each="$.items", fields={"a": {"json": "$.a"}})
    assert found == [{"a": "Käse <meta charset=latin1>"}, {"a": "1.10"}]


def test_json_is_stored_readably():
    row = read_document(URL, rb'{"a":["gr\u00fcn",12345678901234567890,"\ud800"]}', "application/json", ReadOptions())
    assert row.text == '{\n  "a": [\n    "grün",\n    12345678901234567890,\n    ""\n  ]\n}'


@pytest.mark.parametrize(
    ("body", "content_type", "reason"),
    [
        (b'{"a": ', "application/json", "not valid JSON"),
        (b"[" * 200_000, "application/json", "not valid JSON"),
        (b'a,b\n1,"2\n3,4', "text/csv", "not valid CSV after row 1"),
    ],
    ids=["cut", "deep", "unclosed"],
)
def test_broken_data_is_unreadable_and_not_guessed_at(body, content_type, reason):
    with pytest.raises(Unreadable, match=reason):
        read_document(URL, body, content_type, ReadOptions())
