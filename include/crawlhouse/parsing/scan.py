"""The quick look that every page gets as it is fetched: where it leads, and what it asks of crawlers."""

from dataclasses import dataclass, replace

from crawlhouse.parsing.content import Survey
from crawlhouse.parsing.directives import directives_for
from crawlhouse.parsing.fingerprint import fingerprint
from crawlhouse.parsing.formats import Format, detect
from crawlhouse.parsing.links import Links
from crawlhouse.parsing.readers import READERS

__all__ = ["Links", "Scan", "scan"]


@dataclass(frozen=True, slots=True)
class Scan:
    format: Format | None
    charset: str | None
    links: Links
    links_hash: str
    refresh_to: str | None
    noindex: bool
    fingerprint: int


def scan(url: str, body: bytes, content_type: str | None, robots_header: str | None, token: str) -> Scan:
    """`robots_header` is X-Robots-Tag, several being joined by newlines, and `token` the crawler's robots name."""
    found_format = detect(body, content_type)
    survey = READERS[found_format].survey(url, body, content_type) if found_format else Survey()
    directives = directives_for(token, robots_header, survey.metas)
    links = replace(survey.links, nofollow=[True] * len(survey.links)) if "nofollow" in directives else survey.links
    return Scan(
        format=found_format,
        charset=survey.charset,
        links=links,
        links_hash=links.digest(),
        refresh_to=survey.refresh_to,
        noindex="noindex" in directives,
        fingerprint=fingerprint(survey.visible_text, url),
    )
