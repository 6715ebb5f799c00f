"""What is written down for each kind of markup, whatever is then chosen as content."""

import pytest

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions


def read(markup, head="", markdown=False):
    page = f"<head>{head}</head><body><div id=all>{markup}</div>".encode()
    options = ReadOptions(keep=("#all",), markdown=markdown)
    return read_document("http://a.test/docs/page", page, "text/html; charset=utf-8", options)


def cases(**by_name):
    return pytest.mark.parametrize(("markup", "text"), by_name.values(), ids=by_name)


@cases(
    power=("2<sup>31</sup> ids, 10<sup>−3</sup> g", "2^31 ids, 10^−3 g"),
    longer_power=("x<sup>n + 1</sup> and e<sup>x<sup>2</sup></sup>", "x^(n + 1) and e^(x^2)"),
    power_before_a_digit=("2<sup>3</sup>4", "2^(3)4"),
    chemistry=("H<sub>2</sub>O and Na<sup>+</sup>", "H_2O and Na^+"),
    index_before_a_letter=("x<sub>i</sub>y", "x_(i)y"),
    ordinal_and_signs=("the 21<sup>st</sup> Oar<sup>®</sup> Sail<sup>TM</sup>", "the 21st Oar® Sail™"),
    footnotes=("in 1990<sup><a href=#n>2</a></sup> or 1991<sup>[3]</sup>", "in 1990[2] or 1991[3]"),
    raised_by_style=('5<span style="vertical-align: super">2</span>', "5^2"),
    struck=("<s>£30 </s>£20, <del><b>old</b> <s>one</s></del>new", "~~£30~~ £20, ~~old one~~new"),
    struck_paragraphs=("<del><p>One</p><p>Two</p></del>", "~~One~~\n\n~~Two~~"),
    struck_by_style=('<span style="text-decoration: line-through">9</span> 7', "~~9~~ 7"),
    struck_by_utility_class=('<span class="text-sm line-through">9</span> 7', "~~9~~ 7"),
    split_exponent=("10<sup>-</sup><sup>3</sup> 10<sup><span class=superscript>6</span></sup>", "10^-3 10^6"),
    cents=("$19<sup>99</sup>, £4<span class=price-cents>50</span>, $10<sup>12</sup>", "$19.99, £4.50, $10^12"),
    fraction=("1<sup>1</sup>/<sub>2</sub> cups", "1 1/2 cups"),
    only_aligned=('<span style="vertical-align: sub">555 0100</span>', "555 0100"),
    symbol_font=('10 <span style="font-family: Symbol">m</span>g, <font face=Symbol>p</font>', "10 μg, π"),
    quotation=("She said <q>no</q>.", "She said “no”."),
)
def test_marks(markup, text):
    assert read(markup).text == text


@cases(
    annotated=(
        "<math><semantics><mi>x</mi><annotation encoding=application/x-tex>x^2</annotation></semantics></math>",
        "$x^2$",
    ),
    plain_mathml=(
        "<math><mfrac><mn>1</mn><msqrt><msup><mi>a</mi><mn>2</mn></msup></msqrt></mfrac></math>",
        r"$\frac{1}{\sqrt{a^{2}}}$",
    ),
    displayed=("<math display=block alttext='a=b'><mi>a</mi></math>", "$$a=b$$"),
    prefixed=("<m:math><m:msup><m:mn>10</m:mn><m:mn>6</m:mn></m:msup></m:math>", "$10^{6}$"),
    picture_and_mathml=("<img class=latex alt=k><math><mi>k</mi></math>", "$k$"),
    katex=(
        "<span class=katex><span class=katex-mathml><math><semantics><mi>y</mi><annotation "
        "encoding=application/x-tex>y_1</annotation></semantics></math></span><span class=katex-html>y1</span></span>",
        "$y_1$",
    ),
    mathjax_2=(
        "So <span class=MathJax_Preview>ab</span><span class=MathJax>ab</span><script type=math/tex>a^b</script>.",
        "So $a^b$.",
    ),
    mathjax_3=(
        "<mjx-container><mjx-math>12</mjx-math><mjx-assistive-mml><math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>"
        "</mjx-assistive-mml></mjx-container>",
        r"$\frac{1}{2}$",
    ),
    source_for_a_script=(r'<span class="math inline">\(n!\)</span>', "$n!$"),
    wikipedia=(
        "<span class=mwe-math-element><span style='display: none'><math alttext='{\\displaystyle \\pi }'><mi>π</mi>"
        "</math></span><img class=mwe-math-fallback-image-inline alt='{\\displaystyle \\pi }'></span>",
        r"$\pi$",
    ),
    pictures=("<img class=latex alt='e^x'> <img class=formulaInl alt='$z$'> <img class=aftermath alt=No>", "$e^x$ $z$"),
)
def test_a_formula_is_written_once(markup, text):
    assert read(markup).text == text


