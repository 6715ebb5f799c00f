"""docs/tables.md, from the tables' declarations and the views themselves."""

import tempfile
from collections.abc import Iterator

from crawlhouse.cli.reference.markdown import listed, table
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import open_views
from crawlhouse.system.columns import Column
from crawlhouse.tables import PARTITION_KEYS, PUBLISHED

_HEADER = ("Column", "Type", "Meaning")
_SELECTIONS = {
    "pages": "The current version of every live page. It has the columns of `documents`.",
    "corpus": "`pages` without the duplicates.",
    "records_<name>": "The `records` of one name: `url`, a typed column for each field, and then `page_id`, `position` "
    "and `crawl` unless a field has that name.",
    "current_links": "The links that each page, sitemap and feed had when last read. It has the columns of `links`.",
    "page_ranks": "Each page's `url` and [`pagerank`](selection.md#pagerank), as of the last maintenance.",
    "host_ranks": "Each `host` and its `pagerank`, likewise.",
}
_OF_A_PAGE = {"page_id": "As in `documents`.", "url": "The page's URL.", "crawl": "The crawl's name."}
_OF_A_RECORD = {
    **_OF_A_PAGE,
    "name": "Its name in `extract.records`.",
    "position": "Its place among the page's records of that name, from 0.",
    "fields": "A JSON object.",
}
_STATE_NOTE = "It comes from the crawl's state, and not from the tables."
_VIEWS = {
    "chunks": "The [chunks](chunks.md) of every live page.",
    "records": "The [records](records.md) of every live page.",
    "record_history": "The records of every version of every page.",
    "urls": f"Every known URL, with what became of it. {_STATE_NOTE}",
    "assets": f"With `fetch.assets`, every known [asset](assets.md), with what became of it. {_STATE_NOTE}",
    "hosts": f"Every known host, with its status and counts. {_STATE_NOTE}",
    "freshness": f"Every host with live pages, and how [up to date](revisits.md) they are. {_STATE_NOTE}",
}
_VIEW_COLUMNS = {
    "chunks": {
        **_OF_A_PAGE,
        "chunk_id": "It stays the same while the chunk's page, headings and text do.",
        "position": "Its place in the page, from 0.",
        "headings": "The headings that it stands under, outermost first.",
        "anchor": "The nearest heading's id in the page, if it has one.",
        "text": "A piece of the page's `text`.",
    },
    "records": _OF_A_RECORD,
    "record_history": {**_OF_A_RECORD, "batch": "The version's batch.", "fetched_at": "When it was fetched."},
    "urls": {
        "crawl": "The crawl's name.",
        "url": "The URL, in its normal form.",
        "host": "Its host name, without its port.",
        "kind": "What it is taken for: `page`, `sitemap`, `feed`, or an outside `link` to check.",
        "state": "`queued`, `fetched`, `failed`, `blocked` by the site or the address guard, `skipped` by the scope, "
        "or `capped` by a limit.",
        "reason": "Why, naming the setting or the rule that stopped it.",
        "seed": "The seed that reached it first.",
        "depth": "Links from a seed.",
        "tries": "Failed requests in a row.",
        "visited_at": "When it was last asked for.",
        "not_before": "The earliest time for its next try.",
    },
    "assets": {
        "crawl": "The crawl's name.",
        "url": "The URL, in its normal form.",
        "host": "Its host name, without its port.",
        "state": "`stored`, `redirected`, or as in `urls`: `queued`, `failed`, `blocked`, `skipped` or `capped`.",
        "reason": "Why, naming the setting or the rule that stopped it.",
        "page_url": "The page that named it first, itself or through a style sheet.",
        "tries": "Failed requests in a row.",
        "visited_at": "When it was last asked for.",
        "stored_at": "When its last body or redirect was stored. A later failure leaves that in place.",
        "not_before": "The earliest time for its next try.",
    },
    "hosts": {
        "crawl": "The crawl's name.",
        "host": "The host name, without its port.",
        "site": "Its registered domain.",
        "status": "`paused`, `waiting` with URLs or assets queued, `capped`, `blocked`, `failed` or `exhausted`.",
        "reason": "The last error, the other crawl, the limit or the ban behind that status.",
        "pages": "Its live pages.",
        "fetched": "Its page URLs that were fetched.",
        "failed": "Its page URLs that were given up on.",
        "blocked": "Its page URLs that may not be fetched.",
        "queued": "Its URLs and assets that wait for a batch.",
        "capped": "Its URLs and assets that are over a limit.",
        "skipped": "Its URLs and assets that are out of scope or cut off.",
        "delay": "The wait between its requests, in seconds.",
        "next_allowed": "The earliest time for its next request.",
        "failing": "Whether its last request, or that for its robots.txt, failed.",
        "failures": "Failed requests in a row.",
        "last_error": "What went wrong last.",
        "sick": "Why its new pages are [held back](lake.md#sick-hosts). Null if they are not.",
        "traps": "The URL patterns that were cut off as spider traps.",
        "robots": "The robots.txt rules for each of its origins.",
        "commonest_error": "How most of its pages that fail have failed, such as `client_error (403)`.",
        "in_trouble": "Whether it is failing, sick or blocked, or its pages give nothing but errors.",
        "waits_for": "Another crawl that [has its turn](politeness.md#several-crawls) at the host now, or null.",
    },
    "freshness": {
        "crawl": "The crawl's name.",
        "host": "The host name, without its port.",
        "pages": "Its live pages.",
        "freshness": "The estimated share of them that have not changed since they were last read, by their visits "
        "alone. Null until the crawl has revisited a page.",
        "overdue": "Those that wait for a revisit, or were last read more than their `max_interval` ago.",
        "days_between_changes": "The geometric mean for those that have been revisited.",
        "oldest_visit": "When the one that has gone longest unread was read.",
    },
}


def tables_page() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as empty, open_views(Lake(empty)) as views:
        types = {
            name: dict(row[:2] for row in views.db.sql(f"DESCRIBE {name}").fetchall()) for name in [*PUBLISHED, *_VIEWS]
        }
    yield "# Tables and views"
    yield "[The lake](lake.md) says where the files are, and what is guaranteed. Types are DuckDB's. Times are UTC."
    yield PARTITION_KEYS.description
    yield table(
        _HEADER, ((f"`{c.name}`", _short(types["batches"][c.name]), _meaning(c)) for c in PARTITION_KEYS.columns)
    )
    for name, declared in PUBLISHED.items():
        yield f"## `{name}`"
        key = f" Within a batch, `{', '.join(declared.key)}` is unique." if declared.key else ""
        yield declared.description + key
        yield table(_HEADER, ((f"`{c.name}`", _short(types[name][c.name]), _meaning(c)) for c in declared.columns))
    yield "## Views of the tables"
    yield table(("View", "Rows"), ((f"`{name}`", text) for name, text in _SELECTIONS.items()))
    for name, text in _VIEWS.items():
        meanings = _VIEW_COLUMNS[name]
        if missing := types[name].keys() - meanings.keys():
            raise LookupError(f"Describe the columns {sorted(missing)} of the view {name} in {__file__}.")
        yield f"## `{name}`"
        yield text
        yield table(_HEADER, ((f"`{column}`", _short(kind), meanings[column]) for column, kind in types[name].items()))


def _short(kind: str) -> str:
    return f"`{kind.replace('TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ')}`"


def _meaning(column: Column) -> str:
    values = f" {listed(column.values)}" if column.values else ""
    return column.description + values + (" Never null." if column.required else "")
