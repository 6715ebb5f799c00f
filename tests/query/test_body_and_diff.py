import dataclasses
import gzip
import pickle

import pytest

from crawlhouse import CrawlhouseError, Document, UserError, read_changes
from crawlhouse.config.definition import RetentionSettings
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.maintain import maintain
from harness import Rig
from loopback import Response, article, paragraphs

NOTES = "Grüße\r\n\r\n\x1b[2J  from the cellar\n".encode("latin-1")


def terms(days):
    return article("terms", text=[f"Send it back within {days} days \u202e of delivery.", *paragraphs("law")])


def documents(rig):
    changes = (change for batch in read_changes(rig.lake.location, "test") for change in batch.changes())
    return [change.document for change in changes if change.document]


def test_a_body_comes_back_exactly_until_it_is_purged(serve, location):
    headers = {"Content-Type": "text/plain; charset=latin-1", "Content-Encoding": "gzip"}
    site = serve({"/notes?utm_zone=1": Response(gzip.compress(NOTES), headers=headers)})
    url = site.url("/notes?utm_zone=1")
    rig = Rig(location, [url], scope__keep_parameters=["utm_zone"]).run()
    assert rig.command("body", url + "&utm_source=mail#top").stdout_bytes == NOTES
    (document,) = documents(rig)
    assert (
        document.body() == pickle.loads(pickle.dumps(document)).body() == dataclasses.replace(document).body() == NOTES
    )

    built = Document(**dataclasses.asdict(document))
    assert built == document
    with pytest.raises(UserError, match="not read from a lake"):
        built.body()

    purge(rig.crawl, Target("url", url), author="ann")
    with pytest.raises(UserError, match="was purged"):
        document.body()
    assert all("was purged" in rig.command(name, url, status=2).output for name in ("body", "diff"))


def test_a_pages_life_through_diff_and_body(serve, tmp_path):
    site = serve(
        {
            "/": terms(30),
            "/robots.txt": Response("User-agent: *\nDisallow: /no", headers={"Content-Type": "text/plain"}),
        }
    )
    url = site.url()
    rig = Rig(tmp_path / "lake", [url, site.url("/no")]).run()

    def diff(*options, status=0):
        return rig.command("diff", url, *options, status=status).output

    def signed(text):
        return [(line[0], line.split()[4]) for line in text.splitlines() if "Send it back" in line]

    assert diff() == "# The page has only one version, from batch 1.\n"
    assert "robots.txt disallows" in rig.command("body", site.url("/no"), status=2).output
    assert "Never seen" in rig.command("diff", site.url("/other"), status=2).output
    for days in (14, 7):
        site.routes["/"] = terms(days)
        rig.revisit_all()
    assert diff().startswith(f"--- {url}\tbatch 2, ")
    assert "\u202e" not in diff()
    assert "\x1b" not in diff()
    assert signed(diff()) == [("-", "14"), ("+", "7")]
    assert signed(diff("--as-of", 2)) == [("-", "30"), ("+", "14")]
    assert signed(diff("--since", 1)) == [("-", "30"), ("+", "7")]
    assert "has not changed after batch 3" in diff("--since", 3)
    assert "is after" in diff("--since", 3, "--as-of", 2, status=2)

    rig.set(extract__markdown=True).reextract()
    assert "# The site changed nothing" in diff()
    assert "--as-of 3" in diff()
    assert "not every difference" in diff("--since", 1)

    site.routes["/"] = Response("", 410)
    rig.revisit_all()
    assert diff().startswith("# The page was removed in batch 5 (gone).")
    assert signed(diff()) == [("-", "7")]
    assert "--as-of 4" in rig.command("body", url, status=2).output
    assert rig.command("body", url, "--as-of", 1).stdout == terms(30)

    other = Rig(tmp_path / "lake", [url], name="other")
    site.routes["/"] = terms(1)
    other.run()
    assert "Name one of other, test" in diff(status=2)
    assert rig.command("body", url, "--crawl", "other").stdout == terms(1)


def test_expired_lost_and_damaged_bodies_are_told_apart(serve, tmp_path):
    site = serve({"/a": terms(30), "/b": article("stays")})
    rig = Rig(tmp_path / "lake", [site.url("/a"), site.url("/b")]).run()
    for days in (14, 7):
        site.routes["/a"] = terms(days)
        rig.revisit_all()
    first, stays, second, last = documents(rig)
    path = tmp_path / "lake" / last.columns["warc_filename"]
    content = path.read_bytes()
    path.unlink()
    with pytest.raises(CrawlhouseError, match="is lost"):
        last.body()
    path.write_bytes(bytes(len(content)))
    with pytest.raises(CrawlhouseError, match="is damaged"):
        last.body()
    path.write_bytes(content)

    maintain(rig.lake, "test", retention=RetentionSettings(raw_bodies=0))
    for document in (first, second):
        with pytest.raises(UserError, match="has expired"):
            document.body()
    assert (last.body().decode(), stays.body().decode()) == (terms(7), article("stays"))
