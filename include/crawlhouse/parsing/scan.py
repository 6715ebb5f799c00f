"""The quick look that every page gets as it is fetched: where it leads, and what it asks of crawlers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import xxhash

from crawlhouse.parsing.content import Content, Survey
from crawlhouse.parsing.directives import directives_for, opt_outs_of, tdm_reservation
from crawlhouse.parsing.formats import Format, detect
from crawlhouse.parsing.links import Links
from crawlhouse.parsing.listings import Listing, ListingKind, read_listing
from crawlhouse.parsing.readers import READERS
from crawlhouse.parsing.text.fingerprint import fingerprint
from crawlhouse.parsing.text.topic import Topic, relevance

__all__ = ["HEADERS", "Links", "Scan", "scan"]

HEADERS = ("content-type", "x-robots-tag", "tdm-reservation", "content-signal", "content-usage")


@dataclass(frozen=True, slots=True)
class Scan:
    """A listing has no `format`, and a lastmod (epoch seconds or None) for each link. `warning` says what was cut off.

    `tdm_allowed` means that the page waives its mining rights, whatever its site's tdmrep.json says.
    """

    format: Format | None
    charset: str | None
    links: Links
    links_hash: str
    refresh_to: str | None
    noindex: bool
    fingerprint: int
    listing: ListingKind | None = None
    lastmods: list[float | None] = field(default_factory=list)
    warning: str | None = None
    opt_outs: tuple[str, ...] = ()
    tdm_allowed: bool = False
    relevance: float = 0
    content: Content | None = None  # if no text is wanted, this spares the page a second reading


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
        return _scan_of_listing(listing, headers, token)
    found_format = detect(body, content_type)
    survey = READERS[found_format].survey(url, body, content_type, wants_text) if found_format else Survey()
    directives = directives_for(token, headers.get("x-robots-tag"), survey.metas)
    links = _as_directed(survey.links, directives)
    reservation = tdm_reservation(headers, survey.metas)
    are_links_read_later = found_format not in (None, Format.html, Format.text)
    return Scan(
        format=found_format,
        charset=survey.charset,
        links=links,
        links_hash=xxhash.xxh3_64_hexdigest(body) if are_links_read_later else links.digest(),
        refresh_to=survey.refresh_to,
        noindex="noindex" in directives,
        fingerprint=fingerprint(survey.visible_text, url),
        opt_outs=opt_outs_of(headers, directives, reservation is True),
        tdm_allowed=reservation is False,
        relevance=relevance(topic, survey.visible_text) if topic else 0,
        content=survey.content,
    )


def _scan_of_listing(listing: Listing, headers: Mapping[str, str], token: str) -> Scan:
    directives = directives_for(token, headers.get("x-robots-tag"), ())
    reservation = tdm_reservation(headers, ())
    listing = replace(listing, links=_as_directed(listing.links, directives))
    return Scan(
        format=None,
        charset=None,
        links=listing.links,
        links_hash=listing.digest(),
        refresh_to=None,
        noindex="noindex" in directives,
        fingerprint=xxhash.xxh3_64_intdigest("\n".join(listing.links.targets).encode()),
        listing=listing.kind,
        lastmods=listing.lastmods,
        warning=listing.warning,
        opt_outs=opt_outs_of(headers, directives, reservation is True),
        tdm_allowed=reservation is False,
    )


def _as_directed(links: Links, directives: set[str]) -> Links:
    return replace(links, nofollow=[True] * len(links)) if "nofollow" in directives else links
