"""Word's fields that show something and store no result."""

import re

from crawlhouse.parsing.text.symbols import symbol

_SYMBOL = re.compile(r'\s*SYMBOL\s+(?:0x([\da-f]{1,4})|(\d{1,5}))(?:.{0,40}?\\f\s*(?:"([^"]*)"|(\w+)))?', re.IGNORECASE)


def symbol_field(instruction: str) -> str:
    """The sign that an instruction such as `SYMBOL 109 \\f "Symbol"` shows. Empty for any other field."""
    if found := _SYMBOL.match(instruction):
        return symbol(found[3] or found[4] or "", int(found[1], 16) if found[1] else int(found[2]))
    return ""
