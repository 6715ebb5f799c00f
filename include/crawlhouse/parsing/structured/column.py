"""Makes the column `structured_data`, which is always valid JSON of a bounded size and depth."""

import html
import json
import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any

from turbohtml import Document

from crawlhouse.parsing.html.json_ld import Entity, as_list
from crawlhouse.parsing.links import absolute
from crawlhouse.parsing.structured.microdata import MAX_DEPTH, Microdata

MAX_LENGTH = 1_000_000

_NESTING = frozenset({dict, list})
_OPENGRAPH = ("og:", "article:", "product:", "book:", "profile:", "music:", "video:", "place:", "business:")
_URLS = {"og:url", *(f"og:{kind}{end}" for kind in ("image", "video", "audio") for end in ("", ":url", ":secure_url"))}
# Only with its semicolon, so that `?a=1&copy=2` stays. Some templates escape twice.
_ENTITY = re.compile(r"&(?:amp;)?(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)")
# In JSON text. An escaped backslash is matched and kept, so that it is not taken for the start of an escape.
_ESCAPED_CONTROL = re.compile(r"(\\\\)|\\u00[01].")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class StructuredData:
    """Takes the JSON-LD and the meta tags that `Declared` has parsed, and leaves them and `tree` as they are."""

    def __init__(self, tree: Document, base: str, json_ld: list[Entity], metas: dict[str, list[str]]) -> None:
        self.has_relative_urls = False
        self._base, self._charset = base, tree.encoding
        microdata = Microdata(tree, self._absolute, MAX_LENGTH)
        self._is_cut = microdata.is_cut
        things = list(_without_graphs(json_ld))
        if _is_too_deep(things):
            things, self._is_cut = _pruned(things, MAX_DEPTH + 1), True
        parts = {"json_ld": things, "microdata": microdata.items, "opengraph": self._opengraph(metas)}
        text = self._serialize(parts)
        if len(text) > MAX_LENGTH:
            self._is_cut = True
            text = self._serialize(_what_fits(parts))
        self.text = text if text != "{}" else None

    def _serialize(self, parts: dict[str, Any]) -> str:
        """Mends the JSON text and not each string in it, which takes a third of the time."""
        texts = {kind: _encode(part) for kind, part in (parts | {"truncated": self._is_cut}).items() if part}
        if "&" in texts.get("json_ld", ""):  # the HTML parser does not decode what is in a <script>
            texts["json_ld"] = _ENTITY.sub(lambda entity: _encode(_character(entity))[1:-1], texts["json_ld"])
        text = "{" + ",".join(f'"{kind}":{part}' for kind, part in texts.items()) + "}"
        if "\\u00" in text:
            text = _ESCAPED_CONTROL.sub(r"\1", text)
        return text if text.isascii() else text.encode(errors="ignore").decode()  # without lone surrogates

    def _opengraph(self, metas: dict[str, list[str]]) -> dict[str, str | list[str]]:
        found: dict[str, list[str]] = {}
        for names in [names for names in metas if ":" in names]:
            for name in names.split(maxsplit=4)[:4]:  # as in "og:title twitter:title"
                if name.startswith(_OPENGRAPH):
                    for content in metas[names]:
                        if value := (_ENTITY.sub(_character, content) if "&" in content else content).strip():
                            found.setdefault(name, []).append(self._absolute(value) if name in _URLS else value)
        return {name: values if len(set(values)) > 1 else values[0] for name, values in found.items()}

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
            entity = value.copy()
            entity.pop("@context", None)
            pending.extend(reversed(as_list(entity.pop("@graph", None))))
            if entity:
                yield entity


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_DEPTH):
        members = (each.values() if type(each) is dict else each for each in level)
        if not (level := [each for values in members for each in values if type(each) in _NESTING]):
            return False
    return True


def _pruned(value: Any, levels: int) -> Any:
    if type(value) not in _NESTING:
        return value
    if not levels:
        return None
    if isinstance(value, list):
        return [_pruned(each, levels - 1) for each in value]
    return {key: _pruned(each, levels - 1) for key, each in value.items()}


def _what_fits(parts: dict[str, Any]) -> dict[str, Any]:
    """Whole things and properties. One that is too large leaves its room to the next."""
    room = MAX_LENGTH - 100

    def fits(value: object) -> bool:
        nonlocal room
        if (length := len(_encode(value)) + 1) > room:
            return False
        room -= length
        return True

    opengraph = dict(filter(fits, parts["opengraph"].items()))
    return {**{kind: list(filter(fits, parts[kind])) for kind in ("json_ld", "microdata")}, "opengraph": opengraph}


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name) or entity[0].replace("&amp;", "&")