@cases(
    sphinx=(
        "<div class='highlight-c notranslate'><div class=highlight><pre><span class=linenos>1</span>a;\n"
        "<span class=linenos>2</span>  b;</pre></div></div>",
        "```c\na;\n  b;\n```",
    ),
    gutter_column=(
        "<div class=language-ruby><table><tr><td class=rouge-gutter><pre>1\n2</pre><td><pre>a\nb</pre></table></div>",
        "```ruby\na\nb\n```",
    ),
    a_row_for_each_line=(
        "<table class=highlight><tr><td data-line-number=1><td>if a:<tr><td data-line-number=2><td>  b</table>",
        "```\nif a:\n  b\n```",
    ),
    doxygen=(
        "<div class=fragment><div class=line><span class=lineno> 7</span>int a;</div><div class=line>a++;</div>"
        "<div class=ttc>A tooltip</div></div>",
        "```\nint a;\na++;\n```",
    ),
    an_element_for_each_line=(
        "<pre data-lang=Go><span class=line>x := <span class=number>1</span></span><span class=line>2</span></pre>",
        "```go\nx := 1\n2\n```",
    ),
    numbers_as_output=("<pre class=line-numbers>42\n17</pre>", "```\n42\n17\n```"),
    brush=("<pre class='brush: js notranslate'>f()</pre>", "```js\nf()\n```"),
    no_language=("<div class=lang-en><p>Run:</p><pre class=language-none>1\n2</pre></div>", "Run:\n\n```\n1\n2\n```"),
)
def test_code_has_its_language_and_no_line_numbers(markup, text):
    assert read(markup).text == text


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>One</p><ul><li>a<li>b</ul>", "One - a - b"),
        ("<table><tr><td>day<td>3<tr><td>week<td>12</table>", "day 3; week 12"),
        ("<h3>Large</h3>", "Large"),
        ("<pre>a\n  b</pre>", "a<br>  b"),
        ("<img src=t.png alt=Included>", "Included"),
        ("<i class='fa fa-check'></i>", "✓"),
        ("<span class=material-icons>close</span>", "✗"),
        ("<svg aria-label='Not offered'><path/></svg>", "Not offered"),
        ("<svg class='lucide lucide-check'><path/></svg>", "✓"),
        ("<i class='fa fa-check'></i><span class=sr-only>Yes</span>", "Yes"),
        ("<input type=checkbox checked>", "[x]"),
        ("<span hidden>1990-05-01</span>May 1990", "May 1990"),
        ("<span class=sortkey>Lee, Ann</span>Ann Lee", "Ann Lee"),
        ("3 m<sup>2</sup> | 4", r"3 m^2 \| 4"),
    ],
)
def test_a_cell_stays_in_its_row(cell, text):
    table = f"<table><tr><th>A<th>B<tr><td>first<td>{cell}<tr><td>second<td>2</table>"
    assert read(table).text == f"| A | B |\n| --- | --- |\n| first | {text} |\n| second | 2 |"


def test_a_table_made_of_roles():
    rows = "<div role=row><span role=columnheader>A</span><span role=columnheader>B</span></div>"
    rows += "<div><div role=row><span role=cell>1</span><span role=cell>2</span></div></div>"
    assert read(f"<div role=table>{rows}</div>").text == "| A | B |\n| --- | --- |\n| 1 | 2 |"
    assert read(f"<div role=table>{rows}<p>In tons</p></div>").text == "A\n\nB\n\n1\n\n2\n\nIn tons"


