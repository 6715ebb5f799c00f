"""Which of a page's blocks are chosen as its main content."""

import random
import re

import numpy as np
import pytest

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.html.content.model import BlockModel
from crawlhouse.parsing.reading import ReadOptions

SENTENCES = {
    "en": (
        "The harbour board met on a wet evening, and agreed to mend the old sea wall before winter.",
        "Divers found that the lower stones had shifted by almost a hand's width since their last survey.",
        "Work starts in May, when the tides are lower and the fishing boats can use the outer quay.",
        "Nobody expects the cost to stay within the first estimate, which was made three years ago.",
        "A second meeting will decide whether the lighthouse path stays open during the repairs.",
    ),
    "zh": (
        "港务局昨晚召开会议，决定在入冬之前修复旧防波堤。",
        "潜水员发现，底部的石块自上次检查以来已经移动了将近十厘米。",
        "工程将于五月开始，届时潮位较低，渔船可以使用外港码头。",
    ),
    "ja": (
        "港湾委員会は昨夜会合を開き、冬までに古い防波堤を修理することを決めた。",
        "潜水士の調査によると、下部の石は前回から十センチ近くずれていた。",
        "工事は潮位が下がる五月に始まり、漁船は外側の岸壁を使うことになる。",
    ),
    "ko": (
        "항만위원회는 어젯밤 회의를 열고 겨울이 오기 전에 낡은 방파제를 고치기로 했다.",
        "잠수부들은 아래쪽 돌이 지난 조사 이후 한 뼘 가까이 밀려난 것을 발견했다.",
        "공사는 조수가 낮아지는 오월에 시작되며, 어선은 바깥 부두를 이용하게 된다.",
    ),
    "ar": (
        "اجتمع مجلس الميناء مساء أمس، وقرر إصلاح السور البحري القديم قبل حلول فصل الشتاء.",
        "وجد الغواصون أن الأحجار السفلية تحركت من مكانها منذ آخر فحص أجروه قبل عامين.",
        "يبدأ العمل في شهر مايو، حين ينخفض المد وتستطيع قوارب الصيد استعمال الرصيف الخارجي.",
    ),
}
ARTICLE = '<meta property="og:type" content="article">'
MENU = "<nav><ul>" + "".join(f"<li><a href=/{n}>CHROME {n}</a>" for n in range(8)) + "</ul></nav>"
FOOTER = "<footer><p>© 2031 CHROME Ltd. All rights reserved.</p><a href=/p>CHROME privacy</a></footer>"


def paragraphs(count, key="story", language="en"):
    rng = random.Random(key)
    return "".join(f"<p>{' '.join(rng.sample(SENTENCES[language], 3))} {key}{n}.</p>" for n in range(count))


def read(body, head="", **options):
    page = f"<head><title>The sea wall | Gazette</title>{head}</head><body>{body}"
    return read_document("http://a.test/", page.encode(), "text/html; charset=utf-8", ReadOptions(**options))


def post(story, after="", **options):
    article = f"<article><h1>The sea wall</h1><div class=entry-content>{story}</div></article>"
    return read(f"{MENU}<main>{article}{after}</main>{FOOTER}", ARTICLE, **options)


def page(content, **options):
    return read(f"{MENU}<main><h1>The sea wall</h1>{content}</main>{FOOTER}", **options)


