"""Writes raised, lowered, struck and quoted text with marks, so that it does not run into the text beside it."""

import re
from itertools import islice

from turbohtml import Element, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS
from crawlhouse.parsing.text.strings import one_line

_STRUCK = ("del", "s", "strike")
_ORDINAL = re.compile("st|nd|rd|th|er|re|ère|ème|nde", re.IGNORECASE)
_APART_ALREADY = re.compile(r"[®™©℠*†‡§¶°$€£¥,.\s]*|\[.*\]|\(.*\)|[.,]\d\d ?€?")
_ONE_TERM = re.compile(r"[+−–-]?[^\W_]*[+−–-]?")
_WHOLE_PRICE = re.compile(r"[$€£] ?(?!10$)\d[\d,]*$")  # but $10 is the start of a power more often
_CENTS = ":is(span, small):is([class*=cents i], [class*=fraction i], [class*=decimal i])"


def write_marks(root: Element) -> None:
    for cents in root.select(_CENTS):
        if re.fullmatch(r"\d\d", cents.text) and _text_before(cents)[-1:].isdigit():
            cents.set_text(f".{cents.text}")
    for element in list(root.iter_elements(("sup", "sub"))):
        _join_with_its_like(element)
    for element in reversed(list(root.iter_elements(("sup", "sub", "q", *_STRUCK)))):  # inner ones first
        if element.tag == "q":
            _enclose(element, "“", "”")
        elif element.tag not in _STRUCK:
            _mark_script(element)
        elif not (isinstance(element.parent, Element) and element.parent.closest(", ".join(_STRUCK))):
            _mark_struck(element)


def _join_with_its_like(element: Element) -> None:
    """Editors split one exponent over several elements, and raise what is raised already."""
    before, outer = element.previous_sibling, element.parent and element.parent.closest(element.tag)
    if isinstance(before, Element) and before.tag == element.tag and not (before.find("a") or element.find("a")):
        before.append(element)
        element.tag = "span"
    elif outer and outer.text.strip() == element.text.strip():
        element.tag = "span"


def _mark_script(element: Element) -> None:
    """10^6 and H_2O, or x^(n+1) where the end of the raised text would not be plain."""
    text, sign = one_line(element.text), "^" if element.tag == "sup" else "_"
    before, after = _text_before(element), _text_after(element)
    if text.isalnum() and sign == "^" and _links_to_a_note(element):
        _enclose(element, "[", "]")  # a footnote's number
    elif text.isdecimal() and (after in ("/", "⁄") if sign == "^" else before.endswith(("/", "⁄"))):
        _enclose(element, " " * before[-1:].isdigit(), "")  # a fraction
    elif re.fullmatch(r"\d\d", text) and _WHOLE_PRICE.search(before):
        _enclose(element, ".", "")
    elif text.startswith("(") and text.endswith(")") and before[-1:].isalnum():
        _enclose(element, sign, "")
    elif text == "TM":
        element.set_text("™")
    elif not (_APART_ALREADY.fullmatch(text) or (before[-1:].isdigit() and _ORDINAL.fullmatch(text))):
        runs_on = after[:1].isalnum() and after[0].isdigit() == text[-1].isdigit()
        _enclose(element, *((sign, "") if _ONE_TERM.fullmatch(text) and not runs_on else (f"{sign}(", ")")))


def _links_to_a_note(element: Element) -> bool:
    link = element.find("a") or element.closest("a")
    return link is not None and "#" in (link.attr("href") or "") and link.text.strip() == element.text.strip()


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


def _text_before(element: Element) -> str:
    nodes = reversed(list(islice(element.previous_siblings, 3)))
    return "".join(node.text[-20:] for node in nodes if isinstance(node, Element | Text))


def _text_after(element: Element) -> str:
    node = element.next_sibling
    is_script = isinstance(node, Element) and node.tag in ("sup", "sub")
    return node.text[:2] if isinstance(node, Element | Text) and not is_script else ""
