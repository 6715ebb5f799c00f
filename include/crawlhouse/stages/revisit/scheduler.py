"""Chooses the pages to revisit at one tick. It takes them a chunk at a time, and keeps only those it may choose."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlhouse.config.definition import RevisitSettings
from crawlhouse.stages.revisit.pages import Pages
from crawlhouse.stages.revisit.policies import Optimal, Policy, Proportional, Uniform
from crawlhouse.stages.revisit.rates import DAY

MAX_SAVED = 7 * DAY  # of budget that has gone unspent

# Stale pages are found in bursts, as listings are read. This much budget is kept for visits worth the price.
_RESERVE = DAY
# Pages that were first fetched together would reach `max_interval` together, and take all of the budget for days.
_SPREAD = 0.3  # so a first revisit comes due early, by a share of up to this
_PRICE_MEMORY = 3 * DAY
# Overdue visits and probes go first, the most overdue ahead. The other visits have a lateness of 0.
_VISIT = np.dtype([("host_key", "u8"), ("url_key", "u8"), ("worth", "f8"), ("lateness", "f8")])


@dataclass(frozen=True)
class Account:
    """The state of the revisit budget, which one tick passes to the next."""

    spent_until: float  # the budget that had accrued by this time is gone
    price: float = 0  # the worth of the best visit that has lately been passed over


def schedule(
    chunks: Iterable[Pages], sample: Pages, settings: RevisitSettings, account: Account, now: float
) -> tuple[NDArray[Any], Account]:
    """The visits to make, each with its `host_key`, `url_key` and `worth`; and the account once they are paid for."""
    policy, budget = _policy(settings, sample, account), settings.budget
    if budget is None:
        due = [_candidates(pages, policy, now, has_budget=False) for pages in chunks]
        return np.concatenate([np.empty(0, _VISIT), *due]), Account(now)

    since = max(account.spent_until, now - max(MAX_SAVED, 2 * DAY / max(budget, 1)))
    affordable = max(0, int((now - since) * budget / DAY + 1e-6))
    if not affordable:
        return np.empty(0, _VISIT), Account(since, account.price)
    offers = _best((_candidates(pages, policy, now, has_budget=True) for pages in chunks), affordable + 1)
    urgent = int(np.count_nonzero((offers["lateness"] > 0) | (offers["worth"] >= account.price)))
    beyond_reserve = affordable - int(budget * _RESERVE / DAY)
    visits, passed_over = np.split(offers, [min(affordable, max(urgent, beyond_reserve))])
    seconds, price = len(visits) * DAY / budget, account.price
    if not passed_over["lateness"].any():
        price += (float(passed_over["worth"].max(initial=0)) - price) * min(1, seconds / _PRICE_MEMORY)
    return visits, Account(since + seconds, price)


def _policy(settings: RevisitSettings, sample: Pages, account: Account) -> Policy:
    match settings.policy:
        case "uniform":
            return Uniform()
        case "proportional":
            return Proportional(sample.crawl_priors())
        case "optimal":
            return Optimal(sample.crawl_priors(), account.price)


def _candidates(pages: Pages, policy: Policy, now: float, *, has_budget: bool) -> NDArray[Any]:
    appraisal, age = policy.appraise(pages, now), now - pages.visited_at
    early = (has_budget & ~pages.is_revisited) * _SPREAD * (pages.url_key % 31) / 30
    limit = np.fmin(pages.recheck_after, np.maximum(pages.max_interval * (1 - early), pages.min_interval))
    is_open = np.isnan(pages.recheck_after) & (age >= pages.min_interval)
    lateness = np.where(age >= limit, age / limit, is_open & appraisal.is_probe & has_budget)
    rows = np.flatnonzero(~pages.is_waiting & ((lateness > 0) | is_open & (has_budget | appraisal.is_due)))
    visits = np.empty(len(rows), _VISIT)
    visits["host_key"], visits["url_key"] = pages.host_key[rows], pages.url_key[rows]
    visits["worth"], visits["lateness"] = appraisal.worth[rows], lateness[rows]
    return visits


def _best(chunks: Iterable[NDArray[Any]], most: int) -> NDArray[Any]:
    """The best first."""

    def cut(visits: NDArray[Any]) -> NDArray[Any]:
        rank = np.where(visits["lateness"] > 0, -visits["lateness"], 1 / (1 + np.maximum(visits["worth"], 0)))
        best = np.argpartition(rank, most)[:most] if len(visits) > most else np.arange(len(visits))
        return visits[best[np.argsort(rank[best])]]

    kept = [np.empty(0, _VISIT)]
    for visits in chunks:
        kept.append(visits)
        if sum(map(len, kept)) > 2 * most:
            kept = [cut(np.concatenate(kept))]
    return cut(np.concatenate(kept))
