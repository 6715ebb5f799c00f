"""Updates pages' change history after a visit or a new lastmod. Each field has an entry for each page."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from crawlhouse.stages.revisit.rates import DAY, Flags, Floats, with_visit

PROBE_AFTER, PROBE_WITHIN = 2 * DAY, 4 * DAY

_LASTMOD_FORGETTING = 0.8  # at each visit, so that a host whose lastmods turn wrong soon loses trust
_MOVES_FORGETTING = 0.98  # at each new lastmod
_UNSEEN_SHARE = 0.1  # a listing is blamed for a change only if it was read this near the end of the gap


@dataclass(frozen=True)
class VisitHistory:
    """The fields are those of the state's `history` table."""

    observed_at: Floats
    evidence: Floats
    probes: Floats
    lastmod_hits: Floats
    lastmod_errors: Floats


@dataclass(frozen=True)
class LastmodHistory:
    """The fields are those of the state's `lastmods` table, and NaN for a page that has no lastmod."""

    modified_at: Floats
    dated_at: Floats
    moves: Floats
    quiet: Floats


def after_visit(
    record: VisitHistory, at: Floats, changed: Flags, modified_at: Floats, listed_at: Floats
) -> VisitHistory:
    """`listed_at` is when the page's listing was last read, and `modified_at` is what that said."""
    gap = at - record.observed_at
    claimed = modified_at > record.observed_at
    denied = (modified_at <= record.observed_at) & (at - listed_at <= _UNSEEN_SHARE * gap)
    return VisitHistory(
        observed_at=at,
        evidence=with_visit(record.evidence, gap / DAY, changed),
        probes=record.probes + ((gap >= PROBE_AFTER) & (gap <= PROBE_WITHIN)),
        lastmod_hits=_LASTMOD_FORGETTING * record.lastmod_hits + (claimed & changed),
        lastmod_errors=_LASTMOD_FORGETTING * record.lastmod_errors + np.where(changed, denied, claimed),
    )


def after_new_lastmod(dates: LastmodHistory, lastmod: Floats, at: Floats, listed_before: Floats) -> LastmodHistory:
    """The listing was read `at` that time, and still had the old lastmod at `listed_before`."""
    # A bare date may mean any time of that day.
    modified_at = np.minimum(np.where(lastmod % DAY == 0, lastmod + DAY, lastmod), at)
    is_first = np.isnan(dates.dated_at)
    quiet_before = np.where(is_first, 0, dates.quiet + np.fmax(listed_before - dates.dated_at, 0))
    quiet_since = at - np.where(is_first, modified_at, np.fmax(modified_at, listed_before))
    return LastmodHistory(
        modified_at=modified_at,
        dated_at=at,
        moves=_MOVES_FORGETTING * np.nan_to_num(dates.moves) + 1,
        quiet=_MOVES_FORGETTING * quiet_before + quiet_since,
    )


def is_trusted(hits: Floats, errors: Floats) -> Flags:
    """Whether a host's lastmods are trusted. Constant ones score no hits, and ones that always say now score errors."""
    return (hits >= 2) & (errors <= hits / 4)
