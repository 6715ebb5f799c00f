"""The Records, Changes and Batches tabs inside a real Airflow."""

import pytest

import shop


@pytest.fixture(scope="module")
def rig(stored_crawl):
    rig = stored_crawl("prices", shop.opening_day(), **shop.SETTINGS)
    rig.visits = shop.trade(rig, rig.site)
    return rig


@pytest.fixture
def visitor(person, rig):
    person.open("/crawls/prices")
    return person


def test_records_are_sorted_downloaded_and_charted(visitor):
    visitor.follow("Records")
    visitor.follow("price")
    assert [row[1:3] for row in visitor.rows] == [[shop.FORMULA, "8"], ["lamp", "17.25"], ["desk", "–"]]
    assert "66.7%" in visitor.text

    with visitor.tab.expect_download() as download:
        visitor.console.get_by_role("link", name="Download all as CSV").click()
    assert download.value.suggested_filename == "prices-products.csv"
    assert "\"'=HYPERLINK" in download.value.path().read_text(encoding="utf-8-sig")

    visitor.follow("History", within=visitor.console.get_by_role("row", name="lamp"))
    points = visitor.console.get_by_role("img", name="price, over time").locator("circle").all()
    first, highest, lowest = (point.bounding_box()["y"] for point in points)
    assert highest < first < lowest


def test_a_batchs_change_leads_to_the_diff_of_any_two_versions(visitor, rig):
    visitor.follow("Changes")
    visitor.follow(f"Batch {rig.visits[2]}")
    visitor.follow("Diff", within=visitor.console.get_by_role("row", name="/p/lamp"))
    assert ["price", "24.0", "17.25"] in visitor.rows

    visitor.console.get_by_label("From").select_option(str(rig.visits[0]))
    visitor.click("Compare")
    assert ["price", "19.5", "17.25"] in visitor.rows


def test_no_table_scrolls_sideways_in_a_small_window(visitor):
    for tab in ("Records", "Changes", "Batches"):
        visitor.follow(tab)
        overflows = "all => all.map(each => each.scrollWidth - each.clientWidth)"
        assert visitor.console.locator("html, .tabs, .scroll").evaluate_all(overflows) == [0, 0, 0]
