import copy
import csv
import io
import shutil
from threading import Event
from urllib.parse import unquote

import pytest
from lxml import html

import shop
from console_rig import VIEWER
from crawlhouse.console.routes import changes
from crawlhouse.lake.lake import Lake
from crawlhouse.operations.purge import Target, purge
from crawlhouse.parsing.diff import Hunk
from crawlhouse.parsing.diff.side_by_side import side_by_side
from crawlhouse.query.records import RecordTable
from foreign_archives import SITE, imported, response, saved
from harness import Rig
from loopback import Server, article

RECORDS, CHANGES = "/crawls/test/records", "/crawls/test/changes"


@pytest.fixture(scope="module")
def traded(tmp_path_factory):
    site = Server(shop.opening_day())
    try:
        rig = Rig(tmp_path_factory.mktemp("lake"), [site.url()], **shop.SETTINGS)
        rig.site, rig.visits = site, shop.trade(rig, site)
        yield rig
    finally:
        site.stop()


@pytest.fixture
def rig(traded, console):
    """The console has its own copy of the lake, and a Viewer is logged in."""
    shutil.copytree(traded.lake.location, console.deployment.lake)
    console.log_in(VIEWER)
    return traded


def texts(answer, path):
    return [" ".join(each.text_content().split()) for each in html.fromstring(answer.text).xpath(path)]


def rows(answer):
    found = html.fromstring(answer.text).xpath("//tbody/tr")
    return [[" ".join(cell.text_content().split()) for cell in row] for row in found]


def follow(console, answer, label, row=0):
    return console.client.get(html.fromstring(answer.text).xpath(f"//a[.='{label}']/@href")[row])


def test_the_table_has_the_live_records_in_their_types(console, rig):
    answer = console.get(RECORDS)
    assert [row[1:4] for row in rows(answer)] == [["desk", "–", "–"], ["lamp", "17.25", "30"], [shop.FORMULA, "8", "–"]]
    assert texts(answer, "//*[@id='crawled']") == []


def test_fill_rates_are_those_of_the_live_records(console, rig):
    assert texts(console.get(RECORDS), "//div[@class='stat']/b") == ["100%", "66.7%", "33.3%"]


@pytest.mark.parametrize(
    ("query", "prices"),
    [
        ({"sort": "price"}, ["8", "17.25", "–"]),
        ({"sort": "price", "order": "desc"}, ["17.25", "8", "–"]),
        ({"sort": "price; DROP"}, ["–", "17.25", "8"]),
        ({"q": " CAFÉ "}, ["8"]),
        ({"q": "/p/lamp"}, ["17.25"]),
        ({"q": "price"}, []),
        ({"q": "'%"}, []),
    ],
)
def test_records_are_sorted_by_value_and_searched(console, rig, query, prices):
    assert [row[2] for row in rows(console.get(RECORDS, **query))] == prices


def test_a_long_table_does_not_wait_for_its_fill_rates(console, rig, monkeypatch):
    may_count, count = Event(), RecordTable.fill_rates
    monkeypatch.setattr(RecordTable, "fill_rates", lambda table: may_count.wait(60) and count(table))
    monkeypatch.setattr("crawlhouse.console.paging.PAGE_SIZE", 2)
    first = console.get(RECORDS)
    assert (len(rows(first)), "being counted" in first.text, "data-final" in first.text) == (2, True, False)
    may_count.set()
    last = follow(console, first, "Next")
    assert (len(rows(last)), "of 3 live records" in last.text, "data-final" in last.text) == (1, True, True)


