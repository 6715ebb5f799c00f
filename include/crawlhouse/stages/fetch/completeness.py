"""Decides whether a page's rendering is spoilt, so that it must not be stored.

No request says whether its page needs it, and trackers fail all the time. So a failure mostly counts only if it is new
since the last accepted rendering, and the page now shows something else.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from crawlhouse.frontier.visit import RETRY_WAITS
from crawlhouse.urls import key_of, origin_of, path_of

FEW_WORDS = 25  # as many as an error message has
_VARYING = re.compile(r"\?.*|(?<=/)[^/?\d]*+\d[^/?]*+")  # the query, and segments that may be ids or time stamps
QUICK_TRIES = RETRY_WAITS.count(0)


@dataclass(frozen=True, slots=True)
class FailedRequest:
    url: str
    reason: str
    is_transient: bool
    is_own: bool  # it is on the page's site
    is_data: bool = False

    def __str__(self) -> str:
        return f"{self.url}: {self.reason}"

    @property
    def key(self) -> int:
        return key_of(f"{self.is_transient} {origin_of(self.url)}{_VARYING.sub('', path_of(self.url))}")


class RenderSummary(BaseModel):
    """What is kept of a rendering, to judge the next one by."""

    words: int  # all that are visible
    text_hash: str | None = None  # None for a version that was not rendered
    is_empty: bool = False
    failures: list[int] = []  # their keys


def why_spoilt(
    now: RenderSummary, before: RenderSummary | None, failures: Sequence[FailedRequest], tries: int
) -> str | None:
    """`before` describes the version that would be lost, and `tries` counts the spoilt renderings since."""
    # Scripts are expected to change a page that was never rendered, but not to take most of it away.
    if before is None or (before.text_hash is None and now.words >= before.words / 2):
        return _why_spoilt_at_first(now, failures, tries)
    if now.text_hash == before.text_hash:
        return None
    is_last_try, has_collapsed = tries >= len(RETRY_WAITS), now.words < before.words / 4
    suspects = [each for each in failures if each.key not in before.failures or (has_collapsed and each.is_own)]
    if not suspects:
        return "the page has become empty" if now.is_empty and not (before.is_empty or is_last_try) else None
    worst = max(suspects, key=lambda failure: (failure.is_transient, failure.is_own))
    is_own_outage, has_shrunk = worst.is_transient and worst.is_own, now.words < before.words
    if is_last_try:  # after days, it is more likely that the site has changed and left a dead request behind
        is_spoilt = is_own_outage and has_shrunk
    else:
        is_spoilt = is_own_outage or has_shrunk or (worst.is_transient and tries <= QUICK_TRIES)
    return str(worst) if is_spoilt or now.is_empty else None


def _why_spoilt_at_first(now: RenderSummary, failures: Sequence[FailedRequest], tries: int) -> str | None:
    """With no good version to lose, a part of a page is better than none. An error message is not."""
    for failure in sorted(failures, key=lambda failure: not failure.is_own):
        shows_nothing = now.is_empty or (failure.is_data and now.words < FEW_WORDS and tries < len(RETRY_WAITS))
        if failure.is_transient and (shows_nothing or (failure.is_own and tries < QUICK_TRIES)):
            return str(failure)
    return None
