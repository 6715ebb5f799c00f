"""The published tables, each declared once. The writer, the quality checks and docs/tables.md all work from these.

Columns are only ever added. To add one to `documents`, declare it in `DocumentRow` after the last `column(...)`,
and set it in parsing/.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, datetime

from crawlhouse.system.columns import UNSTORED, Column, Hash, Table, column, columns_of

_NOT_NEGATIVE = (0, None)
_SHARE = (0, 1)


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a page's text. It keeps its id while its page, its headings and its text stay the same."""

    chunk_id: str
    position: int  # within the page, from 0
    headings: list[str]  # outermost first
    anchor: str | None  # the nearest heading's id in the page
    text: str


@dataclass(frozen=True, slots=True)
class StoredRecord:
    name: str  # its key in `extract.records`
    position: int  # among the page's records of that name, from 0
    fields: str  # a JSON object


@dataclass(slots=True)
class FieldCount:
    """How many of a page's records have a field. The count with no field is that of the records themselves."""

    name: str
    field: str | None
    type: str | None = None
    filled: int = 0
    invalid: int = 0  # it had a value, and that was not of its type
    rule: str | None = None  # on the count of records: a hash of the rule, and of its function's file


@dataclass(frozen=True, slots=True)
class RefusedRequest:
    """A request that a rendered page made, and that was not sent or did not succeed."""

    url: str
    reason: str


def common_field_type(one: str | None, other: str | None) -> str | None:
    """The type of a column that holds the values of both. Any value can be shown as text."""
    if one is None or other is None or one == other:
        return one or other
    return {("integer", "number"): "number", ("integer[]", "number[]"): "number[]"}.get(
        (min(one, other), max(one, other)), "text"
    )


