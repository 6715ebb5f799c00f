"""The URLs that may be revisited, as arrays, with the estimates of their change rates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crawlhouse.stages.revisit import rates
from crawlhouse.stages.revisit.history import is_trusted
from crawlhouse.stages.revisit.rates import DAY, Flags, Floats, Keys


@dataclass(frozen=True)
class Pages:
    """A host's hubs lie together, and so do its other pages. A listing comes after the pages that it lists."""

    host_key: Keys
    url_key: Keys
    is_hub: Flags  # it is read for its new links: a seed, a listing, or a page that has lately led to new URLs
    is_waiting: Flags  # for a revisit that has been paid for
    importance: Floats
    min_interval: Floats
    max_interval: Floats
    recheck_after: Floats  # NaN, unless its last visit gave no page
    visited_at: Floats
    evidence: Floats
    probes: Floats
    host_hits: Floats  # of the lastmods of all its host's pages
    host_errors: Floats
    # The rest are 0 or NaN for a page that no listing gives a lastmod.
    listing_key: Keys
    listed_at: Floats
    modified_at: Floats
    dated_at: Floats
    moves: Floats
    quiet: Floats

    @cached_property
    def is_revisited(self) -> Flags:
        return self.evidence @ np.ones_like(rates.RATES) < 0

    @cached_property
    def has_trusted_lastmod(self) -> Flags:
        return is_trusted(self.host_hits, self.host_errors) & ~np.isnan(self.modified_at + self.listed_at)

    @cached_property
    def is_known_stale(self) -> Flags:
        return self.has_trusted_lastmod & (self.modified_at > self.visited_at)

    @cached_property
    def likelihood(self) -> Floats:
        """Trusted lastmods show more changes than visits do, and their times, so they replace the visits' evidence."""
        evidence, dated = self.evidence.copy(), self.has_trusted_lastmod
        quiet = (self.quiet + np.maximum(self.listed_at - self.dated_at, 0))[dated]
        evidence[dated] = rates.of_dated_changes(self.moves[dated], quiet / DAY)
        return np.exp(evidence, out=evidence)

    def unseen_days(self, now: float) -> Floats:
        """The days for which each page could have changed unnoticed."""
        known_at = np.where(self.has_trusted_lastmod, np.maximum(self.visited_at, self.listed_at), self.visited_at)
        return np.maximum((now - known_at) / DAY, 0, dtype=np.float32)

    def crawl_priors(self) -> Floats:
        """A row for ordinary pages and one for hubs, taking these pages as a sample of the crawl."""
        informed = self.has_trusted_lastmod | self.is_revisited
        roles = ((~self.is_hub, rates.PAGE_GUESS), (self.is_hub, rates.HUB_GUESS))
        return np.array([rates.crawl_prior(self.likelihood[informed & role], guess) for role, guess in roles])

    def beliefs(self, crawl_priors: Floats) -> Floats:
        differs = (self.host_key[1:] != self.host_key[:-1]) | (self.is_hub[1:] != self.is_hub[:-1])
        starts = np.flatnonzero(np.append(True, differs))
        return rates.beliefs_by_group(self.likelihood, crawl_priors[self.is_hub[starts].astype(int)], starts)
