"""The chunks of a page: their anchors, and what its markup tells that its text does not."""

import pytest

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions
from loopback import paragraphs

PROSE = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs("oars", 2))


def read(markup, size=1500, **options):
    page = f"<!DOCTYPE html><body id=top><main id=all><p>An introduction.</p>{markup}</main>".encode()
    options = ReadOptions(chunk_size=size, **(options or {"keep": ("main",)}))
    return read_document("http://a.test/", page, "text/html; charset=utf-8", options)


ANCHORS = {
    "own_id": ("<h2 id=oars>Oars</h2>", "oars"),
    "sphinx": ("<section id=oars><span id=id1></span><h2>Oars<a class=headerlink href=#oars>¶</a></h2>", "oars"),
    "sphinx_contents": ("<p><a id=id2 href=#oars>Oars</a><div id=oars><h2><a href=#id2>Oars</a></h2>", "oars"),
    "docbook": ("<div class=sect1 id=OARS><div class=titlepage><div><h2>Oars</h2></div></div>", "OARS"),
    "older_docbook": ("<h2><a name=oars></a>Oars</h2>", "oars"),
    "mediawiki": ("<h2><span class=mw-headline id=Oars>Oars</span><span class=mw-editsection>edit</span></h2>", "Oars"),
    "texinfo": ("<a name=Oars></a><div class=header><p>Next: Sails</div><a name=Oars-1></a>\n<h2>Oars</h2>", "Oars-1"),
    "ending_a_paragraph": ("<p>Before.<a name=oars></a></p><h2>Oars</h2>", "oars"),
    "github": ("<div><h2>Oars</h2><a id=user-content-oars href=#oars><svg></svg></a></div>", "user-content-oars"),
    "permalink": ("<div id=für><a id=x1></a><h2 id=x2>Oars<a href=#f%C3%BCr>#</a></h2>", "für"),
    "only_the_permalink_tells": (f"<div id=oars>{PROSE}<h2>Oars<a href=#oars>¶</a></h2>", "oars"),
    "streamed_by_react": ("<div hidden id=S:1><h2>Oars</h2>", None),
    "below_a_label": ("<section id=oars><p>New!</p><h2>Oars</h2>", "oars"),
    "by_role": ("<div role=heading aria-level=3 id=oars>Oars</div>", "oars"),
    "none": ("<h2>Oars</h2>", None),
    "only_the_outer_heading_has_one": ("<section id=boats><h1>Boats</h1><h2>Oars</h2>", None),
    "id_used_before": ("<p id=oars>Before.</p><h2 id=oars>Oars</h2>", None),
    "name_that_an_id_beats": ("<h2><a name=oars></a>Oars</h2><p id=oars>After.</p>", None),
    "link_to_the_top": ("<h2>Oars <a href=#top>↑</a></h2>", None),
    "link_to_nowhere": ("<h2>Oars<a href=#oars>¶</a></h2>", None),
    "id_of_the_paragraph_before": ("<p><a id=before></a>Before.</p><h2>Oars</h2>", None),
    "id_in_a_drawing": ("<h2><svg id=icon><g id=layer></g></svg>Oars</h2>", None),
    "box_for_an_advert": ("<div id=advert></div><h2>Oars</h2>", None),
}


@pytest.mark.parametrize(("markup", "anchor"), ANCHORS.values(), ids=ANCHORS)
def test_anchors(markup, anchor):
    row = read(f"{markup}<p>They are wooden.</p>")
    assert (row.chunks[-1].headings[-1][:4], row.chunks[-1].anchor) == ("Oars", anchor)
    assert row.text == read(f"{markup}<p>They are wooden.</p>", size=None).text


def test_a_column_of_sections_is_not_the_first_ones_anchor():
    chunks = read("<div id=column><h2>Oars</h2><p>Wood.</p><h2>Sails</h2><p>Canvas.</p></div>").chunks
    assert [chunk.anchor for chunk in chunks] == [None] * 3


@pytest.mark.parametrize(
    ("options", "anchors"),
    [
        ({"keep": ("main",)}, ["care-1", "sails", "care-2"]),
        ({"method": "model"}, ["care-1", "sails", "care-2"]),
        ({"method": "trafilatura"}, [None, "sails", None]),
    ],
    ids=["selectors", "model", "trafilatura"],
)
def test_headings_with_the_same_words_never_get_each_others_anchor(options, anchors):
    titles = {"care-1": "Care", "sails": "Sails", "care-2": "Care"}
    markup = "".join(f"<h2 id={key}>{title}</h2><p>{paragraphs(key, 1)[0]}</p>" for key, title in titles.items())
    assert [chunk.anchor for chunk in read(markup, **options).chunks if chunk.headings] == anchors


def test_a_paragraph_is_no_heading_and_no_fence_whatever_it_starts_with():
    chunks = read("<p># of oars</p><p>```</p><h2>Sails</h2><p>```</p>").chunks
    assert [chunk.headings for chunk in chunks] == [[], ["Sails"]]


def test_a_section_goes_on_after_a_note():
    chunks = read(
        f"<div id=oars><h3>Oars</h3>{PROSE}<div class=note><h3>Note</h3>Oil them.</div>{PROSE}</div>", 500
    ).chunks
    assert {(*chunk.headings, chunk.anchor) for chunk in chunks[1:]} == {("Oars", "oars")}


@pytest.mark.parametrize(
    ("first_row", "is_header"),
    [("<th>Part<th>Size", True), ("<td><b>Part</b><td><b>Size</b>", True), ("<th>Part<td>Size", False)],
)
def test_a_tables_first_row_is_repeated_only_if_it_is_a_header(first_row, is_header):
    rows = "".join(f"<tr><td>oar {n}<td>{n} cm" for n in range(50))
    chunks = read(f"<table><tr>{first_row}{rows}</table>", 200).chunks
    assert len(chunks) > 4
    assert sum("| Part | Size |" in chunk.text for chunk in chunks[2:]) == is_header * (len(chunks) - 2)


def test_chunks_come_from_the_text_and_not_from_the_markdown():
    row = read("<ol><li>Row <a href=/far>far</a><ul><li><b>fast</b></ul></ol>", keep=("main",), markdown=True)
    assert [chunk.text for chunk in row.chunks] == [row.text] != [row.markdown]