@dataclass(slots=True, kw_only=True)
class DocumentRow:
    """A row of `documents`, from the parser that starts it to the staged file that `merge` reads.

    The columns that are `from_merge` stay None here: sql/stages/merge/tables.sql fills them in from the visit.
    """

    id: str | None = column("This version of the page.", required=True, from_merge=True)
    page_id: str | None = column(
        "The same for every version of the page, in every crawl.", required=True, from_merge=True
    )
    url: str = column("The page's URL, in its normal form.", required=True, default="")
    host: str | None = column("The URL's host name, without its port.", required=True, from_merge=True)
    site: str | None = column(
        "The host's registered domain. An IP address is its own site.", required=True, from_merge=True
    )
    seed: str | None = column("The seed that reached the page first.", required=True, from_merge=True)
    tags: list[str] | None = column("That seed's tags.", required=True, from_merge=True)
    depth: int | None = column("Links from a seed.", required=True, between=_NOT_NEGATIVE, from_merge=True)
    fetched_at: datetime | None = column("When the request began.", required=True, from_merge=True)
    title: str | None = column("The page's title.")
    text: str | None = column("The main content. Headings, lists, code and tables are in Markdown, and nothing else.")
    description: str | None = column("The page's own summary of itself.")
    language: str | None = column("The text's language, as an ISO 639 code.")
    language_confidence: float | None = column("How sure that is.", between=_SHARE)
    published_at: datetime | None = column("When the page says it was published.")
    canonical: str | None = column("The URL that the page names as its canonical one. It is only a hint.")
    content_type: str | None = column("The media type that the server gave, without its parameters.", from_merge=True)
    format: str | None = column("What the body turned out to be, such as `html` or `pdf`.", from_merge=True)
    charset: str | None = column("The encoding that it was read in.", from_merge=True)
    word_count: int | None = column("Words in `text`.", between=_NOT_NEGATIVE)
    text_hash: str | None = column("A hash of `text` that ignores case and white space. Null without text.")
    relevance: float | None = column("How much the text dwells on `selection.topic`. Null without one.", between=_SHARE)
    is_shell: bool | None = column("Whether the page is empty until JavaScript runs.")
    opt_outs: list[str] | None = column(
        "How the page opts out of AI training: `content-signal`, `noai`, `tdmrep`.", required=True, from_merge=True
    )
    duplicate_of: str | None = column("The URL of the original, if this is a duplicate.", from_merge=True)
    duplicate_kind: str | None = column("How close a duplicate.", values=("exact", "near"), from_merge=True)
    extractor: str | None = column("[What read the body](documents.md#the-extractor), and its version.", required=True)
    extract_error: str | None = column("Why the body could not be read.")
    warc_filename: str | None = column(
        "The WARC file with the body, relative to the lake. Null if no body was kept.", from_merge=True
    )
    warc_record_offset: int | None = column("Where the body's gzip member starts in that file.", between=_NOT_NEGATIVE)
    warc_record_length: int | None = column(
        "That member's length in bytes, with the next member if that holds the rendered page.",
        between=_NOT_NEGATIVE,
        from_merge=True,
    )
    # Signals for filtering training data. Those of the text are None if it has no words.
    mean_word_length: float | None = column("Letters and digits in a word. Gopher: 3 to 10, for English.")
    symbol_word_ratio: float | None = column("The `#` signs, or the ellipses if more, per word. Gopher: at most 0.1.")
    bullet_line_share: float | None = column("Lines that start with a bullet. Gopher: at most 0.9.", between=_SHARE)
    ellipsis_line_share: float | None = column("Lines that end with an ellipsis. Gopher: at most 0.3.", between=_SHARE)
    alphabetic_word_share: float | None = column("Words with a letter in them. Gopher: at least 0.8.", between=_SHARE)
    stop_words: int | None = column("How many of the, be, to, of, and, that, have, with occur. Gopher: 2, for English.")
    duplicate_line_share: float | None = column(
        "Lines that repeat an earlier one. Gopher: at most 0.3.", between=_SHARE
    )
    top_2gram_share: float | None = column(
        "Letters in the most repeated pair of words. Gopher: at most 0.2.", between=_SHARE
    )
    top_3gram_share: float | None = column("The same for three words. Gopher: at most 0.18.", between=_SHARE)
    top_4gram_share: float | None = column("The same for four words. Gopher: at most 0.16.", between=_SHARE)
    gopher_failures: list[str] | None = column(
        "The columns whose rule it fails, and `word_count` outside 50 to 100,000."
    )
    top_word: str | None = column("The commonest word of three letters or more, English function words aside.")
    top_word_share: float | None = column("Its share of the words, which keyword stuffing raises.", between=_SHARE)
    link_count: int | None = column("`<a>` links to web pages, with repeats, on the whole page. Null unless HTML.")
    outside_links: int | None = column("Those of them that lead to another site.")
    outside_sites: int | None = column("The distinct other sites that they lead to.")
    anchor_word_share: float | None = column("The share of the page's visible words that are in links.", between=_SHARE)
    markup_faults: list[str] = column(
        "What is [wrong with its HTML](report.md#markup-faults), such as `no_title`.", default_factory=list
    )
    headline: str | None = column("The page's own title, without the site's name.")
    author: str | None = column("Who the page says wrote it. Several authors are joined by `; `.")
    modified_at: datetime | None = column("When the page says it was last changed.")
    markdown: str | None = column(
        "With `extract.markdown`: the content of `text`, with links, images, emphasis and inline code."
    )
    structured_data: str | None = column("Its [JSON-LD, microdata and OpenGraph](structured-data.md), as JSON text.")
    records: list[StoredRecord] | None = column(
        "What [`extract.records`](records.md) found in it. Null if no rule applies to it."
    )
    records_error: str | None = column("Why records of the page are missing: a function failed, or a limit was passed.")
    chunks: list[Chunk] | None = column("With `extract.chunks`: its text [in chunks](chunks.md).")
    rendered: bool = column("Whether [a browser ran the page](rendering.md).", default=False)

    # Staged for `merge`, and not published:
    signature: list[Hash] = field(default_factory=list)  # the text's MinHash bands
    recipe: str | None = (
        None  # see `parsing.document.recipe_of`; None if the parser failed, or in an older release's row
    )
    markdown_parts: list[Hash] = field(default_factory=list)  # see `parsing.document.hash_parts`
    data_hash: str | None = None  # of its records, and of the structured data that does not tick
    field_counts: list[FieldCount] = field(default_factory=list)
    # Its record fields, as `products.price`, without those that are optional:
    filled_fields: list[str] = field(default_factory=list)  # in at least half of its records
    present_fields: list[str] = field(default_factory=list)  # in at least an eighth, below which one counts as gone
    listed_names: list[str] = field(default_factory=list)  # the names of which it has three records or more
    frames: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)  # the links of a format that is too slow to open while fetching
    anchors: list[str] = field(default_factory=list)
    link_kinds: list[str] = field(default_factory=list)
    may_succeed_later: bool = False  # its parser timed out or was killed, as on a busy machine
    depends_on_url: bool = field(default=False, metadata=UNSTORED)  # its metadata might differ at another
    # Whether the same bytes at another URL of the host would give the same row:
    is_portable: bool = field(default=False, metadata=UNSTORED)


DOCUMENTS = Table(
    "documents", "A new or changed version of a page, under its final URL.", ("page_id",), columns_of(DocumentRow)
)

