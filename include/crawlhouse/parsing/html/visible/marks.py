"""Writes raised, lowered, struck and quoted text with marks, so that it does not run into the text beside it."""

import re

from turbohtml import Element, Node, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS
from crawlhouse.parsing.text.strings import one_line

_STRUCK = ("del", "s", "strike")
_ORDINAL = re.compile("st|nd|rd|th|er|re|ère|ème|nde", re.IGNORECASE)
_APART_ALREADY = re.compile(r"[®™©℠*†‡§¶°$€£¥,.\s]*|\[.*\]|\(.*\)")
_ONE_TERM = re.compile(r"[+−–-]?[^\W_]*[+−–-]?")


def write_marks(root: Element) -> None:
    for element in reversed(list(root.iter_elements(("sup", "sub", "q", *_STRUCK)))):  # inner ones first
        if element.tag == "q":
            _enclose(element, "“", "”")
        elif element.tag not in _STRUCK:
            _mark_script(element)
        elif not (isinstance(element.parent, Element) and element.parent.closest(", ".join(_STRUCK))):
            _mark_struck(element)


def _mark_script(element: Element) -> None:
    """10^6 and H_2O, or x^(n+1) where the end of the raised text would not be plain."""
    text, sign = one_line(element.text), "^" if element.tag == "sup" else "_"
    before, after = _text_of(element.previous_sibling)[-1:], _text_of(element.next_sibling)[:1]
    if text.startswith("(") and text.endswith(")") and before.isalnum():
        _enclose(element, sign, "")
    elif _APART_ALREADY.fullmatch(text) or (before.isdigit() and _ORDINAL.fullmatch(text)):
        return
    elif text == "TM":
        element.set_text("™")
    elif _ONE_TERM.fullmatch(text) and not (after.isalnum() and after.isdigit() == text[-1].isdigit()):
        _enclose(element, sign, "")
    else:
        _enclose(element, f"{sign}(", ")")


def _mark_struck(element: Element) -> None:
    """A mark cannot span blocks or lines, so there each run of text gets its own."""
    if next(element.iter_elements(("br", *BLOCK_TAGS)), None) is None:
        _enclose(element, "~~", "~~")
        return
    for node in _texts_in(element):
        _enclose_texts([node], "~~", "~~")


def _enclose(element: Element, opening: str, closing: str) -> None:
    _enclose_texts(_texts_in(element), opening, closing)


def _enclose_texts(texts: list[Text], opening: str, closing: str) -> None:
    """The marks go inside any white space at the ends."""
    if texts:
        words = texts[0].data.lstrip()
        texts[0].data = texts[0].data.removesuffix(words) + opening + words
        words = texts[-1].data.rstrip()
        texts[-1].data = words + closing + texts[-1].data.removeprefix(words)


def _texts_in(element: Element) -> list[Text]:
    return [node for node in element.descendants if isinstance(node, Text) and node.data.strip()]


def _text_of(node: Node | None) -> str:
    if isinstance(node, Element) and node.tag in ("sup", "sub"):
        return ""
    return node.text if isinstance(node, Element | Text) else ""
