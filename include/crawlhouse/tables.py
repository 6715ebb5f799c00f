"""The published tables, each declared once. The writer, the quality checks and docs/tables.md all work from these.

Columns are only ever added. Types are Python's, and Arrow is imported only when a schema is asked for, so that a
parser process can fill a row without loading it.
"""

from __future__ import annotations

import dataclasses
import datetime
import types
import typing
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any

if TYPE_CHECKING:
    import pyarrow as pa

Hash = Annotated[int, "uint64"]
Float32 = Annotated[float, "float32"]
Timestamp = Annotated[float, "timestamp"]  # seconds since the epoch in Python and in staged files; UTC when published


@dataclass(frozen=True)
class Column:
    name: str
    type: Any
    description: str
    required: bool = False
    values: tuple[str, ...] | None = None
    between: tuple[float, float | None] | None = None


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    key: tuple[str, ...]  # unique within a batch; empty if nothing is
    columns: tuple[Column, ...]

    @cached_property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        timestamp = pa.timestamp("us", tz="UTC")
        return pa.schema((c.name, timestamp if c.type == Timestamp else arrow_type(c.type)) for c in self.columns)


def arrow_type(hint: Any) -> pa.DataType:
    import pyarrow as pa

    if typing.get_origin(hint) in (list, tuple):
        return pa.list_(arrow_type(_without_none(typing.get_args(hint)[0])))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return pa.struct((name, arrow_type(inner)) for name, inner in field_types(hint).items())
    if isinstance(hint, type) and issubclass(hint, str):  # enums too
        return pa.string()
    if typing.get_origin(hint) is typing.Literal:
        return pa.string()
    return {
        int: pa.int64(),
        float: pa.float64(),
        bool: pa.bool_(),
        datetime.date: pa.date32(),
        Hash: pa.uint64(),
        Float32: pa.float32(),
        Timestamp: pa.float64(),
    }[hint]


@cache
def field_types(kind: type) -> dict[str, Any]:
    """The type of each field of a dataclass, less its `| None`."""
    hints = typing.get_type_hints(kind, include_extras=True)
    return {field.name: _without_none(hints[field.name]) for field in dataclasses.fields(kind)}


def _without_none(hint: Any) -> Any:
    return typing.get_args(hint)[0] if typing.get_origin(hint) in (typing.Union, types.UnionType) else hint


_NOT_NEGATIVE = (0, None)
_SHARE = (0, 1)

_HOST = Column("host", str, "The URL's host name, without its port.", required=True)
_SITE = Column("site", str, "The host's registered domain. An IP address is its own site.", required=True)
_FETCHED_AT = Column("fetched_at", Timestamp, "When the request began.", required=True)
_DEPTH = Column("depth", int, "Links from a seed.", required=True, between=_NOT_NEGATIVE)
_CONTENT_TYPE = Column("content_type", str, "The media type that the server gave, without its parameters.")
_PAGE_ID = Column("page_id", str, "The same for every version of the page, in every crawl.", required=True)
_WARC = (
    Column("warc_filename", str, "The WARC file with the body, relative to the lake. Null if no body was kept."),
    Column("warc_record_offset", int, "Where the body's gzip member starts in that file.", between=_NOT_NEGATIVE),
    Column("warc_record_length", int, "That member's length in bytes.", between=_NOT_NEGATIVE),
)

_SIGNALS = (
    Column("mean_word_length", float, "Letters and digits in a word. Gopher: 3 to 10, for English."),
    Column(
        "symbol_word_ratio", float, "The number of `#` or of ellipses, if more, for each word. Gopher: at most 0.1."
    ),
    Column("bullet_line_share", float, "Lines that start with a bullet. Gopher: at most 0.9.", between=_SHARE),
    Column("ellipsis_line_share", float, "Lines that end with an ellipsis. Gopher: at most 0.3.", between=_SHARE),
    Column("alphabetic_word_share", float, "Words with a letter in them. Gopher: at least 0.8.", between=_SHARE),
    Column("stop_words", int, "How many of the, be, to, of, and, that, have, with occur. Gopher: 2, for English."),
    Column("duplicate_line_share", float, "Lines that repeat an earlier one. Gopher: at most 0.3.", between=_SHARE),
    Column(
        "top_2gram_share", float, "Letters in the most repeated pair of words. Gopher: at most 0.2.", between=_SHARE
    ),
    Column("top_3gram_share", float, "The same for three words. Gopher: at most 0.18.", between=_SHARE),
    Column("top_4gram_share", float, "The same for four words. Gopher: at most 0.16.", between=_SHARE),
    Column("gopher_failures", list[str], "The columns whose rule it fails, and `word_count` outside 50 to 100,000."),
    Column("top_word", str, "The commonest word of three letters or more, English function words aside."),
    Column("top_word_share", float, "Its share of the words, which keyword stuffing raises.", between=_SHARE),
    Column("link_count", int, "`<a>` links to web pages, with repeats, on the whole page. Null unless HTML."),
    Column("outside_links", int, "Those of them that lead to another site."),
    Column("outside_sites", int, "The distinct other sites that they lead to."),
    Column("anchor_word_share", float, "The share of the page's visible words that are in links.", between=_SHARE),
)

