"""Bayesian estimates of a page's change rate: a probability for each rate in a fixed, geometric grid.

A page's evidence is the log-likelihood of all its visits at each rate. It has the same size however long the history.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]

HOUR, DAY = 3600.0, 86400.0
# Changes a day, from one in ten years to one in a quarter of an hour. Stored evidence has a number for each.
RATES = np.geomspace(1 / 3650, 96, 24, dtype=np.float32)

_FORGETTING = 0.99  # at each visit
_MIN_EVIDENCE = -14  # no rate is ruled out for good, as a page's habits may change
_CRAWL_WEIGHT, _CRAWL_ROUNDS = 5, 25  # the first guess counts as this many pages of a crawl
_HOST_WEIGHT, _HOST_ROUNDS = 30, 2  # the crawl counts as this many pages of a host


def _around(days: float, spread: float) -> Floats:
    bell: Floats = np.exp(-0.5 * (np.log(RATES * days) / spread) ** 2)
    return bell / float(bell.sum())


PAGE_GUESS, HUB_GUESS = _around(60, 3), _around(1, 3)


def with_visit(evidence: Floats, days: Floats, changed: Flags) -> Floats:
    """A change means one or more since the last visit, so a long gap says little of how fast a page is."""
    expected = np.outer(np.maximum(days, 1e-6), RATES)
    return bounded(_FORGETTING * evidence + np.where(changed[:, None], np.log(-np.expm1(-expected)), -expected))


def of_dated_changes(changes: Floats, quiet_days: Floats) -> Floats:
    """The evidence from changes whose times are known."""
    return bounded(np.outer(changes, np.log(RATES)) - np.outer(quiet_days, RATES))


def bounded(evidence: Floats) -> Floats:
    relative: Floats = evidence - evidence.max(axis=1, keepdims=True)
    return relative.clip(min=_MIN_EVIDENCE).astype(np.float32)


def beliefs(likelihood: Floats, prior: Floats) -> Floats:
    joint = likelihood * prior
    joint /= (joint @ np.ones_like(RATES))[:, None]
    return joint


def typical_rate(evidence: Floats) -> Floats:
    """Changes a day, from a page's own visits alone."""
    rate: Floats = np.exp(beliefs(np.exp(evidence), PAGE_GUESS) @ np.log(RATES))
    return rate


def crawl_prior(likelihood: Floats, guess: Floats) -> Floats:
    """The mix of rates that best explains these pages, by expectation-maximisation."""
    prior = guess
    for _ in range(_CRAWL_ROUNDS if len(likelihood) else 0):
        pages_at = prior * ((1 / (likelihood @ prior)) @ likelihood)
        prior = (pages_at + _CRAWL_WEIGHT * guess) / (len(likelihood) + _CRAWL_WEIGHT)
    return prior


def beliefs_by_group(likelihood: Floats, priors: Floats, starts: NDArray[np.intp]) -> Floats:
    """Each group of rows, from one start to the next, first moves its prior towards its own mix of rates."""
    sizes, own = np.diff(starts, append=len(likelihood)), priors
    for _ in range(_HOST_ROUNDS):
        own = np.add.reduceat(beliefs(likelihood, np.repeat(own, sizes, axis=0)), starts) + _HOST_WEIGHT * priors
    return beliefs(likelihood, np.repeat(own, sizes, axis=0))