@cases(
    letters=("<ol type=A start=26><li>x<li>y</ol>", "Z. x\nAA. y"),
    roman=("<ol style='list-style-type: lower-roman' start=4><li>x</ol>", "iv. x"),
    docutils=("<ol class='loweralpha simple'><li>x</ol>", "a. x"),
    values=("<ol><li>x<li value=7>y<li>z</ol>", "1. x\n7. y\n8. z"),
    countdown=("<ol reversed><li>x<li>y</ol>", "2. x\n1. y"),
    headings=("<ol><li><h3>x</h3><p>y<li><pre>z</pre></ol>", "### 1. x\n\ny\n\n2.\n\n```\nz\n```"),
    no_icons=("<ul><li><span class=clear></span>x<li><i class='fa fa-cross'></i>y</ul>", "- x\n- y"),
    tasks=("<ul><li><input type=checkbox checked>x<li><input type=checkbox> y</ul>", "- [x] x\n- [ ] y"),
    features=("<ul><li><i class='bi bi-check'></i>x<li><i class='bi bi-x'></i>y</ul>", "- ✓ x\n- ✗ y"),
)
def test_a_list_has_its_own_markers(markup, text):
    assert read(markup).text == text


@cases(
    blocks=("<span style='display:block'>Pier 4</span><span class=d-block>20 m</span>", "Pier 4\n20 m"),
    flex=("<div style='display:flex'><b>price</b><b>nine</b></div>", "price nine"),
    roles=("<span role=listitem>one</span><span role=listitem>two</span>", "one\n\ntwo"),
    heading_role=("<div role=heading aria-level=3>Fares</div>", "### Fares"),
    links=("<a href=/a>boats</a><a href=/b>nets</a>", "boats nets"),
    label_and_value=("<span class=k>Weight</span><span class=v>12 kg</span>", "Weight 12 kg"),
    a_word_split_by_an_editor=("<span>har</span><span>bour</span> <span>19</span><span>84</span>", "harbour 1984"),
    badge=("Room 12<span class=badge>3</span>, 4<i class='fa fa-bed'></i>2", "Room 12 3, 4 2"),
    sizes=("<div class=flex><b>S</b><b>M</b></div>", "S M"),
    parts_of_a_price=("<div class=flex><span>$</span><span>19</span><span>.99</span></div>", "$19.99"),
    google_docs=("<span class=c1>15</span><span class=c3>00</span>", "1500"),
    kept_lines=("<div style='white-space: pre-wrap'>a\nb</div>", "a\nb"),
    drop_cap=("<span style='display:block;float:left'>O</span>nce", "Once"),
)
def test_words_that_are_shown_apart_stay_apart(markup, text):
    assert read(markup).text == text


def test_the_pages_own_style_sheet_counts():
    sheet = (
        "<style>/* a */ .card .name, p:hover {color: red; display: block} .was{text-decoration:line-through}</style>"
    )
    markup = "<p class=card><b class=name>oar</b>ash <b class=was>9</b></p><p><b class=name>row</b>lock</p>"
    assert read(markup, sheet).text == "oar\nash ~~9~~\n\nrowlock"


@cases(
    soft_hyphen=("light&shy;house, sea&#8203;wall", "lighthouse, seawall"),
    joiners_of_persian=("می\u200cروم", "می\u200cروم"),
    ruby=("<ruby>港<rp>(</rp><rt>みなと</rt><rp>)</rp></ruby>へ", "港へ"),
    controls=("<button>Copy</button><select><option>Red</select><p>Press <button>Save</button>.", "Press Save."),
    permalink=("<h2>Use<a href=#use>¶</a></h2>", "## Use"),
    price_said_twice=("<span class=sr-only>$9.50</span><span aria-hidden=true>$9<sup>50</sup></span>", "$9.50"),
    hint_in_a_link=("<a href=/m>Map<span class=sr-only>(new tab)</span></a>", "Map"),
    emoji=("Fine <img class=emoji alt=🙂>", "Fine 🙂"),
    rating=("<span role=img aria-label='4 out of 5'></span>", "4 out of 5"),
    hidden_by_class=("<span class=d-none>0042</span>42 <span class='hidden md:inline'>t</span>", "42 t"),
    copy_for_phones=("<div class=md:hidden><p>It sails.</p></div><div><p>It sails.</p></div>", "It sails."),
    hidden_cell=("<table><tr><th>A<th>B<tr><td hidden>9<td>1<td>2</table>", "| A | B |\n| --- | --- |\n| 1 | 2 |"),
    template=("Seen<template><p>Unseen</p></template>", "Seen"),
)
def test_what_nobody_sees_goes(markup, text):
    assert read(markup).text == text


