"""Mends DOCX and PPTX files."""

import re
from contextlib import suppress

from lxml.etree import SubElement
from lxml.etree import _Element as Element

from crawlhouse.parsing.files.office.fields import symbol_field
from crawlhouse.parsing.files.office.marks import Look, checkbox
from crawlhouse.parsing.files.office.package import (
    OFF,
    RISES,
    Package,
    attributes,
    is_on,
    name_of,
    number,
    replace_with_text,
)
from crawlhouse.parsing.text.symbols import symbol, table_for

Settings = dict[str, str]

_MIN_POSITION = 4  # in half points. Less is a nudge, as to line text up with a picture.
_MAX_ANCESTORS = 30
_TOGGLES = ("vanish", "strike", "dstrike")
_IN_SLIDES = re.compile(rb"baseline=.-?[1-9]|Symbol|Wingdings|hidden=|show=")


def mend_docx(package: Package) -> None:
    styles = _Styles(next(map(package.parse, package.find(r"word/styles\d*\.xml")), None))
    for root in package.edit(r"word/(?:document|footnotes|endnotes)\d*\.xml"):
        w = root.tag.rpartition("}")[0] + "}"
        for ruby in list(root.iter(w + "ruby")):
            if (run := ruby.getparent()) is not None and run.getparent() is not None:
                for base in ruby.findall(f"{w}rubyBase/{w}r"):
                    run.addprevious(base)
        unseen = [row for row in root.iter(w + "tr") if row.find(f"{w}trPr/{w}del") is not None]
        # What an empty field shows is a prompt, such as "Click here to enter text", and no value.
        unseen += [field for field in root.iter(w + "sdt") if is_on(field.find(f"{w}sdtPr/{w}showingPlcHdr"))]
        for element in unseen:
            if element.find(f".//{w}tc") is None or name_of(element) == "tr":
                replace_with_text(element)
        for field in root.iter(w + "fldSimple"):
            if sign := symbol_field(attributes(field).get("instr", "")):
                del field[:]
                SubElement(SubElement(field, w + "r"), w + "t").text = sign
        for paragraph in root.iter(w + "p"):
            _mend_paragraph(paragraph, w, styles)


def _settings(properties: Element | None) -> Settings:
    settings = {}
    for element in () if properties is None else properties:
        name = name_of(element)
        if name in ("vertAlign", "position", "rStyle", *_TOGGLES):
            settings[name] = attributes(element).get("val", "1")
        elif name == "rFonts":
            fonts = attributes(element)
            if font := fonts.get("asciiTheme") or fonts.get("ascii") or fonts.get("hAnsi"):
                settings["font"] = font
    return settings


class _Styles:
    def __init__(self, root: Element | None) -> None:
        elements = [] if root is None else root.findall("{*}style")
        self._elements = {attributes(style).get("styleId"): style for style in elements}
        self._resolved: dict[str | None, Settings] = {}
        self._looks: dict[tuple[object, ...], Look] = {}
        self._defaults = _settings(None if root is None else root.find("{*}docDefaults/{*}rPrDefault/{*}rPr"))

    def look(self, paragraph_style: str | None, own: Settings) -> Look:
        key = paragraph_style, *own.items()
        if key not in self._looks:
            self._looks[key] = self._look(paragraph_style, own)
        return self._looks[key]

    def _look(self, paragraph_style: str | None, own: Settings) -> Look:
        outer, inner = self._of(paragraph_style), self._of(own.get("rStyle"))
        # A switch that is on in both styles is off.
        toggled = {
            name: "0" for name in _TOGGLES[:2] if outer.get(name, "0") not in OFF and inner.get(name, "0") not in OFF
        }
        inherited = self._defaults | outer | inner | toggled
        settings = inherited | own
        rise: float = RISES.get(settings.get("vertAlign", ""), 0)
        if not rise and abs(position := number(settings.get("position"))) >= _MIN_POSITION:
            rise = position if position != number(outer.get("position")) else 0
        is_hidden, *strikes = (settings.get(name, "0") not in OFF for name in _TOGGLES)
        return Look(rise, any(strikes), is_hidden, settings.get("font", ""))

    def _of(self, name: str | None) -> Settings:
        if name not in self._resolved:
            settings: Settings = {}
            style = self._elements.get(name) if name else None
            for _ in range(_MAX_ANCESTORS):
                if style is None:
                    break
                settings = _settings(style.find("{*}rPr")) | settings
                style = self._elements.get(attributes(style.find("{*}basedOn")).get("val", ""))
            self._resolved[name] = settings
        return self._resolved[name]


