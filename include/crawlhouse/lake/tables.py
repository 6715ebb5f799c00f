"""The published tables. Columns are only ever added."""

from __future__ import annotations

import pyarrow as pa

from crawlhouse.lake.schema import FLAG, REAL, TEXT, TEXTS, TIME, WHOLE, Column, Table

_NOT_NEGATIVE = (0, None)
_SHARE = (0, 1)

_HOST = Column("host", TEXT, "The URL's host name, without its port.", required=True)
_SITE = Column("site", TEXT, "The host's registered domain. An IP address is its own site.", required=True)
_FETCHED_AT = Column("fetched_at", TIME, "When the request began.", required=True)
_DEPTH = Column("depth", WHOLE, "Links from a seed.", required=True, between=_NOT_NEGATIVE)
_CONTENT_TYPE = Column("content_type", TEXT, "The media type that the server gave, without its parameters.")
_PAGE_ID = Column("page_id", TEXT, "The same for every version of the page, in every crawl.", required=True)
_WARC = (
    Column("warc_filename", TEXT, "The WARC file with the body, relative to the lake. Null if no body was kept."),
    Column("warc_record_offset", WHOLE, "Where the body's gzip member starts in that file.", between=_NOT_NEGATIVE),
    Column("warc_record_length", WHOLE, "That member's length in bytes.", between=_NOT_NEGATIVE),
)

_SIGNALS = (
    Column("mean_word_length", REAL, "Letters and digits in a word. Gopher: 3 to 10, for English."),
    Column("symbol_word_ratio", REAL, "The number of `#` or of ellipses, if more, for each word. Gopher: at most 0.1."),
    Column("bullet_line_share", REAL, "Lines that start with a bullet. Gopher: at most 0.9.", between=_SHARE),
    Column("ellipsis_line_share", REAL, "Lines that end with an ellipsis. Gopher: at most 0.3.", between=_SHARE),
    Column("alphabetic_word_share", REAL, "Words with a letter in them. Gopher: at least 0.8.", between=_SHARE),
    Column("stop_words", WHOLE, "How many of the, be, to, of, and, that, have, with occur. Gopher: 2, for English."),
    Column("duplicate_line_share", REAL, "Lines that repeat an earlier one. Gopher: at most 0.3.", between=_SHARE),
    Column("top_2gram_share", REAL, "Letters in the most repeated pair of words. Gopher: at most 0.2.", between=_SHARE),
    Column("top_3gram_share", REAL, "The same for three words. Gopher: at most 0.18.", between=_SHARE),
    Column("top_4gram_share", REAL, "The same for four words. Gopher: at most 0.16.", between=_SHARE),
    Column("gopher_failures", TEXTS, "The columns whose rule it fails, and `word_count` outside 50 to 100,000."),
    Column("top_word", TEXT, "The commonest word of three letters or more, English function words aside."),
    Column("top_word_share", REAL, "Its share of the words, which keyword stuffing raises.", between=_SHARE),
    Column("link_count", WHOLE, "`<a>` links to web pages, with repeats, on the whole page. Null unless HTML."),
    Column("outside_links", WHOLE, "Those of them that lead to another site."),
    Column("outside_sites", WHOLE, "The distinct other sites that they lead to."),
    Column("anchor_word_share", REAL, "The share of the page's visible words that are in links.", between=_SHARE),
)

FETCHES = Table(
    "fetches",
    "One request and its outcome.",
    (),
    (
        Column("url", TEXT, "The URL asked for, in its normal form.", required=True),
        _HOST,
        _SITE,
        Column(
            "kind", TEXT, "What it was.", required=True, values=("page", "sitemap", "feed", "link", "robots", "tdmrep")
        ),
        _FETCHED_AT,
        Column("outcome", TEXT, "How the request ended, such as `ok`, `redirect` or `timeout`.", required=True),
        Column("status", WHOLE, "The HTTP status, if one arrived.", between=(100, 999)),
        Column("error", TEXT, "What went wrong in fetching or reading it."),
        _CONTENT_TYPE,
        Column("bytes", WHOLE, "The response's size on the wire.", required=True, between=_NOT_NEGATIVE),
        Column("elapsed_ms", REAL, "From the request's start to its end.", required=True, between=_NOT_NEGATIVE),
        Column("redirect_to", TEXT, "Where a redirect or a meta refresh points."),
        _DEPTH,
        Column("revisit", FLAG, "Whether the URL had been read before.", required=True),
        Column("server", TEXT, "The `Server` header."),
        Column(
            "left_out", TEXT, "Why a page that was read gives no document.", values=("noindex", "opted_out", "type")
        ),
        Column("links_changed", FLAG, "Whether this batch's `links` replace the URL's earlier ones.", required=True),
        *_WARC,
    ),
)

