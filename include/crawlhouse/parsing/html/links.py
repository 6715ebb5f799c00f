"""Finds an HTML page's links, base URL and meta refresh, and computes its link counts for spam detection."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from turbohtml import Document, Element

from crawlhouse.parsing.links import LinkCollector, Links, resolve
from crawlhouse.parsing.relations import is_refresh, kind_of_relation, parse_refresh
from crawlhouse.urls import host_of, normalize, site_of

_LINKING = "a, area, link, frame, iframe, embed, object, script, [onclick]"
# A literal that has more added to it is only part of a URL.
_LITERAL = r"""\s*(["'`])([^\s"'`<>{}]{1,2000})\1(?!\s*[+.])"""
_ROUTE = re.compile(r"[^#]*+#[/!]")
_NAVIGATIONS = {
    "location": re.compile(
        r"location(?<![\w$-]location)(?<!var location)(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()" + _LITERAL
    ),
    "window.open": re.compile(r"window\.open\s*\(" + _LITERAL),
}


def base_of(tree: Document, url: str) -> str:
    """What the page's relative URLs are resolved against."""
    hrefs = (element.attr("href") for element in tree.iter_elements("base"))
    href = next((href for href in hrefs if href is not None), None)
    return (resolve(href, url, tree.encoding) if href else None) or url


def find_links(tree: Document, base: str, is_rendered: bool = False) -> Links:
    collector = LinkCollector(base, tree.encoding, keeps_routes=is_rendered)
    for element in tree.select(_LINKING):
        tag = element.tag
        if tag in ("a", "area"):
            _add_link(collector, element, "anchor" if tag == "a" else "area")
        elif tag == "link":
            kind = kind_of_relation(element.attr("rel"), element.attr("type"), element.attr("hreflang"))
            if kind and (href := element.attr("href")):
                collector.add(href, kind, element.attr("title") or "")
        elif tag == "script":
            if len(element) and "json" not in (element.attr("type") or ""):
                _add_navigations(collector, element.text)
        elif tag in ("frame", "iframe") and (source := element.attr("src")):
            collector.add(source, tag, element.attr("title") or "")
        elif tag in ("embed", "object") and (source := element.attr("src" if tag == "embed" else "data")):
            collector.add(source, "embed", element.attr("title") or "")
        if handler := element.attr("onclick"):
            _add_navigations(collector, handler, _is_nofollow(element))
    return collector.links


def refresh_target(tree: Document, base: str) -> str | None:
    """Where the page's first meta refresh leads, if that is soon."""
    for meta in tree.select("meta[http-equiv]"):
        if (meta.attr("http-equiv") or "").strip().lower() == "refresh" and is_refresh(meta.attr("content")):
            return parse_refresh(meta.attr("content"), base, tree.encoding)
    return None


def _add_link(collector: LinkCollector, element: Element, kind: str) -> None:
    href = (element.attr("href") or "").strip()
    if "#" in href and not (collector.keeps_routes and _ROUTE.match(href)):
        href = href.partition("#")[0]
    if not href:
        return
    if href[0] in "jJ" and href[:11].lower() == "javascript:":
        _add_navigations(collector, href, _is_nofollow(element))
    else:
        anchor = element.text.strip()
        if not anchor or "{" in anchor:
            anchor = next(filter(str.strip, _labels_of(element)), "")
        collector.add(href, kind, anchor, _is_nofollow(element))


def _labels_of(link: Element) -> Iterator[str]:
    """Fallback anchors, best first, for a link whose text is missing or holds an icon's style sheet."""
    yield link.remove("style").text
    for image in link.iter_elements(("img", "area"), include_self=True):
        yield image.attr("alt") or ""
    yield link.attr("aria-label") or link.attr("title") or ""


def _is_nofollow(element: Element) -> bool:
    rel = element.attr("rel")
    return rel is not None and "nofollow" in rel.lower()


def _add_navigations(collector: LinkCollector, script: str, nofollow: bool = False) -> None:
    matches = []
    for opening, pattern in _NAVIGATIONS.items():
        place = -1
        while (place := script.find(opening, place + 1)) >= 0:  # far quicker than a search with the pattern
            if match := pattern.match(script, place):
                matches.append(match)
    matches.sort(key=re.Match.start)
    for match in matches:
        href = match[2].replace("\\/", "/")
        if "\\" not in href and (not href.startswith("#") or (collector.keeps_routes and _ROUTE.match(href))):
            collector.add(href, "script", nofollow=nofollow)


# Matches a link with a host, or one that leads to no page. Any other is relative.
_START = re.compile(
    r"\s*(?:(?:https?:)?//(?:[^/?#@]*+@)?(?P<host>\[[^\]/]*\]|[^/?#:\\\s]{0,255})|#|$|(?!https?:)[a-z][a-z0-9+.-]*+:)",
    re.IGNORECASE,
)


class LinkSignals(NamedTuple):
    """The columns of these names."""

    link_count: int
    outside_links: int
    outside_sites: int
    anchor_word_share: float


def link_signals(tree: Document, url: str, base: str, is_rendered: bool = False) -> LinkSignals:
    """They cover the whole visible page, because link spam is often in footers and sidebars."""
    page_site, base_site = site_of(host_of(url)), site_of(host_of(base))
    sites, anchors = [], []
    for link in tree.select("a[href]"):
        href = link.attr("href") or ""
        start = None if is_rendered and href.startswith(("#/", "#!")) else _START.match(href)
        if start is None or start["host"]:
            sites.append(_site(start["host"]) if start else base_site)
            anchors.append(link.text)
    body = tree.find("body")
    words = len(" ".join(body.stripped_strings).split()) if body and sites else 0
    return LinkSignals(
        link_count=len(sites),
        outside_links=len(sites) - sites.count(page_site),
        outside_sites=len(set(sites) - {page_site}),
        anchor_word_share=min(1.0, len(" ".join(anchors).split()) / words) if words else 0.0,
    )


@lru_cache(maxsize=4096)
def _site(host: str) -> str:
    if not host.isascii() and (url := normalize(f"http://{host}/")):
        host = host_of(url)
    return site_of(host.lower().rstrip("."))
