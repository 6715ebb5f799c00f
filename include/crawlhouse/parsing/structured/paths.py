"""Picks values from structured data by a path such as `Product.offers.price`. docs/structured-data.md has the rules."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from crawlhouse.parsing.html.json_ld import Entity, as_list
from crawlhouse.parsing.structured.things import (
    RELATED,
    has_page_url,
    is_a,
    is_same,
    name_of,
    named_by_page,
    term,
    text_of,
)

MAX_STEPS = 500_000  # references let a small page repeat its values without end

_SOURCES = ("json_ld", "microdata")
_SAME_LEVEL = {"mainentity", "@graph"}
# Pages give these either as text or as an object, whose plain value is then in one of these keys.
_PLAIN_KEYS: dict[str, tuple[str, ...]] = dict.fromkeys(("image", "logo", "thumbnail", "photo"), ("url", "contenturl"))
_PLAIN_KEYS |= dict.fromkeys(("brand", "manufacturer", "seller", "author", "creator", "publisher"), ("name",))
_PLAIN_KEYS |= dict.fromkeys(("category", "organizer", "performer", "hiringorganization", "provider"), ("name",))


class _TooManySteps(Exception):
    pass


class _Found(NamedTuple):
    thing: Entity
    source: str
    depth: int
    product: Entity | None  # the outermost product that it lies in


def values_at(data: dict[str, Any], path: str, *, every: bool = False) -> list[Any]:
    """The values of the page's own thing of the path's type, in page order. `data` is the parsed column.

    With `every`, a page that has several things of that type and is about none of them gives the values of all.
    """
    if ":" in path:
        return [*as_list(data.get("opengraph", {}).get(path.lower()))]
    wanted, *keys = path.lower().split(".")
    try:
        return _values_in(_Graph(data), wanted, keys, every)
    except _TooManySteps:
        return []


def _values_in(graph: "_Graph", wanted: str, keys: list[str], every: bool) -> list[Any]:
    subjects = graph.subjects(wanted, every)
    for source in _SOURCES:
        values: list[Any] = []
        seen = set()
        for thing in (found.thing for found in subjects if found.source == source):
            own = graph.follow(thing, keys)
            if own and not every:
                return own
            # A block that is repeated does not repeat its values.
            identity = text_of(thing.get("sku")) or name_of(thing) or text_of(thing.get("@id")) or id(thing)
            if (mark := (identity, *(id(each) if isinstance(each, dict) else each for each in own))) not in seen:
                seen.add(mark)
                values += own
        if values:
            return values
    return []


class _Graph:
    def __init__(self, data: dict[str, Any]) -> None:
        self._data, self._steps_left = data, MAX_STEPS
        self._found: list[_Found] = []
        self._by_id: dict[str, Entity] = {}
        self._related_ids: set[str] = set()
        for source in _SOURCES:
            self._index(data.get(source), source, 0, None, is_related=False)

    def _index(self, value: Any, source: str, depth: int, product: Entity | None, *, is_related: bool) -> None:
        for thing in _members(value):
            if not isinstance(thing, dict):
                continue
            if identifier := text_of(thing.get("@id")):
                merged = self._by_id.setdefault(identifier, {})
                merged.update({key: each for key, each in thing.items() if key not in merged})
            if not is_related:
                self._found.append(_Found(thing, source, depth, product))
            elif identifier and thing.keys() <= {"@id", "@type"}:
                self._related_ids.add(identifier)
            around = product or (thing if is_a(thing, "product") else None)
            for key, each in thing.items():
                if isinstance(each, dict | list):
                    name = term(key).lower()
                    below = depth + (name not in _SAME_LEVEL)
                    self._index(each, source, below, around, is_related=is_related or name in RELATED)

    def subjects(self, wanted: str, every: bool) -> list[_Found]:
        """The things of a type whose values may be given, those nearest to the top first."""
        candidates = [found for found in self._found if is_a(found.thing, wanted)]
        if wanted != "product" and any(found.product for found in candidates):
            own = {id(found.thing) for found in self.subjects("product", every)}
            candidates = [found for found in candidates if not found.product or id(found.product) in own]
        unrelated = [found for found in candidates if text_of(found.thing.get("@id")) not in self._related_ids]
        if not (candidates := sorted(unrelated or candidates, key=lambda found: found.depth)):
            return []
        level = [found for found in candidates if found.depth == candidates[0].depth]
        if not (own_things := self._own(level, wanted, every)):
            return level if every else []
        first, same = own_things[0], set(map(id, own_things))
        same |= {id(found.thing) for found in candidates if is_same(first, found.thing)}
        others = [found.thing for found in level if id(found.thing) not in same]
        # A block without a name, as a rating widget adds, can only be about the one thing that there is.
        if len(others) == 1 and not (name_of(first) and name_of(others[0])) and not _differ(first, others[0]):
            same.add(id(others[0]))
        return [found for found in candidates if id(found.thing) in same]

    def _own(self, level: list[_Found], wanted: str, every: bool) -> list[Entity]:
        """Which of the things at one depth the page is about."""
        peers = [found.thing for found in level]
        if wanted != "product":
            return [] if every else (named_by_page(peers, self._data) or peers)[:1]
        is_in_a_list = level[0].depth > 0
        if named := named_by_page(peers, self._data, loosely=not every and not is_in_a_list):
            return named if every else named[:1]
        described = [found for found in level if name_of(found.thing)]
        first, *rest = [found.thing for found in described if found.source == described[0].source] or peers
        if all(is_same(first, other) for other in rest):
            return [first]
        is_listing = is_in_a_list or "og:title" in self._data.get("opengraph", ())
        return [] if every or is_listing else [first]

    def follow(self, thing: Entity, keys: list[str]) -> list[Any]:
        values: list[Any] = [self._resolved(thing)]
        name = ""
        for key in keys:
            if key.isdecimal():
                values = values[int(key) : int(key) + 1]
                continue
            found = (each for value in values for each in self._step(value, name, key))
            # Each thing once, or references in a circle would multiply at every step.
            distinct = {id(each) if isinstance(each, dict) else -n: each for n, each in enumerate(found)}
            values, name = list(distinct.values()), key
        return [plain for value in values for plain in self._plain(value, name)]

    def _step(self, value: Any, name: str, key: str) -> list[Any]:
        if not isinstance(value, dict):
            return [value] if key in _PLAIN_KEYS.get(name, ()) else []
        return self._get(value, key) or self._implied(value, key)

    def _implied(self, thing: Entity, key: str) -> list[Any]:
        """The other places where schema.org lets a page state a property."""
        if key in ("price", "pricecurrency"):
            current = [each for each in self._things(thing, "pricespecification") if _is_current_price(each)]
            if values := [value for each in current for value in self._get(each, key)]:
                return values
        # The variant that the page shows comes first.
        holders = sorted(self._things(thing, "hasvariant"), key=lambda variant: not has_page_url(variant, self._data))
        if key != "offers":  # a variant shares its group's brand or rating, and has a price of its own
            holders += self._things(thing, "isvariantof")
        if is_a(thing, "aggregateoffer"):
            holders += self._things(thing, "offers")
        if values := [value for holder in holders for value in self._get(holder, key)]:
            return values
        low, high = (self._get(thing, bound) if key == "price" else [] for bound in ("lowprice", "highprice"))
        return low if not high or _amounts(low) == _amounts(high) else []

    def _things(self, thing: Entity, key: str) -> list[Entity]:
        return [each for each in self._get(thing, key) if isinstance(each, dict)]

    def _get(self, thing: Entity, key: str) -> list[Any]:
        stated = [each for name, each in thing.items() if term(name).lower() == key]
        values = list(_members(stated))
        self._steps_left -= len(thing) + sum(1 + len(each) // 20 if isinstance(each, str) else 1 for each in values)
        if self._steps_left < 0:
            raise _TooManySteps
        return [self._resolved(each) for each in values if each is not None and each != ""]

    def _resolved(self, value: Any) -> Any:
        """A reference gives what the page says elsewhere under that `@id`."""
        if isinstance(value, dict) and value.keys() <= {"@id", "@type"}:
            return self._by_id.get(text_of(value.get("@id")), value)
        return value

    def _plain(self, value: Any, name: str) -> list[Any]:
        if not isinstance(value, dict):
            return [value]
        if "@value" in value or value.keys() == {"@id"}:
            return self._get(value, "@value" if "@value" in value else "@id")
        plain = (self._get(value, key) for key in _PLAIN_KEYS.get(name, ()))
        return [each for found in next(filter(None, plain), [value]) for each in self._literal(found)]

    def _literal(self, value: Any) -> list[Any]:
        return self._get(value, "@value") if isinstance(value, dict) and "@value" in value else [value]


def _members(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for each in value:
            yield from _members(each)
    elif isinstance(value, dict) and ("@list" in value or "@set" in value):
        yield from _members(value.get("@list", value.get("@set")))
    else:
        yield value


def _differ(one: Entity, other: Entity) -> bool:
    return any(key in one and key in other and one[key] != other[key] for key in ("sku", "url"))


def _is_current_price(specification: Entity) -> bool:
    """Not a former price, a recommended one, or one for members."""
    kind = term(text_of(specification.get("priceType"))).lower()
    return kind in ("", "saleprice") and "validForMemberTier" not in specification


def _amounts(values: list[Any]) -> list[str]:
    return [text.rstrip("0").rstrip(".") if "." in text else text for text in map(str, values)]
