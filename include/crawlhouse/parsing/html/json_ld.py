"""Reads a page's JSON-LD, and forgives the slips that templates make. A block that is cut short is not guessed at."""

import html
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from turbohtml import Document

Entity = dict[str, Any]

# Raw newlines are allowed in strings. NaN and Infinity are not JSON, and become null.
_DECODER = json.JSONDecoder(
    strict=False,
    parse_constant=lambda _: None,
    parse_float=lambda text: number if math.isfinite(number := float(text)) else None,
)
_START = re.compile(r"[{\[]")
# A string is matched first and kept, so that nothing inside it counts as a slip. Every branch that scans ahead also
# accepts the end of the text, which keeps the time linear.
_STRING_OR_SLIP = re.compile(
    r'("(?:[^"\\]++|\\.?)*+"?)|/\*.*?(?:\*/|\Z)|//\s*+<!\[CDATA\[|//[^\n]*+|<!\[CDATA\[|\]\]>|<!--|-->', re.DOTALL
)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.?)*+"?)|,(?=\s*+[}\],])', re.DOTALL)
_ESCAPE = re.compile(r'(\\["\\/bfnrtu])|\\')
# A quote ends a string only if what may follow a string follows it. One that ends a line may lack its comma.
_STRING_WITH_QUOTES = re.compile(
    r'"((?:[^"\\]++|\\.?|"(?!\s*+(?:[,:}\]]|\Z)|[ \t\r]*+\n\s*+"))*+)("?)(\s*+(?="))?', re.DOTALL
)
_ESCAPE_OR_QUOTE = re.compile(r'(\\.)|"', re.DOTALL)


def read_json_ld(tree: Document) -> list[Entity]:
    """The top-level objects of all blocks, in the page's order. HTML entities inside strings are left as they are."""
    values = (value for script in tree.select("script[type*='ld+json' i]") for value in _values_in(script.text))
    return [entity for value in values for entity in as_list(value) if isinstance(entity, dict)]


def as_list(value: object) -> list[Any]:
    """Any property may hold one value or several."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _values_in(block: str) -> Iterator[object]:
    with suppress(ValueError, RecursionError):
        yield _DECODER.decode(block)
        return
    if '"' not in block:  # a template escaped the whole block
        block = html.unescape(block)
    yield from list(_forgiven(block)) or _forgiven(_STRING_WITH_QUOTES.sub(_with_quotes_escaped, block))


def _with_quotes_escaped(string: re.Match[str]) -> str:
    inside = _ESCAPE_OR_QUOTE.sub(lambda found: found[1] or '\\"', string[1])
    return f'"{inside}{string[2]}{"," if string[3] else ""}'


def _forgiven(block: str) -> Iterator[object]:
    for slip in (_STRING_OR_SLIP, _STRING_OR_TRAILING_COMMA, _ESCAPE):
        block = slip.sub(r"\1", block)
    end = 0
    with suppress(ValueError, RecursionError):
        while start := _START.search(block, end):
            value, end = _DECODER.raw_decode(block, start.start())
            yield value
