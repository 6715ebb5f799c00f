import textwrap

import pytest

import sample_documents as samples
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions

FONTS = {"F": "Helvetica/Encoding/WinAnsiEncoding", "Std": "Helvetica", "Sym": "Symbol", "Mono": "Courier"}
PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID f0> EI Q "
STORIES = [
    "The ferry leaves the northern pier at six and calls at every island on its way, unless the wind is so strong that "
    "the master of the harbour keeps it in. Tickets are sold on board, and bicycles travel free of charge all year.",
    "Visitors who wish to see the seals should take the path behind the chapel and keep their dogs on a lead, since "
    "the young lie hidden in the grass until late autumn. A warden walks the shore twice a day and answers questions.",
    "Fresh water comes from a single well near the school, so guests are asked to take short showers in summer and to "
    "report any dripping tap to the shop, where the key of the boathouse and the tide tables can also be had.",
]


def text_of(content, annotations=(), catalog="", resources="", page=""):
    fonts = "".join(f"/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}>>" for key, name in FONTS.items())
    listed = " ".join(f"{number} 0 R" for number in range(6, 6 + len(annotations)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog.replace('FIELDS', listed)}>>",
        "<</Type/Pages/Count 1/Kids[3 0 R]>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Annots[{listed}]{page}"
        f"/Resources<</Font<<{fonts}>>{resources}>>>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
        "<</Type/OCG/Name(Draft)>>",
        *annotations,
    ]
    return read_document("https://example.org/", samples.pdf_of(objects), None, ReadOptions()).text


def put(words, x=50, y=700, font="F", size=10):
    return f"BT /{font} {size} Tf {x} {y} Td ({words}) Tj ET "


def line(commands):
    return f"BT /F 10 Tf 50 700 Td {commands} ET "


def script(words, rise, size=7):
    return f"/F {size} Tf {rise} Ts ({words}) Tj 0 Ts /F 10 Tf "


def cells(columns, width=34, drop=0):
    """The row, the column and the command of each line."""
    return [
        (row, column, put(words, 40 + 185 * column, 700 - 12 * row - drop * column))
        for column, story in enumerate(columns)
        for row, words in enumerate(textwrap.wrap(story, width))
    ]


def drawn(cells):
    return "".join(command for _, _, command in cells)


def one_command_a_row():
    rows = zip(*(textwrap.wrap(story, 36) for story in STORIES[:2]), strict=True)
    return "".join(put(f"{left:42}{right}", y=700 - 12 * row, font="Mono") for row, (left, right) in enumerate(rows))


@pytest.mark.parametrize(
    ("content", "count"),
    [
        pytest.param(drawn(cells(STORIES[:2])), 2, id="in-order"),
        pytest.param(drawn(sorted(cells(STORIES[:2]))), 2, id="row-by-row"),
        pytest.param(drawn(sorted(cells(STORIES))), 3, id="three"),
        pytest.param(drawn(sorted(cells(STORIES[:2], drop=6))), 2, id="rows-out-of-step"),
        pytest.param(drawn(sorted(cells(STORIES[:2]), key=lambda cell: -cell[1])), 2, id="right-first"),
        pytest.param(one_command_a_row(), 2, id="one-command-a-row"),
    ],
)
@pytest.mark.parametrize("is_turned", [False, True], ids=["upright", "landscape"])
def test_columns_are_read_one_after_the_other_between_heading_and_footer(content, count, is_turned):
    heading = "Notes for those who come to the islands by the ferry or in a boat of their own"
    content = put(heading, 40, 716) + content + put("Page 4", 40, 450)
    text = text_of("0 0.9 -0.9 0 670 0 cm " * is_turned + content, page="/Rotate 90" * is_turned)
    assert text.split() == " ".join([heading, *STORIES[:count], "Page 4"]).split()


@pytest.mark.parametrize(
    "rows",
    [
        [("Pilot boat", "12.50"), ("Tug", "140.00"), ("Night mooring", "8.00"), ("Crane", "75.00")],
        [
            ("Where can I leave my car for a week", "Behind the old customs house"),
            ("When does the last ferry come back", "Half an hour before sunset"),
            ("Who looks after the lost luggage", "The clerk in the ticket office"),
            ("How deep is the inner basin at noon", "About four metres in summer"),
        ],
        [
            ("depth = sound(basin, tide_table)", "// measure it before we leave"),
            ("speed = limit_for(channel, boat)", "// never faster than the sign"),
            ("berth = first_free(quay, length)", "// any place that is long enough"),
        ],
    ],
    ids=["prices", "questions", "code"],
)
def test_a_table_keeps_its_rows(rows):
    content = "".join(put(a, 50, 700 - 12 * n) + put(b, 300, 700 - 12 * n) for n, (a, b) in enumerate(rows))
    assert text_of(content).splitlines() == list(map(" ".join, rows))


