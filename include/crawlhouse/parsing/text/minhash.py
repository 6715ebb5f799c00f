"""MinHash signatures, by which near duplicates are found. They are stored, so none of this may ever change.

A signature has 112 hashes of the text's word 5-grams, cut to 8 bits each, and packed into 14 bands of 8. Two texts with
a band in common are candidates, and the share of equal hashes estimates their Jaccard similarity.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

BANDS = 14
SHINGLE = 5
_HASHES = BANDS * 8
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\u0e00-\u0e7f"  # scripts in which a character stands for a word
_ONE_UNSPACED = re.compile(f"([{_UNSPACED}])")
_OTHER_BREAK = re.compile(f"[^\\0-\\x7f\\w{_UNSPACED}]")
_ASCII_BREAKS_TO_SPACE = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_ROLL = np.uint64(0x9E3779B97F4A7C15)
_FACTORS = np.array([xxh3_64_intdigest(bytes([n])) | 1 for n in range(_HASHES)], np.uint64)[:, None]
_AT_ONCE = 512  # shingles, so that the products stay in the processor's cache


def words_of(text: str) -> list[bytes]:
    """Runs of letters, digits and `_`, casefolded and in UTF-8. Bytes split twice as fast as a pattern finds them."""
    text = text.casefold()
    if not text.isascii():
        text = " ".join(_ONE_UNSPACED.split(_OTHER_BREAK.sub(" ", text)))
    return text.encode().translate(_ASCII_BREAKS_TO_SPACE).split()


def signature(text: str) -> list[int]:
    """Empty for a text that is too short to be near another."""
    words = np.fromiter(map(xxh3_64_intdigest, words_of(text)), np.uint64)
    if (count := len(words) - SHINGLE + 1) < SHINGLE:
        return []
    shingles = words[:count].copy()
    for offset in range(1, SHINGLE):
        shingles = shingles * _ROLL + words[offset : offset + count]
    shingles ^= shingles >> np.uint64(32)
    least = [(_FACTORS * shingles[start : start + _AT_ONCE]).min(axis=1) for start in range(0, count, _AT_ONCE)]
    kept = (np.minimum.reduce(least) >> np.uint64(24)).astype(np.uint8)  # the top bits of a minimum are mostly 0
    return list(kept.view("<u8").tolist())


def similarity(one: Sequence[int], other: Sequence[int]) -> float:
    """The estimated Jaccard similarity, allowing for hashes that agree by chance."""
    equal = sum((a ^ b).to_bytes(8).count(0) for a, b in zip(one, other, strict=True))
    return (equal / _HASHES - 1 / 256) / (1 - 1 / 256)