def test_a_download_is_safe_in_a_spreadsheet(console, rig):
    answer = console.get(f"{RECORDS}/download", name="products")
    assert answer.content.startswith("\ufeffurl,".encode())
    assert int(answer.headers["content-length"]) == len(answer.content)
    assert [row[1:] for row in csv.reader(io.StringIO(answer.content.decode("utf-8-sig")))] == [
        ["name", "price", "sizes"],
        ["desk", "", ""],
        ["lamp", "17.25", "[30]"],
        [f"'{shop.FORMULA}", "8.0", ""],
    ]
    assert len(console.get(f"{RECORDS}/download", name="products", q="lamp").text.splitlines()) == 2
    saved_as = console.get(f"{RECORDS}/download", name="скидки").headers["content-disposition"]
    assert unquote(saved_as) == "attachment; filename*=utf-8''test-скидки.csv"


def test_a_history_charts_each_number(console, rig):
    answer = follow(console, console.get(RECORDS, q="lamp"), "History")
    assert [row[3] for row in rows(answer)] == ["17.25", "24", "19.5"]
    assert texts(answer, "//figcaption/small") == ["low 17.25, high 24, last 17.25"]
    assert texts(answer, "//mark") == ["17.25", "30", "24"]
    assert html.fromstring(answer.text).xpath("//circle/@cy") == ["66.67%", "0.0%", "100.0%"]


def test_a_history_follows_a_row_that_moves_in_its_listing(console, rig):
    listed = console.get(RECORDS, name="скидки")
    assert [row[2:4] for row in rows(follow(console, listed, "History", 1))] == [["lamp", "15"], ["lamp", "10"]]
    assert [row[2] for row in rows(follow(console, listed, "History"))] == ["rug", "The page did not have this record."]


def test_a_removed_page_keeps_its_history(console, rig):
    answer = console.get(f"{RECORDS}/history", name="products", url=rig.site.url("/p/sofa"))
    assert [row[2] for row in rows(answer)] == ["The page was removed (gone).", "sofa"]
    assert texts(answer, "//figcaption/small") == ["low 1200, high 1200, last –"]


def test_what_does_not_exist_is_named(console, rig):
    assert "no records called nosuch" in console.get(RECORDS, name="nosuch").text
    answer = console.get(f"{RECORDS}/history", name="products", url=rig.site.url("/p/lamp"), position=1)
    assert (answer.status_code, "no such record" in answer.text) == (400, True)
    assert console.get(f"{CHANGES}/99").status_code == 404


def test_a_saved_rule_that_no_batch_has_used_is_pointed_out(console, rig):
    rig.save(console.folder)
    assert texts(console.get(RECORDS), "//p[@class='notice warn']") == []
    (console.folder / "test.yaml").write_text(
        "name: test\nseeds: [http://a.test/]\nextract: {records: {posts: {fields: {title: h1}}}}\n"
    )
    assert "products, скидки, posts has not been used" in console.get(RECORDS).text


def test_a_value_that_is_not_of_its_fields_new_type_is_not_counted_as_filled(console, rig):
    log = Lake(console.deployment.lake).crawl("test").log
    definition = copy.deepcopy(log.read().definition)
    definition["extract"]["records"]["products"]["fields"]["name"]["type"] = "date"
    log.update("edit", lambda head: head.but(definition=definition), author="tester")
    answer = console.get(RECORDS)
    assert ({row[1] for row in rows(answer)}, texts(answer, "//div[@class='stat']/b")[0]) == ({"–"}, "0%")


def test_changes_are_listed_by_batch_and_by_reason(console, rig):
    listed = console.get(CHANGES)
    assert [row[2:] for row in rows(listed)][:2] == [["0", "1", "1"], ["0", "2", "0"]]
    last = follow(console, listed, f"Batch {rig.visits[2]}")
    assert [row[1:3] for row in rows(last)] == [["changed", "text"], ["removed", "gone"]]
    for query in ({"reason": "removed gone"}, {"q": "SOFA"}):
        assert [row[0] for row in rows(console.get(f"{CHANGES}/{rig.visits[2]}", **query))] == [rig.site.url("/p/sofa")]
    assert f"removed in batch {rig.visits[2]} (gone)" in follow(console, last, "Diff", 1).text