CASES = {
    "raised": (line(f"(About 10) Tj {script('6', 4)} ( fish) Tj"), "About 10^6 fish"),
    "raised-sum": (line(f"(So x) Tj {script('n+1', 4)} ( grows) Tj"), "So x^(n+1) grows"),
    "raised-at-full-size": (line(f"(About 10) Tj {script('-3', 4, 10)} ( g) Tj"), "About 10^-3 g"),
    "lowered": (line(f"(Pure H) Tj {script('2', -2)} (O) Tj"), "Pure H_2O"),
    "raised-then-a-letter": (line(f"(Take A) Tj {script('T', 4)} (B) Tj"), "Take A^(T)B"),
    "ordinal-and-mark": (line(f"(1) Tj {script('st', 4)} ( Buoy) Tj {script(chr(174), 4)}"), "1st Buoy®"),
    "footnote": (line(f"{script('3', 4)} (See the chart.) Tj"), "^3 See the chart."),
    "footnote-at-full-size": (line(f"{script('3', 4, 10)} (See the chart.) Tj"), "^3 See the chart."),
    "small-capitals": (line(f"(N) Tj {script('ORTH', 0)}"), "NORTH"),
    "dropped-capital": (put("T", 50, 688, size=28) + put("he tide", 67, 700), "The tide"),
    "struck": (put("Now 199 149", font="Mono") + "74 702.5 m 92 702.5 l S", "Now ~~199~~ 149"),
    "struck-by-a-thin-box": (put("Now 199 149", font="Mono") + "74 702.5 18 .6 re f", "Now ~~199~~ 149"),
    "underlined": (put("Now 199", font="Mono") + "74 698.5 m 92 698.5 l S", "Now 199"),
    "crossed-by-a-grid-line": (put("Now 199") + "10 702.5 m 500 702.5 l S", "Now 199"),
    "accent-first": (line(r"/Std 10 Tf [(gr) -111 (\310) 444 (une K) -111 (\301) 444 (a)] TJ"), "grüne Kà"),
    "accent-last": (line(r"/Std 10 Tf [(une de) 444 (\302) -111 (rive)] TJ"), "une dérive"),
    "accent-on-a-dotless-i": (line(r"/Std 10 Tf [(na) 27 (\310) 306 (\365ve)] TJ"), "naïve"),
    "cedilla": (line(r"/Std 10 Tf [(gar) -83 (\313) 416 (con)] TJ"), "garçon"),
    "accent-drawn-later": (put("Ecole") + put("du port", y=680) + put(r"\302", 52, 702, "Std"), "École\ndu port"),
    "accent-beside-a-letter": (put("a^b `c` ~d"), "a^b `c` ~d"),
    "symbol-font": (line("(10 ) Tj /Sym 10 Tf (m) Tj /F 10 Tf (g) Tj"), "10 µg"),
    "ligature": (put(r"\256sh \257eet", font="Std"), "fish fleet"),
    "broken-word": (put("the har-") + put("bour wall", y=688), "the harbour wall"),
    "broken-at-a-soft-hyphen": (put(r"the har\255") + put("bour wall", y=688), "the harbour wall"),
    "broken-compound": (
        put("a by-law or by-") + put("law on Anglo-", y=688) + put("Irish", y=676),
        "a by-law or by-law on Anglo-Irish",
    ),
    "broken-range": (put("pages 10-") + put("20", y=688), "pages 10-\n20"),
    "invisible": (put("Seen") + "3 Tr " + put("cheap watches", y=680), "Seen"),
    "ocr-layer": (PICTURE + "3 Tr " + put("Scanned words"), "Scanned words"),
    "ocr-under-its-scan": (put("Scanned words") + PICTURE, "Scanned words"),
    "white-on-white": (put("Seen") + "1 g " + put("cheap watches", y=680), "Seen"),
    "white-on-black": ("40 690 200 30 re f 1 g " + put("Seen"), "Seen"),
    "covered": (put("Seen") + put("a name", y=680) + "45 675 100 16 re f", "Seen"),
    "in-a-frame-drawn-later": (put("Seen") + "40 690 200 30 re 42 692 196 26 re f*", "Seen"),
    "off-the-page": (put("Seen") + put("slug", y=900) + put("mark", x=700, y=300), "Seen"),
    "tiny": (put("Seen") + put("cheap watches", y=680, size=0.3), "Seen"),
    "running-off-the-page": (line("500 0 Td (the number is 12345) Tj /Mono 10 Tf (678) Tj"), "the number is 12345678"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_text_says_what_the_page_shows(name):
    content, expected = CASES[name]
    assert text_of(content).replace("μ", "µ") == expected


def test_a_layer_that_is_switched_off_is_left_out():
    content, resources = put("Seen") + f"/OC /L BDC {put('Draft', y=680)} EMC", "/Properties<</L 5 0 R>>"
    assert text_of(content, (), "/OCProperties<</OCGs[5 0 R]/D<</OFF[5 0 R]>>>>", resources) == "Seen"
    assert text_of(content, (), "/OCProperties<</OCGs[5 0 R]/D<<>>>>", resources) == "Seen\nDraft"


def field(entries, x, y, width=100):
    return f"<</Type/Annot/Subtype/Widget/T(f{x}{y})/Rect[{x} {y - 4} {x + width} {y + 11}]{entries}>>"


FORM = "/AcroForm<</Fields[FIELDS]/DA(/F 10 Tf)>>"


def test_a_forms_values_stand_beside_their_labels():
    labels = (
        put("Boat: ______________ Port: ______________", font="Mono") + put("Insured", 70, 680) + put("Hired", 170, 680)
    )
    labels += put("Flag:", y=660) + put("Remarks", y=640) + put("Code:", y=580)
    box = "/FT/Btn/V/{0}/AS/{0}/AP<</N<</Yes 4 0 R>>>>"
    fields = [
        field("/FT/Tx/V(Oban)", 210, 700, 80),
        field("/FT/Tx/V(Tern)", 85, 700, 80),
        field(box.format("Yes"), 50, 680, 12),
        field(box.format("Off"), 150, 680, 12),
        field("/FT/Ch/Ff 131072/Opt[[(no)(Norway)][(dk)(Denmark)]]/V(dk)", 90, 660),
        field("/FT/Tx/V(Mast is new)", 50, 622),
        field("/FT/Tx/Ff 8192/V(password)", 90, 580),
        field("/FT/Tx/F 2/V(hidden)", 200, 580),
    ]
    text = " ".join(text_of(labels, fields, FORM).replace("_", "").split())
    assert text == "Boat: Tern Port: Oban [x] Insured [ ] Hired Flag: Denmark Remarks Mast is new Code:"


def test_a_field_that_no_form_lists_a_typed_note_and_a_strike_out_count():
    annotations = [
        field("/FT/Tx/V(Tern)", 85, 700),
        "<</Subtype/FreeText/Rect[85 676 200 691]/Contents(Oban)>>",
        "<</Subtype/StrikeOut/Rect[50 657 68 669]/QuadPoints[50 669 68 669 50 657 68 657]>>",
    ]
    content = put("Boat:") + put("Port:", y=680) + put("199 149", y=660, font="Mono")
    assert text_of(content, annotations) == "Boat: Tern\nPort: Oban\n~~199~~ 149"


def test_a_file_that_libreoffice_wrote():
    text = read_document("https://example.org/", samples.saved("pond.pdf"), None, ReadOptions()).text
    assert text.splitlines()[:2] == [
        "Lead 10 μg and 5 Ω in 10^6 l of H_2O, x^(n+1) on the 1st.",
        "Swimming is ~~not~~ allowed, café open.",
    ]


def test_the_values_of_a_flattened_form_stand_beside_their_labels():
    labels = put("Boat:") + put("Port:", 250) + put("Flag __________", y=680) + put("Sign below", y=660)
    values = put("Norway", 80, 682) + put("Tern", 90) + put("Oban", 290)
    assert text_of(labels + values) == "Boat: Tern Port: Oban\nFlag __________ Norway\nSign below"


def test_two_sections_of_columns_that_are_drawn_in_order_stay_so():
    lower = f"q 1 0 0 1 0 -100 cm {drawn(cells(STORIES[1:]))} Q"
    assert text_of(drawn(cells(STORIES[:2])) + lower).split() == " ".join(STORIES[:2] + STORIES[1:]).split()
