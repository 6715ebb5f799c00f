"""Puts a space between words that a page shows apart, though its markup has no space between them."""

import re

from turbohtml import Element, Node, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS, LINE_START

_LABELS = ":is(span, a, time, label, button, b, strong, small)"
_SIGNS = "$€£¥"
_EDITORS_CLASS = re.compile(r"c\d+")  # Google Docs


def set_apart(element: Element, on_own_line: bool = False) -> None:
    for left, right in ((element.previous_sibling, element), (element, element.next_sibling)):
        if left is not None and right is not None and not _belong_together(_end_of(left), _start_of(right)):
            right.insert_before(Element(LINE_START) if on_own_line else Text(" "))


def guess_gaps(root: Element) -> None:
    """A linked style sheet is not known, but labels that stand side by side outside any sentence are apart in it."""
    for second in root.select(f"{_LABELS} + {_LABELS}:not(pre *, code *)"):
        if isinstance(first := second.previous_sibling, Element) and _are_separate_words(first, second):
            second.insert_before(Text(" "))
    for picture in root.select("img, i:empty"):
        if _end_of(picture.previous_sibling)[-1:].isalnum() and _start_of(picture.next_sibling)[:1].isalnum():
            picture.insert_before(Text(" "))


def _belong_together(left: str, right: str) -> bool:
    """A word and its punctuation, a drop cap and the rest of its word, or the parts of a price."""
    if right[:1] in tuple(".,;:!?)"):
        return True
    is_letter = len(left.strip()) == 1 and left[-1].isalpha()
    return (is_letter and right[:1].islower()) or bool(
        re.fullmatch(rf".*(?:[{_SIGNS}]\0\d|\d\0%).*", f"{left}\0{right}")
    )


def _are_separate_words(first: Element, second: Element) -> bool:
    left, right = _end_of(first), _start_of(second)
    if not left or not right or left[-1].isspace() or not (right[0].isalnum() or right[0] in _SIGNS):
        return False
    if {first.tag, second.tag} <= {"a", "button", "label", "time"}:
        return first.tag != "a" or second.tag != "a" or first.attr("href") != second.attr("href")
    if len(left) < 2 or not (left[-1].isalnum() or left[-1] in ":%€") or _is_split_by_an_editor(first, second):
        return False
    if left[-1].isdigit() and right[0].isdigit():
        return (first.tag, first.attr("class")) != (second.tag, second.attr("class"))
    if left[-1].islower() and right[0].isdigit():
        return True
    return right[0] in _SIGNS or left[-1] == ":" or (not left[-1].isupper() and right[0].isupper())


def _is_split_by_an_editor(first: Element, second: Element) -> bool:
    """A word processor starts a new element wherever the font changes, also within a word or a number."""
    if any(isinstance(node, Text) and node.data.strip() for node in (first.previous_sibling, second.next_sibling)):
        return first.tag == second.tag == "span"
    return any(
        span.attr("lang")
        or re.search("font|mso-", span.attr("style") or "")
        or _EDITORS_CLASS.match(span.attr("class") or "")
        for span in (first, second)
    )


def _end_of(node: Node | None) -> str:
    return _inline_text(node)[-2:]


def _start_of(node: Node | None) -> str:
    return _inline_text(node)[:2]


def _inline_text(node: Node | None) -> str:
    is_inline = isinstance(node, Text) or (isinstance(node, Element) and node.tag not in BLOCK_TAGS)
    return node.text if node is not None and is_inline else ""