FETCHES = Table(
    "fetches",
    "One request and its outcome.",
    (),
    (
        Column("url", str, "The URL asked for, in its normal form.", required=True),
        DOCUMENTS.column("host"),
        DOCUMENTS.column("site"),
        Column(
            "kind",
            str,
            "What it was.",
            required=True,
            values=("page", "sitemap", "feed", "link", "robots", "tdmrep", "probe", "asset"),
        ),
        DOCUMENTS.column("fetched_at"),
        Column("outcome", str, "How the request ended, such as `ok`, `redirect` or `timeout`.", required=True),
        Column("status", int, "The HTTP status, if one arrived.", between=(100, 999)),
        Column("error", str, "What went wrong in fetching or reading it."),
        DOCUMENTS.column("content_type"),
        Column("bytes", int, "The response's size on the wire.", required=True, between=_NOT_NEGATIVE),
        Column("elapsed_ms", float, "From the request's start to its end.", required=True, between=_NOT_NEGATIVE),
        Column("redirect_to", str, "Where a redirect or a meta refresh points."),
        DOCUMENTS.column("depth"),
        Column("revisit", bool, "Whether the URL had been read before.", required=True),
        Column("server", str, "The `Server` header."),
        Column("left_out", str, "Why a page that was read gives no document.", values=("noindex", "opted_out", "type")),
        Column("links_changed", bool, "Whether this batch's `links` replace the URL's earlier ones.", required=True),
        DOCUMENTS.column("warc_filename"),
        DOCUMENTS.column("warc_record_offset"),
        DOCUMENTS.column("warc_record_length"),
        Column("method", str, "`POST` for such a request of a rendered page, or else null."),
        Column("page_url", str, "For an `asset`: the page that asked for it, or named it first."),
        Column("rendered", bool, "Whether a browser tried the page, with or without success."),
        Column("refused_requests", list[RefusedRequest], "What the rendered page asked for in vain, and why."),
    ),
)

LINKS = Table(
    "links",
    "A link, in scope or not. A page's links are written again only when they change.",
    ("source", "target"),
    (
        Column("source", str, "The page, sitemap or feed that holds the link.", required=True),
        Column("target", str, "Where it points, in the normal form.", required=True),
        Column("anchor", str, "The link's text."),
        Column("kind", str, "Where it was found, such as `anchor`, `frame` or `canonical`.", required=True),
        Column("nofollow", bool, "Whether the link or its page asks crawlers not to follow it.", required=True),
        DOCUMENTS.column("fetched_at"),
    ),
)

CHANGES = Table(
    "changes",
    "An event for incremental readers. A batch has at most one for a page.",
    ("page_id",),
    (
        DOCUMENTS.column("page_id"),
        Column("url", str, "The page's URL.", required=True),
        Column("change", str, "What happened.", required=True, values=("added", "changed", "removed")),
        Column("reason", str, "Why, such as `new`, `text`, `data`, `promoted` or `gone`.", required=True),
        Column("document_id", str, "The `documents.id` of the new version. Null for a removal."),
    ),
)


@dataclass(frozen=True)
class _Task:
    stage: str
    shard: int
    machine: str
    processor: str
    cores: int
    memory_bytes: int
    seconds: float
    cpu_seconds: float
    peak_memory_bytes: int


@dataclass(frozen=True)
class _Check:
    table: str
    check: str
    severity: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class _FillRate:
    name: str
    field: str
    type: str
    pages: int
    records: int
    filled: int
    invalid: int
    emptied: int
    rate: float
    rule: str


COUNTS = (
    Column("requests", int, "Rows in `fetches`."),
    Column("errors", int, "Requests for pages that failed or had a status of 400 or more."),
    Column("bytes", int, "Bytes received."),
    Column("hosts", int, "Hosts asked."),
    Column("documents", int, "Rows in `documents`."),
    Column("duplicates", int, "Those of them that are duplicates."),
    Column("links", int, "Rows in `links`."),
    Column("added", int, "Pages added."),
    Column("changed", int, "Pages changed."),
    Column("removed", int, "Pages removed."),
    Column("discovered", int, "URLs seen for the first time, in scope or not."),
)

BATCHES = Table(
    "batches",
    "A batch's counts, timings, settings and workers' hardware. Published last, so it is the watermark.",
    (),
    (
        Column("kind", str, "What the batch did.", values=("crawl", "reextract", "purge", "import")),
        Column("opened_at", datetime, "When it was planned."),
        Column("committed_at", datetime, "When it became part of the lake."),
        Column("owner", str, "The run that finished it."),
        Column("shards", int, "How many shards it had."),
        *COUNTS,
        Column("tasks", list[_Task], "Each task's time, CPU and memory, and the machine that it ran on."),
        Column("checks", list[_Check], "The result of each quality check."),
        Column("settings", str, "The crawl's definition as JSON, without its seeds."),
        Column("crawlhouse_version", str, "The release that wrote it."),
        Column("fill_rates", list[_FillRate], "How often each record field [was filled](records.md#fill-rates)."),
        Column("asset_requests", int, "Those of its requests that were made for `fetch.assets`."),
    ),
)

PARTITION_KEYS = Table(
    "partition_keys",
    "Every table has these columns too. They are in its files' paths, and not in the files.",
    (),
    (
        Column("crawl", str, "The crawl's name."),
        Column("date", date, "The UTC day on which the batch opened."),
        Column("batch", int, "The batch's number within its crawl."),
    ),
)

# In the order of publishing.
PUBLISHED = {table.name: table for table in (FETCHES, DOCUMENTS, LINKS, CHANGES, BATCHES)}
