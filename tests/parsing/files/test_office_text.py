from datetime import date

import pytest

import sample_documents as samples
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions
from sample_documents import LINK, SENTENCE, TITLE, changed, saved

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def read(body, **options):
    return read_document("https://example.org/files/a", body, None, ReadOptions(**options))


def run(words, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{words}</w:t></w:r>"


def word_field(data, instruction):
    boundary = '<w:r><w:fldChar w:fldCharType="{}">{}</w:fldChar></w:r>'.format
    return f"{boundary('begin', data)}<w:r><w:instrText>{instruction}</w:instrText></w:r>{boundary('end', '')}"


def docx(runs):
    styles = f"""<w:styles {W}><w:style w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>
        <w:style w:styleId="Power"><w:basedOn w:val="Up"/></w:style>
        <w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style></w:styles>"""
    body = changed(samples.docx(), "word/document.xml", f"<w:r><w:t>{SENTENCE}</w:t></w:r>", runs)
    return changed(body, "word/styles.xml", "", styles)


def odf(words, kind="text", old=f'{SENTENCE} <text:a xlink:href="{LINK}">{LINK}</text:a>'):
    looks = {
        "Up": 'style:text-position="33% 58%"',
        "Down": 'style:text-position="sub"',
        "Greek": 'style:font-name="Symbol"',
        "Secret": 'text:display="none"',
        "Old": 'style:text-line-through-type="single"',
    }
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
        for name, look in looks.items()
    )
    styles += '<style:style style:name="Power" style:family="text" style:parent-style-name="Up"/>'
    spaces = " ".join(f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ("office", "style", "text"))
    sheet = f"<office:document-styles {spaces}><office:styles>{styles}</office:styles></office:document-styles>"
    return changed(changed(samples.odf(kind), "content.xml", old, words), "styles.xml", "", sheet)


def span(style, words):
    return f'<text:span text:style-name="{style}">{words}</text:span>'


def rtf(words):
    return rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}{\f1\fcharset2{\*\panose 05}Symbol;}}%b\par}" % words.encode()


def pptx(*runs):
    runs = "".join(f"<a:r>{look}<a:t>{words}</a:t></a:r>" for words, look in runs)
    body = changed(samples.pptx(), "ppt/slides/slide1.xml", SENTENCE, "")
    return changed(body, "ppt/slides/slide1.xml", "<a:p>", f"<a:p>{runs}")


def xlsx(*runs):
    runs = "".join(f"<r><rPr>{look}</rPr><t>{words}</t></r>" for words, look in runs)
    return changed(samples.xlsx(), "xl/worksheets/sheet1.xml", f"<t>{SENTENCE}</t>", runs)


def epub(html):
    css = "/* a } */ span.up { vertical-align: super } "
    css += ".down { position: relative; top: 0.2em } .gr { font-family: Symbol }"
    return changed(samples.epub(f"<p>{html}</p>"), "style.css", "", css)


UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
IN_ODF = (
    f"10{span('Power', '6')} H{span('Down', '2')}O 5 {span('Greek', 'm')}g {span('Secret', 'x ')}{span('Old', 'no')}"
)
SAID = "10^6 H_2O 5 μg ~~no~~"
CASES = {
    "docx-scripts": (docx(run("H") + run("2", DOWN) + run("O x") + run("n", UP) + run("+1", UP)), "H_2O x^(n+1)"),
    "docx-inherited": (docx(run("10") + run("6", '<w:rStyle w:val="Power"/>')), "10^6"),
    "docx-moved-up": (docx(run("10") + run("6", '<w:position w:val="8"/>')), "10^6"),
    "docx-dropped-capital": (docx(run("T", '<w:position w:val="-11"/>')), "T"),
    "docx-symbol-font": (docx(run("5 ") + run("m\uf057", '<w:rFonts w:ascii="Symbol"/>')), "5 μΩ"),
    "docx-symbol": (
        docx('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/><w:sym w:font="Symbol" w:char="b3"/></w:r>'),
        "☑≥",
    ),
    "docx-symbol-field": (docx(word_field("", r'SYMBOL 109 \f "Symbol"') + run("g")), "μg"),
    "docx-unbreakable-hyphen": (docx(run("10") + "<w:r><w:noBreakHyphen/></w:r>" + run("20")), "10-20"),
    "docx-struck-twice": (docx(run("199", "<w:dstrike/>") + run("149")), "~~199~~149"),
    "docx-hidden": (docx(run("a ") + run("secret ", "<w:vanish/>") + run("b", '<w:vanish w:val="0"/>')), "a b"),
    "docx-hidden-by-style": (
        docx('<w:pPr><w:pStyle w:val="Secret"/></w:pPr>' + run("secret") + run("b", '<w:vanish w:val="0"/>')),
        "b",
    ),
    "docx-tracked": (docx(f"<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins>{run('new')}</w:ins>"), "new"),
    "docx-ruby": (
        docx(f"<w:r><w:ruby><w:rt>{run('みなと')}</w:rt><w:rubyBase>{run('港')}</w:rubyBase></w:ruby></w:r>"),
        "港",
    ),
    "docx-check-box": (
        docx(word_field("<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>", "FORMCHECKBOX") + run("Boat")),
        "[x] Boat",
    ),
    "docx-choice": (
        docx(
            word_field(
                '<w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="red"/><w:listEntry w:val="green"/>'
                "</w:ddList></w:ffData>",
                "FORMDROPDOWN",
            )
        ),
        "green",
    ),
    "docx-prompt": (
        docx(
            f"{run('Name:')}<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click')}</w:sdtContent></w:sdt>"
        ),
        "Name:",
    ),
    "docx-formula": (
        docx(
            '<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math">'
            "<f><num><r><t>a</t></r></num><den><r><t>b</t></r></den></f></oMath>"
        ),
        r"$\frac{a}{b}$",
    ),
    "odt": (odf(IN_ODF), SAID),
    "odp": (odf(IN_ODF, "presentation"), SAID),
    "ods": (odf(IN_ODF, "spreadsheet"), SAID),
    "odt-comment": (odf("a<office:annotation><text:p>secret</text:p></office:annotation> b"), "a b"),
    "odt-hidden-field": (odf('a <text:hidden-text text:is-hidden="true">secret</text:hidden-text>'), "a"),
    "odt-form": (
        changed(
            odf('Boat:<draw:control draw:control="c"/>'),
            "content.xml",
            "<office:text>",
            f'<office:text><office:forms><form xmlns="{ODF}:form:1.0"><text id="c" current-value="Tern"/>'
            "</form></office:forms>",
        ),
        "Boat: Tern",
    ),
    "ods-hidden-column": (
        odf(
            '<table:table-column table:visibility="collapse"/><table:table-row><table:table-cell>'
            "<text:p>secret</text:p>"
            "</table:table-cell><table:table-cell><text:p>a</text:p></table:table-cell></table:table-row>"
            "<table:table-row>",
            "spreadsheet",
            "<table:table-row>",
        ),
        "a",
    ),
    "rtf": (rtf(r"10{\super 6} H\sub 2\nosupersub O 5 {\f1 m}g {\v x }{\deleted y }{\strike no}"), SAID),
    "rtf-unicode": (rtf(r"\u233?\uc2\u8364\'3f\'3f{\uc1\super\u945?}{\uc1\f1\u-3987?\'b3}"), "é€^(α)μ≥"),
    "rtf-symbol-field": (rtf(r'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f1}}g'), "5 μg"),
    "rtf-check-box": (
        rtf(r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\ffres25\ffdefres1}}}{\fldrslt}}Boat"),
        "[x] Boat",
    ),
    "rtf-choice": (
        rtf(r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\ffres1{\*\ffl red}{\*\ffl green}}}}{\fldrslt}}"),
        "green",
    ),
    "pptx": (
        pptx(
            *[("10", ""), ("6", '<a:rPr baseline="30000"/>'), (" H", ""), ("2", '<a:rPr baseline="-25000"/>')],
            *[("O 5 \uf06dg ", '<a:rPr><a:sym typeface="Symbol"/></a:rPr>'), ("no", '<a:rPr strike="sngStrike"/>')],
        ),
        SAID,
    ),
    "xlsx": (
        xlsx(
            *[("10", ""), ("6", '<vertAlign val="superscript"/>'), (" H", ""), ("2", '<vertAlign val="subscript"/>')],
            *[("O 5 ", ""), ("m", '<rFont val="Symbol"/>'), ("g ", ""), ("no", "<strike/>")],
        ),
        SAID,
    ),
    "epub": (epub('10<sup>6</sup> H<sub>2</sub>O 5&nbsp;<i class="gr">m</i>g <b hidden="">x </b><s>no</s>'), SAID),
    "epub-styles": (
        epub('10<span class="up">6</span> H<span class="down">2</span>O <ruby>港<rt>みなと</rt></ruby>'),
        "10^6 H_2O 港",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_text_says_what_the_file_shows(name):
    body, expected = CASES[name]
    first_line = read(body).text.removeprefix(f"# {TITLE}\n\n").splitlines()[0]
    assert first_line.removesuffix(f"{LINK} |").strip("| ") == expected


def test_a_hidden_slide_is_left_out():
    assert read(changed(samples.pptx(), "ppt/slides/slide1.xml", "<p:sld ", '<p:sld show="0" ')).text == ""


def test_a_cells_own_font_strikes_its_text_or_its_number():
    styles = """<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><fonts><font/>
        <font><strike/></font></fonts><cellXfs><xf/><xf fontId="1" numFmtId="2"/></cellXfs></styleSheet>"""
    body = changed(samples.xlsx("C1"), "xl/styles.xml", "", styles)
    body = changed(body, "xl/worksheets/sheet1.xml", '<c r="C1"', '<c r="B1" s="1"><v>199</v></c><c r="C1" s="1"')
    assert read(body).text.startswith(f"| {SENTENCE} | ~~199.00~~ | ~~{LINK}~~ |")


LEAD = "Lead 10 μg and 5 Ω in 10^6 l of H_2O, x^(n+1) on the 1st."


def test_a_binary_word_file_keeps_its_notes_lists_and_table_round_what_is_mended():
    """The file also has a hidden word, a hidden paragraph, a tracked deletion and a comment."""
    document = read(saved("pond.doc"))
    assert document.text.split("\n\n") == [
        LEAD,
        "Swimming is ~~not~~ allowed, café open.",
        "Area 3 m2 is shown.[^1] See E=mc^2.[^2]",
        "~~Old rule~~",
        "[x] Boat [ ] Raft, colour green",
        "c. Reeds\nd. Rushes",
        "(i) Carp",
        "(ii) Pike",
        "| Fee | ~~199~~ 149 |\n| --- | --- |",
        "So holds.",
        "[^1]: Of CO_2 only.",
        "[^2]: Second note.",
    ]
    assert (document.targets, document.anchors) == (["https://example.org/a"], ["E=mc2"])


def test_binary_slides_and_sheets_are_mended_too():
    slides = read(saved("pond.ppt")).text
    assert (slides.startswith(LEAD), slides.endswith("The end")) == (True, True)
    assert read(saved("pond.xls")).text.splitlines() == [
        f"| {LEAD} | Swimming is ~~not~~ allowed, café open. |",
        "| --- | --- |",
        "| ~~199.5~~ | ~~gone~~ |",
        "| μ | gone |",
    ]


def test_markdown_has_links_and_emphasis_and_text_has_neither():
    body = docx(run("Open", "<w:b/>") + run(" at ") + run("dawn", "<w:i/>"))
    document = read(body, markdown=True)
    assert (document.text, document.markdown) == ("Open at dawn\n\ntides", f"**Open** at *dawn*\n\n[tides]({LINK})")
    assert read(body).markdown is None


def stating(body, part, properties):
    return changed(body, part, "<dc:title>", f"{properties}<dc:title>")


def rtf_stating(properties):
    return samples.rtf().replace(rb"{\info", rb"{\info" + properties)


STATED = {
    "pdf": samples.pdf().replace(b"/Title", b"/Author(Zo\xeb Marsh)/ModDate(D:20220405)/Title"),
    "docx": stating(
        samples.docx(), "docProps/core.xml", "<dc:creator>Zoë Marsh</dc:creator><t:modified>2022-04-05</t:modified>"
    ),
    "odt": stating(
        samples.odf("text"),
        "meta.xml",
        "<dc:creator>An editor</dc:creator><meta:initial-creator>Zoë Marsh</meta:initial-creator>"
        "<dc:date>2022-04-05</dc:date>",
    ),
    "epub": stating(
        samples.epub(),
        "book.opf",
        '<dc:creator>Zoë Marsh</dc:creator><dc:creator id="t">A translator</dc:creator>'
        '<meta refines="#t" property="role">trl</meta><meta property="dcterms:modified">2022-04-05</meta>',
    ),
    "rtf": rtf_stating(rb"{\author Zo\'eb Marsh}{\revtim\yr2022\mo4\dy5}"),
    "doc": saved("pond.doc"),
}


@pytest.mark.parametrize("name", STATED)
def test_a_file_states_its_headline_author_and_last_change(name):
    document = read(STATED[name])
    assert document.headline == ("Pond rules" if name == "doc" else TITLE)
    assert (document.author, document.modified_at.date()) == ("Zoë Marsh", date(2022, 4, 5))


@pytest.mark.parametrize(
    ("stated", "author"),
    [
        *((name, None) for name in ("Unknown", "Administrator", "user", "Microsoft Office User", "(anonymous)", " - ")),
        ("Ann Reed;Bo User; admin;Ann Reed", "Ann Reed; Bo User"),
    ],
)
def test_a_stand_in_is_no_author(stated, author):
    assert read(rtf_stating(rb"{\author %b}" % stated.encode())).author == author


def test_no_headline_or_date_is_made_up():
    document = read(rtf_stating(rb"{\title Untitled}{\revtim\yr1601\mo1\dy1}"))
    assert (document.title, document.headline, document.modified_at) == (f"{SENTENCE} tides", None, None)
