"""What a page passes on to its links in a crawl with a topic."""

from __future__ import annotations

from crawlhouse.frontier.lead import Visit
from crawlhouse.lake.state import Kind

RELEVANT = 0.1
_CARRIED = 0.4  # of a page's own promise, which carries the crawl on through one that turns out irrelevant


def steer(visit: Visit, relevance: float, link_matches: list[float]) -> None:
    """A link's promise is half its page's relevance and half its own words. A detour ends at either."""
    lead = visit.lead
    of_page = max(relevance, _CARRIED * lead.promise)
    detours = 0 if relevance >= RELEVANT else lead.detours + (lead.kind is Kind.PAGE)
    visit.promises = [(of_page + match) / 2 for match in link_matches]
    visit.detours = [0 if match >= RELEVANT else detours for match in link_matches]
