"""How a text is cut into chunks. tests/parsing/html/test_page_chunks.py has what only a page can show."""

import json
import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.text.chunks import chunks_of, excerpts_of
from crawlhouse.parsing.text.passages import PassageKind, paragraphs_in, passages_in
from loopback import paragraphs
from sample_documents import pdf

URL = "http://a.test/notes"


def cut(text, size=200, url=URL):
    return chunks_of(url, excerpts_of(text, passages_in(text, is_markdown=True), size))


def texts(text, size=200):
    return [chunk.text for chunk in cut(text, size)]


def read(body, content_type="text/plain", url=URL, size=200):
    return read_document(url, body, content_type, ReadOptions(chunk_size=size)).chunks


def test_each_section_has_its_headings_and_its_own_chunk():
    text = "Before.\n\n# Boats\n\n## Oars ##\n\nWooden.\n\n### C#\n\nSharp.\n\n## Sails\n\nCanvas."
    assert [(chunk.position, chunk.headings, chunk.text) for chunk in cut(text)] == [
        (0, [], "Before."),
        (1, ["Boats", "Oars"], "## Oars ##\n\nWooden."),
        (2, ["Boats", "Oars", "C#"], "### C#\n\nSharp."),
        (3, ["Boats", "Sails"], "## Sails\n\nCanvas."),
    ]


def test_a_heading_with_nothing_under_it_opens_the_next_section_or_ends_the_page():
    assert texts("## New\n\n## Oars\n\nWooden.\n\n## Later\n\n## Last") == [
        "## New\n\n## Oars\n\nWooden.",
        "## Later\n\n## Last",
    ]


def test_a_heading_that_has_no_room_beside_a_listing_is_only_in_headings():
    fence = "```\n" + "row()\n" * 32 + "```"
    assert [(chunk.headings, chunk.text) for chunk in cut(f"## Rowing\n\n{fence}")] == [(["Rowing"], fence)]


@pytest.mark.parametrize("line", ["```sh\n\n# a\n\n```", "~~~\n```\n# a\n~~~", "\\# a", "#a", "####### a", "    # a"])
def test_what_only_looks_like_a_heading(line):
    assert [chunk.headings for chunk in cut(f"One.\n\n{line}\n\nTwo.")] == [[]]


def test_a_fence_that_never_closes_hides_no_heading():
    assert cut("```\n\n# Oars\n\nWooden.")[-1].headings == ["Oars"]


def test_a_long_listing_is_cut_at_lines_and_fenced_again():
    lines = [f"{'    ' * (n % 3)}stroke({n})" for n in range(60)]
    first, *others = texts("# Row\n\nLike so:\n\n````python\n" + "\n".join(lines) + "\n````")
    pieces = [piece.split("\n") for piece in (first.removeprefix("# Row\n\nLike so:\n\n"), *others)]
    assert {(piece[0], piece[-1]) for piece in pieces} == {("````python", "````")}
    assert [line for piece in pieces for line in piece[1:-1]] == lines
    assert all(piece[1].startswith("stroke") for piece in pieces)


def test_each_piece_of_a_long_table_has_the_header():
    header, rows = ["| Boat | Oars |", "| --- | --- |"], [f"| skiff {n} | {n} |" for n in range(50)]
    pieces = [piece.split("\n") for piece in texts("\n".join(header + rows))]
    assert len(pieces) > 4
    assert all(piece[:2] == header for piece in pieces)
    assert [row for piece in pieces for row in piece[2:]] == rows


def test_a_row_that_fits_only_without_the_header_stays_whole():
    row = f"| {'long ' * 38}| 2 |"
    assert row in texts(f"| Boat | Oars |\n| --- | --- |\n| skiff | 1 |\n{row}\n| punt | 0 |")


def test_a_term_stays_with_its_description():
    entries = [f"--flag-{n}\n\n{paragraphs(n, 1)[0]}" for n in range(30)]
    assert all(piece.startswith("--flag") for piece in texts("\n\n".join(entries), 1000))


@pytest.mark.parametrize("sentence", ["The ferry leaves at dawn. ", "渡轮在黎明时分出发。"])
def test_a_long_paragraph_is_cut_between_sentences(sentence):
    pieces = texts((sentence * 1000).strip(), 1500)
    assert all(piece.startswith(sentence[:3]) and piece.endswith(sentence.strip()) for piece in pieces)
    assert sum(piece.count(sentence.strip()) for piece in pieces) == 1000


@pytest.mark.parametrize("letter", ["a", "漢", "😀", "e\u0301"])
def test_a_giant_word_is_cut_anywhere(letter):
    pieces = texts(letter * 100_000, 1500)
    assert "".join(pieces) == letter * 100_000
    assert max(map(len, pieces)) <= 1500 < 2 * len(letter) * 100_000 / len(pieces)


def test_a_giant_heading_is_whole_in_the_text_and_short_in_headings():
    chunks = cut(f"# {'very ' * 2000}long\n\n## Oars\n\nWooden.")
    assert {len(chunk.headings[0]) for chunk in chunks} == {200}
    assert sum(chunk.text.count("very") for chunk in chunks) == 2000


