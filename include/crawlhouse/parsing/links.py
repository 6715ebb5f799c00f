"""Collects a page's distinct links in their normal form, and encodes their queries in the page's charset."""

import codecs
import re
import string
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from urllib.parse import quote

import turbohtml.detect  # noqa: F401 (registers the whatwg-* codecs)
import xxhash
from ada_url import join_url

from crawlhouse.parsing.text.strings import one_line
from crawlhouse.urls import ALL_PARAMETERS, MAX_URL_LENGTH, ParameterRules, normalize, with_route

MAX_LINKS = 50_000
MAX_LINK_BYTES = 8_000_000  # of one page's targets and anchors together, which a long <base> can inflate
MAX_ANCHOR_LENGTH = 200

# When a target is linked in several ways, the kind that says most about it is kept.
_KINDS = (
    "canonical",
    "alternate",
    "text",
    "script",
    "embed",
    "iframe",
    "area",
    "anchor",
    "frame",
    "entry",
    "feed",
    "sitemap",
)
_RANKS = {kind: rank for rank, kind in enumerate(_KINDS)}
_BASE_PARTS = re.compile(r"([^/]*//[^/?#]*/)(?:[^?#]*/)?")
_PLAIN_RELATIVE = re.compile(r"[\w.%-]+(?:[/?]|$)")
_MAX_CACHED = 400
_normalize_cached = lru_cache(maxsize=32_768)(partial(normalize, parameters=ALL_PARAMETERS))


@dataclass(slots=True)
class Links:
    """Parallel lists in page order, which are cheap to pickle and to turn into columns."""

    targets: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    nofollow: list[bool] = field(default_factory=list)
    is_cut: bool = False  # the page had more than the limits allow

    def __len__(self) -> int:
        return len(self.targets)

    def digest(self) -> str:
        """Changes whenever any value does."""
        strings = "\0".join([*self.targets, *self.anchors, *self.kinds])
        return xxhash.xxh3_64_hexdigest(strings.encode() + bytes(self.nofollow))


class LinkCollector:
    """Gathers the links of one page into `links`."""

    def __init__(
        self,
        base: str,
        charset: str | None = None,
        parameters: ParameterRules | None = None,
        max_bytes: int = MAX_LINK_BYTES,
        *,
        keeps_routes: bool = False,
    ) -> None:
        """Without `parameters`, targets keep their whole query, and `finish_links` applies the crawl's rules later."""
        self._parameters, self._bytes_left = parameters, max_bytes
        self.links, self.keeps_routes = Links(), keeps_routes
        self._charset = charset
        self._base = base
        parts = _BASE_PARTS.match(base)
        self._root, self._folder = (parts[1], parts[0]) if parts else (base, base)
        self._positions: dict[str, int] = {}

    def add(self, href: str, kind: str, anchor: str = "", nofollow: bool = False) -> int | None:
        """The link's position in `links`, or None if it is left out."""
        links = self.links
        if len(links.targets) >= MAX_LINKS or self._bytes_left <= 0:
            links.is_cut = True
            return None
        if (target := self._resolve(href if href.isascii() else encode_query(href, self._charset))) is None:
            return None
        if self.keeps_routes:
            target = with_route(target, href)
        if self._parameters:
            target = self._parameters.apply(target)
        position = self._positions.get(target)
        if position is None:
            position = self._positions[target] = len(links.targets)
            links.targets.append(target)
            links.anchors.append(anchor := one_line(anchor, MAX_ANCHOR_LENGTH))
            links.kinds.append(kind)
            links.nofollow.append(nofollow)
            self._bytes_left -= len(target) + len(anchor)
            return position
        if not links.anchors[position]:
            links.anchors[position] = one_line(anchor, MAX_ANCHOR_LENGTH)
        if _RANKS[kind] > _RANKS[links.kinds[position]]:
            links.kinds[position] = kind
        links.nofollow[position] &= nofollow
        return position

    def _resolve(self, href: str) -> str | None:
        """Resolves against no more of the base than `href` needs, so that a site's pages share cache entries."""
        if len(href) + len(self._folder) < _MAX_CACHED:
            if href.startswith(("/", "https://", "http://")):
                return _normalize_cached(href, self._root)
            if _PLAIN_RELATIVE.match(href):
                return _normalize_cached(href, self._folder)
        return normalize(href, self._base, ALL_PARAMETERS)


_SENT_AS_UTF8 = {"UTF-8", "UTF-16LE", "UTF-16BE", "replacement"}
# Python's nearest codecs. Every other charset has one byte a character.
_MULTIBYTE = {
    "big5": "cp950",
    "euc-jp": "euc_jp",
    "euc-kr": "cp949",
    "gb18030": "gb18030",
    "gbk": "gbk",
    "iso-2022-jp": "iso2022_jp",
    "shift_jis": "cp932",
}
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_LEFT_IN_A_QUERY = "".join(sorted(set(string.punctuation) - set("\"#<>'")))


def resolve(href: str, base: str, charset: str | None) -> str | None:
    """The normal form of a link in a page of this charset, with its whole query."""
    return normalize(encode_query(href, charset), base, ALL_PARAMETERS)


def absolute(href: str, base: str, charset: str | None = None) -> str | None:
    """A link as a reader would copy it, with its fragment. None if it is broken, or would run a script."""
    try:
        url = join_url(base, encode_query(href, charset))
    except ValueError:
        return None
    return url if url.startswith(("http:", "https:", "mailto:", "tel:")) and len(url) <= MAX_URL_LENGTH else None


def encode_query(href: str, charset: str | None) -> str:
    """`href` with its query escaped in `charset`, where that differs from what the URL parser would do."""
    if charset is None or charset in _SENT_AS_UTF8 or href.isascii():
        return href
    start, mark, query = href.partition("#")[0].partition("?")
    if not query or len(query) > MAX_URL_LENGTH:
        return href
    return start + mark + _NOT_ASCII.sub(lambda run: _escaped(run[0], charset), query)


def _escaped(text: str, charset: str) -> str:
    """A character that the charset lacks is sent as an escaped `&#8364;`."""
    pieces = []
    run = ""
    for character in text:
        try:
            _encoded(character, charset)
            run += character
        except UnicodeEncodeError:
            pieces += [quote(_encoded(run, charset), _LEFT_IN_A_QUERY), f"%26%23{ord(character)}%3B"]
            run = ""
    return "".join(pieces) + quote(_encoded(run, charset), _LEFT_IN_A_QUERY)


def _encoded(text: str, charset: str) -> bytes:
    codec = _MULTIBYTE.get(charset.lower())
    return text.encode(codec) if codec else codecs.charmap_encode(text, "strict", _bytes_of(charset))[0]


@cache
def _bytes_of(charset: str) -> dict[int, int]:
    characters = bytes(range(256)).decode(f"whatwg-{charset}", "replace")
    return {ord(character): byte for byte, character in enumerate(characters) if character != "\ufffd"}
