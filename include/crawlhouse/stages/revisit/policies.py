"""What a visit to each page is worth now, by each policy."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crawlhouse.stages.revisit.history import PROBE_AFTER, PROBE_WITHIN
from crawlhouse.stages.revisit.pages import Pages
from crawlhouse.stages.revisit.rates import DAY, HOUR, RATES, Flags, Floats

# With no budget:
UNIFORM_INTERVAL = 7 * DAY
HUB_CHANCE, PAGE_CHANCE = 0.05, 0.4  # of a change, that makes a visit due
PAGE_REST = 6 * HOUR  # so that a page that differs at every visit is not asked for at every tick
MAX_LISTING_WAIT = 2 * DAY  # how long a page waits for a trusted sitemap or feed to report a change

MAX_PROBES = 6
_DOUBT = (0.35, 0.9)
_IS_FAST = (RATES > 1 / 3).astype(np.float32)


@dataclass(frozen=True)
class Appraisal:
    worth: Floats
    is_due: Flags  # if there is no budget
    is_probe: Flags | bool = False  # if there is one


class Policy(Protocol):
    def appraise(self, pages: Pages, now: float) -> Appraisal: ...


class Uniform:
    def appraise(self, pages: Pages, now: float) -> Appraisal:
        age = now - pages.visited_at
        return Appraisal(age / DAY, age >= UNIFORM_INTERVAL)


@dataclass(frozen=True)
class Proportional:
    priors: Floats

    def appraise(self, pages: Pages, now: float) -> Appraisal:
        changes = pages.beliefs(self.priors) @ RATES * (now - pages.visited_at) / DAY
        return Appraisal(changes, changes >= 1)


class Optimal:
    """Worth is in days of freshness, times importance. `price` is the least that a visit has lately had to be worth."""

    def __init__(self, priors: Floats, price: float) -> None:
        self._priors, self._price = priors, price
        self._listed: dict[int, Floats] = defaultdict(lambda: np.zeros(2))

    def appraise(self, pages: Pages, now: float) -> Appraisal:
        beliefs, days, age = pages.beliefs(self._priors), pages.unseen_days(now), now - pages.visited_at
        changes = np.outer(days, RATES)
        stale = -np.expm1(-changes)
        gains = beliefs * (stale - changes * (1 - stale))  # for each rate, before it is divided by that rate
        chance = np.einsum("ij,ij->i", beliefs, stale)
        listed_worth, listed_changes = self._for_listings(pages, gains, chance).T

        days_gained = np.where(pages.is_known_stale, beliefs @ (1 / RATES), gains @ (1 / RATES))
        # Each change to a hub stands for a new page, which is missing until the hub is read.
        days_gained += pages.is_hub * (beliefs @ RATES) * days**2 / 2
        is_likely = np.where(pages.is_hub, chance >= HUB_CHANCE, (chance >= PAGE_CHANCE) & (age >= PAGE_REST))
        is_likely &= ~pages.has_trusted_lastmod | (days >= MAX_LISTING_WAIT / DAY)
        return Appraisal(
            worth=pages.importance * days_gained + listed_worth,
            is_due=is_likely | pages.is_known_stale | (listed_changes >= PAGE_CHANCE),
            is_probe=_wants_probe(pages, beliefs, age),
        )

    def _for_listings(self, pages: Pages, gains: Floats, chance: Floats) -> Floats:
        """For each listing, what news of its pages is worth after paying to visit them, and how many have changed."""
        rows = np.flatnonzero(pages.has_trusted_lastmod & ~pages.is_known_stale)
        profits = np.maximum(np.outer(pages.importance[rows], 1 / RATES) - self._price, 0)
        keys, listing = np.unique(pages.listing_key[rows], return_inverse=True)
        sums = [np.bincount(listing, each) for each in (np.einsum("ij,ij->i", gains[rows], profits), chance[rows])]
        for key, more in zip(keys.tolist(), np.transpose(sums), strict=True):
            self._listed[key] += more
        found, hubs = np.zeros((len(chance), 2)), np.flatnonzero(pages.is_hub)
        for row, key in zip(hubs.tolist(), pages.url_key[hubs].tolist(), strict=True):
            if key in self._listed:
                found[row] = self._listed.pop(key)
        return found


def _wants_probe(pages: Pages, beliefs: Floats, age: Floats) -> Flags:
    """Rare visits cannot tell a daily page, which is not worth keeping up with, from a weekly one, which is."""
    is_fast = beliefs @ _IS_FAST
    in_doubt = (is_fast >= _DOUBT[0]) & (is_fast <= _DOUBT[1]) & ~pages.has_trusted_lastmod & ~pages.is_hub
    wanted: Flags = in_doubt & (pages.probes < MAX_PROBES) & (age >= PROBE_AFTER) & (age <= PROBE_WITHIN)
    return wanted
