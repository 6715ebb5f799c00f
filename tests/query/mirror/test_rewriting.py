"""What a browser makes of a mirror, with the site gone."""

from base64 import b64encode
from hashlib import sha256

import pytest

from crawlhouse.operations.purge import Target, purge
from crawlhouse.query.mirror.writer import write_mirror
from harness import Rig
from loopback import Response, article, moved, single_page_app, text_file

DOT = text_file('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', "image/svg+xml")


@pytest.fixture
def browse(chromium, tmp_path):
    """Stops the site, and opens the first seed of its mirror. The page's `failed` lists the requests that fail."""
    with chromium.new_context() as context:

        def open_seed(site):
            site.stop()
            page = context.new_page()
            page.failed = []
            page.on("requestfailed", lambda request: page.failed.append(request.url))
            page.goto((tmp_path / "mirror/index.html").as_uri())
            follow(page, "li a >> nth=0")
            return page

        yield open_seed


def follow(page, selector):
    with page.expect_navigation():
        page.click(selector)


def mirror_of(site, tmp_path, **settings):
    rig = Rig(tmp_path / "lake", [site.url()], fetch__assets=True, **settings).run()
    return rig, write_mirror(rig.crawl, tmp_path / "mirror")


def test_a_page_has_its_styles_images_scripts_and_charset(serve, tmp_path, browse):
    script = 'document.title = "Привет"'.encode("koi8-r")
    head = f"""<!--{"x" * 2000}--><base href="/static/" target="_self"><meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="default-src http:">
        <link rel="stylesheet" href="css?v=1&utm_source=x" crossorigin>
        <noscript><img src="/pixel"></noscript><title>None</title>
        <script src="app" integrity="sha256-{b64encode(sha256(script).digest()).decode()}" crossorigin></script>"""
    body = """<h1>Мир</h1><img src="moved.png"><img srcset="a,b.png 1x, big.png 2x">
        <p style="background: url('big.png')">Text</p><iframe src="/frame"></iframe>
        <iframe srcdoc="<img src=big.png>"></iframe><form action="find"></form><embed src="file:///etc/hosts">
        <a id="next" href="../next?q=мир#end">Next</a> <a id="mail" href="mailto:a@b.example">Mail</a>"""
    doctype = '<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">'
    xhtml = '<html xmlns="http://www.w3.org/1999/xhtml"><head><script/></head><body><p id="end">End</p></body></html>'
    site = serve(
        {
            "/": text_file(f"{doctype}<head>{head}</head>{body}".encode("cp1251"), "text/html; charset=windows-1251"),
            "/static/css?v=1": moved("/theme/main"),
            "/theme/main": text_file('@import "more";', "text/css"),
            "/theme/more": text_file(
                'h1::after { content: "é"; background: url(../static/big.png) }'.encode("latin-1"),
                "text/css; charset=latin1",
            ),
            "/static/app": text_file(script, "text/javascript; charset=koi8-r"),
            "/static/moved.png": moved("/static/big.png"),
            **dict.fromkeys(("/static/big.png", "/static/a,b.png", "/pixel"), DOT),
            "/frame": article("frames"),
            "/next?q=%EC%E8%F0": text_file(xhtml, "application/xhtml+xml"),
        }
    )
    mirror_of(site, tmp_path)
    page = browse(site)
    assert (page.title(), page.inner_text("h1")) == ("Привет", "Мир")
    assert page.evaluate("document.compatMode") == "BackCompat"
    assert page.evaluate("getComputedStyle(document.querySelector('h1'), '::after').content") == '"é"'
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.frames[1].title() == "On frames"
    assert page.frames[2].evaluate("document.images[0].naturalWidth") == 7
    written = [page.get_attribute(*each) for each in (("form", "action"), ("embed", "src"), ("#mail", "href"))]
    assert written == [site.url("/static/find"), "about:invalid", "mailto:a@b.example"]
    follow(page, "#next")
    assert page.inner_text(":target") == "End"
    assert [url for url in page.failed if url != "about:invalid"] == []


def test_a_rendered_page_stays_as_it_was_rendered_and_its_routes_are_pages(serve, tmp_path, browse):
    routes = single_page_app(["tides", "buoys"], "#/")
    extras = """<img src="data:," data-src="/dot" onload="document.body.remove()"><h2 id="ebb">Ebb</h2>
        <a id="home" href="#/">Home</a> <a id="within" href="#/tides?id=ebb">Ebb</a>
        <a id="lost" href="#/lost">Lost</a>"""
    site = serve(routes | {"/api/tides": article("tides", footer=extras), "/dot": DOT})
    mirror_of(site, tmp_path, render="auto", scope__exclude=["lost"])
    page = browse(site)
    follow(page, "nav a >> nth=0")
    assert "all about tides" in page.inner_text("article")
    assert page.evaluate("document.images[0].naturalWidth") == 7
    assert page.get_attribute("#lost", "href") == site.url("/#/lost")
    follow(page, "#within")
    assert page.inner_text(":target") == "Ebb"
    follow(page, "#home")
    follow(page, "nav a >> nth=1")
    assert "all about buoys" in page.inner_text("article")
    assert page.failed == []


def test_an_asset_stays_for_as_long_as_a_mirrored_page_uses_it(serve, tmp_path):
    def with_images(topic, names, links=()):
        return article(topic, links, footer="".join(f'<img src="/{name}.svg">' for name in names))

    site = serve(
        {
            "/": with_images("home", ["logo", "portrait"], ["/tides"]),
            "/tides": with_images("tides", ["logo", "missing"]),
            **dict.fromkeys(("/logo.svg", "/portrait.svg"), DOT),
            "/missing.svg": Response("", 404),
        }
    )
    rig, summary = mirror_of(site, tmp_path)
    assert (summary.assets, summary.lacking_assets) == (2, 1)
    purge(rig.crawl, Target("url", site.url()), author="tester")
    write_mirror(rig.crawl, tmp_path / "mirror")
    assert [file.name for file in (tmp_path / "mirror").rglob("*.svg")] == ["logo.svg"]


def test_a_page_with_a_new_style_sheet_and_the_same_text_is_mirrored_with_it(serve, tmp_path):
    def build(number):
        page = article("home", head=f'<link rel="stylesheet" href="/{number}.css">')
        return {"/": page, f"/{number}.css": text_file("p { color: teal }", "text/css")}

    site = serve(build(1))
    rig = Rig(tmp_path / "lake", [site.url()]).run()
    site.routes = build(2)
    write_mirror(rig.set(fetch__assets=True).revisit_all().crawl, tmp_path / "mirror")
    assert rig.column("SELECT count(*) FROM documents") == [1]
    assert [file.name for file in (tmp_path / "mirror").rglob("*.css")] == ["2.css"]