PARTS = {
    "box": "<div class=infobox><h3>KEPT At a glance</h3><dl><dt>KEPT Length<dd>KEPT 300 m</dl></div>",
    "cards": "<div class=card><h3>KEPT Dinghy</h3><div class=card-footer>KEPT £12 an hour</div></div>" * 2,
    "aside": "<aside><p>KEPT Wear boots on the slipway.</p></aside>",
    "pull_out_note": "<aside class=sidenote>KEPT In old money.</aside>",
    "price": "<div class=price><span>KEPT $40</span></div>",
    "endnotes": "<section class=footnotes><ol><li>KEPT Minutes, p. 4. <a href=#r>↩</a></ol></section>",
    "short": "<p>KEPT No.</p><p>KEPT Not yet.</p>",
    "linked_sentence": "<p><a href=/m>KEPT The board voted for the plan by seven votes to two.</a></p>",
    "linked_heading": "<h2><a href=/w>KEPT The wall</a></h2><p>KEPT It is old.</p>",
    "recipe": "<div class=wprm-recipe><ul><li>KEPT 2 eggs<li>KEPT salt</ul><ol><li>KEPT Boil.</ol></div>",
    "table": "<table><tr><th>KEPT Year<th>Cost<tr><td>2030<td>KEPT 9</table>",
    "code": "<pre>KEPT = 1</pre>",
    "panel": "<details><summary>KEPT Parking</summary><p>KEPT None.</p></details>",
    "names_that_only_look_like_chrome": "<div class=shareholder-letter><p>KEPT We made a loss.</p></div>",
    "commentary": "<div class='commentary has-comments'><p>KEPT A view.</p></div>",
    "checklist": "<ul><li><label><input type=checkbox> KEPT Rope</label><li><label>KEPT Tar</label></ul>",
    "captioned_table": "<figure><table><tr><th>A<th>B<tr><td>1<td>2</table><figcaption>KEPT Tons</figcaption></figure>",
    "downloads": "<h2>KEPT Files</h2><ul><li><a href=a.pdf>KEPT Plan</a><li><a href=b.pdf>KEPT Map</a></ul>",
    "dinner_menu": "<div class=menu-item><h3>KEPT Fish soup</h3><p>KEPT With bread, £7</p></div>",
}


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_within_the_main_content_nothing_is_lost(part):
    for make in (post, page):
        for before, after in ((0, 3), (2, 2), (1, 0), (4, 0), (15, 1)):
            text = make(paragraphs(before) + part + paragraphs(after, "end")).text
            assert (text.count("KEPT"), text.count("CHROME")) == (part.count("KEPT"), 0), (make.__name__, before, after)
            assert len(re.findall(r"story\d|end\d", text)) == before + after


def test_chrome_within_a_story_goes():
    sharing = "<div class=share-buttons><a href=/f>CHROME Facebook</a> <a href=/x>CHROME Email</a></div>"
    signup = "<form class=newsletter><label>CHROME Sign up for our newsletter</label><input></form>"
    related = "<div class=related-posts><h3>CHROME Related</h3><ul><li><a href=/a>CHROME Ferry times</a></ul></div>"
    assert "CHROME" not in post(sharing + paragraphs(4) + signup + paragraphs(3, "end") + related).text


@pytest.mark.parametrize(("own", "replies"), [(1, 1), (1, 12), (6, 3)])
def test_comments_neither_replace_a_post_nor_join_it(own, replies):
    items = "".join(
        f"<li class=comment><div class=comment-body>{paragraphs(5, f'reply{n}')}</div>" for n in range(replies)
    )
    text = post(paragraphs(own), f"<div id=comments><h2>Replies</h2><ol>{items}</ol></div>").text
    assert (text.count("story"), text.count("reply")) == (own, 0)


def test_a_story_that_takes_comments_in_its_margin_stays():
    assert post(f"<p>By Ann</p><div class=commentOnSelection>{paragraphs(4)}</div>").text.count("story") == 4


def test_a_thread_keeps_every_post_and_its_author():
    posts = "".join(
        f"<div class=comment><a href=/u/{n}>user{n}</a>{paragraphs(n, f'post{n}')}<p>Thanks{n}</p></div>"
        for n in (4, 1, 2, 0)
    )
    thread = (
        f"{MENU}<div itemscope itemtype=https://schema.org/DiscussionForumPosting><h1>The sea wall</h1>{posts}</div>"
    )
    text = read(thread + FOOTER, ARTICLE).text
    assert (text.count("user"), text.count("post"), text.count("Thanks"), text.count("CHROME")) == (4, 7, 4, 0)


def test_short_replies_to_a_long_question_stay():
    posts = (f"<div class=post><div class=content>{said}</div></div>" for said in (paragraphs(3), "Try oil.", "Fixed!"))
    assert page("".join(posts)).text.endswith("story2.\n\nTry oil.\n\nFixed!")


