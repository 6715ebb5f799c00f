"""The scan: a quick pass over every body at fetch time, for its links, robots directives and fingerprint."""

from collections.abc import Mapping
from dataclasses import replace

import xxhash

from crawlhouse.parsing.directives import directives_for, opt_outs_of, tdm_reservation
from crawlhouse.parsing.document import complete
from crawlhouse.parsing.formats import detect
from crawlhouse.parsing.listings import read_listing
from crawlhouse.parsing.readers import READERS
from crawlhouse.parsing.records import Scan
from crawlhouse.parsing.text.fingerprint import fingerprint
from crawlhouse.parsing.text.topic import Topic, relevance

HEADERS = ("content-type", "x-robots-tag", "tdm-reservation", "content-signal", "content-usage")


def scan(
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    token: str,
    expects_listing: bool = False,
    topic: Topic | None = None,
    wants_text: bool = True,
) -> Scan:
    """`headers` are the response's `HEADERS`, repeats being joined by commas, and `token` the crawler's robots name."""
    content_type = headers.get("content-type")
    if listing := read_listing(url, body, content_type, expects_listing):
        found = Scan(links=listing.links, listing=listing.kind, lastmods=listing.lastmods, warning=listing.warning)
        _apply_directives(found, headers, token)
        found.links_hash = replace(listing, links=found.links).digest()
        found.fingerprint = xxhash.xxh3_64_intdigest("\n".join(listing.links.targets).encode())
        return found

    found_format = detect(body, content_type)
    found = READERS[found_format].scan(url, body, content_type, wants_text) if found_format else Scan()
    _apply_directives(found, headers, token)
    are_links_read_later = found_format is not None and not READERS[found_format].is_scanned
    found.format = found_format
    found.links_hash = xxhash.xxh3_64_hexdigest(body) if are_links_read_later else found.links.digest()
    found.fingerprint = None if are_links_read_later else fingerprint(found.visible_text, url)
    found.relevance = relevance(topic, found.visible_text) if topic else 0
    found.document = found.document and complete(found.document, url, has_text=False)
    found.visible_text, found.metas = "", ()  # not worth sending back from the parser process
    return found


def _apply_directives(found: Scan, headers: Mapping[str, str], token: str) -> None:
    directives = directives_for(token, headers.get("x-robots-tag"), found.metas)
    reservation = tdm_reservation(headers, found.metas)
    found.noindex, found.tdm_allowed = "noindex" in directives, reservation is False
    found.opt_outs = opt_outs_of(headers, directives, reservation is True)
    if "nofollow" in directives:
        found.links = replace(found.links, nofollow=[True] * len(found.links))
