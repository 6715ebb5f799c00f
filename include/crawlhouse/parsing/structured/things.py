"""Tells the things in structured data apart: their types, and which of them the page is about."""

import re
from functools import lru_cache
from typing import Any

from crawlhouse.parsing.html.json_ld import Entity, as_list

# Properties that lead to other things than the page's own.
RELATED = frozenset({"isrelatedto", "issimilarto", "isaccessoryorsparepartfor", "isconsumablefor", "relatedlink"})

_NOT_LETTERS = re.compile(r"[\W_]+")
_TITLE_PARTS = re.compile(r"\s[-|–—:·•»/]+\s")
_MAX_NAME = 300
_MAX_TYPES = 10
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
    return [term(name) for name in as_list(stated)[:_MAX_TYPES] if isinstance(name, str)]


def is_a(thing: Entity, wanted: str) -> bool:
    """`wanted` is in lower case."""
    return any(_is_subtype(name, wanted) for name in types_of(thing))


@lru_cache(maxsize=4096)
def _is_subtype(name: str, wanted: str) -> bool:
    return name.lower() == wanted or (wanted in _SUBTYPES and bool(re.fullmatch(_SUBTYPES[wanted], name.lower())))


def text_of(value: Any) -> str:
    """The first plain value of a property, or nothing."""
    value = value[0] if isinstance(value, list) and value else value
    value = value.get("@value") if isinstance(value, dict) else value
    return str(value).strip() if isinstance(value, str | int) else ""


def name_of(thing: Entity) -> str:
    """What two spellings of its name have in common."""
    return _letters(text_of(thing.get("name") or thing.get("headline") or thing.get("Name")))


def named_by_page(things: list[Entity], data: dict[str, Any]) -> Entity | None:
    """The thing that has the page's OpenGraph title or URL, or else the longest name within that title."""
    opengraph = data.get("opengraph") or {}
    title, url = text_of(opengraph.get("og:title"))[:_MAX_NAME], _address(opengraph.get("og:url"))
    whole, parts = _letters(title), set(map(_letters, _TITLE_PARTS.split(title)))

    def fit(thing: Entity) -> tuple[bool, bool, int]:
        name = name_of(thing)
        has_url = bool(url) and url in (_address(thing.get("url")), _address(thing.get("@id")))
        is_in_title = name in whole and 2 * len(name) >= len(whole)
        return bool(name) and (name == whole or name in parts), has_url, len(name) * is_in_title

    best = max(things, key=fit, default=None) if whole or url else None
    return best if best and any(fit(best)) else None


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


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text[:_MAX_NAME].casefold())


def _address(value: Any) -> str:
    return text_of(value).partition("#")[0].rpartition("://")[2].removeprefix("www.").rstrip("/")