DOCUMENTS = Table(
    "documents",
    "A new or changed version of a page, under its final URL.",
    ("page_id",),
    (
        Column("id", TEXT, "This version of the page.", required=True),
        _PAGE_ID,
        Column("url", TEXT, "The page's URL, in its normal form.", required=True),
        _HOST,
        _SITE,
        Column("seed", TEXT, "The seed that reached the page first.", required=True),
        Column("tags", TEXTS, "That seed's tags.", required=True),
        _DEPTH,
        _FETCHED_AT,
        Column("title", TEXT, "The page's title."),
        Column("text", TEXT, "The main content. Headings, lists, code and tables are in Markdown, and nothing else."),
        Column("description", TEXT, "The page's own summary of itself."),
        Column("language", TEXT, "The text's language, as an ISO 639 code."),
        Column("language_confidence", REAL, "How sure that is.", between=_SHARE),
        Column("published_at", TIME, "When the page says it was published."),
        Column("canonical", TEXT, "The URL that the page names as its canonical one. It is only a hint."),
        _CONTENT_TYPE,
        Column("format", TEXT, "What the body turned out to be, such as `html` or `pdf`."),
        Column("charset", TEXT, "The encoding that it was read in."),
        Column("word_count", WHOLE, "Words in `text`.", between=_NOT_NEGATIVE),
        Column("text_hash", TEXT, "A hash of `text` that ignores case and white space. Null without text."),
        Column("relevance", REAL, "How much the text dwells on `selection.topic`. Null without one.", between=_SHARE),
        Column("is_shell", FLAG, "Whether the page is empty until JavaScript runs."),
        Column(
            "opt_outs",
            TEXTS,
            "How the page opts out of AI training: `content-signal`, `noai`, `tdmrep`.",
            required=True,
        ),
        Column("duplicate_of", TEXT, "The URL of the original, if this is a copy."),
        Column("duplicate_kind", TEXT, "How close a copy.", values=("exact", "near")),
        Column("extractor", TEXT, "What read the body, and its version.", required=True),
        Column("extract_error", TEXT, "Why the body could not be read."),
        *_WARC,
        *_SIGNALS,
        Column("markup_faults", TEXTS, "What is [wrong with its HTML](report.md#markup-faults), such as `no_title`."),
    ),
)

LINKS = Table(
    "links",
    "A link, in scope or not. A page's links are written again only when they change.",
    ("source", "target"),
    (
        Column("source", TEXT, "The page, sitemap or feed that holds the link.", required=True),
        Column("target", TEXT, "Where it points, in the normal form.", required=True),
        Column("anchor", TEXT, "The link's text."),
        Column("kind", TEXT, "Where it was found, such as `anchor`, `frame` or `canonical`.", required=True),
        Column("nofollow", FLAG, "Whether the link or its page asks crawlers not to follow it.", required=True),
        _FETCHED_AT,
    ),
)

CHANGES = Table(
    "changes",
    "An event for incremental readers. A batch has at most one for a page.",
    ("page_id",),
    (
        _PAGE_ID,
        Column("url", TEXT, "The page's URL.", required=True),
        Column("change", TEXT, "What happened.", required=True, values=("added", "changed", "removed")),
        Column("reason", TEXT, "Why, such as `new`, `text`, `promoted` or `gone`.", required=True),
        Column("document_id", TEXT, "The `documents.id` of the new version. Null for a removal."),
    ),
)

_TASK = pa.struct(
    [
        *[("stage", TEXT), ("shard", WHOLE), ("machine", TEXT), ("processor", TEXT), ("cores", WHOLE)],
        *[("memory_bytes", WHOLE), ("seconds", REAL), ("cpu_seconds", REAL), ("peak_memory_bytes", WHOLE)],
    ]
)
_FINDING = pa.struct([("table", TEXT), ("check", TEXT), ("severity", TEXT), ("passed", FLAG), ("detail", TEXT)])

COUNTS = (
    Column("requests", WHOLE, "Rows in `fetches`."),
    Column("errors", WHOLE, "Requests for pages that failed or had a status of 400 or more."),
    Column("bytes", WHOLE, "Bytes received."),
    Column("hosts", WHOLE, "Hosts asked."),
    Column("documents", WHOLE, "Rows in `documents`."),
    Column("duplicates", WHOLE, "Those of them that are copies."),
    Column("links", WHOLE, "Rows in `links`."),
    Column("added", WHOLE, "Pages added."),
    Column("changed", WHOLE, "Pages changed."),
    Column("removed", WHOLE, "Pages removed."),
    Column("discovered", WHOLE, "URLs seen for the first time, in scope or not."),
)

BATCHES = Table(
    "batches",
    "A batch's counts, timings, settings and workers' hardware. Published last, so it is the watermark.",
    (),
    (
        Column("kind", TEXT, "What the batch did.", values=("crawl", "reextract", "purge")),
        Column("opened_at", TIME, "When it was planned."),
        Column("committed_at", TIME, "When it became part of the lake."),
        Column("owner", TEXT, "The run that finished it."),
        Column("shards", WHOLE, "How many shards it had."),
        *COUNTS,
        Column("tasks", pa.list_(_TASK), "Each task's time, CPU and memory, and the machine that it ran on."),
        Column("checks", pa.list_(_FINDING), "The result of each quality check."),
        Column("settings", TEXT, "The crawl's definition as JSON, without its seeds."),
        Column("crawlhouse_version", TEXT, "The release that wrote it."),
    ),
)

# In the order of publishing.
PUBLISHED = {table.name: table for table in (FETCHES, DOCUMENTS, LINKS, CHANGES, BATCHES)}
