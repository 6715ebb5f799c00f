"""Turns what a page's own styles and roles do to its words into the elements that do the same.

Only styles within the page are known. A linked style sheet is not fetched, so common utility classes stand in for it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from turbohtml import Document, Element, SelectorSyntaxError, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS, LINE_START

_EFFECT = re.compile(
    r"display\s*:\s*(?:(?P<line>block|table-row\b|list-item)|(?P<row>(?:inline-)?(?:flex|grid))|(?P<apart>table-cell))"
    r"|(?P<del>text-decoration(?:-line)?\s*:[^;}]{0,40}line-through)"
    r"|vertical-align\s*:\s*(?:(?P<sup>super)|(?P<sub>sub)\b)"
)
_UTILITY_CLASSES = {
    "line": "block d-block",
    "row": "flex inline-flex grid d-flex d-inline-flex",
    "del": "line-through text-decoration-line-through strikethrough strike",
}
_EFFECT_OF_CLASS = {name: effect for effect, names in _UTILITY_CLASSES.items() for name in names.split()}
_INLINE_TAGS = ("span", "a", "b", "strong", "em", "i", "small", "label", "time", "cite", "font")
_TAG_OF_ROLE = {
    "table": "table",
    "grid": "table",
    "row": "tr",
    "cell": "td",
    "gridcell": "td",
    "columnheader": "th",
    "rowheader": "th",
    "listitem": "div",
    "paragraph": "p",
    "tab": "div",
    "deletion": "del",
    "superscript": "sup",
    "subscript": "sub",
}
_PLAIN_SELECTOR = re.compile(r"[\w\s.#>-]{1,200}")
_LAST_CLASS = re.compile(r"\.([\w-]+)$|(?:^|[ >])(?:span|b|strong|em|small|label|time|cite)$")
_MAX_RULES = 100


def apply_sheets(tree: Document) -> None:
    """Copies the few declarations that matter from the page's <style> elements to the elements that they match."""
    sheets = "".join(style.text for style in tree.iter_elements("style") if style.attr("media") != "print")
    rules = list(_rules_in(sheets))
    if not rules:
        return
    inline = {name for element in tree.iter_elements(_INLINE_TAGS) for name in (element.attr("class") or "").split()}
    wanted: dict[str, dict[str, None]] = {}
    for selector, name, effect in rules:
        if not name or name in inline or effect.lastgroup == "del":
            wanted.setdefault(effect[0], {})[selector] = None
    for declaration, selectors in wanted.items():
        with suppress(SelectorSyntaxError):
            for element in tree.select(", ".join(list(selectors)[:_MAX_RULES])):
                element.attrs["style"] = f"{declaration};{element.attr('style') or ''}"


def _rules_in(sheets: str) -> Iterator[tuple[str, str | None, re.Match[str]]]:
    """Each plain selector with the class that it ends in, and an effect of its rule."""
    if "display" not in sheets and "line-through" not in sheets and "vertical-align" not in sheets:
        return
    for rule in sheets.split("}"):
        if "display" in rule or "line-through" in rule or "vertical-align" in rule:
            before, _, declarations = rule.rpartition("{")
            if effects := list(_EFFECT.finditer(declarations)):
                for selector in map(str.strip, before.rpartition("{")[2].rpartition("*/")[2].split(",")):
                    if _PLAIN_SELECTOR.fullmatch(selector) and (last := _LAST_CLASS.search(selector)):
                        yield from ((selector, last[1], effect) for effect in effects)


def apply_inline(root: Element) -> None:
    for element in root.select(f"[style], [role], .{', .'.join(_EFFECT_OF_CLASS)}"):
        effects = {effect.lastgroup for effect in _EFFECT.finditer((element.attr("style") or "").lower())}
        effects.update(map(_EFFECT_OF_CLASS.get, (element.attr("class") or "").split()))
        if (role := element.attr("role")) and element.tag in ("div", "span"):
            _take_role(element, role)
        if "row" in effects:
            for child in element.children:
                if isinstance(child, Element) and child.tag not in BLOCK_TAGS:
                    _set_apart(child, " ")
        if element.tag not in BLOCK_TAGS and ("line" in effects or "apart" in effects):
            _set_apart(element, "\n" if "line" in effects else " ")
        for tag in ("del", "sup", "sub"):
            if tag in effects and element.tag != tag and len(element):
                element.wrap_children(Element(tag))
    for second in root.select(
        ":is(span, a, time, label, button) + :is(span, a, time, label, button):not(pre *, code *)"
    ):
        if isinstance(first := second.previous_sibling, Element) and _are_separate_words(first, second):
            second.insert_before(Text(" "))


def _take_role(element: Element, role: str) -> None:
    if role == "heading":
        level = element.attr("aria-level") or ""
        element.tag = f"h{level}" if level in ("1", "2", "3", "4", "5", "6") else "h2"
    elif tag := _TAG_OF_ROLE.get(role):
        element.tag = tag


def _set_apart(element: Element, gap: str) -> None:
    start = next(iter(element.stripped_strings), "")
    is_drop_cap = len(start) == 1 and start.isalpha() and len(element) == 1
    if start and not is_drop_cap and element.parent and not element.closest("pre, code"):
        element.insert_before(Element(LINE_START) if gap == "\n" else Text(gap))
        element.insert_after(Element(LINE_START) if gap == "\n" else Text(gap))


def _are_separate_words(first: Element, second: Element) -> bool:
    """Whether two elements with no space between them are laid out apart by a style sheet that is not known.

    An editor also splits one word over several elements, but then the word goes on in small letters.
    """
    left, right = first.text[-2:], second.text[:2]
    if not left.strip() or not right.strip() or left[-1].isspace() or not (right[0].isalnum() or right[0] in "$€£¥"):
        return False
    if first.tag != "span" and second.tag != "span":
        return first.tag != "a" or second.tag != "a" or first.attr("href") != second.attr("href")
    if len(left) < 2 or not (left[-1].isalnum() or left[-1] in ":%€"):
        return False
    if left[-1].isdigit() and right[0].isdigit():
        return (first.tag, first.attr("class")) != (second.tag, second.attr("class")) and not first.attr("style")
    return (
        right[0] in "$€£¥"
        or (not left[-1].isupper() and right[0].isupper())
        or (left[-1].islower() and right[0].isdigit())
    )
