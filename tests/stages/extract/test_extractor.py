"""Which bodies cost an extraction."""

from harness import Rig
from loopback import article, text_file


def test_the_same_bytes_are_read_once_unless_their_place_matters(serve, tmp_path, extractions):
    site = serve({})
    same = article("same", head=f'<link rel="canonical" href="{site.url("/a/same")}">')
    relative = article("relative", head='<link rel="canonical" href="relative">')
    site.routes |= {"/a/same": same, "/b/same": same, "/a/relative": relative, "/b/relative": relative}
    rig = Rig(tmp_path, [site.url(path) for path in site.routes]).run()
    assert sorted(url[-4:] for url in extractions) == ["same", "tive", "tive"]
    assert dict(rig.sql("SELECT url, canonical FROM pages WHERE text LIKE '%about%'")) == {
        site.url(path): site.url(path.replace("/b/same", "/a/same")) for path in site.routes
    }
    extractions.clear()
    rig.revisit_all()
    assert len(site.pages_asked()) == 8
    assert extractions == []


def test_without_text_a_page_is_parsed_once_and_described_as_with_it(serve, tmp_path, extractions):
    head = '<meta name="description" content=A><meta name=date content=2020-02-03><link rel=canonical href=/>'
    site = serve({"/": article("home", ["/notes.txt"], head=head + "<img id=a id=b>"), "/notes.txt": text_file("Hi")})
    bare = Rig(tmp_path / "bare", [site.url()], extract__text=False)
    bare.run()
    assert extractions == [site.url("/notes.txt")]
    described = "SELECT url, title, description, published_at, canonical, is_shell, markup_faults FROM pages ORDER BY 1"
    assert bare.sql(described) == Rig(tmp_path / "whole", [site.url()]).run().sql(described)
    assert bare.texts() == {site.url(): None, site.url("/notes.txt"): None}
