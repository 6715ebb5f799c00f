"""Decides whether a failed request has spoilt a page's rendering.

No request says whether its page needs it, and trackers fail all the time. So a failure counts only if it is new since
the last accepted rendering, and the page now shows something else.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from crawlhouse.frontier.visit import RETRY_WAITS
from crawlhouse.urls import key_of, origin_of, path_of

_VARYING = re.compile(r"\?.*|(?<=/)[^/?\d]*+\d[^/?]*+")  # the query, and segments that may be ids or time stamps
_QUICK_TRIES = RETRY_WAITS.count(0)


@dataclass(frozen=True, slots=True)
class FailedRequest:
    url: str
    reason: str
    is_transient: bool
    is_own: bool  # it is on the page's site

    @property
    def key(self) -> int:
        return key_of(f"{self.is_transient} {origin_of(self.url)}{_VARYING.sub('', path_of(self.url))}")


class RenderSummary(BaseModel):
    """What is kept of a rendering, to judge the next one by."""

    words: int
    text_hash: str
    failures: list[int]  # their keys


def spoiling_request(
    now: RenderSummary, before: RenderSummary | None, failures: Iterable[FailedRequest], *, is_empty: bool, tries: int
) -> FailedRequest | None:
    """The failure for which this rendering is not to be stored, if any. `tries` counts the earlier ones in a row."""
    new = [failure for failure in failures if before is None or failure.key not in before.failures]
    if not new:
        return None
    worst = max(new, key=lambda failure: (failure.is_transient, failure.is_own))
    is_own_outage = worst.is_transient and worst.is_own
    if before is None:  # there is no good version to lose, and a part of a page is better than none
        is_spoilt = (is_empty and worst.is_transient) or (is_own_outage and tries < _QUICK_TRIES)
    elif now.text_hash == before.text_hash:
        is_spoilt = False
    elif tries < len(RETRY_WAITS):
        has_shrunk = now.words < before.words
        is_spoilt = is_empty or is_own_outage or has_shrunk or (worst.is_transient and tries <= _QUICK_TRIES)
    else:  # after days, it is more likely that the site has changed and left a dead request behind
        is_spoilt = is_empty or (is_own_outage and now.words < before.words)
    return worst if is_spoilt else None
