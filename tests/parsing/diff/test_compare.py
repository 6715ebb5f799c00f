import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.parsing.diff import compare
from crawlhouse.parsing.diff.excerpts import MAX_LINE_LENGTH, excerpt
from crawlhouse.parsing.diff.matching import PatienceMatcher


def shown(old, new):
    return {(hunk.part, hunk.place): ["".join(line) for line in hunk.lines] for hunk in compare(old, new)}


def short(old, new):
    return ["".join(line) for hunk in compare(old, new) for line in excerpt(hunk)]


def listing(*rows):
    fields = (json.dumps({"name": name, "price": price}) for name, price in rows)
    return {"records": [{"name": "lamps", "position": n, "fields": each} for n, each in enumerate(fields)]}


def edits(old, new):
    """Checks that the diff turns the one into the other, and gives its size."""
    codes = PatienceMatcher(old, new).get_opcodes()
    assert [item for tag, i, k, j, m in codes for item in (old[i:k] if tag == "equal" else new[j:m])] == new
    assert [item for _, i, k, _, _ in codes for item in old[i:k]] == old
    return sum(k - i + m - j for tag, i, k, j, m in codes if tag != "equal")


@given(st.integers(), st.sampled_from([2, 20, 300]), st.integers(0, 300), st.integers(0, 300))
def test_any_diff_is_correct(seed, kinds, old_size, new_size):
    pick = random.Random(seed).randrange
    edits(*([str(pick(kinds)) for _ in range(size)] for size in (old_size, new_size)))


def test_long_texts_get_a_short_diff():
    old = [line for n in range(30_000) for line in (f"line {n}", "")]
    assert edits(old, [f"new {n}" if n % 4 == 0 else line for n, line in enumerate(old)]) == 30_000
    repeated = ["a", "b"] * 30_000
    assert edits(["x", *repeated, "y"], ["z", *repeated, "w"]) == 4


def test_text_has_line_ranges_and_markdown_shows_only_alone():
    old = {"text": "\n".join("abcdefghij"), "markdown": "[a](/1)", "title": "Old", "opt_outs": []}
    new = {"text": "\n".join("abcdEfghij"), "markdown": "[a](/2)", "title": "New", "opt_outs": ["noai"]}
    assert shown(old, new) == {
        ("text", "-2,7 +2,7"): [" b", " c", " d", "-e", "+E", " f", " g", " h"],
        ("metadata", ""): ['-title: "Old"', '+title: "New"', '+opt_outs: ["noai"]'],
    }
    assert shown(old, old | {"markdown": "[a](/2)"}) == {("markdown", "-1,1 +1,1"): ["-[a](/1)", "+[a](/2)"]}
    assert shown({"text": "a"}, None) == {("text", "-1,1 +0,0"): ["-a"]}
    assert shown(old, old) == {}


def test_an_inserted_row_changes_no_other():
    old = listing(("A", 1), ("B", 2), ("C", 3), ("D", 9))
    assert shown(old, listing(("N", 9), ("A", 1), ("B", 2), ("C", 3))) == {
        ("records", "lamps[3]"): ['-name: "D"', "-price: 9"],
        ("records", "lamps[0]"): ['+name: "N"', "+price: 9"],
    }
    assert short(old, listing(("N", 0), ("A", 1), ("B", 2.5), ("C", 3), ("D", 9))) == [
        *(' name: "B"', "-price: 2", "+price: 2.5"),
        *('+name: "N"', "+price: 0"),
    ]


def test_a_pages_one_record_is_compared_whatever_changed_and_a_new_order_is_said():
    assert short(listing(("A", 1)), listing(("B", 2))) == ['-name: "A"', '+name: "B"', "-price: 1", "+price: 2"]
    assert "another order" in short(listing(("A", 1), ("B", 2)), listing(("B", 2), ("A", 1)))[0]


def test_structured_data_shows_a_price_and_no_counter():
    def version(price, views):
        product = {"@type": "Product", "name": "Lamp", "viewCount": views, "offers": {"price": price}}
        return {"structured_data": json.dumps({"json_ld": [product]})}

    assert shown(version(5, 1), version(5, 2)) == {}
    assert short(version(5, 1), version(6, 2)) == ['-Product.offers.price: "5"', '+Product.offers.price: "6"']


@pytest.mark.parametrize("column", ["text", "description"])
@pytest.mark.parametrize(("filler", "old", "new"), [("word ", "thirty ", "seven "), ("文字", "三十", "七")])
def test_an_excerpt_finds_the_change_deep_in_a_paragraph(column, filler, old, new):
    removed, added = short(*({column: filler * 500 + word + filler * 500} for word in (old, new)))
    assert old in removed
    assert new in added
    assert max(len(removed), len(added)) < MAX_LINE_LENGTH
