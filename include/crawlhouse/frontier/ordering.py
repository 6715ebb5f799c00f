"""The orderings. Each is a score from one field of a URL, by which both `plan` and the slice rank a host's queue."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter

from crawlhouse.config.definition import Order
from crawlhouse.config.seeds.seed import Seed
from crawlhouse.frontier.queue import Rank
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.state import UrlKind


@dataclass(frozen=True)
class Ordering:
    field: str  # of `QueuedUrl`, and of the state's `urls`
    sign: int = 1

    def sql(self, row: str) -> str:
        return f"{self.sign} * {row}.{self.field}"

    def rank(self, seeds: Mapping[str, Seed]) -> Rank:
        """The seed's priority comes first. Ties go to the shallower URL, then to the earlier, as in plan/select.sql."""
        score, sign = attrgetter(self.field), self.sign

        def rank(queued: QueuedUrl) -> tuple[float, ...]:
            return -seeds[queued.seed].priority, -sign * score(queued), queued.depth, queued.found

        return rank


ORDERINGS: dict[Order, Ordering] = {
    "breadth": Ordering("depth", -1),
    "depth": Ordering("depth"),
    "backlinks": Ordering("inlinks"),
    "opic": Ordering("cash"),
    "pagerank": Ordering("cash"),  # which the plan sets to the PageRank, and pages then pass on as in OPIC
    "topic": Ordering("promise"),
}


RELEVANT = 0.1
_CARRIED = 0.4  # of a page's own promise, which carries the crawl on through one that turns out irrelevant


def score_links(visit: Visit, relevance: float, link_matches: list[float]) -> None:
    """A link's promise is half its page's relevance and half its own words. A detour ends at either."""
    queued = visit.queued
    of_page = max(relevance, _CARRIED * queued.promise)
    detours = 0 if relevance >= RELEVANT else queued.detours + (queued.kind is UrlKind.PAGE)
    visit.promises = [(of_page + match) / 2 for match in link_matches]
    visit.detours = [0 if match >= RELEVANT else detours for match in link_matches]
