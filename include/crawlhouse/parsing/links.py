"""A page's links: each distinct target once, in its normal form."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import xxhash

from crawlhouse.parsing.queries import encode_query
from crawlhouse.parsing.strings import one_line
from crawlhouse.urls import normalize

MAX_LINKS = 50_000
MAX_ANCHOR_LENGTH = 200

# When a target is linked in several ways, the kind that says most about it is kept.
_KINDS = ("canonical", "alternate", "text", "script", "iframe", "area", "anchor", "frame", "entry", "feed", "sitemap")
_RANKS = {kind: rank for rank, kind in enumerate(_KINDS)}
_BASE_PARTS = re.compile(r"([^/]*//[^/?#]*/)(?:[^?#]*/)?")
_PLAIN_RELATIVE = re.compile(r"[\w.%-]+(?:[/?]|$)")
_LONGEST_CACHED = 400
_normalize_cached = lru_cache(maxsize=32_768)(normalize)


@dataclass(frozen=True, slots=True)
class Links:
    """Parallel lists in page order, which are cheap to pickle and to turn into columns."""

    targets: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    nofollow: list[bool] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.targets)

    def digest(self) -> str:
        """Changes whenever any value does."""
        strings = "\0".join([*self.targets, *self.anchors, *self.kinds])
        return xxhash.xxh3_64_hexdigest(strings.encode() + bytes(self.nofollow))


class LinkCollector:
    """Gathers the links of one page into `links`."""

    def __init__(self, base: str, charset: str | None = None) -> None:
        self.links = Links()
        self._charset = charset
        self._base = base
        parts = _BASE_PARTS.match(base)
        self._root, self._folder = (parts[1], parts[0]) if parts else (base, base)
        self._positions: dict[str, int] = {}

    def add(self, href: str, kind: str, anchor: str = "", nofollow: bool = False) -> int | None:
        """The link's position in `links`, or None if it is left out."""
        links = self.links
        target = self._resolve(encode_query(href, self._charset)) if len(links.targets) < MAX_LINKS else None
        if target is None:
            return None
        position = self._positions.get(target)
        if position is None:
            position = self._positions[target] = len(links.targets)
            links.targets.append(target)
            links.anchors.append(one_line(anchor, MAX_ANCHOR_LENGTH))
            links.kinds.append(kind)
            links.nofollow.append(nofollow)
            return position
        if not links.anchors[position]:
            links.anchors[position] = one_line(anchor, MAX_ANCHOR_LENGTH)
        if _RANKS[kind] > _RANKS[links.kinds[position]]:
            links.kinds[position] = kind
        links.nofollow[position] &= nofollow
        return position

    def _resolve(self, href: str) -> str | None:
        """Resolves against no more of the base than `href` needs, so that a site's pages share cache entries."""
        if len(href) + len(self._folder) < _LONGEST_CACHED:
            if href.startswith(("/", "https://", "http://")):
                return _normalize_cached(href, self._root)
            if _PLAIN_RELATIVE.match(href):
                return _normalize_cached(href, self._folder)
        return normalize(href, self._base)
