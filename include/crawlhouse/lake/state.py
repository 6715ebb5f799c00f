"""A crawl's state: what it knows of URLs and hosts. Each table is a base and deltas, and a key's newest row wins.

Times are seconds since the epoch. A key is `urls.key_of` a host or a URL; the host's comes first, so that a host's
rows lie together in a file.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from crawlhouse.system.columns import Column, Float32, Hash, Table, stored_fields


class UrlKind(StrEnum):
    PAGE = "page"
    SITEMAP = "sitemap"
    FEED = "feed"
    CHECK_ONLY = "link"  # outside the scope, and asked for only to learn its status
    ROBOTS = "robots"
    TDMREP = "tdmrep"
    PROBE = "probe"  # a page that has worked, asked for again to learn whether its host blocks the crawler
    ASSET = "asset"  # an image, style sheet, script or font of a page, or data that it asks for while it is rendered

    @property
    def is_policy_file(self) -> bool:
        return self in (UrlKind.ROBOTS, UrlKind.TDMREP)

    @property
    def is_queued(self) -> bool:
        """Whether such URLs are in the state's `urls`. Assets have a queue of their own, and the others have none."""
        return not self.is_policy_file and self not in (UrlKind.PROBE, UrlKind.ASSET)


class UrlState(StrEnum):
    QUEUED = "queued"
    FETCHED = "fetched"
    FAILED = "failed"
    BLOCKED = "blocked"


@dataclass(slots=True)
class OriginRecord:
    """The policy files of one origin (scheme, host and port): robots.txt and tdmrep.json."""

    origin: str
    robots: str | None = None  # the rules that apply to us; None until robots.txt has answered
    tdmrep: str | None = None  # likewise for tdmrep.json
    read_at: float = 0
    expires: float = 0
    failures: int = 0  # of robots.txt, in a row
    retry_at: float = 0
    refused_since: float | None = None  # since when robots.txt has given no real answer, such as a 403 or a web page
    is_tdmrep_due: bool | None = None  # it is read again after each reading of robots.txt


@dataclass(slots=True)
class PatternRecord:
    pattern: str
    stale: int  # pages in a row that gave new links and no new content
    is_trap: bool


@dataclass(slots=True)
class HostRecord:
    host: str
    site: str
    next_allowed: float = 0
    delay: float | None = None  # the steady pause between requests, as last worked out
    failures: int = 0  # in a row
    last_error: str | None = None
    origins: list[OriginRecord] = field(default_factory=list)
    partners: list[str] = field(default_factory=list)  # sites that its robots.txt or its rendered pages lead to
    patterns: list[PatternRecord] = field(default_factory=list)
    fingerprints: list[Hash] = field(default_factory=list)  # the trap signatures of its last few pages
    feeds: int = 0
    sick: str | None = None  # why some of its pages' new versions were held back
    notices: list[str] = field(default_factory=list)  # hashes of the texts that it has shown in place of pages
    refusals: int = 0  # requests for pages in a row that got a 401, a 403 or a challenge
    probe_url: str | None = None  # a page that has worked
    is_blocking: bool = False  # that page is refused too
    filter_sets: list[Hash] = field(default_factory=list)  # of its URLs, if it has the same filters in several orders


@dataclass(slots=True)
class StoredBody:
    """The fields of a visit that a re-extraction needs."""

    warc_filename: str
    warc_record_offset: int
    warc_record_length: int
    began: float
    content_type: str | None
    format: str
    charset: str | None
    fingerprint: Hash | None
    opt_outs: list[str]


_VERSION = Column("version", int, "The change to the state that wrote this row.")
_HOST_KEY = Column("host_key", Hash, "The key of the host.")
_URL_KEY = ("host_key", "url_key")
_URL = (_HOST_KEY, Column("url_key", Hash, "The key of the URL."), _VERSION, Column("url", str, "The URL."))

