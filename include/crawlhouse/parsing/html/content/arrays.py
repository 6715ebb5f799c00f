"""Small operations on arrays that have a value for each block or box."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def shifted(values: Array, step: int) -> Array:
    """The value of the block `step` further on, or -1 where there is none."""
    moved = np.full(len(values), -1, np.float32)
    if step > 0:
        moved[:-step] = values[step:]
    else:
        moved[-step:] = values[:step]
    return moved


def numbered(keys: Iterable[Hashable]) -> Array:
    """The same number for equal keys, counting up from 0."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def sum_alike(numbers: Array, values: Array | None = None) -> Array:
    """For each item, the count of the items with its number, or the sum of their `values`."""
    return np.bincount(numbers, values).take(numbers)


def window_sums(values: Array, reach: int) -> Array:
    """The sum over each block and `reach` blocks on either side."""
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach]
