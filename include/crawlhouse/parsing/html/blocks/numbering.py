"""Gives each item of a list the number or letter that a browser shows."""

import re

from turbohtml import Element

_TYPE_OF_STYLE = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_TYPE_OF_STYLE |= {"lower-roman": "i", "upper-roman": "I", "decimal": "1"}
_TYPE_OF_CLASS = {name.replace("-", ""): kind for name, kind in _TYPE_OF_STYLE.items()}  # Docutils and Asciidoctor
_STYLE = re.compile("|".join(_TYPE_OF_STYLE))
_ROMAN = (("m", 1000), ("cm", 900), ("d", 500), ("cd", 400), ("c", 100), ("xc", 90), ("l", 50), ("xl", 40))
_ROMAN_DIGITS = (*_ROMAN, ("x", 10), ("ix", 9), ("v", 5), ("iv", 4), ("i", 1))


class Numbering:
    def __init__(self, ordered_list: Element) -> None:
        self._type = _type_of(ordered_list) or "1"
        self._step = -1 if "reversed" in ordered_list.attrs else 1
        first = 1 if self._step > 0 else sum(isinstance(n, Element) and n.tag == "li" for n in ordered_list)
        self._next = integer_in(ordered_list, "start", first)

    def marker_of(self, item: Element) -> str:
        number = integer_in(item, "value", self._next)
        self._next = number + self._step
        kind = _type_of(item) or self._type
        label = str(number)
        if kind.lower() == "a" and number > 0:
            label = _letters(number)
        elif kind.lower() == "i" and 0 < number < 4000:
            label = _roman(number)
        return f"{label.upper() if kind.isupper() else label}. "


def numbering_of(listing: Element) -> Numbering | None:
    """None for a list with bullets, or one whose style leaves the numbers to its items' own text."""
    if listing.tag == "ol" and re.search(r"list-style(?:-type)?\s*:\s*none", listing.attr("style") or ""):
        return None
    return Numbering(listing) if listing.tag == "ol" or _STYLE.search(listing.attr("style") or "") else None


def integer_in(element: Element, attribute: str, default: int) -> int:
    number = re.match(r"\s*(-?[0-9]{1,9})", element.attr(attribute) or "")
    return int(number[1]) if number else default


def _type_of(element: Element) -> str | None:
    if not element.attrs:
        return None
    if styled := _STYLE.findall(element.attr("style") or ""):
        return _TYPE_OF_STYLE[styled[-1]]
    if (stated := element.attr("type")) in ("1", "a", "A", "i", "I"):
        return stated
    return next(filter(None, map(_TYPE_OF_CLASS.get, (element.attr("class") or "").split())), None)


def _letters(number: int) -> str:
    rest, last = divmod(number - 1, 26)
    return (_letters(rest) if rest else "") + chr(ord("a") + last)


def _roman(number: int) -> str:
    written = ""
    for digits, value in _ROMAN_DIGITS:
        count, number = divmod(number, value)
        written += digits * count
    return written