@cases(
    accordion=("<button aria-controls=a>Fees</button><div id=a hidden>None.</div>", "Fees\n\nNone."),
    answer=("<div itemprop=acceptedAnswer hidden><p>Yes.</p></div>", "Yes."),
    end_of_a_sentence=("Built in<span hidden> 1921 by Hansen.</span>", "Built in 1921 by Hansen."),
    tabs=("<button role=tab>Linux</button><button role=tab>macOS</button>", "Linux macOS"),
    read_more=(
        "It sails <span style='display:none'>on every day of the week but Sunday, if the sea is calm.</span>",
        "It sails on every day of the week but Sunday, if the sea is calm.",
    ),
    shadow_dom=(
        "<a-card><template shadowrootmode=open><h2><slot name=t>None</slot></h2><p><slot></slot> <slot name=u>km"
        "</slot></p></template>12<b slot=t>Range</b><b slot=x>Unused</b></a-card>",
        "## Range\n\n12 km",
    ),
)
def test_what_a_reader_can_open_stays(markup, text):
    assert read(markup).text == text


def test_a_later_or_closer_rule_wins_and_print_does_not_count():
    sheet = ".p.now{text-decoration:none} .p{text-decoration:line-through} @media print{.w{display:none}}"
    markup = "<b class=p>9</b> <b class='p now'>7</b> <b class=w>each</b><b class=x>!</b>"
    assert read(markup, f"<style>{sheet} .x{{display:none}}</style>").text == "~~9~~ 7 each"


def test_streamed_content_takes_the_place_of_its_fallback():
    page = read(
        '<p>Before</p><!--$?--><template id="B:0"></template><p>Loading</p><!--/$--><p>After</p></div>'
        '<div hidden id="S:0"><p>Tides</p><template id="P:1"></template></div><script>$RC("B:0","S:0")</script>'
        '<div hidden id="S:1"><p>High at noon</p></div><script>$RS("S:1","P:1")</script>'
    )
    assert page.text == "Before\n\nTides\n\nHigh at noon\n\nAfter"


@cases(
    link=(
        "See <a href='../a b(1)#top'>the <b>map</b> </a>now",
        "See [the **map**](http://a.test/a%20b%281%29#top) now",
    ),
    exclamation=("Go!<a href=/m>Map</a>!", "Go\\![Map](http://a.test/m)!"),
    script_link=("<a href='javascript:go()'>Go</a>", "Go"),
    emphasis=("<em>very </em><strong><em>wet</em></strong> <code>a*`b</code>", "*very* ***wet*** `` a*`b ``"),
    image=("<p>A</p><img data-src=/i.png src=data:, alt='a [b]'>", "A\n\n![a \\[b\\]](http://a.test/i.png)"),
    nested_emphasis=("<b>From <i>Tides</i>, by Tom</b> <b>注：</b>请", "**From *Tides*, by Tom** **注**：请"),
    formula_that_is_markup=("<img class=latex alt='<script>'>", "$`<script>`$"),
    lettered=("<ol type=a><li>x</ol>", "- a. x"),
    counter=("A<img src=/c.gif width=1 height=1>", "A"),
    link_around_blocks=("<a href=/p><h3>T</h3><p>U</p></a>", "### [T](http://a.test/p)\n\n[U](http://a.test/p)"),
    text_stays_text=(
        "<p># 2*3 &lt;b> [x](y) a_b _c &amp;lt;<p>1. No list",
        "\\# 2\\*3 \\<b> \\[x\\](y) a_b \\_c \\&lt;\n\n1\\. No list",
    ),
    formula=("<math alttext='a_*[1]'></math>", "$`a_*[1]`$"),
    table=(
        "<table><tr><th>A<th>B<tr><td><a href=x>1</a><td><i>2</i></table>",
        "| A | B |\n| --- | --- |\n| [1](http://a.test/docs/x) | *2* |",
    ),
    item=("<ol><li><b>a</b><br>b</ol>", "1. **a**  \n   b"),
)
def test_markdown(markup, text):
    page = read(markup, markdown=True)
    assert (page.markdown, page.text) == (text, read(markup).text)
    assert read(markup).markdown is None
