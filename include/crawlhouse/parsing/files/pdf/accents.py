"""Joins accents to the letters that they are drawn on, and tells a soft hyphen that is drawn from one that is not."""

import re
import unicodedata

from pypdfium2 import raw

from crawlhouse.parsing.files.pdf.layer import Box, Layer

_ABOVE = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c",
        strict=True,
    )
)
_COMBINING = _ABOVE | {"¸": "\u0327", "˛": "\u0328"}
_ACCENT = re.compile(f"[{re.escape(''.join(_COMBINING))}]")
_DOTTED = {"ı": "i", "ȷ": "j"}  # an accent takes the dot's place
_MAX_SEARCHES = 500  # each takes a pass over the page's text
_SPACE = 0.15  # in ems


def join_accents(layer: Layer) -> None:
    searches = 0
    for found in _ACCENT.finditer(layer.text):
        accent = found.start()
        neighbours = [index for step in (1, -1) if (index := _next_drawn(layer, accent, step)) is not None]
        letter = next((index for index in neighbours if _carries(layer, index, accent)), None)
        is_alone = all(layer.objects[index] != layer.objects[accent] for index in neighbours)
        if letter is None and is_alone and (searches := searches + 1) <= _MAX_SEARCHES:
            letter = _letter_at(layer, accent)
        if letter is not None:
            base = layer.chars[letter]
            layer.chars[letter] = unicodedata.normalize("NFC", _DOTTED.get(base, base) + _COMBINING[found[0]])
            _take_out(layer, accent)


def settle_soft_hyphens(layer: Layer) -> None:
    """Many fonts give their ordinary hyphen this code."""
    for found in re.finditer("\xad", layer.text):
        box = Box(*layer.page.get_charbox(found.start()))
        layer.chars[found.start()] = "-" if min(box.right - box.left, box.top - box.bottom) > 0.1 else ""


def _next_drawn(layer: Layer, index: int, step: int) -> int | None:
    nearby = (index + step * distance for distance in range(1, 6))
    return next((other for other in nearby if 0 <= other < len(layer.chars) and layer.chars[other].strip()), None)


def _carries(layer: Layer, letter: int, accent: int) -> bool:
    if not layer.chars[letter][:1].isalpha() or layer.chars[letter] in _COMBINING:
        return False
    origin, direction, size = layer.place(letter)
    left, right = layer.extent(letter, direction)
    if not left < sum(layer.extent(accent, direction)) / 2 < right:
        return False
    return abs(layer.place(accent)[0].imag - origin.imag) < 0.6 * max(size, 2 * (right - left))


def _letter_at(layer: Layer, accent: int) -> int | None:
    """The letter of an accent that is far from it in the order of drawing."""
    box, size = Box(*layer.page.get_charbox(accent)), layer.place(accent)[2]
    y = box.bottom - size / 4 if layer.text[accent] in _ABOVE else box.top + size / 4
    index: int = raw.FPDFText_GetCharIndexAtPos(layer.page, (box.left + box.right) / 2, y, size / 10, size / 10)
    return index if index >= 0 and _carries(layer, index, accent) else None


def _take_out(layer: Layer, accent: int) -> None:
    """PDFium saw the steps to and from the accent as spaces or line breaks, so the spacing is worked out again."""
    before, after = _next_drawn(layer, accent, -1), _next_drawn(layer, accent, 1)
    layer.chars[accent], layer.objects[accent] = "", None
    if before is None or after is None:
        return
    origin, direction, size = layer.place(before)
    if abs(layer.place(after)[0].imag - origin.imag) < size / 2:
        gap = layer.extent(after, direction)[0] - layer.extent(before, direction)[1]
        shared = layer.objects[before] if layer.objects[before] == layer.objects[after] else None
        for index in range(before + 1, after):
            layer.chars[index], layer.objects[index] = "", shared
        layer.chars[accent] = " " if gap > _SPACE * size else ""
