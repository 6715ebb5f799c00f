"""Mends ODT, ODP and ODS files."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from lxml.etree import SubElement
from lxml.etree import _Element as Element

from crawlhouse.parsing.files.office.marks import Look, checkbox
from crawlhouse.parsing.files.office.package import Package, attributes, name_of, number, replace_with_text

Settings = dict[str, str]

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text"}
_FAMILIES |= {"table": "table", "table-cell": "table-cell", "page": "drawing-page"}
_NEVER_SHOWN = {"annotation", "ruby-text", "tracked-changes", "script"}
_OWN_TEXT = {"note", "frame", "custom-shape"}  # these do not take the look of the text that they are in
_MAX_ANCESTORS = 30


def mend_odf(package: Package) -> None:
    shared = package.parse("styles.xml")
    for root in package.edit(r"content\.xml"):
        if (body := root.find("{*}body")) is not None:
            _Mender([root] if shared is None else [shared, root], body).mend(body, Look(), is_text=False)


class _Mender:
    def __init__(self, roots: list[Element], body: Element) -> None:
        self._styles: dict[tuple[str, str], Element] = {}
        self._fonts: dict[str, str] = {}
        self._resolved: dict[tuple[str, str], Settings] = {}
        for root in roots:
            for style in root.iterfind("*/{*}style"):
                stated = attributes(style)
                self._styles[stated.get("family", ""), stated.get("name", "")] = style
            for font in map(attributes, root.iterfind("*/{*}font-face")):
                self._fonts[font.get("name", "")] = font.get("font-family", "")
        self._controls = {attributes(control).get("id"): control for control in body.iterfind(".//{*}form/*")}

    def mend(self, element: Element, look: Look, is_text: bool) -> None:
        """`is_text` is whether white space counts here, as it does within a paragraph."""
        if is_text and element.text and not look.is_plain:
            element.text = look.marked(element.text)
        for child in list(element):
            name, stated = name_of(child), attributes(child)
            if is_text and child.tail and not look.is_plain:
                child.tail = look.marked(child.tail)
            settings = self._settings(_FAMILIES.get(name, ""), stated.get("style-name", ""))
            if _is_hidden(child, name, stated, settings):
                replace_with_text(child)
            elif name in ("control", "fieldmark"):
                self._write_value(child, stated, is_text)
            else:
                if name == "table":
                    _apply_columns(child)
                inner = Look() if name in _OWN_TEXT else self._look(look, settings)
                self.mend(child, inner, name in ("p", "h") or (is_text and name not in _OWN_TEXT))
                if inner.is_hidden and name in ("p", "h") and not "".join(child.itertext()).strip():
                    replace_with_text(child)

    def _settings(self, family: str, name: str) -> Settings:
        if (family, name) not in self._resolved:
            settings: Settings = {}
            style = self._styles.get((family, name))
            for _ in range(_MAX_ANCESTORS):
                if style is None:
                    break
                for properties in style:
                    own = attributes(properties)
                    if font := self._fonts.get(own.get("font-name", ""), own.get("font-name")) or own.get(
                        "font-family"
                    ):
                        own["font"] = font
                    settings = own | settings
                style = self._styles.get((family, attributes(style).get("parent-style-name", "")))
            self._resolved[family, name] = settings
        return self._resolved[family, name]

    @staticmethod
    def _look(outer: Look, settings: Settings) -> Look:
        look = outer
        if position := settings.get("text-position"):
            look = replace(look, rise={"sup": 1, "sub": -1}.get(position[:3]) or number(position))
        if line := settings.get("text-line-through-style") or settings.get("text-line-through-type"):
            look = replace(look, is_struck=line != "none")
        if display := settings.get("display"):
            look = replace(look, is_hidden=display == "none")
        return replace(look, font=settings["font"]) if "font" in settings else look

    def _write_value(self, place: Element, stated: Settings, is_text: bool) -> None:
        if name_of(place) == "fieldmark":
            value = _fieldmark_value(place, stated)
        else:
            control = self._controls.get(stated.get("control", ""))
            value = "" if control is None else _control_value(control)
        if is_text:
            replace_with_text(place, f" {value} ")
        else:
            place.addnext(paragraph := SubElement(place, _TEXT + "p"))
            paragraph.text = value


def _is_hidden(element: Element, name: str, stated: Settings, settings: Settings) -> bool:
    match name:
        case "section":
            return stated.get("display") == "none" or stated.get("is-hidden") == "true"
        case "hidden-text":
            return stated.get("is-hidden") == "true"
        case "p" | "h":
            return any(
                attributes(field).get("is-hidden") == "true" for field in element.iterchildren("{*}hidden-paragraph")
            )
        case "table" | "page":
            return settings.get("display") == "false" or settings.get("visibility") == "hidden"
        case "table-row":
            return stated.get("visibility") in ("collapse", "filter")
    return name in _NEVER_SHOWN


def _apply_columns(table: Element) -> None:
    """Empties the cells of hidden columns, and gives each other cell its column's style if it has none."""
    columns = list(map(attributes, _parts_of(table, "table-column")))
    ends = list(accumulate(map(_width, columns)))
    for row in _parts_of(table, "table-row"):
        position = 0
        for cell in row:
            stated = attributes(cell)
            first, position = bisect_right(ends, position), position + _width(stated)
            if first >= len(columns):
                break
            if columns[first].get("visibility") == "collapse" and position <= ends[first]:
                cell.clear()
                cell.set(_TABLE + "number-columns-repeated", str(_width(stated)))
            elif "style-name" not in stated:
                cell.set(_TABLE + "style-name", columns[first].get("default-cell-style-name", ""))


def _parts_of(parent: Element, name: str) -> Iterator[Element]:
    """A table's rows or columns, which may be in groups."""
    for child in parent:
        if name_of(child) == name:
            yield child
        elif name_of(child).endswith(("rows", "columns", "group")):
            yield from _parts_of(child, name)


def _width(stated: Settings) -> int:
    return int(number(stated.get("number-columns-repeated"))) or 1


def _control_value(control: Element) -> str:
    stated = attributes(control)
    match name_of(control):
        case "checkbox" | "radio":
            is_ticked = stated.get("current-state") == "checked" or stated.get("current-selected") == "true"
            return f"{checkbox(is_ticked)} {stated.get('label', '')}"
        case "listbox":
            options = map(attributes, control)
            return ", ".join(option.get("label", "") for option in options if option.get("current-selected") == "true")
        case "fixed-text":
            return stated.get("label", "")
        case "password" | "hidden" | "button":
            return ""
    return "" if "echo-char" in stated else stated.get("current-value", stated.get("value", ""))


def _fieldmark_value(field: Element, stated: Settings) -> str:
    """Word's form fields, as LibreOffice keeps them."""
    parameters = [(own.get("name"), own.get("value", "")) for own in map(attributes, field)]
    if stated.get("type", "").endswith("FORMCHECKBOX"):
        return checkbox(("Checkbox_Checked", "true") in parameters)
    entries = [value for name, value in parameters if name == "Dropdown_ListEntry"]
    return "".join(entries[int(number(dict(parameters).get("Dropdown_Selected"))) :][:1])
