"""Mends EPUB files. anydoc itself follows the styles that strike text or set `display: none`."""

import re
from dataclasses import replace

from lxml.etree import _Element as Element

from crawlhouse.parsing.files.office.marks import Look, checkbox
from crawlhouse.parsing.files.office.package import Package, name_of, number, replace_with_text

_RISES = {"sup": 1, "super": 1, "sub": -1}
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_DECLARATION = re.compile(r"(?<![\w-])(vertical-align|position|top|visibility|font-family)\s*:\s*([^;!]*)")
_INLINE = {"span", "a", "i", "b", "em", "strong", "small", "font", "sup", "sub"}


def mend_epub(package: Package) -> None:
    shared: dict[str, str] = {}
    for name in package.find(r".*\.css"):
        _add_rules(package.read(name).decode(errors="replace"), shared)
    for root in package.edit(r".*\.x?html?"):
        own: dict[str, str] = {}
        for style in root.iter("{*}style"):
            _add_rules(style.text or "", own)
        for body in root.iterchildren("{*}body"):
            _mend(body, Look(), (shared, own))


def _add_rules(css: str, rules: dict[str, str]) -> None:
    """Only the selectors `.class` and `tag.class` are looked up."""
    for rule in _COMMENT.sub("", css).split("}"):
        selectors, _, declarations = rule.rpartition("{")
        if found := ";".join(match[0] for match in _DECLARATION.finditer(declarations))[:200]:
            for selector in map(str.strip, selectors.rpartition(";")[2].split(",")):
                rules[selector] = f"{rules.get(selector, '')};{found}"[-400:]


def _mend(element: Element, look: Look, sheets: tuple[dict[str, str], ...]) -> None:
    if element.text and not look.is_plain:
        element.text = look.marked(element.text)
    for child in list(element):
        name = name_of(child)
        if child.tail and not look.is_plain:
            child.tail = look.marked(child.tail)
        if name in ("rt", "rp") or child.get("hidden") is not None:
            replace_with_text(child)
        elif name == "input":
            kind, is_ticked = child.get("type", "text"), child.get("checked") is not None
            value = checkbox(is_ticked) if kind in ("checkbox", "radio") else child.get("value", "") * (kind == "text")
            replace_with_text(child, f" {value} ")
        elif name != "math":
            _mend(child, _look(child, name, look, sheets), sheets)


def _look(element: Element, name: str, look: Look, sheets: tuple[dict[str, str], ...]) -> Look:
    selectors = [f"{tag}.{word}" for tag in ("", name) for word in element.get("class", "").split()]
    style = ";".join(
        [*(sheet.get(selector, "") for sheet in sheets for selector in selectors), element.get("style", "")]
    )
    stated = {key: value.strip() for key, value in _DECLARATION.findall(style)}
    if name in _INLINE and (rise := _RISES.get(name) or _rise(stated)):
        look = replace(look, rise=rise)
    if visibility := stated.get("visibility"):
        look = replace(look, is_hidden=visibility == "hidden")
    return replace(look, font=font) if (font := stated.get("font-family") or element.get("face")) else look


def _rise(stated: dict[str, str]) -> float:
    align, top = stated.get("vertical-align", ""), stated.get("top", "")
    if stated.get("position") == "relative" and top.endswith("em"):
        return -number(top)
    return _RISES.get(align) or (number(align) if align.endswith("%") else 0)
