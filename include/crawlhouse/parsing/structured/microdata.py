"""Reads microdata in the shape of JSON-LD.

turbohtml's reader follows the standard to the letter. Pages write for search engines, which also take `content` from
any element, and an item whose `itemprop` belongs to nothing.
"""

import copy
import re
from collections import defaultdict
from collections.abc import Callable

from turbohtml import Document, Element, Text

from crawlhouse.parsing.html.json_ld import Entity

MAX_DEPTH = 32
MAX_TEXT = 100_000
MAX_ELEMENTS = 20_000
MAX_REFERENCES = 100
_MAX_NAMES = 10  # in one `itemprop`
_MAX_TEXT_READ = 5_000_000  # characters of HTML, which nested properties read again and again

_SCHEMA_ORG = re.compile(r"https?://(?:www\.)?schema\.org/", re.IGNORECASE)
_URL_ATTRIBUTES = dict.fromkeys(("a", "area", "link"), "href") | {"object": "data"}
_URL_ATTRIBUTES |= dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src")
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "input": "value", "time": "datetime"}
# On a link, these mean its text.
_NEVER_URLS = {"name", "headline", "title", "price", "sku", "description", "ratingValue", "reviewCount", "ratingCount"}
_NOT_INLINE = "script, style, p, div, br, li, td, th, dt, dd, pre, blockquote, figcaption, h1, h2, h3, h4, h5, h6"


class Microdata:
    """`items` are the page's top-level items. They hold about `room` characters at most."""

    def __init__(self, tree: Document, absolute: Callable[[str], str], room: int) -> None:
        self.items: list[Entity] = []
        self.is_cut = False
        self._absolute, self._room, self._text_left, self._visits_left = absolute, room, _MAX_TEXT_READ, MAX_ELEMENTS
        self._properties: defaultdict[Element | None, list[Element]] = defaultdict(list)
        if not (scopes := tree.select("[itemscope]")):
            return
        properties = tree.select("[itemprop]")
        self.is_cut = max(len(scopes), len(properties)) > MAX_ELEMENTS
        self._owners = {element: _owner_of(element) for element in properties[:MAX_ELEMENTS]}
        for element, owner in self._owners.items():
            self._properties[owner].append(element)
        self._referenced = self._find_referenced(tree, scopes)
        taken = {element for elements in self._referenced.values() for element in elements}
        tops = [scope for scope in scopes[:MAX_ELEMENTS] if self._owners.get(scope) is None]
        filled = (top for top in tops if top in self._properties or top.attr("itemref"))
        items = (self._item(top, ()) for top in filled if top not in taken)
        self.items = [item for item in items if item.keys() - {"@type", "@id"}]

    def _find_referenced(self, tree: Document, scopes: list[Element]) -> dict[str, list[Element]]:
        """The properties that each id in an `itemref` stands for."""
        wanted = set(" ".join(filter(None, [scope.attr("itemref") for scope in scopes])).split())
        found: dict[str, list[Element]] = {}
        for target in tree.select("[id]") if wanted else ():
            if (name := target.attr("id")) in wanted and name not in found:
                if len(found) == MAX_REFERENCES:
                    self.is_cut = True
                    break
                owner, inside = _owner_of(target), (target, *target.select("[itemprop]"))
                found[name] = [each for each in inside if self._owners.get(each, False) == owner]
        return found

    def _item(self, scope: Element, around: tuple[Element, ...]) -> Entity:
        item: Entity = {}
        if stated := scope.attr("itemtype"):
            types = _names(stated)
            item["@type"] = types[0] if len(types) == 1 else [*types]
        if identifier := scope.attr("itemid"):
            item["@id"] = identifier
        self._room -= len(identifier or "") + len(stated or "")
        elements, around = self._properties.get(scope, []), (*around, scope)
        if references := scope.attr("itemref"):
            self._room -= len(references)
            referenced = (self._referenced.get(name, ()) for name in dict.fromkeys(references.split()))
            elements = [] if self._is_full() else [*dict.fromkeys(e for part in (elements, *referenced) for e in part)]
        for element in elements:
            if self._is_full():
                break
            self._visits_left -= 1
            self._room -= len(names := element.attr("itemprop") or "")
            for name in (names,) if names.isalnum() else _names(names)[:_MAX_NAMES]:
                if not (value := self._value(element, name, around)):
                    continue
                if name not in item:
                    item[name] = value
                elif type(earlier := item[name]) is list:
                    earlier.append(value)
                else:
                    item[name] = [earlier, value]
        return item

    def _is_full(self) -> bool:
        if self._room < 0 or self._text_left < 0 or self._visits_left <= 0:
            self.is_cut = True
            return True
        return False

    def _value(self, element: Element, name: str, around: tuple[Element, ...]) -> Entity | str | None:
        if element.attr("itemscope") is None:
            text = self._stated(element, name) or self._text(element)
            self._room -= len(text)
            return text
        if element in around:  # `itemref` has led in a circle
            return None
        if 2 * len(around) >= MAX_DEPTH:  # an item may lie in a list, which is a level too
            self.is_cut = True
            return None
        return self._item(element, around)

    def _stated(self, element: Element, name: str) -> str:
        """The value, if an attribute holds it."""
        if content := element.attr("content"):
            return content.strip()
        tag = element.tag
        if (attribute := _URL_ATTRIBUTES.get(tag)) and not (tag == "a" and name in _NEVER_URLS):
            href = (element.attr(attribute) or "").strip()
            if not href or href.startswith("data:"):  # the placeholder of an image that loads late
                href = (element.attr("data-src") or "").strip()
            return href and self._absolute(href)
        return (element.attr(_VALUE_ATTRIBUTES.get(tag, "datetime")) or "").strip()

    def _text(self, element: Element) -> str:
        if self._is_full():
            return ""
        self._text_left -= len(markup := element.inner_html)
        if "<" in markup and element.select_one(_NOT_INLINE):  # `text` has scripts in it, and runs paragraphs together
            element = copy.copy(element).remove("script, style")
            for block in element.select(_NOT_INLINE):
                block.insert_before(Text(" "))
                block.append(Text(" "))
        text = " ".join(element.text.split())
        self.is_cut |= len(text) > MAX_TEXT
        return text[:MAX_TEXT]


def _owner_of(element: Element) -> Element | None:
    parent = element.parent
    return parent.closest("[itemscope]") if isinstance(parent, Element) else None


def _names(attribute: str) -> list[str]:
    names = _SCHEMA_ORG.sub("", attribute).split()
    return names if len(names) < 2 else [*dict.fromkeys(names)]
