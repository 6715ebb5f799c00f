"""A ZIP-based file whose XML parts can be edited."""

import io
import re
import zipfile
from collections.abc import Iterator
from html.entities import name2codepoint

from lxml import etree
from lxml.etree import _Element as Element

from crawlhouse.parsing.files.containers import read_part

OFF = ("0", "false", "off")
RISES = {"superscript": 1, "subscript": -1}
_MAX_TAGS = 4_000_000  # anydoc refuses a larger part
_ENTITY = re.compile(rb"&(\w{2,8});")


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._edited: dict[str, bytes] = {}
        self.names = dict.fromkeys(archive.namelist())

    def read(self, name: str) -> bytes:
        return read_part(self._archive, name, self._archive.getinfo(name).file_size) if name in self.names else b""

    def find(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern, re.IGNORECASE).fullmatch, self.names))

    def parse(self, name: str, holding: re.Pattern[bytes] | None = None) -> Element | None:
        """None if the part is missing or ill-formed, or has no match for `holding`."""
        xml = self.read(name)
        if (holding and not holding.search(xml)) or xml.count(b"<") > _MAX_TAGS:
            return None
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        try:
            return etree.fromstring(_ENTITY.sub(_numbered, xml), parser)
        except etree.XMLSyntaxError:
            return None

    def edit(self, pattern: str, holding: re.Pattern[bytes] | None = None) -> Iterator[Element]:
        """The root of each part with such a name. What the caller does to it is kept."""
        for name in self.find(pattern):
            if (root := self.parse(name, holding)) is not None:
                yield root
                self._edited[name] = etree.tostring(root, encoding="utf-8")

    def saved(self) -> bytes | None:
        """None if nothing was edited."""
        if not self._edited:
            return None
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as copy:
            for name in self.names:
                copy.writestr(name, self._edited.get(name) or self.read(name))
        return buffer.getvalue()


def _numbered(entity: re.Match[bytes]) -> bytes:
    code = name2codepoint.get(entity[1].decode())
    return b"&#%d;" % code if code else entity[0]


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attributes(element: Element | None) -> dict[str, str]:
    """By their names without a namespace, which differs between the editions of a format."""
    return {} if element is None else {name.rpartition("}")[2]: value for name, value in element.items()}


def is_on(switch: Element | None) -> bool:
    return switch is not None and attributes(switch).get("val") not in OFF


def replace_with_text(element: Element, text: str = "") -> None:
    parent, previous = element.getparent(), element.getprevious()
    if parent is None:
        return
    if text := text + (element.tail or ""):
        if previous is None:
            parent.text = (parent.text or "") + text
        else:
            previous.tail = (previous.tail or "") + text
    parent.remove(element)


def number(text: str | None) -> float:
    """The number that `text` starts with, or 0."""
    return float(found[0]) if (found := re.match(r"-?\d{1,9}(?:\.\d{1,9})?", text or "")) else 0
