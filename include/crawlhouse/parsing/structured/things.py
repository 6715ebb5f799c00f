"""Tells the things in structured data apart: their types, and which of them the page is about."""

import re
from functools import lru_cache
from typing import Any

from crawlhouse.parsing.html.json_ld import Entity, as_list
from crawlhouse.urls import MAX_URL_LENGTH

# Properties that lead to other things than the page's own.
RELATED = frozenset({"isrelatedto", "issimilarto", "isaccessoryorsparepartfor", "isconsumablefor", "relatedlink"})

_NOT_LETTERS = re.compile(r"[\W_]+")
_TITLE_PARTS = re.compile(r"\s[-|–—:·•»/]+\s")
_MAX_NAME = 300
_MAX_TYPES = 10
_MIN_SHARED = 0.6
# The subtypes of schema.org that are asked for by their parent's name.
_SUBTYPES = {
    "product": r"product(group|model|collection)|individualproduct|someproducts|vehicle|car|motorcycle",
    "article": r"\w+article|(live)?blogposting|socialmediaposting|discussionforumposting|report",
    "newsarticle": r"\w+newsarticle",
    "blogposting": r"liveblogposting",
    "offer": r"aggregateoffer",
    "event": r"\w+event|festival|hackathon|courseinstance",
    "webpage": r"\w+page",
    "organization": r"\w+organization|corporation|ngo|\w+business|\w*store|restaurant|hotel",
    "localbusiness": r"(?!online)(\w+business|\w*store)|restaurant|hotel",
    "review": r"(critic|user|employer|claim)review",
    "softwareapplication": r"(web|mobile)application|videogame",
}


@lru_cache(maxsize=4096)
def _short_term(name: str) -> str:
    return name.rstrip("/ ").rpartition("/")[2].rpartition(":")[2].rpartition("#")[2].strip()


def term(name: str) -> str:
    """A type or property without its prefix or its vocabulary's URL."""
    return _short_term(name[-_MAX_NAME:])


def types_of(thing: Entity) -> list[str]:
    stated = thing.get("@type") or thing.get("type")
    if isinstance(stated, str):
        return [term(stated)]
    return [term(name) for name in as_list(stated)[:_MAX_TYPES] if isinstance(name, str)]


def is_a(thing: Entity, wanted: str) -> bool:
    """`wanted` is in lower case."""
    if isinstance(stated := thing.get("@type"), str):
        return _is_subtype(stated[-_MAX_NAME:], wanted)
    return any(_is_subtype(name, wanted) for name in types_of(thing))


@lru_cache(maxsize=4096)
def _is_subtype(name: str, wanted: str) -> bool:
    name = term(name).lower()
    return name == wanted or (wanted in _SUBTYPES and bool(re.fullmatch(_SUBTYPES[wanted], name)))


def text_of(value: Any) -> str:
    """The first plain value of a property, or nothing."""
    if isinstance(value, str):
        return value.strip()
    value = value[0] if isinstance(value, list) and value else value
    value = value.get("@value") if isinstance(value, dict) else value
    return str(value).strip() if isinstance(value, str | int) else ""


def name_of(thing: Entity) -> str:
    """What two spellings of its name have in common."""
    name = text_of(thing.get("name") or thing.get("headline") or thing.get("Name"))
    return _NOT_LETTERS.sub("", name[:_MAX_NAME].casefold())


def named_by_page(things: list[Entity], data: dict[str, Any], *, loosely: bool = False) -> list[Entity]:
    """The things that have the page's `og:url`, or most words in common with its `og:title`. The best fit is first.

    `loosely`, a name also fits if it is a small part of the title.
    """
    opengraph = data.get("opengraph") or {}
    title = text_of(opengraph.get("og:title"))[:_MAX_NAME]
    whole, *parts = map(_words, (title, *_TITLE_PARTS.split(title)))

    def fit(thing: Entity) -> float:
        name = _words(text_of(thing.get("name")))
        shared = max(len(name & part) / len(name | part) for part in (whole, *parts)) if name else 0
        return has_page_url(thing, data) + (shared if shared >= _MIN_SHARED or (loosely and name <= whole) else 0)

    return sorted(filter(fit, things), key=fit, reverse=True) if opengraph else []


def has_page_url(thing: Entity, data: dict[str, Any]) -> bool:
    url = _address(data.get("opengraph", {}).get("og:url"))
    return bool(url) and url == _address(thing.get("url"))


def is_same(one: Entity, other: Entity) -> bool:
    """Whether two blocks describe one thing, or variants of one product."""
    if (name := name_of(one)) and name == name_of(other):
        return True
    return not _identifiers(one).isdisjoint(_identifiers(other))


def _identifiers(thing: Entity) -> set[tuple[str, str]]:
    found = {(key, text_of(thing.get(key))) for key in ("@id", "sku", "gtin", "gtin13")}
    found |= {("group", text_of(thing.get(key))) for key in ("productGroupID", "inProductGroupWithID")}
    if isinstance(group := thing.get("isVariantOf"), dict):
        found |= {("@id", text_of(group.get("@id"))), ("group", text_of(group.get("productGroupID")))}
    return {(key, value) for key, value in found if value}


def _words(text: str) -> set[str]:
    return set(_NOT_LETTERS.split(text[:_MAX_NAME].casefold())) - {""}


def _address(value: Any) -> str:
    return text_of(value)[:MAX_URL_LENGTH].partition("#")[0].rpartition("://")[2].removeprefix("www.").rstrip("/")
