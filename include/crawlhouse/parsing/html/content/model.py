"""The block model: gradient-boosted trees that give each block its chance of being main content.

`model.json` was trained by benchmarks/block_model.py, and holds the credit for its training data.
"""

from __future__ import annotations

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from crawlhouse.parsing.html.content.arrays import Array
from crawlhouse.parsing.html.content.features import layout_features
from crawlhouse.parsing.html.content.lexicon import Lexicon
from crawlhouse.parsing.html.content.outline import Outline

LEAVES = 16  # at most, so that a tree's leaves are the bits of a uint16
_BLOCKS_AT_ONCE = 256
_LOWEST_ZERO_BIT = np.bitwise_count(np.arange(2**LEAVES) ^ (np.arange(2**LEAVES) + 1)) - 1


class BlockModel:
    """A tree is a list of its splits and a list of its leaves' values, from left to right.

    A split is a feature's number, a threshold, and a bit for each leaf on its left. A value above the threshold rules
    those leaves out, and the block belongs in the first leaf that is left (as in Lucchese et al., "QuickScorer", 2015).
    That takes a few operations on arrays for all trees together, where walking down would take some for each level.
    """

    def __init__(self, stored: dict[str, Any]) -> None:
        self._lexicon = Lexicon(stored["names"], stored["words"])
        trees = stored["trees"]
        splits = np.array([tree["splits"] + [[0, 0, 0]] * (LEAVES - 1 - len(tree["splits"])) for tree in trees])
        self._features = splits[:, :, 0].T.astype(np.intp)
        self._thresholds = splits[:, :, 1].T.astype(np.float32)[:, :, None]
        self._left_leaves = splits[:, :, 2].T.astype(np.uint16)[:, :, None]
        self._values = np.array([tree["leaves"] + [0] * (LEAVES - len(tree["leaves"])) for tree in trees], np.float32)

    def chances(self, outline: Outline) -> Array:
        return self.predict(np.vstack([layout_features(outline), self._lexicon.features(outline)]))

    def predict(self, features: Array) -> Array:
        starts = range(0, features.shape[1], _BLOCKS_AT_ONCE)
        odds = np.concatenate([self._log_odds(features[:, start : start + _BLOCKS_AT_ONCE]) for start in starts])
        return 1 / (1 + np.exp(-odds))

    def _log_odds(self, features: Array) -> Array:
        features = np.ascontiguousarray(features)
        ruled_out = np.zeros((len(self._values), features.shape[1]), np.uint16)
        for numbers, thresholds, left in zip(self._features, self._thresholds, self._left_leaves, strict=True):
            ruled_out |= (features.take(numbers, axis=0) > thresholds) * left
        leaves = _LOWEST_ZERO_BIT.take(ruled_out) + np.arange(0, self._values.size, LEAVES)[:, None]
        return self._values.take(leaves).sum(axis=0, dtype=np.float64)


@cache
def shipped_model() -> BlockModel:
    return BlockModel(json.loads(files(__package__).joinpath("model.json").read_bytes()))
