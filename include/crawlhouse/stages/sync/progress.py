"""How far each Delta table has got. It reads the end of the table's log itself, so it needs no extra, and no data."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from crawlhouse.config.delta import TABLE_NAME
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.stores import Store

LOG = "_delta_log"
LOG_FILE = re.compile(rf"{LOG}/(\d{{20}})\.([^/]+)")
BATCH = "crawlhouse.batch"  # the application id under which each commit records the batch reached


@dataclass(frozen=True)
class TableProgress:
    name: str
    address: str
    batch: int | None  # None if no sync has written it, or its log cannot be read
    synced_at: datetime | None
    # `current`, `behind`, `ahead`, `not written`, `unreadable`, or `not kept` if the definition no longer names it:
    state: str


def stored_tables(crawl: Crawl) -> list[str]:
    return [name for name in crawl.store.folders(crawl.delta) if TABLE_NAME.fullmatch(name)]


def table_progress(crawl: Crawl, head: Head, named: Iterable[str]) -> list[TableProgress]:
    """Of the tables that the definition names, and of any others that are stored."""
    tables, named = [], list(named)
    for name in dict.fromkeys([*named, *stored_tables(crawl)]):
        folder, batch, at = f"{crawl.delta}/{name}", None, None
        try:
            batch, at = _last_sync(crawl.store, folder) or (None, None)
        except (ValueError, KeyError, TypeError, AttributeError, OSError):
            state = "unreadable"
        else:
            state = _state(batch, head) if name in named else "not kept"
        tables.append(TableProgress(name, crawl.store.address(folder), batch, at, state))
    return tables


def _state(batch: int | None, head: Head) -> str:
    if batch is None:
        return "not written"
    if batch > head.last_published:  # the lake was restored from a backup
        return "ahead"
    return "current" if batch == head.last_published else "behind"


def _last_sync(store: Store, folder: str) -> tuple[int, datetime] | None:
    """The newest entry that records a batch. Another writer's, such as an OPTIMIZE, records none."""
    for file in reversed(store.files(f"{folder}/{LOG}")):
        entry = LOG_FILE.fullmatch(file.key.removeprefix(f"{folder}/"))
        if entry is None or entry[2] not in ("json", "checkpoint.parquet"):
            continue
        if (content := store.get(file.key)) is None:  # a vacuum came in between
            return _last_sync(store, folder)
        for action in _actions(content, entry[2]):
            if (mark := action.get("txn")) and mark["appId"] == BATCH:
                return int(mark["version"]), datetime.fromtimestamp(file.modified, UTC)
    return None


def _actions(content: bytes, kind: str) -> list[dict[str, Any]]:
    if kind == "json":
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    rows: list[dict[str, Any]] = pq.ParquetFile(pa.BufferReader(content)).read(["txn"]).to_pylist()
    return rows
