"""The quick look that every page gets as it is fetched: where it leads, and what it asks of crawlers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import xxhash

from crawlhouse.parsing.content import Survey
from crawlhouse.parsing.directives import directives_for
from crawlhouse.parsing.fingerprint import fingerprint
from crawlhouse.parsing.formats import Format, detect
from crawlhouse.parsing.links import Links
from crawlhouse.parsing.opt_outs import opt_outs_of, tdm_reservation
from crawlhouse.parsing.readers import READERS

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
    listing: Literal["sitemap", "feed"] | None = None
    lastmods: list[float | None] = field(default_factory=list)
    warning: str | None = None
    opt_outs: tuple[str, ...] = ()
    tdm_allowed: bool = False


def scan(url: str, body: bytes, headers: Mapping[str, str], token: str, expects_listing: bool = False) -> Scan:
    """`headers` are the response's `HEADERS`, repeats being joined by commas, and `token` the crawler's robots name."""
    content_type = headers.get("content-type")
    found_format = detect(body, content_type)
    survey = READERS[found_format].survey(url, body, content_type) if found_format else Survey()
    directives = directives_for(token, headers.get("x-robots-tag"), survey.metas)
    links = replace(survey.links, nofollow=[True] * len(survey.links)) if "nofollow" in directives else survey.links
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
    )
