"""The entries of XML sitemaps, and of RSS and Atom feeds."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from crawlhouse.parsing.links import MAX_LINKS
from crawlhouse.parsing.listings.stream import ListingStream
from crawlhouse.parsing.listings.xml_tags import Tag, tags_and_text, unescape
from crawlhouse.urls import ALL_PARAMETERS, normalize

_MAX_TEXT = 64 * 1024  # far more than any URL, so that one which is cut here is too long to be kept
_SITEMAP_ITEMS = {b"url", b"sitemap"}
_SITEMAP_FIELDS = {b"loc", b"lastmod", b"link"}
_FEED_ITEMS = {b"item", b"entry"}
_FEED_DATES = (b"updated", b"modified", b"pubdate", b"date", b"published", b"issued")  # the best comes first
_FEED_FIELDS = {b"link", b"guid", b"title", *_FEED_DATES}
# A `loc` or `link` within one of these is not the entry's own.
_EXTENSIONS = {b"image", b"video", b"news", b"pagemap"}
_EMBEDDED = {b"source", b"content", b"summary", b"description", b"encoded", b"image", b"author"}
_ALTERNATE_RELS = {b"alternate", b"http://www.iana.org/assignments/relation/alternate"}
_ABSOLUTE_URL_OR_PATH = re.compile(r"https?:|/", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")


@dataclass(slots=True)
class Entry:
    """`href` is empty when an item names no page."""

    href: str = ""
    kind: str = "entry"
    date: str = ""
    title: str = ""


def sitemap_entries(stream: ListingStream, is_index: bool) -> Iterator[Entry]:
    """Elements are known by name, since namespaces are often wrong. An item's fields have its prefix, or none.

    An item may hold its URL with no `loc` around it, and a `loc` may stand outside any item.
    """
    entry, prefix = None, None
    translations: dict[str, None] = {}  # given last, so that a limit cuts them and not the sitemap's own entries
    for tag, text in _elements(stream, _SITEMAP_ITEMS, _SITEMAP_FIELDS, _EXTENSIONS):
        if tag.name == b"link":
            link = tag.attributes()
            if link.get(b"rel") == b"alternate" and b"hreflang" in link and len(translations) < MAX_LINKS:
                translations[_value(stream.decode(link.get(b"href", b"")))] = None
            continue
        if prefix is None:
            prefix = tag.prefix
        if tag.prefix not in (prefix, b""):
            continue
        is_item = tag.name in _SITEMAP_ITEMS
        if entry and (is_item or (tag.name == b"loc" and entry.href)):
            yield entry
            entry = None
        if tag.is_end:
            continue
        entry = entry or Entry(kind="sitemap" if is_index or tag.name == b"sitemap" else "entry")
        if tag.name == b"lastmod":
            entry.date = _value(stream.decode(text))
        elif _ABSOLUTE_URL_OR_PATH.match(href := _value(stream.decode(text))):
            entry.href = href  # but `example.org/a` is no path below the sitemap's folder
    if entry:
        yield entry
    yield from (Entry(href, "alternate") for href in translations)


def json_feed_entries(stream: ListingStream) -> list[Entry] | None:
    """None unless the stream is a JSON Feed, whose `version` names the format."""
    try:
        feed = json.loads(b"".join(stream))
    except (ValueError, RecursionError):
        return None
    if "//jsonfeed.org/version/" not in _text(feed, "version") or not isinstance(feed.get("items"), list):
        return None
    entries = [
        Entry(
            _text(item, "url") or normalize(_text(item, "id"), parameters=ALL_PARAMETERS) or "",
            date=_text(item, "date_modified") or _text(item, "date_published"),
            title=_text(item, "title"),
        )
        for item in feed["items"]
    ]
    return [*entries, Entry(_text(feed, "next_url"), "feed")]


def _text(item: object, key: str) -> str:
    return value.strip() if isinstance(item, dict) and isinstance(value := item.get(key), str) else ""


def feed_entries(stream: ListingStream, url: str) -> Iterator[Entry]:
    base = url
    item: _Item | None = None
    for tag, text in _elements(stream, {*_FEED_ITEMS, b"feed", b"rss", b"channel"}, _FEED_FIELDS, _EMBEDDED):
        if tag.name in _FEED_FIELDS:
            if item:
                item.add(tag, text)
        elif tag.name not in _FEED_ITEMS:
            base = _base_within(tag, base, stream.decode)
        elif item is None or tag.prefix == item.prefix:
            if item:
                yield item.entry()
            item = None if tag.is_end else _Item(tag, base, stream.decode)
    if item:
        yield item.entry()


class _Item:
    """Gathers the fields of one item of a feed. Of each, the first counts."""

    def __init__(self, tag: Tag, base: str, decode: Callable[[bytes], str]) -> None:
        self.prefix = tag.prefix
        self._decode = decode
        self._base = _base_within(tag, base, decode)
        self._about = tag.attributes().get(b"rdf:about", b"")
        self._link: str | None = None
        self._fields: dict[bytes, bytes] = {}

    def add(self, tag: Tag, text: bytes) -> None:
        attributes = tag.attributes()
        is_own = tag.prefix in (self.prefix, b"")
        if tag.name == b"link":
            href = _value(self._decode(attributes.get(b"href", text if is_own else b"")))
            if href and not self._link and attributes.get(b"rel", b"alternate").strip().lower() in _ALTERNATE_RELS:
                self._link = normalize(href, _base_within(tag, self._base, self._decode), ALL_PARAMETERS)
        elif (is_own or tag.name in _FEED_DATES) and attributes.get(b"ispermalink", b"").lower() != b"false":
            self._fields.setdefault(tag.name, text)

    def entry(self) -> Entry:
        href = self._link or normalize(
            _value(self._decode(self._fields.get(b"guid", self._about))), None, ALL_PARAMETERS
        )
        date = next(filter(None, map(self._fields.get, _FEED_DATES)), b"")
        title = unescape(_TAG.sub("", self._decode(self._fields.get(b"title", b""))))
        return Entry(href or "", date=_value(self._decode(date)), title=title)


def _elements(
    chunks: Iterable[bytes], outer: set[bytes], fields: set[bytes], skipped: set[bytes]
) -> Iterator[tuple[Tag, bytes]]:
    """Both tags of `outer` elements and the start tags of `fields`, with the text that follows unless it is cut off."""
    field, text, skipping = None, bytearray(), None
    for token in tags_and_text(chunks, outer | fields | skipped):
        if isinstance(token, bytes):
            if field and len(text) < _MAX_TEXT:
                text += token if text else token.lstrip()
            continue
        if field:  # any tag ends it, as its own may be missing
            yield field, bytes(text)
            field, text = None, bytearray()
        if token.name in outer:
            skipping = None
            if token.is_end:
                yield token, b""
            else:
                field = token
        elif skipping:
            skipping = None if token.is_end and token.name == skipping else skipping
        elif token.name in skipped:
            skipping = None if token.is_end or token.is_empty else token.name
        elif token.is_empty:
            yield token, b""
        elif not token.is_end:
            field = token


def _value(text: str) -> str:
    return unescape(text.partition("<")[0]).strip()


def _base_within(tag: Tag, base: str, decode: Callable[[bytes], str]) -> str:
    stated = tag.attributes().get(b"xml:base") if b"xml:base" in tag.rest else None
    return (normalize(_value(decode(stated)), base) if stated else None) or base
