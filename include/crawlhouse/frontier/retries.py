"""What becomes of a URL after a request for it."""

from __future__ import annotations

from crawlhouse.fetching.outcome import Outcome
from crawlhouse.frontier.lead import Visit
from crawlhouse.lake.state import Kind, UrlState

FORBIDDEN_ADDRESS = "CRAWLHOUSE_ALLOW_NETWORKS"
# The wait after each failure in a row: twice none, so that it is tried again within the slice. Then it is given up.
RETRY_WAITS = (0, 0, 5 * 60, 30 * 60, 3 * 3600, 18 * 3600, 4 * 86400)

_ANSWERED = {Outcome.ok, Outcome.not_modified, Outcome.redirect, Outcome.unwanted_type}


def settle(visit: Visit, now: float) -> None:
    outcome = Outcome(str(visit.outcome))
    visit.reason = f"{outcome} ({visit.status})" if visit.status and visit.status >= 400 else str(outcome)
    if outcome is Outcome.forbidden_address:
        visit.state, visit.reason = UrlState.BLOCKED, FORBIDDEN_ADDRESS
    elif outcome.transient and visit.lead.tries < len(RETRY_WAITS) and visit.lead.kind is not Kind.LINK:
        wait = RETRY_WAITS[visit.lead.tries]
        visit.state, visit.tries, visit.not_before = UrlState.QUEUED, visit.lead.tries + 1, wait and now + wait
    elif outcome not in _ANSWERED:
        visit.state = UrlState.FAILED
