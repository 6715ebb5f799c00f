"""The part of structured data that counts as a change: no counter, stamp or token, and no order of keys or blocks."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

import xxhash

from crawlhouse.parsing.html.json_ld import Entity
from crawlhouse.parsing.structured.things import RELATED, is_a, is_same, named_by_page, term, text_of, types_of

Pair = tuple[str, str]

_TICKING_KEY = re.compile(
    r"interaction|^(user)?(page)?(views|visits|hits|likes|shares|plays|downloads)$"
    r"|(view|visit|hit|like|share|play|download|watch|read|vote|comment|follower)s?(count|total)$(?<!reviewcount)"
    r"(?<!reviewscount)|modif|updated|lastupdate|lastreviewed|timestamp|generated|servertime|^ttl$"
    r"|pricevalid|^expires$|expirationtime|token|nonce|csrf|session(id|key)|requestid|traceid"
)
# `text` has the page's prose, without the clocks and advertisements that lie within it.
_LEFT_OUT = RELATED | {"@context", "@type", "@id", "articlebody", "maincontentofpage", "potentialaction", "wordcount"}
_ROLLING_IN_OFFERS = {"validFrom", "validThrough", "availabilityStarts", "availabilityEnds"}
_TICKING_PARAMETER = re.compile(
    r"v|ver|version|rev|t|ts|_|cb|h|s|sig|hash|hmac|exp|expires|policy|key-pair-id|awsaccesskeyid|oh|oe|itok|rand|random"
    r"|r|sid|s[etpvr]|time|timestamp|\d+|[0-9a-f]{8,}|(x-amz-|x-goog-|utm_|_nc_|cache).*|.*(token|nonce|signature|sess).*",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_DECIMAL = re.compile(r"-?\d+\.\d+")
_LABELS = ("sku", "name", "headline", "url")
_MAX_LABEL = 60


def stable_values(data: dict[str, Any]) -> list[Pair]:
    """Sorted pairs of a path and a value. Several things in one place are told apart as in `offers[SKU-1].price`."""
    pairs: list[Pair] = []
    things = [thing for source in ("json_ld", "microdata") for thing in data.get(source, ())]
    asides = _asides(things, data)
    for source in ("json_ld", "microdata"):
        by_type = defaultdict(list)
        for thing in data.get(source, ()):
            if id(thing) not in asides:
                by_type[min(types_of(thing), default="Thing")[:_MAX_LABEL]].append(thing)
        for name, members in by_type.items():
            if not _is_counter(name):
                _add(members, name, pairs)
    for name, value in data.get("opengraph", {}).items():
        if _step_of(name.replace(":", "")):
            _add(value, name, pairs)
    return sorted(set(pairs))


def stable_hash(data: dict[str, Any]) -> str | None:
    """Changes when `stable_values` does. None if nothing counts."""
    text = "\0".join(map("\0".join, stable_values(data)))
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace")) if text else None


def _asides(things: list[Entity], data: dict[str, Any]) -> set[int]:
    """The ids of the other products and the lists beside a page's own product, which shops rotate."""
    products = [thing for thing in things if is_a(thing, "product")]
    lists = [thing for thing in things if is_a(thing, "itemlist")] if products else []
    if not lists and len(products) < 2:
        return set()
    own = products[0] if len(products) == 1 else named_by_page(products, data)
    others = (thing for thing in products if own and thing is not own and "name" in thing and not is_same(own, thing))
    return {*map(id, others), *map(id, lists)} if own else set()


def _add(value: Any, path: str, pairs: list[Pair]) -> None:
    kind = type(value)
    if kind is dict:
        name = value.get("@type")
        if type(name) is str and _is_counter(name):
            return
        if len(value) == 1 and "schema.org/" in text_of(value.get("@id")):  # such as InStock
            _add(value["@id"], path, pairs)
        is_offer = "price" in value or "priceCurrency" in value or "availability" in value
        for key, each in value.items():
            if (step := _step_of(key[-_MAX_LABEL:])) is not None and not (is_offer and key in _ROLLING_IN_OFFERS):
                _add(each, path + step, pairs)
    elif kind is list:
        things = [each for each in value if type(each) is dict]
        if len(things) > 1:
            _add_several(things, path, pairs)
        for each in value:
            if len(things) < 2 or type(each) is not dict:
                _add(each, path, pairs)
    elif value is not None and (text := _normal(value)):
        pairs.append((path, text))


def _add_several(things: list[Entity], path: str, pairs: list[Pair]) -> None:
    """Each thing's values stay together under a label, so that it shows when two of them swap a value."""
    by_label: defaultdict[str, set[tuple[Pair, ...]]] = defaultdict(set)
    for thing in things:
        own: list[Pair] = []
        _add(thing, "", own)
        if own:
            label = next(filter(None, (text_of(thing.get(key)) for key in _LABELS)), "")
            by_label[_normal(label)[-_MAX_LABEL:]].add(tuple(sorted(set(own))))
    for label, alike in by_label.items():
        for n, values in enumerate(sorted(alike), 1):
            mark = f"{label} {n}".strip() if len(alike) > 1 else label if len(by_label) > 1 else ""
            start = f"{path}[{mark}]" if mark else path
            pairs += [(start + rest, text) for rest, text in values]


@lru_cache(maxsize=4096)
def _step_of(key: str) -> str | None:
    """What a key adds to the path, or None if its value does not count."""
    name = term(key)
    plain = name.lower().replace("_", "").replace("-", "")
    if plain in _LEFT_OUT or plain == "@language" or _TICKING_KEY.search(plain):
        return None
    return "" if name in ("@value", "@list", "@set") else f".{name}"


def _is_counter(type_name: str) -> bool:
    return type_name.endswith("InteractionCounter")


def _normal(value: Any) -> str:
    text = value if type(value) is str else str(value).lower()
    if text.startswith(("http://", "https://", "/")):
        return _normal_url(text)
    text = " ".join(text.split())
    return text.rstrip("0").rstrip(".") if text[-1:] == "0" and _DECIMAL.fullmatch(text) else text


def _normal_url(url: str) -> str:
    if "schema.org/" in url:
        return url.rpartition("schema.org/")[2]
    address, _, query = url.partition("#")[0].partition("?")
    if ";" in address:
        address = _SESSION_IN_PATH.sub("", address)
    if not query:
        return address
    kept = [part for part in query.split("&") if not _TICKING_PARAMETER.fullmatch(part.partition("=")[0])]
    return f"{address}?{'&'.join(sorted(kept))}" if kept else address
