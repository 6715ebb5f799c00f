"""Turns what an element's style and role do to its words into the markup that does the same.

A linked style sheet is not fetched, so the classes that sheets commonly define stand in for it.
"""

import re
from functools import lru_cache

from turbohtml import Element, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS
from crawlhouse.parsing.html.visible.gaps import set_apart
from crawlhouse.parsing.text.symbols import table_for

_STYLE_OF_CLASSES = {
    "display:none": "hidden d-none hide md:hidden lg:hidden sm:hidden d-sm-none d-md-none d-lg-none visible-xs",
    "display:block": "block d-block",
    "display:inline-block": "inline-block d-inline-block badge tooltiptext tooltip-text sidenote marginnote",
    "display:flex": "flex inline-flex grid d-flex d-inline-flex",
    "text-decoration:line-through": "line-through text-decoration-line-through strikethrough",
    "vertical-align:super": "sup superscript align-super",
    "vertical-align:sub": "subscript align-sub",
    "white-space:pre-wrap": "whitespace-pre-wrap whitespace-pre-line",
}
_STYLE_OF_CLASS = {name: style for style, names in _STYLE_OF_CLASSES.items() for name in names.split()}
_STYLED = f"[style], [role], font[face], .{', .'.join(_STYLE_OF_CLASS)}".replace(":hidden", r"\:hidden")
_SHOWN_WHEN_WIDE = re.compile(r"(?:^| )(?:(?:sm|md|lg|xl):|d-(?:sm|md|lg|xl)-)(block|flex|grid|inline|table)")
_DECLARATION = re.compile(r"([a-z-]+)\s*:\s*([^;!]*)")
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
_MAX_RAISED = 6  # characters. A longer text is only aligned with its neighbour.


def apply_styles(root: Element) -> None:
    for element in root.select(_STYLED):
        if (role := element.attr("role")) and element.tag in ("div", "span"):
            _take_role(element, role)
        style = f"font-family:{face}" if (face := element.attr("face")) else ""
        if declared := _declarations_of(element.attr("class") or "", f"{style};{element.attr('style') or ''}"):
            _lay_out(element, declared)
            _decorate(element, declared)


@lru_cache(maxsize=4096)
def _declarations_of(classes: str, style: str) -> dict[str, str]:
    styles = [_STYLE_OF_CLASS.get(name, "") for name in classes.split()]
    styles += [f"display:{shown}" for shown in _SHOWN_WHEN_WIDE.findall(classes)]
    found = _DECLARATION.findall(";".join([*styles, style]).lower())
    return {name.removesuffix("-line"): value.strip() for name, value in found}


def _lay_out(element: Element, declared: dict[str, str]) -> None:
    display = declared.get("display", "inline")
    if display == "none" or declared.get("visibility") == "hidden":
        element.attrs["hidden"] = ""
    if display.endswith(("flex", "grid")):
        for child in element.children:
            if isinstance(child, Element) and child.tag not in BLOCK_TAGS:
                set_apart(child)
    if element.tag not in BLOCK_TAGS and display not in ("inline", "none", "contents"):
        is_line = display in ("block", "table-row", "list-item")
        if not element.closest("pre, code"):
            set_apart(element, on_own_line=is_line)
        elif is_line and element.tag == "span":
            element.add_class("line")
    if declared.get("white-space", "").startswith("pre") and not element.closest("pre"):
        for text in [node for node in element if isinstance(node, Text) and "\n" in node.data.strip()]:
            first, *rest = text.data.split("\n")
            text.replace_with(Text(first), *(node for line in rest for node in (Element("br"), Text(line))))


def _decorate(element: Element, declared: dict[str, str]) -> None:
    if "line-through" in declared.get("text-decoration", "") and len(element):
        element.wrap_children(Element("del"))
    shift = declared.get("vertical-align", "")
    if raised := declared.get("mso-text-raise"):
        shift = "sub" if raised.startswith("-") else "super"
    if shift in ("super", "sub") and 0 < len(element.text.strip()) <= _MAX_RAISED:
        element.wrap_children(Element(shift[:3]))
    if "font-family" in declared and (signs := table_for(declared["font-family"].strip("\"'"))):
        for text in (node for node in element if isinstance(node, Text)):
            text.data = text.data.translate(signs)


def _take_role(element: Element, role: str) -> None:
    if role == "heading":
        level = element.attr("aria-level") or ""
        element.tag = f"h{level}" if level in ("1", "2", "3", "4", "5", "6") else "h2"
    elif tag := _TAG_OF_ROLE.get(role):
        element.tag = tag