def _mend_paragraph(paragraph: Element, w: str, styles: _Styles) -> None:
    style = attributes(paragraph.find(f"{w}pPr/{w}pStyle")).get("val")
    fields: list[str] = []  # for each open field, the text that stands for it
    for run in list(paragraph.iter(w + "r")):
        if next(run.iterancestors(w + "p")) is not paragraph:  # it is in a text box
            continue
        look = styles.look(style, _settings(run.find(w + "rPr")))
        for child in list(run):
            name, text = name_of(child), None
            if name == "t":
                text = None if look.is_plain else child.text or ""
            elif name == "sym":
                stated = attributes(child)
                with suppress(ValueError):
                    text = symbol(stated.get("font", ""), int(stated.get("char", ""), 16))
            elif name == "noBreakHyphen":
                text = "-"
            elif name == "instrText":
                if fields:
                    fields[-1] += child.text or ""
            elif name == "fldChar":
                if value := _follow_field(child, fields):
                    child.addnext(words := SubElement(run, w + "t"))
                    words.text = Look(look.rise, look.is_struck, look.is_hidden).marked(value)
            elif look.is_hidden:
                run.remove(child)
            if text is not None:
                child.tag = w + "t"
                child.text = (look if name == "t" else Look(look.rise, look.is_struck, look.is_hidden)).marked(text)


def _follow_field(boundary: Element, fields: list[str]) -> str:
    """At the end of a field that shows something but stores no result, what it shows."""
    kind = attributes(boundary).get("fldCharType")
    if kind == "begin":
        fields.append(f"={value}\0" if (value := _form_value(boundary)) else "")
    elif kind == "end" and fields:
        field = fields.pop()
        return field[1:].partition("\0")[0] if "\0" in field else symbol_field(field)
    return ""


def _form_value(boundary: Element) -> str:
    if (box := boundary.find("{*}ffData/{*}checkBox")) is not None:
        state = box.find("{*}checked")
        return checkbox(is_on(box.find("{*}default") if state is None else state))
    if (choices := boundary.find("{*}ffData/{*}ddList")) is not None:
        entries = [attributes(entry).get("val", "") for entry in choices.findall("{*}listEntry")]
        chosen = attributes(choices.find("{*}result")) or attributes(choices.find("{*}default"))
        return "".join(entries[int(number(chosen.get("val"))) :][:1])
    return ""


def mend_pptx(package: Package) -> None:
    for root in package.edit(r"ppt/(?:slides|notesSlides|diagrams)/[^/]+\.xml", _IN_SLIDES):
        for shape in list(root.iter("{*}sp", "{*}grpSp", "{*}graphicFrame", "{*}pic")):
            if root.get("show") in OFF or attributes(shape.find("*/{*}cNvPr")).get("hidden") in ("1", "true"):
                replace_with_text(shape)
        for paragraph in root.iter("{*}p"):
            for run in paragraph.iterchildren("{*}r", "{*}fld"):
                if (words := run.find("{*}t")) is not None and words.text:
                    latin, signs = (
                        attributes(run.find(f"{{*}}rPr/{{*}}{tag}")).get("typeface", "") for tag in ("latin", "sym")
                    )
                    # The font for symbols draws only the private characters.
                    private = {code: sign for code, sign in (table_for(signs) or {}).items() if code > 0xFF}
                    rise = number(attributes(run.find("{*}rPr")).get("baseline"))
                    words.text = Look(rise, font=latin).marked(words.text.translate(private))
