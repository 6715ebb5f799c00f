"""Measures of an HTML page's links, by which link spam is filtered."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from turbohtml import Document

from crawlhouse.urls import host_of, normalize, site_of

# Matches a link with a host, or one that leads to no page. Any other is relative.
_START = re.compile(
    r"\s*(?:(?:https?:)?//(?:[^/?#@]*+@)?(?P<host>\[[^\]/]*\]|[^/?#:\\\s]{0,255})|#|$|(?!https?:)[a-z][a-z0-9+.-]*+:)",
    re.IGNORECASE,
)


@dataclass(kw_only=True)
class LinkSignals:
    """Columns of `documents`, which describes them."""

    link_count: int | None = None
    outside_links: int | None = None
    outside_sites: int | None = None
    anchor_word_share: float | None = None


def measure_links(tree: Document, url: str, base: str) -> LinkSignals:
    """Of the whole page, as spam sits in footers and side bars. `tree` holds only what a reader sees."""
    own, usual = site_of(host_of(url)), site_of(host_of(base))
    sites, anchors = [], []
    for link in tree.select("a[href]"):
        start = _START.match(link.attr("href") or "")
        if start is None or start["host"]:
            sites.append(_site(start["host"]) if start else usual)
            anchors.append(link.text)
    body = tree.find("body")
    words = len(" ".join(body.strings).split()) if body and sites else 0
    return LinkSignals(
        link_count=len(sites),
        outside_links=len(sites) - sites.count(own),
        outside_sites=len(set(sites) - {own}),
        anchor_word_share=min(1.0, len(" ".join(anchors).split()) / words) if words else 0.0,
    )


@lru_cache(maxsize=4096)
def _site(host: str) -> str:
    if not host.isascii() and (url := normalize(f"http://{host}/")):
        host = host_of(url)
    return site_of(host.lower().rstrip("."))
