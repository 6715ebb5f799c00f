"""How `headline`, `author`, `modified_at` and `markdown` reach the lake, change, are shown and are erased."""

import json
from itertools import count

import crawlhouse
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.maintain import maintain
from harness import Rig
from histories import METADATA, REEXTRACTED, events, history, rebuild, rig_of
from loopback import Response, article, paragraphs
from traces import traces

MARKDOWN = ("changed", "markdown")


def story(topic, headline="The tide turns", author="Ada Byron", modified="2021-03-04"):
    stated = {"@type": "Article", "headline": headline, "author": {"name": author}, "dateModified": modified}
    stated["datePublished"] = "2020-01-02"
    head = f'<script type="application/ld+json">{json.dumps(stated)}</script>'
    html = article(topic, head=head).replace(f"On {topic}", "The Harbour Gazette")
    return html.replace("<article>", f"<header><h1>{headline}</h1></header><article>")


def linking(topic, *targets):
    links = " and ".join(f'<a href="{target}" rel=nofollow>a source</a>' for target in targets)
    return article(topic, text=[*paragraphs(topic), f"It draws on {links}."])


def articles_of(location, site, **settings):
    return rig_of(location, site, sites={site.host: {"keep": "article"}}, **settings)


def markdown_of(rig, site):
    return {url.removeprefix(site.origin): markdown for url, markdown in rig.sql("SELECT url, markdown FROM pages")}


def test_a_new_headline_or_author_is_metadata_and_a_new_modified_at_is_nothing(serve, tmp_path):
    edits = {"headline": "The tide has turned", "author": "Mary Somerville", "modified": "2022-05-06"}
    site = serve({f"/{name}": story(name) for name in edits})
    rig = articles_of(tmp_path, site).run()
    site.routes = {f"/{name}": story(name, **{name: value}) for name, value in edits.items()}
    assert events(rig, site) == {"/headline": METADATA, "/author": METADATA}
    assert rig.sql("SELECT headline, author, year(modified_at) FROM pages ORDER BY url") == [
        ("The tide turns", "Mary Somerville", 2021),
        ("The tide has turned", "Ada Byron", 2021),
        ("The tide turns", "Ada Byron", 2021),
    ]
    assert events(rig, site, Rig.reextract) == {}


def test_a_reextraction_switches_markdown_on_and_off_for_pages_and_framesets(serve, tmp_path):
    frames = '<frameset><frame src="/left"><frame src="/right"></frameset>'
    site = serve({"/": frames, "/left": linking("port", "/p"), "/right": linking("starboard", "/s")})
    rig = articles_of(tmp_path, site).run()
    texts, everything = rig.texts(), dict.fromkeys(site.routes, REEXTRACTED)
    assert events(rig.set(extract__markdown=True), site, Rig.reextract) == everything
    markdown = markdown_of(rig, site)
    assert f"[a source]({site.url('/p')})" in markdown["/left"]
    assert markdown["/"] == f"{markdown['/left']}\n\n{markdown['/right']}"

    site.routes["/left"] = linking("port", "/q")
    for _ in range(3):  # the frameset's own second reading comes after its frame's
        rig.revisit_all()
    assert markdown_of(rig, site)["/"] == markdown["/"].replace("/p)", "/q)")

    assert events(rig.set(extract__markdown=False), site, Rig.reextract) == everything
    assert (set(markdown_of(rig, site).values()), rig.texts()) == ({None}, texts)


def test_a_corrected_link_arrives_at_the_second_visit_and_a_token_never(serve, tmp_path):
    ticks, target = count(), {"id": "id=1&print=yes"}

    def cached(request):
        is_fresh = request.headers.get("if-none-match") == target["id"]
        return (
            Response("", 304) if is_fresh else Response(linking("c", f"/x?{target['id']}"), 200, {"ETag": target["id"]})
        )

    site = serve(
        {
            "/tokens": lambda _: linking("t", f"/x?token={next(ticks)}", f"/{next(ticks)}/x.png"),
            "/both": lambda _: linking("b", f"/x?token={next(ticks)}&{target['id']}"),
            "/cached": cached,
        }
    )
    rig = articles_of(tmp_path, site, extract__markdown=True).run()
    for target["id"] in ("id=2&print=yes", "id=2"):
        assert [events(rig, site), events(rig, site)] == [{}, {"/both": MARKDOWN, "/cached": MARKDOWN}]
        assert all(f"{target['id']})" in markdown_of(rig, site)[path] for path in ("/both", "/cached"))
    assert events(rig, site) == {}
    assert rig.column("SELECT url FROM fetches WHERE status = 304") == [site.url("/cached")]
    assert set(map(tuple, history(rig, site, "changes").values())) == {(0,)}


def test_the_same_bytes_in_two_folders_get_their_own_links(serve, tmp_path):
    site = serve(dict.fromkeys(["/a/page", "/b/page"], linking("same", "next")))
    markdown = markdown_of(articles_of(tmp_path, site, extract__markdown=True).run(), site)
    assert all(site.url(f"/{folder}/next") in markdown[f"/{folder}/page"] for folder in "ab")


def test_a_purge_erases_a_pages_columns_and_the_links_to_it_in_other_markdown(serve, location):
    private = "/zanzibar_(private)"
    targets = (f"{private}#top", f"{private}?utm_source=x", "/public")
    site = serve({"/": linking("home", *targets), private: story("a", "Quetzal sings", "Xavier Quetzal")})
    rig = articles_of(location, site, extract__markdown=True).run()
    maintain(rig.lake, "test", grace=0)
    assert rig.column("SELECT headline || author FROM pages WHERE depth = 0 AND author NOTNULL") == [
        "Quetzal singsXavier Quetzal"
    ]
    purge(rig.crawl, Target("url", site.url(private)), author="tester")
    assert traces(rig, "Quetzal") == traces(rig, "zanzibar_%28") == []
    unlinked = f"[a source]() and [a source]() and [a source]({site.url('/public')})"
    assert unlinked in markdown_of(rig, site)["/"]
    rebuild(site)
    assert events(rig, site) == {}
    site.routes["/"] = linking("edited", *targets)
    assert unlinked in markdown_of(rig.revisit_all(), site)["/"]


def test_why_preview_export_and_the_feed_show_them(serve, tmp_path):
    site = serve({"/": story("a").replace("<p>", '<p><a href="/x" rel=nofollow>A source</a> says: ', 1)})
    rig = articles_of(tmp_path / "lake", site, extract__markdown=True).run()
    assert "Headline: The tide turns Author: Ada Byron" in rig.why(site.url())
    shown = rig.command("preview", rig.save(tmp_path), site.url()).stdout
    assert "headline: The tide turns\nauthor: Ada Byron" in shown
    assert f"[A source]({site.url('/x')})" in shown
    rig.command("export", "pages", "--out", tmp_path / "pages.jsonl")
    (batch,) = crawlhouse.read_changes(rig.lake.location, "test")
    for row in (json.loads((tmp_path / "pages.jsonl").read_text()), next(batch.changes()).document.columns):
        assert (row["headline"], row["author"]) == ("The tide turns", "Ada Byron")
        assert str(row["modified_at"]).startswith("2021-03-04")
        assert row["markdown"].startswith("[A source](")
