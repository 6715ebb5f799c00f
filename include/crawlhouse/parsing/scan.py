"""The scan: a quick pass over every body at fetch time, for its links, robots directives and fingerprint."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import xxhash

from crawlhouse.parsing.directives import directives_for, opt_outs_of, tdm_reservation
from crawlhouse.parsing.document import complete, count_words, hash_text, read_document
from crawlhouse.parsing.files.limits import Unreadable
from crawlhouse.parsing.formats import detect
from crawlhouse.parsing.links import Links
from crawlhouse.parsing.listings import read_listing
from crawlhouse.parsing.readers import READERS
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.relations import finish_links, parse_refresh
from crawlhouse.parsing.text.fingerprint import fingerprint, trap_signature, undated_words
from crawlhouse.parsing.text.topic import Topic, relevance

HEADERS = ("content-type", "x-robots-tag", "tdm-reservation", "content-signal", "content-usage", "link", "refresh")
_DEFAULTS = ReadOptions()
_NOT_FOUND = re.compile(r"\b404\b|\bnot found\b", re.IGNORECASE)
_NOTICE_WORDS = 25


def scan(
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    token: str,
    expects_listing: bool = False,
    topic: Topic | None = None,
    options: ReadOptions = _DEFAULTS,
) -> Scan:
    """`headers` are the response's `HEADERS`, repeats being joined by commas, and `token` the crawler's robots name."""
    content_type, link_header = headers.get("content-type"), headers.get("link")
    if listing := read_listing(url, body, content_type, expects_listing, options.parameters):
        found = Scan(links=listing.links, listing=listing.kind, lastmods=listing.lastmods, warning=listing.warning)
        read_directives(found, headers, token)
        found.links_hash = replace(listing, links=_mark_nofollow(found)).digest()
        return found

    found_format = detect(body, content_type)
    found = READERS[found_format].scan(url, body, content_type, options) if found_format else Scan()
    found.format = found_format
    read_directives(found, headers, token)
    refresh_to = parse_refresh(headers.get("refresh"), url) or found.refresh_to
    found.refresh_to = None if refresh_to == url else refresh_to
    if found_format is None or READERS[found_format].is_scanned:
        found.links = finish_links(found.links, url, link_header, options.parameters)
        found.links_hash = _mark_nofollow(found).digest()
        _hash_text(found, url, wants_text=options.text)
    else:  # extraction finds the links, so the hash covers all that they depend on
        depends_on = f"{link_header or ''}{'nofollow' * found.nofollow}"
        found.links_hash = xxhash.xxh3_64_hexdigest(body + depends_on.encode() if depends_on else body)
        if found.noindex:  # it is never extracted
            with suppress(Unreadable):
                row = read_document(url, body, content_type, replace(options, text=False), link_header=link_header)
                found.links = Links(row.targets, row.anchors, row.link_kinds, [found.nofollow] * len(row.targets))
    if found.links.is_cut:
        found.warning = f"it has too many links; only the first {len(found.links):,} were read"
    if options.counts_words:
        found.visible_words, found.visible_hash = count_words(found.visible_text), hash_text(found.visible_text) or ""
        found.says_not_found = bool(_NOT_FOUND.search(found.own_text)) and count_words(found.own_text) < _NOTICE_WORDS
    found.relevance = relevance(topic, found.visible_text) if topic else 0
    found.document = found.document and complete(found.document, url, found_format, options, link_header=link_header)
    # These are not worth sending back from the parser process:
    found.visible_text, found.own_text, found.images, found.metas = "", "", [], ()
    return found


def scanned_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Those of a response's headers that `scan` reads. The given mapping must ignore case."""
    return {name: headers[name] for name in HEADERS if name in headers}


def read_directives(found: Scan, headers: Mapping[str, str], token: str) -> None:
    directives = directives_for(token, headers.get("x-robots-tag"), found.metas)
    reservation = tdm_reservation(headers, found.metas)
    found.noindex, found.nofollow = "noindex" in directives, "nofollow" in directives
    found.opt_outs, found.tdm_allowed = opt_outs_of(headers, directives, reservation is True), reservation is False


def _mark_nofollow(found: Scan) -> Links:
    if found.nofollow:
        found.links.nofollow = [True] * len(found.links)
    return found.links


def _hash_text(found: Scan, url: str, *, wants_text: bool) -> None:
    undated = undated_words(found.visible_text, url)
    found.fingerprint = fingerprint(undated)
    found.trap_signature = trap_signature(undated, found.own_text, found.images, url)
    if not wants_text:
        found.content_digest = xxhash.xxh3_64_hexdigest(" ".join(found.own_text.split()).encode(errors="ignore"))
