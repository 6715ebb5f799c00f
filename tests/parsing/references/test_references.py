import pytest

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.links import base_of
from crawlhouse.parsing.references import MAX_ASSETS, page_assets, sheet_assets
from crawlhouse.parsing.references.css import rewrite_css
from crawlhouse.parsing.references.markup import Purpose, rewrite_page

FOLDER = "https://example.org/docs/"


def assets_of(html):
    tree = parse_html(html.encode(), "text/html; charset=utf-8")
    before = tree.serialize()
    found = page_assets(tree, base_of(tree, FOLDER + "page"))
    assert tree.serialize() == before
    return [url.removeprefix(FOLDER) for url in found]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<img src=" a.png#x "><img src=a.png><img src=""><img src="data:image/png,x">', ["a.png"]),
        ('<img srcset="a,b.png 1x,c.png 2x , d.png,, e.png (x, y) 3x,f.png">', "a,b.png c.png d.png e.png f.png"),
        ('<img srcset="data:image/png;base64,AA 1x, b.png 2x">', "b.png"),
        ("<picture><source srcset=a.webp><img src=a.jpg></picture>", "a.webp a.jpg"),
        ("<video poster=p.jpg src=v.mp4><source src=v.webm></video>", "p.jpg"),
        ("<input type=IMAGE src=go.gif><input src=no.gif>", "go.gif"),
        ('<svg><image href=a.png /><use xlink:href="s.svg#i"/><use href="#i"/></svg>', "a.png s.svg"),
        ("<svg><filter><feImage href=f.png /></filter><style>a{b:url(s.png)}</style></svg>", "s.png f.png"),
        ("<object data=a.svg></object><embed type=image/png src=b><object data=c.pdf></object>", "a.svg b"),
        ("<body background=a.gif><table><td background=b.gif>", "a.gif b.gif"),
        ('<link rel="Shortcut Icon" href=a.ico><link rel="alternate stylesheet" href=b.css>', "a.ico b.css"),
        ("<link rel=preload as=font href=a.woff><link rel=preload as=video href=v><link rel=next href=2>", "a.woff"),
        ('<link rel=preload as=image imagesrcset="a.png 2x"><link rel=modulepreload href=m.js>', "a.png m.js"),
        ("<script src=a.js?v=1&utm_source=x></script>", "a.js?v=1&utm_source=x"),
        ('<img data-src=a.png data-srcset="b.png 2x"><p data-bg="url(c.png)"><p data-bg=d>', "a.png b.png c.png d"),
        ("""<style>@import "a.css";</style><p style="background: URL( 'b.png' )">""", "a.css b.png"),
        ("<noscript><img src=a.png></noscript><template><img src=b.png></template>", "a.png b.png"),
        ("<base href=/other/><img src=a.png>", "https://example.org/other/a.png"),
        ("<a href=a.png>a</a><iframe src=b.png></iframe><div data-src=c.png>", []),
    ],
)
def test_a_pages_assets_are_found(html, expected):
    assert assets_of(html) == (expected.split() if isinstance(expected, str) else expected)


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("@import 'a.css' screen; @IMPORT url(b.css); @import/**/\"c.css\"; @import'd';", "a.css b.css c.css d"),
        (r"a { b: url(x\ y.png), \75rl(e.png), url( 'f(1).png' ) }", "x%20y.png e.png f(1).png"),
        ('/* url(a) */ a { content: "url(b)"; c: myurl(d); fill: url(#g); e: url(data:,x); f: url() }', ""),
        ('a { b: image-set("a.avif" type("image/avif") 1x, url("b.png") 2x, \'c).png\' 3x) }', "a.avif b.png c).png"),
        ('a { b: -webkit-image-set("a.png" 1x); content: "b.png" }', "a.png"),
        ("@namespace svg url(http://www.w3.org/2000/svg); @namespace url('http://a.example/');", ""),
        ('@font-face { src: url(a.eot?#iefix) format("eot"), local("b"), url(c.woff2) }', "a.eot c.woff2"),
        ('a { content: "</style>"; b: url(a.png) }', "a.png"),
    ],
)
def test_a_sheets_assets_are_found(css, expected):
    found = sheet_assets(css.encode(), "text/css", FOLDER + "main.css")
    assert [url.removeprefix(FOLDER) for url in found] == expected.split()


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("a{b:url(é.png)}".encode(), None),
        ("a{b:url(é.png)}".encode("utf-16"), "text/css; charset=latin1"),
        ('@charset "utf-8";a{b:url(é.png)}'.encode("latin-1"), "text/css; charset=latin1"),
        ('@charset "latin1";a{b:url(é.png)}'.encode("latin-1"), "text/css"),
        ('@charset "utf-16";a{b:url(é.png)}'.encode(), "text/css; charset=none"),
        (b"/*\xff*/" + "a{b:url(é.png)}".encode(), "text/css"),
    ],
)
def test_a_sheet_is_read_in_its_charset(body, content_type):
    assert sheet_assets(body, content_type, FOLDER) == [FOLDER + "%C3%A9.png"]


def test_rewriting_css_changes_only_its_urls():
    css = '/* url(a) */\r\n@import "a";\n.b\\:c { *zoom: 1; d: url(a) ; e: url(\'kept\'); f: image-set("a" 1x) }'
    rewritten = rewrite_css(css, {"a": "new"}.get)
    assert rewritten == css.replace('"a" 1x', 'url("new") 1x').replace('"a"', '"new"').replace("d: url(a", "d: url(new")


@pytest.mark.parametrize("css", ["a{b:url(a)}", 'a{b:url("a")}', "a{b:url('a')}", "@import 'a';"])
def test_a_new_url_stays_one_url_in_css(css):
    new, seen = "x') \"y\\ (z", []
    rewrite_css(rewrite_css(css, lambda _: new), seen.append)
    assert seen == [new]


def test_each_purpose_has_its_own_places():
    html = (
        "<meta http-equiv=Refresh content=\"3; URL='u'\"><link rel=canonical href=u>"
        '<a href=u><img srcset="u, u 2x"></a><form action=u></form><iframe src=u></iframe><embed src=u>'
    )
    tree = parse_html(html.encode(), None)
    for purpose in Purpose:
        rewrite_page(tree, purpose, {"u": purpose.name}.get)
    assert tree.root.inner_html == (
        '<head><meta http-equiv="Refresh" content="3; url=link"><link rel="canonical" href="server"></head><body>'
        '<a href="link"><img srcset="asset, asset 2x"></a><form action="server"></form><iframe src="link"></iframe>'
        '<embed src="link"></body>'
    )


@pytest.mark.parametrize(
    "piece", ["(", "url(", "url('", "image-set(", 'image-set("', "image-set('\\", "@namespace ", "/*", "\\", ", ", ",("]
)
def test_a_megabyte_of_openings_is_read_to_its_end(piece):
    """Were the time quadratic, this would take hours."""
    junk = piece * (1_000_000 // len(piece))
    assert sheet_assets(f"a{{b:url(a.png)}}{junk}".encode(), None, FOLDER)[0] == FOLDER + "a.png"
    assert assets_of(f'<img srcset="a.png 1x, {junk.replace(chr(34), "")}">')[0] == "a.png"


def test_only_so_many_assets_are_found():
    assert len(assets_of("".join(f"<img src={n}.png>" for n in range(MAX_ASSETS + 1)))) == MAX_ASSETS
