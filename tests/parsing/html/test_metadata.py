import json
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.json_ld import read_json_ld
from crawlhouse.parsing.html.metadata import read_metadata

URL = "http://gazette.test/news/7"
PROSE = f"<p>{'The harbour board met on a wet evening and agreed to mend the old sea wall. ' * 4}</p>"
TITLE = "<title>The ferry is back</title>"
H1 = "<h1>The ferry is back</h1>"
TEASER = "<div><time datetime={0}>{0}</time><h3><a href=/n>Another story from the old harbour</a></h3>By Tom Lu</div>"


def tree_of(html):
    return parse_html(html.encode(), "text/html; charset=utf-8")


def read(html, url=URL):
    return read_metadata(tree_of(html), url)


def story(byline="", *, head="", before="", after="", lang="en"):
    article = f"<article>{H1}{byline}{PROSE * 3}</article>"
    return read(f"<html lang={lang}>{TITLE}{head}<body>{before}<main>{article}{after}</main>")


def script(data):
    return f'<script type="application/ld+json">{data if isinstance(data, str) else json.dumps(data)}</script>'


def meta(name, content):
    return f'<meta name="{name}" content="{content}">'


def utc(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


def test_the_head_gives_the_title_the_description_the_language_and_the_canonical_url():
    row = read(
        f"<html lang=de-AT><title>Wall | Gazette</title>{meta('description', 'A  wall')}<link rel=canonical href=/w>"
    )
    assert (row.title, row.description, row.language) == ("Wall | Gazette", "A wall", "de")
    assert row.canonical == "http://gazette.test/w"


@pytest.mark.parametrize(
    ("html", "title"),
    [
        (f"<title>The ferry is back | HG</title>{meta('og:title', 'The ferry is back')}", "The ferry is back"),
        (f"<title>HG: the ferry is back</title>{meta('og:title', 'HG')}", "HG: the ferry is back"),
        (f"<svg><title>Icon</title></svg>{H1}", "The ferry is back"),
        (PROSE, None),
    ],
)
def test_the_title(html, title):
    assert read(html).title == title


@pytest.mark.parametrize(
    ("html", "headline"),
    [
        (f"<title>The ferry is back | Harbour Gazette</title>{H1}", "The ferry is back"),
        (f"<title>Ferry is back at last - HG</title><h1>Subscribe</h1>{H1}", "The ferry is back"),
        ("<title>The ferry is back - HG</title><h1><a href=/>HG, the ferry paper</a></h1>", "The ferry is back"),
        ("<title>Forum - The ferry is back</title><h1>Forum</h1><h2>The ferry is back</h2>", "The ferry is back"),
        ("<title>Gazette | Tides</title>", "Tides"),
        (f"<title>Tides - a guide - HG</title>{meta('og:title', 'Tides - a guide')}", "Tides - a guide"),
        (f"<title>Quay News :: Tides</title>{meta('og:site_name', 'Quay News')}", "Tides"),
        ("<title>Boat hire | Quay Ltd</title><h1>Adventure awaits you</h1>", "Boat hire"),
        (f"<title>A page</title><article>{H1}</article>", "The ferry is back"),
        ("<title>Tides</title><h1>Ti&shy;des<a class=headerlink>¶</a><button>Copy</button></h1>", "Tides"),
        ("<h1>The ferry<br>is <em>back</em></h1>", "The ferry is back"),
        (script({"@type": "Article", "headline": "Fish &amp; chips"}), "Fish & chips"),
        ("<title>渡轮恢复运营_港口新闻_海港日报</title><h1>海港</h1><h1>渡轮恢复运营</h1>", "渡轮恢复运营"),
        ("<title>フェリーが運航を再開｜港新聞</title>", "フェリーが運航を再開"),
        ("<title>عودة العبارة - الجريدة</title><h1>عودة العبارة</h1>", "عودة العبارة"),
        (PROSE, None),
    ],
)
def test_the_headline(html, headline):
    assert read(html).headline == headline


def test_the_url_confirms_a_heading_where_every_page_has_one_title():
    assert read(f"<title>All the news</title>{H1}", "http://a.test/the_ferry_is/").headline == "The ferry is back"


@pytest.mark.parametrize(
    "block",
    [
        '{"a": "x, ]//y"};',
        '{"a": "x, ]//y",\n}',
        '[{"a": "x, ]//y"},,]',
        '/*<![CDATA[*/ {"a": "x, ]//y"} /*]]>*/',
        '//<![CDATA[\n{"a": "x, ]//y"}\n//]]>',
        '<![CDATA[{"a": "x, ]//y"}]]>',
        '<!-- {"a": "x, ]//y"} -->',
        '{ // see [1] and "this\n "a": /* too */ "x, ]//y"}',
        "{&quot;a&quot;: &quot;x, ]//y&quot;}",
    ],
)
def test_slips_in_json_ld_are_forgiven_and_strings_are_left_alone(block):
    assert read_json_ld(tree_of(script(block))) == [{"a": "x, ]//y"}]


def test_json_ld_may_have_several_objects_raw_newlines_and_needless_escapes():
    block = '{"a": "x\ny"}, {"b": "it\\\'s \\\\ \\u00e9"}{"c": [1,]}'
    assert read_json_ld(tree_of(script(block))) == [{"a": "x\ny"}, {"b": "it's \\ é"}, {"c": [1]}]


@pytest.mark.parametrize("block", ['{"about": {"datePublished": "2021-06-01"}, "b": "cut', "", "7", "[" * 100_000])
def test_broken_json_ld_gives_nothing_and_spares_the_next_block(block):
    assert read_json_ld(tree_of(script(block) + script({"a": 1}))) == [{"a": 1}]


def test_json_ld_references_are_followed():
    post = {"@type": "NewsArticle", "author": [{"@id": "#ann"}, "#bo", {"@id": "#lost"}]}
    dates = {"datePublished": "2021-06-07T10:00:00Z", "dateModified": {"@value": "2021-06-09"}}
    people = [{"@id": "#ann", "name": "Ann O&#39;Lee"}, {"@id": "#bo", "name": "Bo Wu"}]
    row = story(head=script({"@graph": [post | dates, *people]}))
    assert (row.author, row.published_at, row.modified_at) == (
        "Ann O'Lee; Bo Wu",
        utc("2021-06-07T10"),
        utc("2021-06-09"),
    )


def test_json_ld_about_other_things_gives_no_author_and_no_date():
    stated = {"author": "Tom Other", "datePublished": "2020-01-02"}
    others = [{"@type": kind, **stated} for kind in ("Comment", "ImageObject", "Review", "Book", "WebSite")]
    listed = [{"@type": "BlogPosting", "headline": f"Story {n}", **stated} for n in range(3)]
    row = story(head=script(others + listed))
    assert (row.author, row.published_at) == (None, None)
    own = {"@type": "Article", "headline": "The ferry is back", "author": "Ann Lee"}
    row = story(head=script([listed[0], own]))
    assert (row.author, row.published_at) == ("Ann Lee", None)


@pytest.mark.parametrize(
    ("stated", "author"),
    [
        ("By Ann Lee", "Ann Lee"),
        ("Ann Lee, Bo Wu and Cy Day", "Ann Lee; Bo Wu; Cy Day"),
        ("Ann Lee | Staff", "Ann Lee"),
        ("Ann Lee (ann@a.test)", "Ann Lee"),
        *((name, name) for name in ("Ann Lee, MD", "Lee, Ann", "Food and Drug Board", "von Weber", "Byron Sun")),
        *((junk, None) for junk in ("https://social.test/ann", "www.a.test", "@gazette", "admin", "17", "{{author}}")),
        *((junk, None) for junk in ("ann@a.test", "a.test/ann", "May 3, 2024")),
    ],
)
def test_a_declared_author_is_cleaned(stated, author):
    assert story(head=meta("author", stated)).author == author


def test_each_author_of_a_paper_is_named_once():
    head = "".join(meta("citation_author", name) for name in ("Lee, Ann", "Wu, Bo", "Lee, Ann"))
    assert story(head=head).author == "Lee, Ann; Wu, Bo"


def test_the_site_is_the_author_only_of_an_article_that_names_nobody_else():
    head = meta("author", "Gazette")
    assert story("<p>By Ann Lee</p>", head=head).author == "Ann Lee"
    assert story(head=head).author == "Gazette"
    assert read(head + H1 + PROSE).author is None


@pytest.mark.parametrize(
    ("lang", "byline", "author", "published", "modified"),
    [
        ("en", "By Ann Lee on May 1st, 2024", "Ann Lee", "2024-05-01", None),
        ("en", "Posted in News by Ann Lee | 1 May 2024", "Ann Lee", "2024-05-01", None),
        (
            "en",
            "By <a>Ann Lee</a> and <a>Bo Wu</a> <b>May</b> <b>1</b> <b>2024</b>",
            "Ann Lee; Bo Wu",
            "2024-05-01",
            None,
        ),
        ("en", "<a href=/author/ann>Ann Lee</a> Updated May 3, 2024", "Ann Lee", None, "2024-05-03"),
        (
            "en",
            "<b>Updated</b>: <i>May 3, 2024</i> <b>Published</b> <i>May 1, 2024</i>",
            None,
            "2024-05-01",
            "2024-05-03",
        ),
        ("en", "<time datetime=2024-05-03>Updated 3 May</time>", None, None, "2024-05-03"),
        (
            "en",
            "<a class='p-author h-card'>ann</a><time class=dt-published datetime=2024-05-01T09:00Z>",
            "ann",
            "2024-05-01T09",
            None,
        ),
        ("en", "Reviewed by <a href=/author/bo>Bo Wu</a> Photo by Cy Day", None, None, None),
        ("en", "By the time we left, 3 days ago", None, None, None),
        ("en", "<time datetime=2024-05>May 2024</time> 01/02/2024", None, None, None),
        ("de", "Von Anna Weiß und Jan Roth, 01.05.2024, 14:30 Uhr", "Anna Weiß; Jan Roth", "2024-05-01", None),
        (
            "de",
            "Veröffentlicht am 1. März 2024 von Anna Weiß<br>Stand: 03.05.2024",
            "Anna Weiß",
            "2024-03-01",
            "2024-05-03",
        ),
        (
            "fr",
            "Par Léa Petit<br>Publié le 1er mai 2024 à 10h30, modifié le 3 mai 2024",
            "Léa Petit",
            "2024-05-01",
            "2024-05-03",
        ),
        ("zh", "2024年05月01日 10:30 来源：海港日报 作者：张三、李四 编辑：王五", "张三; 李四", "2024-05-01", None),
        ("zh", "<span>本报记者 张三</span><span>发布时间：2024-05-01 10:30</span>", "张三", "2024-05-01", None),
        ("ja", "文：山田 太郎<br>公開日：令和6年5月1日 更新日：2024/05/03", "山田 太郎", "2024-05-01", "2024-05-03"),
        ("ja", "<span>2024年5月1日 公開</span> <span>2024年5月3日 更新</span>", None, "2024-05-01", "2024-05-03"),
        (
            "ko",
            "<span>홍길동 기자</span> 입력 2024. 5. 1. 10:30 수정 2024.05.03 11:00",
            "홍길동",
            "2024-05-01",
            "2024-05-03",
        ),
        (
            "ar",
            "بقلم: أحمد وليد علي<br>نشر في ١ مايو، ٢٠٢٤<br>آخر تحديث 3 أيار 2024",
            "أحمد وليد علي",
            "2024-05-01",
            "2024-05-03",
        ),
    ],
)
def test_a_byline(lang, byline, author, published, modified):
    row = story(f"<p>{byline}</p>", lang=lang)
    assert (row.author, row.published_at, row.modified_at) == (author, utc(published), utc(modified))


def test_a_date_above_the_headline_and_an_author_box_below_the_story():
    box = "<div class=author-box><h4>About the author</h4><p>Ann Lee</p></div>"
    row = read(f"{TITLE}<article><p>5 March 2019</p>{H1}{PROSE * 5}{box}</article>")
    assert (row.author, row.published_at) == ("Ann Lee", utc("2019-03-05"))


def test_a_date_far_from_the_headline_needs_a_label():
    page = f"{TITLE}{H1}{PROSE * 5}<p>{{}} <time>5 March 2019</time></p>".format
    assert read(page("Published")).published_at == read(page("Last updated")).modified_at == utc("2019-03-05")
    assert read(page("Last updated")).published_at is read(page("Opens")).published_at is None


def test_a_declared_date_that_is_only_the_time_of_the_request_gives_way_to_the_byline():
    def published(declared, modified):
        head = meta("article:published_time", declared) + meta("article:modified_time", modified)
        return story("<p>5 March 2019</p>", head=head).published_at

    assert published("2026-12-24", "2026-12-24") == published("2026-12-25", "2026-12-25") == utc("2019-03-05")
    assert published("2019-03-06T02:00Z", "2019-03-06T02:00Z") == utc("2019-03-06T02:00")


def test_microdata_of_the_post_counts_and_that_of_a_comment_does_not():
    def item(kind, name, day):
        person = f"<span itemprop=author itemscope><meta itemprop=name content='{name}'></span>"
        date = f"<meta itemprop=datePublished content={day}>"
        return f"<div itemscope itemtype=https://schema.org/{kind}>{person}{date}</div>"

    comment = item("Comment", "Tom Other", "2024-06-01")
    row = story(after=comment + item("BlogPosting", "Ann Lee", "2024-05-01"))
    assert (row.author, row.published_at) == ("Ann Lee", utc("2024-05-01"))
    assert (story(after=comment).author, story(after=comment).published_at) == (None, None)


def test_a_thread_has_the_author_and_the_date_of_its_first_post():
    post = (
        "<div class=post><dl><dt><a class=username>{0}</a><dd>Joined: 4 Jul 2012</dl>"
        "<h3><a href='/t?p=1'>Re: The ferry is back</a></h3><p class=author>by {0} » {1} May 2024, 18:36</p>Good.</div>"
    ).format
    row = read(f"{TITLE}<h2>The ferry is back</h2>{post('sailor_7', 1)}{post('bo', 2)}{post('cy', 3)}")
    assert (row.author, row.published_at) == ("sailor_7", utc("2024-05-01"))


@pytest.mark.parametrize(
    "foreign",
    [
        '<header><time datetime="2026-12-24">Thursday 24 December</time></header>',
        "<div class=header>24 December 2026</div>",
        "<p class=today>24 December 2026</p>",
        "<footer>© 1 January 2024 <a rel=author>Tom Other</a></footer>",
        "<aside><time pubdate datetime=2026-12-24></time><p class=author>Tom Other</p></aside>",
        "<ol class=comment-list><li><b class=author>Tom Other</b><time class=published>3 May 2024</time></ol>",
        TEASER.format("2026-12-24"),
        "<article><time>3 May 2024</time><h2><a href=/n>Tides</a></h2></article>",
        "<p>The regatta will be held at the old harbour on 3 May 2024, if the weather allows.</p>",
    ],
)
@pytest.mark.parametrize("layout", ["<div>{}" + H1 + "</div>", "<div>" + H1 + "Short.{}</div>"], ids=["above", "below"])
def test_what_surrounds_a_page_is_not_its_byline(foreign, layout):
    row = read(TITLE + meta("og:type", "article") + layout.format(foreign))
    assert (row.author, row.published_at, row.modified_at) == (None, None, None)


def test_a_changing_masthead_and_changing_teasers_change_nothing():
    def on(day):
        masthead = f'<header class="site-header"><time datetime="{day}">Today</time></header>'
        return story("<time datetime=2019-03-05>5 March 2019</time>", before=masthead, after=TEASER.format(day))

    assert on("2026-12-24") == on("2026-12-25")
    assert on("2026-12-24").published_at == utc("2019-03-05")


def test_a_masthead_with_the_only_h1_does_not_date_the_page():
    row = read(f"<title>Quay News</title><header><h1>Quay News</h1><time>24 December 2026</time></header>{PROSE}")
    assert (row.headline, row.published_at) == ("Quay News", None)


def test_a_list_of_dated_links_has_no_date():
    items = "".join(f"<li><a href=/{day}>Story</a> <time>{day} May 2024</time>" for day in (9, 5, 1))
    assert read(f"<title>News</title><h1>News</h1><ul>{items}</ul>").published_at is None


def test_the_day_of_an_event_is_not_the_date_of_its_page():
    assert story("<p>3 May 2031</p>", head=script({"@type": "MusicEvent"})).published_at is None


def test_a_stated_time_is_stored_as_that_instant_even_if_its_day_in_utc_is_another():
    assert story(head=meta("date", "2031-05-05T12:00+02:00")).published_at == utc("2031-05-05T10:00")
    assert story("<time datetime=2024-05-01T22:00-05:00>May 1, 2024</time>").published_at == utc("2024-05-02T03:00")


@pytest.mark.parametrize("placeholder", ["0001-01-01T00:00:00Z", "1753-01-01", "1899-12-30", "1970-01-01T00:00+01:00"])
def test_a_placeholder_gives_way_to_the_next_source(placeholder):
    head = meta("article:published_time", placeholder) + meta("article:modified_time", placeholder)
    row = story("<p>May 1, 2024</p>", head=head)
    assert (row.published_at, row.modified_at) == (utc("2024-05-01"), None)


def test_the_tree_is_left_as_it_was():
    tree = tree_of(f"{TITLE}{script('{},')}<article><h1>Ferry<button>x</button></h1>By Ann Lee{PROSE}</article>")
    before = tree.html
    assert read_metadata(tree, URL).author == "Ann Lee"
    assert tree.html == before


def test_an_english_byline_does_not_import_dateparser():
    page = f"<html lang=en>{H1}<p>Top 10 2024</p><p>Sept. 3rd, 2020</p>".encode()
    code = (
        "import sys, turbohtml, crawlhouse.parsing.html.metadata as m;"
        f"print(m.read_metadata(turbohtml.parse({page}), '').published_at.day, 'dateparser' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "3 False\n"


N = 30_000
HOSTILE = {
    "headings": "<h1><b>x</b></h1>" * N,
    "nesting": H1 + "<div class=author itemprop=author><h3>x</h3><time class=published>1 2024" * N,
    "links": H1 + "<div class=author>" * 400 + "<a href=x><b>Ann</b></a>" * N,
    "title": f"<title>{'a - ' * N}</title>{meta('author', 'by ' * N)}",
    "strings": script('{"a' + '\\"' * N) + script("/*" * N) + script('"' + ", " * N) + script("{}" * N),
    "entities": script([{"@type": "Article", "datePublished": [f"1 abc{'d' * (n % 9)} {n}"] * 3} for n in range(N)]),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_page_is_read_quickly(name):
    tree = tree_of(meta("og:type", "article") + HOSTILE[name])
    began = time.process_time()
    read_metadata(tree, URL)
    assert time.process_time() - began < 3


KEYS = st.sampled_from(["@type", "@id", "@graph", "@value", "name", "author", "headline", "datePublished", "givenName"])
VALUES = st.recursive(
    st.sampled_from([None, 1, "", " ", "Article", "WebSite", "By", ", and ", "\ud800\0", "&#0; x", "2024-05-01"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.dictionaries(KEYS, VALUES))
def test_json_ld_of_any_shape_gives_clean_text(data):
    row = read(script({"@type": "Article"} | data))
    assert b"\0" not in f"{row.headline}{row.author}".encode()
    assert "" not in (row.headline, row.author)
