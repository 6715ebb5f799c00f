"""Reads raw bodies back from their WARC files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, TypeVar

from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged
from crawlhouse.lake.stores import Store
from crawlhouse.query.versions import PageVersions, purged_error
from crawlhouse.web.warc import load_record, read_page, read_record

BYTES_IN_A_READ = 16_000_000
MAX_NAMED = 20

_Row = TypeVar("_Row")


@dataclass
class MissingBodies:
    """Those that an archive or a mirror has to do without."""

    expired: int = 0
    unreadable: int = 0
    faults: list[str] = field(default_factory=list)  # the first of the unreadable ones

    def note_unreadable(self, url: str, address: str, error: Exception) -> None:
        self.unreadable += 1
        if self.unreadable <= MAX_NAMED:
            self.faults.append(f"{url} in {address}: {error}")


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
            if not is_blank(record):
                raise CrawlhouseError(f"The body of {url} in {crawl.store.address(key)} is damaged: {error}") from None
    if url in Purged(crawl.log.read().purges):
        raise purged_error(crawl, url)
    if record is None and not has_expired_any(crawl):
        raise CrawlhouseError(f"The body of {url} is lost: {crawl.store.address(key)} is not there.")
    raise UserError(
        f"The body of {url} in batch {row['batch']} has expired (retention.raw_bodies). Its text is still stored."
    )


def stored_records(
    store: Store, rows: Iterable[_Row], place_of: Callable[[_Row], tuple[str | None, int, int]]
) -> Iterator[tuple[_Row, bytes | None]]:
    """Each row with its WARC record, or with None if it names no file or the file is gone.

    A place is a file, an offset and a length. The rows come in that order, so that one request reads many records.
    """

    def section_of(row: _Row) -> tuple[str | None, int]:
        key, offset, _ = place_of(row)
        return key, offset // BYTES_IN_A_READ if key else 0

    for (key, _), group in groupby(rows, section_of):
        if key is None:
            yield from ((row, None) for row in group)
            continue
        near = [(row, *place_of(row)[1:]) for row in group]
        start, end = near[0][1], max(offset + length for _, offset, length in near)
        span = store.get_range(key, start, end - start)
        for row, offset, length in near:
            yield row, None if span is None else span[offset - start : offset - start + length]


def has_expired_any(crawl: Crawl) -> bool:
    """If not, a WARC file that is gone has been lost."""
    return crawl.store.get(f"{crawl.folder}/expired.json") is not None


def is_blank(record: bytes) -> bool:
    """Expiry and purges leave a metadata record in a body's place."""
    try:
        return bool(load_record(record).rec_type == "metadata")
    except ValueError:
        return False
