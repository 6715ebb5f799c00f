"""What an HTML element says, for a record's field."""

import re
from collections.abc import Iterator

from turbohtml import Element, Node, Text

from crawlhouse.config.records import FieldRule
from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS
from crawlhouse.parsing.records.numbers import names_a_currency
from crawlhouse.parsing.text.strings import one_line

_NOT_TEXT = {"script", "style", "template", "noscript", "iframe", "svg"}
_CENTS = re.compile(r"(?i:(?<![a-z])|(?<=price))(?i:cents?|fraction|decimals?)(?![a-z])")


def value_of(element: Element, rule: FieldRule) -> str | None:
    if rule.attribute:
        value = element.attr(name := rule.attribute.lower())
        return "true" if rule.type == "boolean" and value in ("", name) and not rule.pattern else value  # `checked`
    if element.tag == "meta":
        return element.attr("content")
    if rule.type == "url" and not rule.pattern:  # a link's words would pass for a relative URL
        written = _text_of(element)
        return element.attr("href") or element.attr("src") or (written if "://" in written else None)
    if rule.type == "date" and (moment := element.attr("datetime")):
        return moment
    return _figures_of(element) if rule.type in ("number", "integer") else _text_of(element)


def _text_of(element: Element) -> str:
    return one_line("".join(text for text, _ in _pieces(element)))


def _figures_of(element: Element) -> str:
    """The text, in which the digits of two elements are never one number, unless the second holds a price's cents."""
    pieces = list(_pieces(element))
    is_price = names_a_currency("".join(text for text, _ in pieces))
    parts: list[str] = []
    earlier = ""
    for text, parent in pieces:
        words = text.strip()
        if earlier[-1:].isdigit() and words[:1].isdigit():
            if is_price and _are_cents(words, parent, earlier):
                mark = "," if "." in earlier[-4:] else "."
                parts, text = ["".join(parts).rstrip()], mark + words
            else:
                text = f" | {text}"
        parts.append(text)
        earlier = words or earlier
    return one_line("".join(parts))


def _are_cents(words: str, parent: Element, earlier: str) -> bool:
    is_set_apart = parent.tag == "sup" or _CENTS.search(parent.attr("class") or "")
    return bool(is_set_apart and re.fullmatch(r"\d\d", words) and not re.search(r"[.,]\d\d?$", earlier))


def _pieces(element: Element) -> Iterator[tuple[str, Element]]:
    """Each text within the element with its parent, and a space wherever a block or a line starts or ends."""
    stack: list[tuple[Node | str, Element]] = [(child, element) for child in reversed(list(element.children))]
    while stack:
        node, parent = stack.pop()
        if isinstance(node, str | Text):
            yield node if isinstance(node, str) else node.data, parent
        elif isinstance(node, Element) and node.tag not in _NOT_TEXT:
            gap = [(" ", parent)] if node.tag in BLOCK_TAGS or node.tag in ("br", "option") else []
            stack += [*gap, *((child, node) for child in reversed(list(node.children))), *gap]
