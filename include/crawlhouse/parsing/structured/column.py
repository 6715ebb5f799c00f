"""Makes the column `structured_data`, which is always valid JSON of a bounded size and depth."""

import html
import json
import math
import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any

from turbohtml import Document

from crawlhouse.parsing.html.json_ld import Entity, as_list
from crawlhouse.parsing.links import absolute
from crawlhouse.parsing.structured.microdata import MAX_DEPTH, Microdata
from crawlhouse.parsing.text.strings import clean

MAX_LENGTH = 1_000_000

_OPENGRAPH = ("og:", "article:", "product:", "book:", "profile:", "music:", "video:", "place:", "business:")
_OPENGRAPH_URL = re.compile(r"og:(?:(?:image|video|audio)(?::url|:secure_url)?|url)")
# Only with its semicolon, so that `?a=1&copy=2` stays. Some templates escape twice.
_ENTITY = re.compile(r"&(?:amp;)?(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class StructuredData:
    """Takes the JSON-LD and the meta tags that `Declared` has parsed, and leaves them and `tree` as they are."""

    def __init__(self, tree: Document, base: str, json_ld: list[Entity], metas: dict[str, list[str]]) -> None:
        self.has_relative_urls = False
        self._base, self._charset = base, tree.encoding
        microdata = Microdata(tree, self._absolute, MAX_LENGTH)
        self._is_cut = microdata.is_cut
        self.text = self._serialize(
            {
                "json_ld": [self._storable(entity, 1) for entity in _without_graphs(json_ld)],
                "microdata": microdata.items,
                "opengraph": self._opengraph(metas),
            }
        )

    def _serialize(self, data: dict[str, Any]) -> str | None:
        text = _encode({kind: found for kind, found in (data | {"truncated": self._is_cut}).items() if found})
        if len(text) <= MAX_LENGTH:
            return text if text != "{}" else None
        room, self._is_cut = MAX_LENGTH - 100, True

        def fits(value: object) -> bool:
            nonlocal room
            if (length := len(_encode(value)) + 1) > room:
                return False
            room -= length
            return True

        opengraph = dict(filter(fits, data["opengraph"].items()))
        things = {kind: list(filter(fits, data[kind])) for kind in ("json_ld", "microdata")}
        return self._serialize({**things, "opengraph": opengraph})

    def _storable(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            return _plain(value)
        if kind is not dict and kind is not list:
            return None if kind is float and not math.isfinite(value) else value
        if depth > MAX_DEPTH:
            self._is_cut = True
            return None
        if kind is list:
            return [self._storable(each, depth + 1) for each in value]
        return {
            key if key.isprintable() else clean(key): self._storable(each, depth + 1) for key, each in value.items()
        }

    def _opengraph(self, metas: dict[str, list[str]]) -> dict[str, str | list[str]]:
        found: dict[str, list[str]] = {}
        for names, contents in metas.items():
            for name in names.split(maxsplit=4)[:4] if ":" in names else ():  # as in "og:title twitter:title"
                if name.startswith(_OPENGRAPH) and name.isprintable():
                    values = filter(None, (_plain(content).strip() for content in contents))
                    is_url = _OPENGRAPH_URL.fullmatch(name)
                    found.setdefault(name, []).extend(map(self._absolute, values) if is_url else values)
        return {name: values if len(set(values)) > 1 else values[0] for name, values in found.items() if values}

    def _absolute(self, href: str) -> str:
        if href.startswith(("https://", "http://")):
            return href
        self.has_relative_urls = True
        return absolute(href, self._base, self._charset) or href


def _without_graphs(blocks: list[Entity]) -> Iterator[Entity]:
    """A graph's members stand beside the other blocks, so that a query need not know how the page grouped them."""
    pending: list[object] = [*reversed(blocks)]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending.extend(reversed(value))
        elif isinstance(value, dict):
            pending.extend(reversed(as_list(value.get("@graph"))))
            if entity := {key: each for key, each in value.items() if key not in ("@graph", "@context")}:
                yield entity


def _plain(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    return text if text.isprintable() else clean(text)


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name) or entity[0].replace("&amp;", "&")