def test_an_id_depends_on_the_page_the_headings_and_the_text_and_not_on_the_place():
    def last_id(text, url=URL):
        return cut(text, url=url)[-1].chunk_id

    text = "# A\n\n## B\n\nSame."
    assert last_id(text) == last_id("First.\n\n# A\n\nAn introduction.\n\n## B\n\nSame.")
    others = [
        last_id(text, URL + "2"),
        last_id(text.replace("A", "Z")),
        last_id(text + "!"),
        last_id(f"{text}\n\n{text}"),
    ]
    assert len({last_id(text), *others}) == 5


def test_a_paragraph_added_to_a_long_section_renews_only_the_chunks_near_it():
    pick, renewed = random.Random(0), []
    old = [paragraphs(n, 1)[0] for n in range(200)]
    for n in range(30):
        place = pick.randrange(len(old))
        new = [*old[:place], paragraphs(f"new {n}", 1)[0], *old[place:]]
        before, after = ({chunk.chunk_id for chunk in cut("\n\n".join(each), 1500)} for each in (old, new))
        renewed.append(len(after - before))
    assert max(renewed) <= 5 < 50 < len(before)


def test_no_text_has_no_chunks_and_they_are_null_unless_asked_for():
    assert read(b" \n") == read(b"<html><body></body></html>", "text/html") == read(b"\0\1\2", "image/png") == []
    assert read(b"Some words.", size=None) is None


def test_plain_text_has_headings_only_where_they_stand_apart():
    body = b"Oars\n====\n\n# fetch them\nget oars\n\n## Care\n\nOil them."
    assert [chunk.headings for chunk in read(body)] == [["Oars"], ["Oars", "Care"]]
    for markdown in (read(body, url=URL + ".md"), read(body, "text/markdown")):
        assert [chunk.headings for chunk in markdown] == [["fetch them"], ["fetch them", "Care"]]


def test_a_pdf_has_no_headings():
    chunks = read(pdf(), "application/pdf")
    assert chunks
    assert {(tuple(chunk.headings), chunk.anchor) for chunk in chunks} == {((), None)}
    assert [each.kind for each in paragraphs_in("# of oars\n\nTwo\nor four")] == [PassageKind.PROSE] * 2


def test_json_is_cut_between_its_outermost_values():
    text = json.dumps([{"boat": n, "oars": {"left": 1, "right": [2, 3]}} for n in range(40)], indent=2)
    pieces = [chunk.text for chunk in read(text.encode(), "application/json", size=400)]
    assert [boat for piece in pieces for boat in json.loads(f"[{piece.strip('[],')}]")] == json.loads(text)


def test_each_piece_of_a_csv_file_names_its_columns():
    chunks = read(("boat,oars\n" + "".join(f"skiff {n},{n}\n" for n in range(50))).encode(), "text/csv")
    assert len(chunks) > 4
    assert all(chunk.text.startswith("| boat | oars |\n| --- | --- |\n| skiff") for chunk in chunks)


_WORDS = st.lists(st.text("abé漢", min_size=1, max_size=12), min_size=1, max_size=30).map(" ".join)
_LINES = st.lists(_WORDS, min_size=1, max_size=8)
_BLOCKS = st.one_of(
    _LINES.map(". ".join),
    st.builds("{} {}".format, st.sampled_from(["#", "##", "####"]), _WORDS),
    _LINES.map(lambda lines: "- " + "\n- ".join(lines)),
    _LINES.map(lambda lines: "```\n# " + "\n  ".join(lines) + "\n```"),
    _LINES.map(lambda lines: "| a | b |\n| --- | --- |\n" + "\n".join(f"| {line} | b |" for line in lines)),
)


@given(st.lists(_BLOCKS, max_size=12), st.integers(50, 600))
def test_no_word_is_lost_and_nothing_that_fits_is_cut(blocks, size):
    text = "\n\n".join(blocks)
    chunks = cut(text, size)
    assert all(chunk.text.strip() and len(chunk.text) <= size for chunk in chunks)
    assert all(chunk.text.count("```") % 2 == 0 for chunk in chunks)
    assert len({chunk.chunk_id for chunk in chunks}) == len(chunks)
    kept = "\n".join(part for chunk in chunks for part in (*chunk.headings, chunk.text))
    assert not Counter(re.findall(r"[abé漢]", text)) - Counter(kept)
    assert set(re.findall(r"[abé]+", text)) <= set(re.findall(r"[abé]+", kept))
    for whole in re.findall(r"(?m)^```\n[^`]*```|^\|.*", text):
        assert len(whole) > size or any(whole in chunk.text for chunk in chunks)


_SCRAPS = [
    "\n",
    "\n\n",
    " ",
    " " * 60,
    "\t",
    "\u2003",
    "# ",
    "```",
    "~~~",
    "|",
    "| --- |",
    "===",
    "- ",
    "x",
    "y" * 70,
    ".",
]


@given(st.lists(st.sampled_from(_SCRAPS), max_size=60).map("".join), st.booleans(), st.integers(50, 120))
def test_any_jumble_of_marks_keeps_its_letters_and_the_size(text, is_markdown, size):
    for passages in (passages_in(text, is_markdown), paragraphs_in(text)):
        found = list(excerpts_of(text, passages, size))
        assert all(each.text.strip() and len(each.text) <= size for each in found)
        kept = "".join(part for each in found for part in (*each.headings, each.text))
        assert all(kept.count(letter) >= text.count(letter) for letter in "xy")
