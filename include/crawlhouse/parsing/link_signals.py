"""Measures of an HTML page's links, by which link spam is filtered."""

from __future__ import annotations

import re
from dataclasses import dataclass

from turbohtml import Document

from crawlhouse.urls import host_of, normalize, site_of

_ABSOLUTE = re.compile(r"(?:https?:)?//(?:[^/?#@]*@)?(\[[^\]/]*\]|[^/?#:\\]*)", re.IGNORECASE)
_NO_PAGE = re.compile(r"#|$|(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)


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
    sites, anchor_words = [], 0
    for link in tree.select("a[href]"):
        href = (link.attr("href") or "").strip()
        if absolute := _ABSOLUTE.match(href):
            sites.append(_site(absolute[1]))
        elif _NO_PAGE.match(href):
            continue
        else:
            sites.append(usual)
        anchor_words += len(link.text.split())
    body = tree.find("body")
    words = len(" ".join(body.strings).split()) if body and sites else 0
    return LinkSignals(
        link_count=len(sites),
        outside_links=len(sites) - sites.count(own),
        outside_sites=len(set(sites) - {own}),
        anchor_word_share=min(1.0, anchor_words / words) if words else 0.0,
    )


def _site(host: str) -> str:
    if not host.isascii() and (url := normalize(f"http://{host}/")):
        host = host_of(url)
    return site_of(host.lower().rstrip("."))
