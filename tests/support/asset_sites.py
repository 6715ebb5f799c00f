"""Pages with assets, and what a crawl has kept of them."""

from crawlhouse.web import warc
from harness import Rig
from loopback import Response, article, text_file


def image(name, **headers):
    return Response(b"\x89PNG" + name.encode(), headers={"Content-Type": "image/png", **headers})


def css(text):
    return text_file(text, "text/css")


def showing(topic, *images, links=(), head=""):
    return article(topic, links, head=head, footer="".join(f'<img src="{each}">' for each in images))


def sheet(href):
    return f'<link rel="stylesheet" href="{href}">'


def keeping(location, *sites, **settings):
    return Rig(location, [site.url() for site in sites], fetch__assets=True, **settings)


def stored(rig):
    """Each asset's newest body, unless it has been erased."""
    bodies = {}
    rows = "SELECT url, warc_filename, warc_record_offset, warc_record_length FROM fetches WHERE kind = 'asset'"
    for url, key, *place in rig.sql(f"{rows} AND outcome = 'ok' AND warc_filename IS NOT NULL ORDER BY fetched_at"):
        member = rig.lake.store.get_range(key, *place)
        if member and (record := warc.load_record(member)).rec_type == "response":
            response = warc.response_of(record)
            assert response.url == url
            bodies[url] = response.body
    return bodies


def states(rig):
    return {url: (state, reason) for url, state, reason in rig.sql("SELECT url, state, reason FROM assets")}
