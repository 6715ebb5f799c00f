"""A URL on its way through a slice: a lead while it waits, and a visit once something has become of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from crawlhouse.lake.hashes import Hash
from crawlhouse.lake.state import Kind, UrlState

MAX_HOPS = 10
REDIRECT = "redirect"


@dataclass(slots=True)
class Lead:
    """The fields are those of the state's `urls` and `history` tables."""

    url: str
    seed: str
    kind: Kind = Kind.PAGE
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
        return self.fresh and self.kind is Kind.PAGE


@dataclass(slots=True)
class Visit:
    lead: Lead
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

    kind: Kind | None  # None: the source's own
    depth: int


ORDINARY_STEP = Step(Kind.PAGE, 1)
STEPS = {REDIRECT: Step(None, 0), "sitemap": Step(Kind.SITEMAP, 0), "feed": Step(Kind.FEED, 0)}


def found_at(seconds: float, position: int) -> int:
    """Orders URLs by when their source was fetched, and then by their place in it. sql/macros.sql has its twin."""
    return (int(seconds * 1000) << 16) + position
