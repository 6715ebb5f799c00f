"""A page's first two records: `QueuedUrl` while it waits, and `Visit` once the slice has taken it up.

The third is `tables.DocumentRow`.
"""

from __future__ import annotations

import builtins
from dataclasses import dataclass, field

from requests.cookies import RequestsCookieJar

from crawlhouse.lake.state import UrlKind, UrlState
from crawlhouse.parsing.reading import Scan
from crawlhouse.system.columns import UNSTORED, Hash
from crawlhouse.tables import DocumentRow, RefusedRequest
from crawlhouse.web.http.client import Request, Response
from crawlhouse.web.http.outcome import Outcome


@dataclass(slots=True)
class QueuedUrl:
    """Most fields come from the state's `urls` and `history` tables, which lake/state.py describes."""

    url: str
    seed: str
    kind: UrlKind = UrlKind.PAGE
    depth: int = 0
    hops: int = 0  # redirects and nested sitemaps since the last link
    found: int = 0  # its place in the order of discovery: see `found_at`
    tries: int = 0
    inlinks: int = 0
    cash: float = 0  # its share of importance, as in OPIC
    promise: float = 0  # how likely it is to be on the crawl's topic
    detours: int = 0  # pages off that topic, in a row, on the way to it
    is_new: bool = field(default=True, metadata={"stored_as": "fresh"})  # it has never been requested
    worth: float = 0  # of a revisit
    source: str | None = None  # the page that gave it, if that was in this slice; for an asset, in any
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None
    links_hash: str | None = None
    word_count: int = 0  # of its live version
    rendering: str | None = None

    @property
    def spends_budget(self) -> bool:
        return self.is_new and self.kind is UrlKind.PAGE


@dataclass(slots=True)
class Visit:
    """What became of a queued URL. The dispatcher starts it, a fetching thread fills it in, and `merge` reads it."""

    queued: QueuedUrl = field(metadata={"stored_as": "lead"})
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
    content_digest: str | None = None  # of its text outside menus and footers, if no text is extracted
    warc_filename: str | None = None
    warc_record_offset: int | None = None
    warc_record_length: int | None = None
    # Its links, if they differ from the last ones read:
    links_hash: str | None = None
    targets: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    link_kinds: list[str] = field(default_factory=list)
    nofollow: list[bool] = field(default_factory=list)
    is_nofollow: bool = False  # for the links that only extraction finds
    lastmods: list[float | None] = field(default_factory=list)  # a sitemap's or a feed's
    promises: list[float] = field(default_factory=list)  # with a topic; without, a link takes its source's
    detours: list[int] = field(default_factory=list)  # likewise
    accepts_notices: bool = False  # in a re-extraction of one host, by which a user overrules its being sick
    # With `fetch.assets`, those that a stored page or style sheet names, or the target of an asset's redirect:
    assets: list[str] | None = None
    # With a browser:
    rendered: bool = False
    rendering: str | None = None
    refused_requests: list[RefusedRequest] | None = None
    page_url: str | None = None  # of the page that asked for this asset
    method: str | None = None  # unless it is GET
    is_browser_only: bool = False  # a rendered page's request that does not stand for one of the crawl's assets
    # Known before the request, and not stored:
    site_opt_outs: tuple[str, ...] = field(default=(), metadata=UNSTORED)  # by its robots.txt and tdmrep.json
    chain: tuple[str, ...] = field(default=(), metadata=UNSTORED)  # the URLs whose redirects led here
    cookies: RequestsCookieJar | None = field(default=None, metadata=UNSTORED)  # set along that chain
    request_url: str | None = field(default=None, metadata=UNSTORED)  # the URL as its redirect gave it
    request: Request | None = field(default=None, metadata=UNSTORED)  # for an asset, as its page made it
    asset: QueuedUrl | None = field(default=None, metadata=UNSTORED)  # that such a request may stand for
    # Handed from the fetching thread to the slice, and not stored:
    is_answered: bool = field(default=False, metadata=UNSTORED)  # the network has done its part
    ended: float = field(default=0, metadata=UNSTORED)
    location: str | None = field(default=None, metadata=UNSTORED)  # `redirect_to`, with any session id still in it
    trap_signature: int | None = field(default=None, metadata=UNSTORED)
    retry_after: float | None = field(default=None, metadata=UNSTORED)
    rules: str | None = field(default=None, metadata=UNSTORED)  # what applies to us of a policy file
    warc_record: builtins.bytes | None = field(default=None, metadata=UNSTORED)
    document: DocumentRow | None = field(default=None, metadata=UNSTORED)  # if the scan left nothing to extract
    response: Response | None = field(default=None, metadata=UNSTORED)  # for the browser: an asset, or a page to render
    served: Scan | None = field(default=None, metadata=UNSTORED)  # of such a page, as its server sent it

    @property
    def is_refused(self) -> bool:
        return self.status in (401, 403) or self.outcome is Outcome.challenge

    @property
    def gives_document(self) -> bool:
        """Whether it has stored a page's body."""
        return self.queued.kind is UrlKind.PAGE and self.body_hash is not None and self.warc_record_offset is not None

    def add_link(self, target: str, link_kind: str) -> None:
        self.targets.append(target)
        self.anchors.append("")
        self.link_kinds.append(link_kind)
        self.nofollow.append(False)


def found_at(seconds: float, position: int) -> int:
    """Orders URLs by when their source was fetched, then by their place in it. sql/lake/macros.sql does the same."""
    return (int(seconds * 1000) << 16) + position


FORBIDDEN_ADDRESS = "CRAWLHOUSE_ALLOW_NETWORKS"  # as a reason, it names the setting that would allow the address
# The wait after each failure in a row: twice none, so that it is tried again within the slice. Then it is
# left to the revisits.
RETRY_WAITS = (0, 0, 5 * 60, 30 * 60, 3 * 3600, 18 * 3600, 4 * 86400)

_MIN_WAIT_AFTER_CHALLENGE = 5 * 60
_ANSWERED = {Outcome.ok, Outcome.not_modified, Outcome.redirect, Outcome.unwanted_type}


def set_next_state(visit: Visit, *, is_host_blocking: bool = False) -> None:
    """Decide by the request's outcome whether the URL is fetched, blocked, failed, or queued for another try."""
    outcome, tries = Outcome(str(visit.outcome)), visit.queued.tries
    visit.reason = f"{outcome} ({visit.status})" if visit.status and visit.status >= 400 else str(outcome)
    may_pass = outcome.transient or (is_host_blocking and visit.is_refused)
    if outcome is Outcome.forbidden_address:
        visit.state, visit.reason = UrlState.BLOCKED, FORBIDDEN_ADDRESS
    elif outcome is Outcome.render_postponed and not visit.rendered:  # no fault of the page's, so it is no try
        visit.state, visit.tries, visit.not_before = UrlState.QUEUED, tries, visit.ended
    elif may_pass and tries < len(RETRY_WAITS) and visit.queued.kind is not UrlKind.CHECK_ONLY:
        wait = max(RETRY_WAITS[tries], _MIN_WAIT_AFTER_CHALLENGE if outcome is Outcome.challenge else 0)
        visit.state, visit.tries, visit.not_before = UrlState.QUEUED, tries + 1, wait and visit.ended + wait
        if outcome is Outcome.render_postponed:  # with a time, it is not tried again within the slice
            visit.not_before = visit.ended + wait
    elif outcome not in _ANSWERED:
        visit.state = UrlState.FAILED
    elif visit.left_out and visit.queued.kind is UrlKind.ASSET:
        visit.reason = visit.left_out
