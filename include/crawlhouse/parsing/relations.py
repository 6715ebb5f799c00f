"""What a page says about other URLs in ways that HTML and HTTP share: `rel` links, and a refresh."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crawlhouse.parsing.links import LinkCollector, Links, resolve
from crawlhouse.urls import ParameterRules, without_route

MAX_REFRESH_DELAY = 10  # seconds; a longer wait means that the page is there to be read

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json")
_ALTERNATE_RELS = {"next", "prev", "previous"}
_REFRESH = re.compile(r"\s*(?=[\d.])(\d*+)[\d.]*+[\s;,]+(?:url\s*=\s*)?(.*)", re.IGNORECASE | re.DOTALL | re.ASCII)
_HEADER_LINK = re.compile(r"""<([^<>]*+)>((?:[^<"]++|"[^"]*+")*+)""")
_HEADER_PARAMETER = re.compile(r""";\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|([^\s;,]*+))""")


def kind_of_relation(rel: str | None, media_type: str | None, hreflang: str | None) -> str | None:
    """The kind of link that a <link> or a Link header is, or None if it leads to no page or listing."""
    rels = (rel or "").lower().split()
    if "canonical" in rels:
        return "canonical"
    if "sitemap" in rels:
        return "sitemap"
    if "alternate" in rels and (media_type or "").strip().lower().startswith(_FEED_TYPES):
        return "feed"
    if ("alternate" in rels and hreflang) or not _ALTERNATE_RELS.isdisjoint(rels):
        return "alternate"
    return None


def header_links(header: str | None) -> Iterator[tuple[str, str]]:
    """The target and kind of each link in a Link header (RFC 8288). One with an `anchor` is about another resource."""
    for href, rest in _HEADER_LINK.findall(header or ""):
        found = {name.lower(): quoted or bare for name, quoted, bare in reversed(_HEADER_PARAMETER.findall(rest))}
        kind = kind_of_relation(found.get("rel"), found.get("type"), found.get("hreflang"))
        if kind and "anchor" not in found:
            yield href, kind


def finish_links(links: Links, url: str, link_header: str | None, parameters: ParameterRules) -> Links:
    """A body's links together with those of its Link header, under the crawl's rules for parameters and routes."""
    more = list(header_links(link_header))
    targets = [parameters.apply(each) if "?" in each or ";" in each or "#" in each else each for each in links.targets]
    if not more and (targets == links.targets or len(set(targets)) == len(targets)):  # no two have to be joined
        return replace(links, targets=targets)
    collector = LinkCollector(url, parameters=parameters, keeps_routes=True)
    for link in zip(links.targets, links.kinds, links.anchors, links.nofollow, strict=True):
        collector.add(*link)
    for href, kind in more:
        collector.add(without_route(href), kind)
    collector.links.is_cut |= links.is_cut
    return collector.links


def parse_refresh(value: str | None, base: str, charset: str | None = None) -> str | None:
    """Where a meta refresh or a Refresh header leads, if that is soon."""
    if not (match := _REFRESH.match(value or "")):
        return None
    delay, href = float(match[1] or 0), match[2]
    if href.startswith(("'", '"')):
        href = href[1:].partition(href[0])[0]
    return resolve(href, base, charset) if href and delay <= MAX_REFRESH_DELAY else None


def is_refresh(value: str | None) -> bool:
    return _REFRESH.match(value or "") is not None
