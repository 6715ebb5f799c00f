"""The orderings. Each is a score from one field of a lead, which the plan and the slice both rank by."""

from __future__ import annotations

from dataclasses import dataclass

from crawlhouse.frontier.lead import Lead
from crawlhouse.frontier.queue import Rank
from crawlhouse.frontier.scope import Scope


@dataclass(frozen=True)
class Ordering:
    field: str  # of `Lead`, and of the state's `urls`
    sign: int = 1

    def sql(self, lead: str) -> str:
        return f"{self.sign} * {lead}.{self.field}"

    def rank(self, scope: Scope) -> Rank:
        """Ties go to the shallower URL, and then to the earlier."""

        def rank(lead: Lead) -> tuple[float, ...]:
            return -self.sign * getattr(lead, self.field), lead.depth, lead.found

        return rank


BREADTH = Ordering("depth", -1)