def test_a_page_of_links_keeps_them():
    text = page("<ul>" + "".join(f"<li><a href=/m/{n}>Minutes of meeting {n}</a>" for n in range(12)) + "</ul>").text
    assert (text.count("Minutes"), text.count("CHROME")) == (12, 0)


@pytest.mark.parametrize("language", ["zh", "ja", "ko", "ar"])
def test_other_scripts(language):
    short = SENTENCES[language][0][:7]
    teasers = "".join(f"<li><a href=/{n}>{SENTENCES[language][1][:14]} CHROME</a>" for n in range(6))
    body = f"<p>{short}1</p>{paragraphs(4, language=language)}<p>{short}2</p>"
    # No element is named, so the text alone has to tell.
    text = read(f"<div><ul>{teasers}</ul></div><div>{body}</div><div><ul>{teasers}</ul></div>").text
    assert (text.count("story"), text.count(short + "1"), text.count(short + "2"), text.count("CHROME")) == (4, 1, 1, 0)


def test_only_a_story_loses_its_headline():
    story, other = post(paragraphs(3)), page(paragraphs(3))
    assert (story.headline, other.headline) == ("The sea wall", "The sea wall")
    assert other.text == "# The sea wall\n\n" + story.text


def test_a_cookie_banner_goes_even_from_a_page_with_little_else():
    notice = "This site uses cookies to give you the best experience, and to count visits."
    banner = f"<div id=cookie-consent><p>{notice}</p><a>Accept</a></div>"
    assert read(f"<div><h1>Hours</h1><p>We open at nine.</p></div>{banner}").text == "# Hours\n\nWe open at nine."


@pytest.mark.parametrize(
    "chrome",
    [
        "<div class=cc-banner role=dialog><p>CHROME We count visits, and by going on you agree to that.</p></div>",
        "<aside class=sidebar><p>CHROME The gazette has been printed here, by one family, since 1902.</p></aside>",
        "<div id=footer>CHROME Ltd</div>",
        "<p><a href=/1>Previous</a> | <a href=/3>Next page</a></p>",
    ],
)
def test_a_page_of_one_line_still_loses_its_chrome(chrome):
    assert read(f"<main><h1>Hours</h1><p>We open at nine.</p></main>{chrome}").text == "# Hours\n\nWe open at nine."


@pytest.mark.parametrize(
    "wrapper",
    [
        "<div class='post category-cookies'>{}</div>",
        "<section id=informed-consent>{}</section>",
        "<header class=hero>{}</header>",
        "<div><div class=navheader><a href=/>Home</a></div></div><div>{}</div>",
    ],
)
def test_content_that_is_named_like_the_frame_stays(wrapper):
    assert read("<h1>Notes</h1>" + wrapper.format(paragraphs(2))).text.count("story") == 2


def test_a_table_that_lays_out_a_page_is_no_table():
    menu = "<a href=/>Home</a><br><a href=/n>News</a><br><a href=/c>Contact</a>"
    text = read(f"<table><tr><td colspan=2><img src=logo.gif><tr><td>{menu}<td>{paragraphs(2)}</table>").text
    assert text == read(paragraphs(2)).text


@pytest.mark.parametrize("price", ["£49.00", "49,00 zł", "4900円", "₪49"])
def test_a_price_in_any_currency(price):
    assert price in page(f"<form class=cart><p class=price>{price}</p></form>{paragraphs(2)}").text


def test_markdown_has_the_same_content_and_only_its_images():
    story = f"{paragraphs(2)}<figure><img src=/wall.jpg alt=Wall></figure><p>See <a href=/plan>the plan</a>.</p>"
    body = f"<header><img src=/logo.png></header>{MENU}<main>{story}</main>{FOOTER}"
    found = read(body, markdown=True)
    rich = "![Wall](http://a.test/wall.jpg)\n\nSee [the plan](http://a.test/plan)."
    assert (found.text, found.markdown) == (read(body).text, found.text.replace("See the plan.", rich))


