"""A URL on its way through a slice: a lead while it waits, and a visit once something has become of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from crawlhouse.lake.state import UrlKind, UrlState
from crawlhouse.tables import Hash
from crawlhouse.web.http.outcome import Outcome

MAX_HOPS = 10
REDIRECT = "redirect"


@dataclass(slots=True)
class QueuedUrl:
    """The fields are those of the state's `urls` and `history` tables."""

    url: str
    seed: str
    kind: UrlKind = UrlKind.PAGE
    depth: int = 0
    hops: int = 0
    found: int = 0
    tries: int = 0
    inlinks: int = 0
    cash: float = 0
    promise: float = 0
    detours: int = 0
    fresh: bool = True  # never asked for
    worth: float = 0  # of a revisit
    source: str | None = None  # the page that gave it, if that was in this slice
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None
    links_hash: str | None = None

    @property
    def spends_budget(self) -> bool:
        return self.fresh and self.kind is UrlKind.PAGE


@dataclass(slots=True)
class Visit:
    lead: QueuedUrl
    began: float
    # What becomes of the URL:
    state: UrlState = UrlState.FETCHED
    reason: str | None = None
    tries: int = 0
    not_before: float = 0
    # The request, if one was made:
    outcome: str | None = None
    status: int | None = None
    error: str | None = None
    content_type: str | None = None
    bytes: int = 0
    elapsed: float = 0
    redirect_to: str | None = None
    server: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    # The body, if it differs from the last one read:
    body_hash: str | None = None
    format: str | None = None
    charset: str | None = None
    opt_outs: list[str] = field(default_factory=list)
    left_out: str | None = None  # why it gives no document
    fingerprint: Hash | None = None
    warc_filename: str | None = None
    warc_record_offset: int | None = None
    warc_record_length: int | None = None
    # Its links, if they differ from the last ones read:
    links_hash: str | None = None
    targets: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    link_kinds: list[str] = field(default_factory=list)
    nofollow: list[bool] = field(default_factory=list)
    lastmods: list[float | None] = field(default_factory=list)  # a sitemap's or a feed's
    promises: list[float] = field(default_factory=list)  # with a topic; without, a link takes its source's
    detours: list[int] = field(default_factory=list)  # likewise

    def leads_to(self, target: str, link_kind: str) -> None:
        self.targets.append(target)
        self.anchors.append("")
        self.link_kinds.append(link_kind)
        self.nofollow.append(False)


class Step(NamedTuple):
    """What following a link means for its target. A step that adds no depth adds a hop."""

    kind: UrlKind | None  # None: the source's own
    depth: int


ORDINARY_STEP = Step(UrlKind.PAGE, 1)
STEPS = {REDIRECT: Step(None, 0), "sitemap": Step(UrlKind.SITEMAP, 0), "feed": Step(UrlKind.FEED, 0)}


def found_at(seconds: float, position: int) -> int:
    """Orders URLs by when their source was fetched, and then by their place in it. sql/lake/macros.sql has its twin."""
    return (int(seconds * 1000) << 16) + position


FORBIDDEN_ADDRESS = "CRAWLHOUSE_ALLOW_NETWORKS"
# The wait after each failure in a row: twice none, so that it is tried again within the slice. Then it is given up.
RETRY_WAITS = (0, 0, 5 * 60, 30 * 60, 3 * 3600, 18 * 3600, 4 * 86400)

_ANSWERED = {Outcome.ok, Outcome.not_modified, Outcome.redirect, Outcome.unwanted_type}


def settle(visit: Visit, now: float) -> None:
    outcome = Outcome(str(visit.outcome))
    visit.reason = f"{outcome} ({visit.status})" if visit.status and visit.status >= 400 else str(outcome)
    if outcome is Outcome.forbidden_address:
        visit.state, visit.reason = UrlState.BLOCKED, FORBIDDEN_ADDRESS
    elif outcome.transient and visit.lead.tries < len(RETRY_WAITS) and visit.lead.kind is not UrlKind.LINK:
        wait = RETRY_WAITS[visit.lead.tries]
        visit.state, visit.tries, visit.not_before = UrlState.QUEUED, visit.lead.tries + 1, wait and now + wait
    elif outcome not in _ANSWERED:
        visit.state = UrlState.FAILED
