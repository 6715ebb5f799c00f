"""What a search takes for a word.

The characters are listed, and not named by Unicode category, so that Python and DuckDB agree whatever their versions.
A change here needs a new `lake.word_index.FORMAT`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from zlib import crc32

_SEPARATORS = (  # spaces, punctuation and symbols
    r"\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\xd7\xf7"
    "\u037e\u0387\u055a-\u055f\u0589\u058a\u05be\u060c\u061b\u061f\u06d4\u0964\u0965\u1360-\u1368"
    "\u2000-\u20cf\u2116\u2120-\u2122\u2190-\u2bff\u2e00-\u2e7f\u3000-\u303f\ufe00-\ufe6f\ufeff"
    "\uff00-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65\ufffc\ufffd\U0001f000-\U0001faff"
)
_UNSPACED = (  # Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese and Korean, where each character counts as a word
    "\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3040-\u31ff\u3400-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff"
)
EDGES = _SEPARATORS + _UNSPACED
_LETTER = re.compile(f"[^{EDGES}]")
_WORD = re.compile(f"[^{EDGES}]+|[{_UNSPACED}]")


def is_letter(character: str) -> bool:
    """Whether it makes one word with a letter beside it. Digits and accents do."""
    return bool(_LETTER.match(character))


def word_hashes(text: str) -> Iterator[int]:
    """Of each word, in any case. A text that matches `pattern(term)` has all those of the term."""
    return (crc32(word.casefold().encode()) for word in _WORD.findall(text))


def pattern(term: str) -> str:
    """For DuckDB: the term as typed but for case, neither starting nor ending inside a word."""
    before = f"(?:^|[{EDGES}])" if is_letter(term[0]) else ""
    after = f"(?:$|[{EDGES}])" if is_letter(term[-1]) else ""
    literal = "".join(f"\\x{{{ord(character):x}}}" for character in term)
    return f"{before}(?i:{literal}){after}"