FETCHES = Table(
    "fetches",
    "One request and its outcome.",
    (),
    (
        Column("url", str, "The URL asked for, in its normal form.", required=True),
        _HOST,
        _SITE,
        Column(
            "kind", str, "What it was.", required=True, values=("page", "sitemap", "feed", "link", "robots", "tdmrep")
        ),
        _FETCHED_AT,
        Column("outcome", str, "How the request ended, such as `ok`, `redirect` or `timeout`.", required=True),
        Column("status", int, "The HTTP status, if one arrived.", between=(100, 999)),
        Column("error", str, "What went wrong in fetching or reading it."),
        _CONTENT_TYPE,
        Column("bytes", int, "The response's size on the wire.", required=True, between=_NOT_NEGATIVE),
        Column("elapsed_ms", float, "From the request's start to its end.", required=True, between=_NOT_NEGATIVE),
        Column("redirect_to", str, "Where a redirect or a meta refresh points."),
        _DEPTH,
        Column("revisit", bool, "Whether the URL had been read before.", required=True),
        Column("server", str, "The `Server` header."),
        Column("left_out", str, "Why a page that was read gives no document.", values=("noindex", "opted_out", "type")),
        Column("links_changed", bool, "Whether this batch's `links` replace the URL's earlier ones.", required=True),
        *_WARC,
    ),
)

DOCUMENTS = Table(
    "documents",
    "A new or changed version of a page, under its final URL.",
    ("page_id",),
    (
        Column("id", str, "This version of the page.", required=True),
        _PAGE_ID,
        Column("url", str, "The page's URL, in its normal form.", required=True),
        _HOST,
        _SITE,
        Column("seed", str, "The seed that reached the page first.", required=True),
        Column("tags", list[str], "That seed's tags.", required=True),
        _DEPTH,
        _FETCHED_AT,
        Column("title", str, "The page's title."),
        Column("text", str, "The main content. Headings, lists, code and tables are in Markdown, and nothing else."),
        Column("description", str, "The page's own summary of itself."),
        Column("language", str, "The text's language, as an ISO 639 code."),
        Column("language_confidence", float, "How sure that is.", between=_SHARE),
        Column("published_at", Timestamp, "When the page says it was published."),
        Column("canonical", str, "The URL that the page names as its canonical one. It is only a hint."),
        _CONTENT_TYPE,
        Column("format", str, "What the body turned out to be, such as `html` or `pdf`."),
        Column("charset", str, "The encoding that it was read in."),
        Column("word_count", int, "Words in `text`.", between=_NOT_NEGATIVE),
        Column("text_hash", str, "A hash of `text` that ignores case and white space. Null without text."),
        Column("relevance", float, "How much the text dwells on `selection.topic`. Null without one.", between=_SHARE),
        Column("is_shell", bool, "Whether the page is empty until JavaScript runs."),
        Column(
            "opt_outs",
            list[str],
            "How the page opts out of AI training: `content-signal`, `noai`, `tdmrep`.",
            required=True,
        ),
        Column("duplicate_of", str, "The URL of the original, if this is a copy."),
        Column("duplicate_kind", str, "How close a copy.", values=("exact", "near")),
        Column("extractor", str, "What read the body, and its version.", required=True),
        Column("extract_error", str, "Why the body could not be read."),
        *_WARC,
        *_SIGNALS,
        Column(
            "markup_faults", list[str], "What is [wrong with its HTML](report.md#markup-faults), such as `no_title`."
        ),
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
        _FETCHED_AT,
    ),
)

CHANGES = Table(
    "changes",
    "An event for incremental readers. A batch has at most one for a page.",
    ("page_id",),
    (
        _PAGE_ID,
        Column("url", str, "The page's URL.", required=True),
        Column("change", str, "What happened.", required=True, values=("added", "changed", "removed")),
        Column("reason", str, "Why, such as `new`, `text`, `promoted` or `gone`.", required=True),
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


COUNTS = (
    Column("requests", int, "Rows in `fetches`."),
    Column("errors", int, "Requests for pages that failed or had a status of 400 or more."),
    Column("bytes", int, "Bytes received."),
    Column("hosts", int, "Hosts asked."),
    Column("documents", int, "Rows in `documents`."),
    Column("duplicates", int, "Those of them that are copies."),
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
        Column("kind", str, "What the batch did.", values=("crawl", "reextract", "purge")),
        Column("opened_at", Timestamp, "When it was planned."),
        Column("committed_at", Timestamp, "When it became part of the lake."),
        Column("owner", str, "The run that finished it."),
        Column("shards", int, "How many shards it had."),
        *COUNTS,
        Column("tasks", list[_Task], "Each task's time, CPU and memory, and the machine that it ran on."),
        Column("checks", list[_Check], "The result of each quality check."),
        Column("settings", str, "The crawl's definition as JSON, without its seeds."),
        Column("crawlhouse_version", str, "The release that wrote it."),
    ),
)

PARTITION_KEYS = Table(
    "partition_keys",
    "Every table has these columns too. They are in its files' paths, and not in the files.",
    (),
    (
        Column("crawl", str, "The crawl's name."),
        Column("date", datetime.date, "The UTC day on which the batch opened."),
        Column("batch", int, "The batch's number within its crawl."),
    ),
)

# In the order of publishing.
PUBLISHED = {table.name: table for table in (FETCHES, DOCUMENTS, LINKS, CHANGES, BATCHES)}
