"""Writes the meaning of the icons and checkboxes that stand in for words."""

import re

from turbohtml import Document, Element, Text

from crawlhouse.parsing.html.blocks.markup import VERBATIM
from crawlhouse.parsing.text.strings import one_line

_YES = "check|checkmark|tick|done|ok|yes"
_NO = "times|xmark|x|close|cancel|remove|ban|no|(?<!fa-)cross"
_SHAPE = "(?:[-_](?:circle|square|lg|sm|o|fill|solid|outline|line|icon|mark|green|red))*"
_NAME = rf"(?:circle[-_]|square[-_])?(?:(?P<yes>{_YES})|{_NO}){_SHAPE}"
_IN_ICON_SET = re.compile(rf"(?:^|[ #])(?:fa|bi|(?:glyph|dash)?icons?|lucide|mdi|ti|ri|la|feather)[-_]{_NAME}(?: |$)")
_ALONE = re.compile(rf"(?:^| )(?:icon[-_])?{_NAME}(?: |$)")
_VERDICT = re.compile(r"yes|no|(?:not )?(?:included|available|supported)", re.IGNORECASE)
_ICON_FONTS = "[class*=material-icons], [class*=material-symbols], mat-icon"
_CHECKBOXES = "input[type=checkbox]:is([disabled], td *, li:not(:has(ul, div)) *, li > :not([id]))"
_MAX_LABEL = 100


def label_drawings(tree: Document) -> None:
    """Drawings are about to be removed, so one in a cell or an item leaves an icon's element with its names."""
    for drawing in tree.select(":is(td, th, li, [role=cell]) svg:not(a *, button *)"):
        title, used = drawing.find("title"), drawing.find("use")
        label = drawing.attr("aria-label") or (title.text if title else "")
        reference = (used.attr("href") or used.attr("xlink:href") or "") if used else ""
        names = {"class": f"{drawing.attr('class') or ''} {reference}", "data-icon": drawing.attr("data-icon") or ""}
        drawing.insert_before(Element("i", {**names, "aria-label": label}))


def write_meanings(root: Element) -> None:
    for icon in root.select(_ICON_FONTS):  # the font draws the icon's name as one picture
        if re.fullmatch(r"\w*", name := icon.text.strip()):
            icon.attrs["data-icon"] = name
            icon.clear()
    for box in root.select(_CHECKBOXES):
        box.replace_with(Element(VERBATIM, children=[Text("[x] " if "checked" in box.attrs else "[ ] ")]))
    for icon in root.select("img[alt], [role=img][aria-label]:not(a *, button *)"):
        label = _label_of(icon)
        if icon.tag != "img":
            if any(map(str.isdigit, label)) and not icon.text.strip():  # a rating in stars
                icon.set_text(f" {label} ")
        elif 0 < len(label) <= 8 and not label.isascii() and not any(map(str.isalnum, label)):  # an emoji
            icon.replace_with(Text(label))
        elif _VERDICT.fullmatch(label) and icon.closest("li"):
            icon.replace_with(Text(f" {label}: "))
    for cell in root.select(":is(td, th, [role=cell]):has(img, i, span:empty)"):
        _label_cell(cell)
    for icon in root.select(":is(li, p) :is(i, span):empty:first-child:not(a *, button *, td *)"):
        if (sign := _sign_of(icon, in_cell=False)) and _stands_before_words(icon):
            icon.set_text(f" {sign} ")


def _label_cell(cell: Element) -> None:
    if next(iter(cell.stripped_strings), None) is None:
        for icon in cell.iter_elements(include_self=True):
            if meaning := _label_of(icon) or _sign_of(icon, in_cell=True):
                if icon.tag == "img":
                    icon.replace_with(Text(f" {meaning} "))
                else:
                    icon.set_text(f" {meaning} ")
                    return


def _stands_before_words(icon: Element) -> bool:
    line = icon.closest("li, p, div")
    return line is not None and next(iter(line.stripped_strings), None) is not None


def _label_of(icon: Element) -> str:
    return one_line(icon.attr("alt") or icon.attr("aria-label") or icon.attr("title") or "", _MAX_LABEL)


def _sign_of(icon: Element, in_cell: bool) -> str:
    """A class such as `close` means "no" only in a cell that has nothing else, or as the name of an icon in a set."""
    classes = (icon.attr("class") or "").lower()
    file = (icon.attr("src") or "")[-200:].rpartition("/")[2].partition(".")[0].lower()
    named = _IN_ICON_SET.search(classes) or _ALONE.search(f"{icon.attr('data-icon') or ''} {file} {classes * in_cell}")
    return "" if named is None else "✓" if named["yes"] else "✗"
