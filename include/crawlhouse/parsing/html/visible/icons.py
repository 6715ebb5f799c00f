"""Writes the meaning of the icons and checkboxes that stand in for words."""

import re

from turbohtml import Document, Element, Text

from crawlhouse.parsing.html.blocks.markup import VERBATIM
from crawlhouse.parsing.text.strings import one_line

_YES = re.compile(r"(?<![a-z])(?:check(?:mark)?|tick|done|yes)(?![a-z])")
_NO = re.compile(r"(?<![a-z])(?:times|xmark|cross|close|cancel|clear|(?:icon|bi|lucide)-(?:x|no))(?![a-z])")
_ICON_FONTS = ".material-icons, .material-icons-outlined, .material-symbols-outlined, .material-symbols-rounded"
_CHECKBOXES = "input[type=checkbox]:is([disabled], td *, li > :not([id]), li > :is(p, label) > *)"
_MAX_LABEL = 100


def label_drawings(tree: Document) -> None:
    """Drawings are about to be removed, so one in a cell or an item leaves an icon's element with its names."""
    for drawing in tree.select(":is(td, th, li, [role=cell]) svg:not(a *, button *)"):
        title, used = drawing.find("title"), drawing.find("use")
        label = drawing.attr("aria-label") or (title.text if title else "")
        names = [
            drawing.attr("class"),
            drawing.attr("data-icon"),
            used.attr("href") or used.attr("xlink:href") if used else None,
        ]
        drawing.insert_before(Element("i", {"class": " ".join(filter(None, names)), "aria-label": label}))


def write_meanings(root: Element) -> None:
    for icon in root.select(_ICON_FONTS):  # the font draws the icon's name as one picture
        icon.attrs["data-icon"] = icon.text.strip()
        icon.clear()
    for box in root.select(_CHECKBOXES):
        box.replace_with(Element(VERBATIM, children=[Text("[x] " if "checked" in box.attrs else "[ ] ")]))
    for icon in root.select("img[alt], [role=img][aria-label]:not(a *, button *)"):
        label = _label_of(icon)
        is_emoji = 0 < len(label) <= 8 and not label.isascii() and not any(map(str.isalnum, label))
        is_rating = icon.tag != "img" and any(map(str.isdigit, label)) and not icon.text.strip()
        if is_emoji and icon.tag == "img":
            icon.replace_with(Text(label))
        elif is_rating:
            icon.set_text(f" {label} ")
    for cell in root.select(":is(td, th, [role=cell]):has(img, i, span:empty)"):
        _label_cell(cell)
    for icon in root.select("li :is(i, span):empty:first-child:not(a *, button *, td *)"):
        if (sign := _sign_of(icon)) and icon.parent and icon.parent.text.strip():
            icon.set_text(f" {sign} ")


def _label_cell(cell: Element) -> None:
    if next(iter(cell.stripped_strings), None) is None:
        for icon in cell.iter_elements(include_self=True):
            if meaning := _label_of(icon) or _sign_of(icon):
                if icon.tag == "img":
                    icon.replace_with(Text(f" {meaning} "))
                else:
                    icon.set_text(f" {meaning} ")
                    return


def _label_of(icon: Element) -> str:
    return one_line(icon.attr("alt") or icon.attr("aria-label") or icon.attr("title") or "", _MAX_LABEL)


def _sign_of(icon: Element) -> str:
    file = (icon.attr("src") or "")[-200:].rpartition("/")[2] if icon.tag == "img" else ""
    names = f"{icon.attr('class') or ''} {icon.attr('data-icon') or ''} {file}".lower()
    return "✗" if _NO.search(names) else "✓" if _YES.search(names) else ""
