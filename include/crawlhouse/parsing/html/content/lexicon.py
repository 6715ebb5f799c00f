"""Describes each block by the learned worth of its words and its boxes' names. An unknown word is worth nothing."""

import re
from functools import lru_cache

import numpy as np

from crawlhouse.parsing.html.content.arrays import Array, shifted
from crawlhouse.parsing.html.content.outline import Outline

_WORD = re.compile(r"[^\W\d_]+|©")
_OPENING = 80  # characters
WRAPPER_SHARE = 0.8  # a box with this much of the page tells nothing apart, whatever its name


def opening_words(text: str) -> list[str]:
    return _WORD.findall(text[:_OPENING].lower())


class Lexicon:
    """How much each word speaks for content (up to 1) or against it, in a box's names and in a block's opening."""

    def __init__(self, in_names: dict[str, float], in_text: dict[str, float]) -> None:
        self.in_names, self.in_text = in_names, in_text
        self._of_name = lru_cache(maxsize=16384)(self._score_name)
        self._of_opening = lru_cache(maxsize=16384)(self._score_opening)

    def features(self, outline: Outline) -> Array:
        """A row for each feature, and a column for each block."""
        of_box = outline.by_box([self._of_name(name.words) for name in outline.names])
        is_part = outline.box_length < WRAPPER_SHARE * outline.length.sum()
        rows = list(outline.lowest_around(of_box * is_part[:, None])[outline.opener].T)
        rows += [of_box[boxes, 2] for boxes in (outline.opener, outline.holder, outline.parent[outline.holder])]

        lowest, mean = map(np.array, zip(*[self._of_opening(text[:_OPENING]) for text in outline.words], strict=True))
        box_mean = outline.totals(mean) / (outline.end - outline.start)
        rows += [
            lowest,
            mean,
            lowest[outline.last_heading],
            mean[outline.last_heading],
            shifted(mean, -1),
            shifted(mean, 1),
        ]
        rows += [row for boxes in outline.surroundings[:3] for row in (box_mean[boxes], mean[outline.start[boxes]])]
        return np.array(rows, np.float32)

    def _score_name(self, words: tuple[str, ...]) -> tuple[float, float, float]:
        scores = [self.in_names.get(word, 0.0) for word in words]
        return min(scores), -max(scores), sum(scores)

    def _score_opening(self, opening: str) -> tuple[float, float]:
        scores = [score for score in map(self.in_text.get, opening_words(opening)) if score is not None] or [0.0]
        return min(scores), sum(scores) / len(scores)
