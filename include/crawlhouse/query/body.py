"""Reads a version's raw body back from its WARC file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged
from crawlhouse.query.versions import PageVersions, purged_error
from crawlhouse.web.warc import load_record, read_page, read_record


def current_body(page: PageVersions, *, rendered: bool = False) -> bytes:
    if (last := page.events[0]).change == "removed":
        raise UserError(
            f"{page.url} was removed in batch {last.batch} ({last.reason}). "
            f"For its last version, add --crawl {page.crawl.name} --as-of {page.events[1].batch}."
        )
    return read_body(page.crawl, page.row(last), rendered=rendered)


def read_body(crawl: Crawl, row: Mapping[str, Any], *, rendered: bool = False) -> bytes:
    """The body of a row of `documents`, as the server sent it but for its content encoding, or else its DOM."""
    url, key = row["url"], row["warc_filename"]
    if rendered and not row.get("rendered"):
        raise UserError(f"The version of {url} in batch {row['batch']} was not rendered, so it has no DOM.")
    if key is None:
        raise UserError(f"No body was kept for the version of {url} in batch {row['batch']}.")
    record = crawl.store.get_range(key, row["warc_record_offset"], row["warc_record_length"])
    if record is not None:
        try:
            return (read_page if rendered else read_record)(record).body
        except ValueError as error:
            if not _is_blank(record):
                raise CrawlhouseError(f"The body of {url} in {crawl.store.address(key)} is damaged: {error}") from None
    if url in Purged(crawl.log.read().purges):
        raise purged_error(crawl, url)
    if record is None and crawl.store.get(f"{crawl.folder}/expired.json") is None:
        raise CrawlhouseError(f"The body of {url} is lost: {crawl.store.address(key)} is not there.")
    raise UserError(
        f"The body of {url} in batch {row['batch']} has expired (retention.raw_bodies). Its text is still stored."
    )


def _is_blank(record: bytes) -> bool:
    """Expiry and purges leave a metadata record in a body's place."""
    try:
        return bool(load_record(record).rec_type == "metadata")
    except ValueError:
        return False
