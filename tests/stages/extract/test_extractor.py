"""Which bodies cost an extraction."""

from harness import Rig
from loopback import article, text_file


def test_the_same_bytes_are_read_once_unless_their_place_matters(serve, tmp_path, extractions):
    site = serve({})
    same = article("same", head=f'<link rel="canonical" href="{site.url("/a/same")}">')
    relative = article("relative", head='<link rel="canonical" href="relative">')
    relative += f"<!-- {site.url('/a/relative')} {site.url('/b/relative')} -->"
    sections = article("sections").replace("<article>", "<article><h1>Harbour news</h1><h1>Orchard news</h1>")
    site.routes |= {"/a/same": same, "/b/same": same, "/a/relative": relative, "/b/relative": relative}
    site.routes |= {"/harbour-news": sections, "/orchard-news": sections}
    rig = Rig(tmp_path, [site.url(path) for path in site.routes]).run()
    assert sorted(url[-4:] for url in extractions) == ["news", "news", "same", "tive", "tive"]
    assert dict(rig.sql("SELECT url, canonical FROM pages WHERE text LIKE '%about%' AND url NOT LIKE '%news'")) == {
        site.url(path): site.url(path.replace("/b/same", "/a/same")) for path in site.routes if "news" not in path
    }
    headlines = rig.sql("SELECT headline FROM pages WHERE url LIKE '%news' ORDER BY url")
    assert headlines == [("Harbour news",), ("Orchard news",)]
    extractions.clear()
    rig.revisit_all()
    assert len(site.pages_asked()) == 2 * len(site.routes)
    assert extractions == []


def test_the_same_bytes_are_read_for_each_host_as_its_name_is_no_part_of_a_headline(serve, tmp_path, extractions):
    site = serve({"/": article("tides").replace("On tides", "news.example.org - On tides")})
    seeds = [f"http://{host}.example.org:{site.port}/" for host in ("news", "www.news", "shop")]
    rig = Rig(tmp_path, seeds)
    rig.fetch_options = {"resolver": lambda *_: [site.host]}
    assert rig.run().column("SELECT headline FROM pages") == ["On tides", "On tides", "news.example.org"]
    assert len(extractions) == 2


def test_without_text_a_page_is_parsed_once_and_described_as_with_it(serve, tmp_path, extractions):
    head = '<meta name="description" content=A><meta name=date content=2020-02-03><link rel=canonical href=/>'
    site = serve({"/": article("home", ["/notes.txt"], head=head + "<img id=a id=b>"), "/notes.txt": text_file("Hi")})
    bare = Rig(tmp_path / "bare", [site.url()], extract__text=False)
    bare.run()
    assert extractions == [site.url("/notes.txt")]
    described = "SELECT url, title, description, published_at, canonical, is_shell, markup_faults FROM pages ORDER BY 1"
    assert bare.sql(described) == Rig(tmp_path / "whole", [site.url()]).run().sql(described)
    assert bare.texts() == {site.url(): None, site.url("/notes.txt"): None}