URLS = Table(
    "urls",
    "Every URL that the crawl has seen.",
    _URL_KEY,
    (
        *_URL,
        Column("kind", str, "A `UrlKind`."),
        Column("seed", str, "The seed that it belongs to."),
        Column("depth", int, "Links from that seed."),
        Column("hops", int, "Redirects and nested sitemaps since the last link."),
        Column("found", int, "Rises in the order of discovery."),
        Column("state", str, "A `UrlState`."),
        Column("reason", str, "What put it in that state."),
        Column("held", str, "Its skip reason, whatever its state: usually a setting's name."),
        Column("tries", int, "Failures in a row."),
        Column("asked", bool, "Whether it has ever been asked for."),
        Column("visited_at", float, "When a slice last dealt with it."),
        Column("not_before", float, "When it may next be tried."),
        Column("missing_since", float, "Since when its requests have given no page. Null if the last one did."),
        Column("is_relinked", bool, "Whether a link or a listing has named it since it last gave no page."),
        Column("inlinks", int, "Pages seen to link to it while it waited."),
        Column("cash", float, "The importance that those pages have passed to it."),
        Column("promise", float, "How likely it is to be on the crawl's topic, by its best link."),
        Column("detours", int, "Irrelevant pages in a row on the best way to it."),
    ),
)

HISTORY = Table(
    "history",
    "What was last found at each URL that has been read.",
    _URL_KEY,
    (
        *_URL,
        Column("etag", str, "For If-None-Match."),
        Column("last_modified", str, "For If-Modified-Since."),
        Column("body_hash", str, "Of the last body read."),
        Column("links_hash", str, "Of its links."),
        Column("links_partition", str, "Where in the crawl's `links` they are."),
        Column("missing", bool, "Whether the last answer was a 404."),
        Column("redirects", int, "Visits in a row at which a live page redirected."),
        Column("redirected_at", float, "When the first of those was."),
        Column("redirect_key", Hash, "The key of where the last one led, without any way back in its query."),
        Column("redirects_to_login", bool, "Whether that looks like a login."),
        Column("changes", int, "How many visits have found it changed."),
        Column("observed_at", float, "When it was last seen as it is: not in an outage, and not held back."),
        Column("led_at", float, "When a revisit last found a new URL in it."),
        Column("evidence", list[Float32], "The log-likelihood of its visits at each of `rates.RATES`."),
        Column("change_rate", float, "Changes a day, by that evidence alone."),
        Column("probes", int, "Visits that came about two days after the one before."),
        Column("lastmod_hits", float, "Changes that its lastmod foretold. Older ones count for less."),
        Column("lastmod_errors", float, "Likewise, visits that showed its lastmod to be wrong."),
        Column("body", StoredBody, "The last body of a live page that was not held back."),
        Column("held_body", StoredBody, "A later one that was. In older rows, that is in `body`."),
        Column("rendering", str, "A `RenderSummary` as JSON, if its last accepted body was rendered."),
        Column("live", bool, "Whether it has a current document. The columns below describe that."),
        Column("partition", str, "Where in the crawl's `documents` it is, such as `date=2026-01-31/batch=7`."),
        Column("content_hash", str, "Changes when the page counts as changed."),
        Column("content_digest", str, "Without text, it shows the changes that `content_hash` is blind to."),
        Column("metadata_hash", str, "Of what the reason `metadata` covers. Null in older rows."),
        Column("details_hash", Hash, "Of its exact text, markdown, chunks and `modified_at`. Null in older rows."),
        Column("data_hash", str, "Of what the reason `data` covers. Null if it has none."),
        Column("filled_fields", list[str], "The fields that most of its records have, unless they are optional."),
        Column("emptied_fields", list[str], "Those that it once had, and that its last reading lacked."),
        Column("emptied_at", float, "When it last lost one."),
        Column("recipe", str, "How its last body was read: by which release and settings. Null in older rows."),
        Column("markdown_parts", list[Hash], "The hashes of its markdown's parts."),
        Column("unconfirmed_parts", list[Hash], "Those of the last reading, if they differ."),
        Column("text_hash", str, "As in `documents`."),
        Column("signature", list[Hash], "The text's MinHash bands."),
        Column("word_count", int, "As in `documents`."),
        Column("opt_outs", list[str], "As in `documents`."),
        Column("frames", list[str], "For a frameset, every frame within it."),
        Column("stored_at", float, "When this content was first fetched here. The earliest page is the original."),
        Column("duplicate_of", str, "As in `documents`."),
        Column("duplicate_kind", str, "As in `documents`."),
    ),
)

