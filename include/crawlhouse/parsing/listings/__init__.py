"""Reads listings: sitemaps and feeds, which list pages but are not documents. They are detected by their content."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import xxhash

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.formats import Format, detect
from crawlhouse.parsing.links import LinkCollector, Links
from crawlhouse.parsing.listings.entries import Entry, feed_entries, json_feed_entries, sitemap_entries
from crawlhouse.parsing.listings.stream import ListingStream
from crawlhouse.urls import DEFAULT_PARAMETERS, ParameterRules

MAX_ENTRIES = 50_000
MAX_ENTRY_BYTES = 20_000_000  # of their URLs and titles together

ListingKind = Literal["sitemap", "feed"]

_MAX_LINE = 64 * 1024  # far more than any URL, so that one which is cut here is too long to be kept
_PROLOG = rb"(?:[\s\0]++|\xef\xbb\xbf|<\?[^>]*+>|<!--.*?-->|<!doctype[^>\[]*+(?:\[.*?\]\s*+)?>)*+"
_ROOT_TAG = rb"<(?:[\w.-]++:)?(urlset|sitemapindex|rss|feed|rdf)[\s/>]"
_ROOT = re.compile(_PROLOG + _ROOT_TAG, re.IGNORECASE | re.DOTALL)
_ROOT_AFTER_NOISE = re.compile(_ROOT_TAG, re.IGNORECASE)
_PAGE_TAG = re.compile(rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_RSS_IN_RDF = re.compile(rb"purl\.org/rss/1\.0/[\"']|netscape\.com/rdf/simple|<(?:\w+:)?channel[\s>]")
_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")
_OPENS_WITH_URL = re.compile(rb"\s*+https?://", re.IGNORECASE)
_URL_LINE = re.compile(rb"^[ \t]*+(https?://.*)", re.IGNORECASE | re.MULTILINE)
_OTHER_LINE = re.compile(rb"^[ \t]*+(?!https?://\S++[ \t]*+$)\S", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Listing:
    """`lastmods` are epoch seconds, one for each link. `warning` says why only a part was read."""

    kind: ListingKind
    links: Links
    lastmods: list[float | None]
    warning: str | None

    def digest(self) -> str:
        """Changes whenever a link or a lastmod does."""
        return xxhash.xxh3_64_hexdigest(f"{self.links.digest()}{self.lastmods}".encode())


def read_listing(
    url: str, body: bytes, content_type: str | None, is_expected: bool, parameters: ParameterRules = DEFAULT_PARAMETERS
) -> Listing | None:
    """None if `body` is something else. Where a listing is expected, stray text before or within it is passed over."""
    stream = ListingStream(body, content_type)
    collector = LinkCollector(url, parameters=parameters, max_bytes=MAX_ENTRY_BYTES)
    root = _root_of(stream.head, is_expected)
    if root in (b"urlset", b"sitemapindex"):
        return _collect("sitemap", sitemap_entries(stream, root == b"sitemapindex"), collector, stream)
    if root:
        return _collect("feed", feed_entries(stream, url), collector, stream)
    if (
        _JSON_OBJECT.match(stream.head)
        and b"jsonfeed.org" in stream.head
        and (entries := json_feed_entries(stream)) is not None
    ):
        return _collect("feed", entries, collector, stream)
    if _is_plain(stream.head) if is_expected else _holds_only_urls(stream):
        stream = ListingStream(body, content_type)
        lines = (line for block in _whole_lines(stream) for line in _URL_LINE.findall(block))
        return _collect("sitemap", (Entry(stream.decode(line).strip()) for line in lines), collector, stream)
    return None


def _root_of(head: bytes, is_expected: bool) -> bytes | None:
    match = _ROOT.match(head)
    if match is None and is_expected:  # a server's script may print its warnings first
        match = _ROOT_AFTER_NOISE.search(head)
        if match and _PAGE_TAG.search(head, 0, match.start()):
            return None
    root = match[1].lower() if match else None
    return None if root == b"rdf" and not _RSS_IN_RDF.search(head) else root


def _is_plain(head: bytes) -> bool:
    return not head.lstrip().startswith(b"<") and detect(head, "text/plain") is Format.text


def _holds_only_urls(stream: ListingStream) -> bool:
    return bool(_OPENS_WITH_URL.match(stream.head)) and not any(map(_OTHER_LINE.search, _whole_lines(stream)))


def _whole_lines(stream: ListingStream) -> Iterator[bytes]:
    """Blocks of lines. The last line of a stream that was cut is left out, as half a URL is another URL."""
    partial_line = b""
    for chunk in stream:
        block, _, partial_line = (partial_line[:_MAX_LINE] + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
        yield block
    if stream.warning is None:
        yield partial_line


def _collect(kind: ListingKind, entries: Iterable[Entry], collector: LinkCollector, stream: ListingStream) -> Listing:
    latest: dict[int, float] = {}
    warning = None
    for count, entry in enumerate(entries):
        if count >= MAX_ENTRIES and entry.kind != "alternate":
            warning = f"it has more than {MAX_ENTRIES:,} entries; only the first {MAX_ENTRIES:,} were read"
            break
        position = collector.add(entry.href, entry.kind, entry.title) if entry.href else None
        if position is not None and entry.date and (moment := parse_date(entry.date)):
            latest[position] = max(moment.timestamp(), latest.get(position, float("-inf")))
    if collector.links.is_cut and not warning:
        warning = f"it has too many links; only the first {len(collector.links):,} were read"
    lastmods = [latest.get(position) for position in range(len(collector.links))]
    return Listing(kind, collector.links, lastmods, warning or stream.warning)
