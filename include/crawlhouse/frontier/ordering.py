"""The orderings. Each is a score from one field of a lead, by which the plan and the slice both rank a host's URLs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter

from crawlhouse.definition import Order
from crawlhouse.frontier.lead import Lead
from crawlhouse.frontier.queue import Rank
from crawlhouse.seeds.seed import Seed


@dataclass(frozen=True)
class Ordering:
    field: str  # of `Lead`, and of the state's `urls`
    sign: int = 1

    def sql(self, lead: str) -> str:
        return f"{self.sign} * {lead}.{self.field}"

    def rank(self, seeds: Mapping[str, Seed]) -> Rank:
        """The seed's priority comes first. Ties go to the shallower URL, then to the earlier, as in plan/select.sql."""
        score, sign = attrgetter(self.field), self.sign

        def rank(lead: Lead) -> tuple[float, ...]:
            return -seeds[lead.seed].priority, -sign * score(lead), lead.depth, lead.found

        return rank


ORDERINGS: dict[Order, Ordering] = {
    "breadth": Ordering("depth", -1),
    "depth": Ordering("depth"),
    "backlinks": Ordering("inlinks"),
    "opic": Ordering("cash"),
    "pagerank": Ordering("cash"),  # which the plan sets to the PageRank, and pages then pass on as in OPIC
    "topic": Ordering("promise"),
}