HOSTS = Table(
    "hosts",
    "Every host that has had a URL to fetch.",
    ("host_key",),
    (
        _HOST_KEY,
        _VERSION,
        *(Column(name, each.type, "See `HostRecord`.") for name, each in stored_fields(HostRecord).items()),
    ),
)

SCOPE_ROOTS = Table(
    "anchors",
    "Scope roots: the URLs that seeds have redirected to. Each extends the scope as a seed does.",
    _URL_KEY,
    (*_URL, Column("seed", str, "The seed that led here.")),
)

LASTMODS = Table(
    "lastmods",
    "When sitemaps and feeds say that pages changed. A page that its listing has dropped has nulls.",
    _URL_KEY,
    (
        *_URL,
        Column("listing_key", Hash, "The key of the sitemap or feed."),
        Column("lastmod", float, "As given."),
        Column("modified_at", float, "The latest time that it can mean."),
        Column("dated_at", float, "When it was first given."),
        Column("moves", float, "How many lastmods the page has had. Older ones count for less."),
        Column("quiet", float, "Likewise, the seconds up to `dated_at` in which it is known not to have changed."),
    ),
)

ASSETS = Table(
    "assets",
    "With `fetch.assets`, every image, style sheet, script and font that a stored page has named.",
    _URL_KEY,
    (
        *_URL,
        Column("page_url", str, "The page that named it first."),
        *map(URLS.column, ("seed", "depth")),
        Column("hops", int, "Style sheets and redirects between that page and it."),
        *map(URLS.column, ("found", "state", "reason", "held", "tries", "asked", "visited_at", "not_before")),
        *map(HISTORY.column, ("etag", "last_modified", "body_hash")),
        Column("stored_at", float, "When its last WARC record was fetched."),
        Column("needs", list[Hash], "The keys of the assets that it names, or of its redirect's target."),
    ),
)

PAGE_ASSETS = Table(
    "page_assets",
    "The assets that each page names itself.",
    _URL_KEY,
    (
        *_URL,
        Column("digest", str, "Of the last body that was read for its assets."),
        Column("assets", list[Hash], "The keys of those."),
        Column("version_assets", list[Hash], "Likewise for its current version's body, which may be an earlier one."),
    ),
)

# No deltas: each revisit replaces it whole.
REVISITS = Table(
    "revisits",
    "The URLs that have been queued for a revisit.",
    _URL_KEY,
    (
        *_URL[:2],
        Column("if_before", float, "The URL is due until it has been visited after this time."),
        Column("worth", float, "The higher goes first."),
    ),
)

# Likewise replaced whole, each time PageRank is computed.
_PAGERANK = Column("pagerank", float, "Scaled so that the crawl's mean is 1.")
PAGE_RANKS = Table("page_ranks", "Every page of the link graph.", _URL_KEY, (*_URL[:2], _URL[3], _PAGERANK))
HOST_RANKS = Table("host_ranks", "Their hosts.", ("host",), (Column("host", str, "The host name."), _PAGERANK))

STATE = {table.name: table for table in (URLS, HISTORY, HOSTS, SCOPE_ROOTS, LASTMODS, ASSETS, PAGE_ASSETS)}
