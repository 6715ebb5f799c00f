"""Counts each block's characters by class, in a way that carries over from English to other scripts."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

OTHER, WIDE, STOP, COMMA, DIGIT, CAPITAL, CURRENCY, SEPARATOR, COLON, QUESTION, ELLIPSIS = _CLASSES = range(11)
_MARKS = {
    STOP: '.!。！।۔"”」',
    COMMA: ",;，、；،",
    DIGIT: "0123456789٠١٢٣٤٥٦٧٨٩",
    CURRENCY: "$£¥￥" + "".join(map(chr, range(0x20A0, 0x20C1))),
    SEPARATOR: "|·•»«›→/>",
    COLON: ":：",
    QUESTION: "?？؟",
    ELLIPSIS: "…]",
}
_KANA_HAN_AND_HANGUL = ((0x3040, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7AF))
_LETTERS_IN_A_WIDE_ONE = 3


@dataclass(frozen=True, slots=True)
class Characters:
    length: NDArray[np.float32]  # in Latin letters, or what says as much
    counts: NDArray[np.float32]  # a column for each class
    last: NDArray[np.uint8]  # the class of the last character


def count_characters(texts: list[str]) -> Characters:
    sizes = np.array([len(text) for text in texts])
    points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    classes = _class_table().take(points, mode="clip")
    cells = np.repeat(np.arange(len(texts)) * len(_CLASSES), sizes) + classes
    counts = np.bincount(cells, minlength=len(texts) * len(_CLASSES)).reshape(len(texts), -1).astype(np.float32)
    length = sizes.astype(np.float32) + (_LETTERS_IN_A_WIDE_ONE - 1) * counts[:, WIDE]
    return Characters(length, counts, classes[np.cumsum(sizes) - 1])


@cache
def _class_table() -> NDArray[np.uint8]:
    table = np.full(0x10000, OTHER, np.uint8)
    for first, last in _KANA_HAN_AND_HANGUL:
        table[first : last + 1] = WIDE
    table[[point for point in range(0x530) if chr(point).isupper()]] = CAPITAL
    for kind, characters in _MARKS.items():
        table[list(map(ord, characters))] = kind
    return table