MANUALS = {
    "sphinx": (
        "",
        "<div class=related role=navigation>{nav}</div><div class=documentwrapper><div class=body>{own}</div></div>",
    ),
    "docbook": (
        "",
        "<div class=navheader><table><td>{nav}</table></div>{own}<div class=navfooter>{nav}</div>",
    ),
    "doxygen": (
        "<meta name=generator content='Doxygen 1.9'>",
        "<div id=top>{nav}</div><div class=contents>{own}</div>",
    ),
    "javadoc": ("<meta name=generator content=javadoc/ClassWriter>", "<header>{nav}</header><main>{own}</main>"),
    "rustdoc": ("<meta name=generator content=rustdoc>", "<nav>{nav}</nav><section id=main-content>{own}</section>"),
    "texinfo": (
        "<meta name=Generator content=makeinfo>",
        "<div class=header>{nav}</div>{own}<div class=header>{nav}</div>",
    ),
    "apache": (
        "",
        "<div id=page-header><p class=apache>{nav}</div><div id=page-content>{own}<div id=quickview>{nav}</div></div>",
    ),
}


@pytest.mark.parametrize("maker", MANUALS)
def test_a_manual_is_whole_and_without_navigation(maker):
    head, layout = MANUALS[maker]
    own = "<h1>Menus</h1><ul><li><a href=a>open</a><li><a href=b>close</a></ul><div class=sidebar><p>Share it.</div>"
    found = read(layout.format(nav="<a href=n>Next</a>", own=own), head)
    assert found.text == "# Menus\n\n- open\n- close\n\nShare it."
    assert found.extractor.startswith(f"{maker}-layout/")


def test_javadocs_grid_is_a_table():
    cells = "<div class=table-header>Type</div><div class=table-header>Name</div><div>int</div><div>size()</div>"
    found = read(f"<main><div class=summary-table>{cells}</div></main>", MANUALS["javadoc"][0])
    assert found.text == "| Type | Name |\n| --- | --- |\n| int | size() |"


def test_doxygens_title_is_the_headline():
    body = "<div class=headertitle><div class=title>The sea wall< T > Class</div></div><h1>Mending the old wall</h1>"
    assert read(body).headline == "The sea wall< T > Class"


def test_a_subtitle_does_not_run_into_the_headline():
    assert read("<h1><span>The sea wall</span><span>A history</span></h1>").headline == "The sea wall A history"


def test_a_listing_keeps_all_of_its_cards_and_their_prices():
    about = [f"<p>{sentence}</p>" for sentence in SENTENCES["en"]] * 2 + ["", ""]
    cards = (
        f"<li class=product><h3><a href=/{n}>Oar {n}</a></h3>{text}<div>${n}.50</div>" for n, text in enumerate(about)
    )
    text = page(f"<ul>{''.join(cards)}</ul>").text
    assert (text.count("Oar"), text.count(".50"), text.count("CHROME")) == (12, 12, 0)


def test_the_extractor_is_what_chose_the_text():
    story = paragraphs(3) + "<p>It holds 10<sup>6</sup> litres, as <a href=/s>the survey</a> says.</p>"
    by_model, by_trafilatura = post(story), post(story, method="trafilatura", markdown=True)
    assert by_model.extractor.startswith("block-model/")
    assert by_trafilatura.extractor.startswith("trafilatura-")
    assert by_trafilatura.text.endswith(by_model.text)
    assert "[the survey](http://a.test/s)" in by_trafilatura.markdown
    kept = post(story, method="trafilatura", keep=("footer a",))
    assert (kept.text, kept.extractor.partition("/")[0]) == ("CHROME privacy", "keep-selectors")


def test_an_iframe_that_never_ends_hides_nothing():
    assert page(f"<noscript><iframe src=/t /></noscript>{paragraphs(2)}").text.count("story") == 2


def test_the_trees_are_read_as_they_are_stored():
    # Feature 0 at most 1: -2. Otherwise feature 1 at most 5: 1, or else 3.
    tree = {"splits": [[0, 1, 0b001], [1, 5, 0b010]], "leaves": [-2, 1, 3]}
    model = BlockModel({"names": {}, "words": {}, "trees": [tree, {"splits": [], "leaves": [0.5]}]})
    chances = model.predict(np.tile(np.array([[1, 2, 2], [9, 5, 6]], np.float32), 100))
    np.testing.assert_allclose(np.log(chances / (1 - chances)), [-1.5, 1.5, 3.5] * 100)
