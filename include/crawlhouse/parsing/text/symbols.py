"""Turns the characters of the Symbol and Wingdings fonts into Unicode. In Symbol, an `m` is drawn as `μ`."""

import re
from functools import lru_cache

Table = dict[int, str]

_PRIVATE = 0xF000  # Windows puts a symbol font's characters here
_SYMBOL = dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0x20))
_SYMBOL |= dict(enumerate("‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x60))
_SYMBOL |= dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓", 0xA0))
_SYMBOL |= dict(enumerate("◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪", 0xE0)) | dict(enumerate("⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭", 0xF1))
# Only the signs that say something in a text: faces, bullets, boxes, arrows, ticks and crosses.
_WINGDINGS = {0x28: "☎", 0x2A: "✉", 0x4A: "☺", 0x4B: "😐", 0x4C: "☹", 0x6C: "●", 0x6E: "■", 0x6F: "☐", 0x71: "☐"}
_WINGDINGS |= {0x75: "◆", 0x76: "❖", 0x78: "☒", 0x9F: "•", 0xA1: "○", 0xA7: "▪", 0xA8: "☐", 0xAB: "★", 0xD8: "➢"}
_WINGDINGS |= dict(enumerate("←→↑↓", 0xDF)) | dict(enumerate("←→↑↓", 0xE7)) | dict(enumerate("⇦⇨⇧⇩", 0xEF))
_WINGDINGS |= dict(enumerate("✗✓☒☑", 0xFB))
_WINGDINGS_2 = {0x4F: "✗", 0x50: "✓", 0x51: "☒", 0x52: "☑", 0x53: "☒", 0x54: "☒", 0xA3: "☐"}
_FONTS = (
    (re.compile(r"symbol(?:mt|ps|psmt)?|standardsym(?:l|bolsps)"), _SYMBOL),
    (re.compile(r"wingdings"), _WINGDINGS),
    (re.compile(r"wingdings2"), _WINGDINGS_2),
)
_FAMILY = re.compile(r"(?:[A-Z]{6}\+)?([^,;-]*)")  # less a PDF's subset tag, the style, and any fallback fonts
_NOT_NAME = re.compile(r"\W")

PRIVATE_SYMBOLS: Table = {_PRIVATE + code: sign for code, sign in _SYMBOL.items()}


@lru_cache(maxsize=1024)
def table_for(font: str) -> Table | None:
    """What `str.translate` needs for text in this font, or None if it is an ordinary font."""
    family = _NOT_NAME.sub("", _FAMILY.findall(font)[0]).lower()
    for name, signs in _FONTS:
        if name.fullmatch(family):
            # Writers also store these signs as Unicode, and they are then right as they are.
            plain = {code: sign for code, sign in signs.items() if chr(code) not in "µ×÷¬®©·" or signs is not _SYMBOL}
            return plain | {_PRIVATE + code: sign for code, sign in signs.items()}
    return None


def symbol(font: str, code: int) -> str:
    """The sign that a file names by its font and its number."""
    code = code + _PRIVATE if 0x20 <= code <= 0xFF and table_for(font) else code
    return chr(code).translate(table_for(font) or {}) if 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE else ""