def test_any_two_versions_are_compared_in_either_order(console, rig):
    first, second, third = rig.visits
    lamp = rig.site.url("/p/lamp")
    for versions, prices in [
        ({}, ["24.0", "17.25"]),
        ({"new": second}, ["19.5", "24.0"]),
        ({"old": first, "new": third}, ["19.5", "17.25"]),
        ({"old": third, "new": first}, ["19.5", "17.25"]),
    ]:
        assert ["price", *prices] in rows(console.get(f"{CHANGES}/diff", url=lamp, **versions))
    answer = console.get(f"{CHANGES}/diff", url=lamp.removeprefix("http://"))
    assert (texts(answer, "//del")[-1], texts(answer, "//ins")[-1]) == ("week.", "day.")


def test_a_diff_of_imported_versions_gives_the_days_of_their_captures(console, tmp_path):
    captures = [response("/", article(topic), year) for year, topic in [(2011, "first"), (2014, "second")]]
    imported(Rig(console.deployment.lake, [f"{SITE}/"]), saved(tmp_path, *captures))
    heads = texts(console.get(f"{CHANGES}/diff", url=SITE), "(//thead)[1]//small")
    assert [head[:12] for head in heads] == ["fetched 2011", "fetched 2014"]


def test_one_version_is_not_called_the_only_or_the_last_one(console, rig):
    for batch in rig.visits[:2]:
        answer = console.get(f"{CHANGES}/diff", url=rig.site.url("/p/lamp"), old=batch, new=batch)
        assert texts(answer, "//p[@class='notice']") == [f"Both sides are the page as batch {batch} left it."]
    assert "only one version" in console.get(f"{CHANGES}/diff", url=rig.site.url("/p/desk")).text


def test_a_long_field_that_stays_leaves_room_for_the_one_that_changes():
    hunk = Hunk("records", "posts[0]", [(" ", "body: " + "word " * 1000), ("-", "likes: 1"), ("+", "likes: 2")])
    table = side_by_side([hunk], 1000)
    assert ([row.name for row in table.parts["records"][0][1]], table.is_cut) == (["body", "likes"], False)


def test_a_long_diff_says_that_it_is_cut(console, rig, monkeypatch):
    monkeypatch.setattr(changes, "MAX_DIFF_CHARACTERS", 700)
    answer = console.get(f"{CHANGES}/diff", url=rig.site.url("/p/sofa"))
    assert "too long" in answer.text
    assert 0 < len("".join(texts(answer, "//del"))) <= 700


@pytest.mark.parametrize(("typed", "error"), [("not a url", "not a url"), ("http://a.test/", "No version of")])
def test_a_url_with_no_version_is_refused_beside_its_field(console, rig, typed, error):
    answer = console.get(f"{CHANGES}/diff", url=typed)
    assert html.fromstring(answer.text).xpath("//input[@aria-invalid]/@value") == [typed]
    assert error in texts(answer, "//*[@id='url-error']")[0]


def test_nothing_of_a_purged_page_is_shown(console, rig):
    lamp, crawl = rig.site.url("/p/lamp"), Lake(console.deployment.lake).crawl("test")
    assert "17.25" in console.get(RECORDS).text
    purge(crawl, Target.typed("url", lamp, crawl), author="tester")
    assert texts(console.get(RECORDS), "//div[@class='stat']/b") == ["100%", "50%", "0%"]
    assert "17.25" not in console.get(RECORDS).text + console.get(f"{RECORDS}/history", name="products", url=lamp).text
    assert "was purged" in console.get(f"{CHANGES}/diff", url=lamp).text


def test_a_crawl_with_no_batch_has_both_tabs(console):
    (console.folder / "test.yaml").write_text("name: test\nseeds: [http://a.test/]\n")
    assert "no records yet" in console.get(RECORDS).text
    assert "No batch has added" in console.get(CHANGES).text
