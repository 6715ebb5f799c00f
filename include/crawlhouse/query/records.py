"""A crawl's records of one name: the live ones as a typed table, their fill rates, and one record's history."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TextIO

import pyarrow as pa

from crawlhouse.errors import UserError
from crawlhouse.lake.engine import Engine, identifier, quote
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.reader import TableReader
from crawlhouse.lake.record_views import TypedColumn, field_types, rules_in, typed_columns
from crawlhouse.parsing.diff.records import Fields, old_position
from crawlhouse.query.results import rows_of, write_csv
from crawlhouse.tables import BATCHES, CHANGES, DOCUMENTS

MAX_VERSIONS = 500


@dataclass(frozen=True)
class FieldFill:
    column: TypedColumn
    filled: int  # live records
    last_read: dict[str, Any] | None  # its entry in `batches.fill_rates`, which also counts pages with no record


@dataclass(frozen=True)
class LiveRecord:
    url: str
    position: int
    values: tuple[Any, ...]  # one for each column


@dataclass(frozen=True)
class RecordVersion:
    batch: int
    at: datetime
    change: str
    reason: str
    values: tuple[Any, ...] | None  # None if the page had been removed, or lacked the record


@contextmanager
def open_records(crawl: Crawl, name: str) -> Iterator[RecordTable]:
    with Engine() as engine:
        yield RecordTable(engine, crawl, name)


class RecordTable:
    """Its columns are those of the view `records_<name>`."""

    def __init__(self, engine: Engine, crawl: Crawl, name: str) -> None:
        self._engine, self.name = engine, name
        reader = TableReader(engine, crawl)
        if (rule := rules_in(reader.head.definition).get(name)) is None:
            raise UserError(f"{crawl.name} has no records called {name}.")
        reader.attach(BATCHES, CHANGES, DOCUMENTS)
        self.columns = typed_columns(field_types(engine, crawl, name, rule))

    def fill_rates(self) -> tuple[int, list[FieldFill]]:
        """The number of live records, and how many of them have each column."""
        self._attach_live("")
        # A value from before its field changed type may be null in the view, and an empty list fills nothing.
        values = (column.cast(f"nullif(found[{n}], '[]')") for n, column in enumerate(self.columns, 1))
        counts = ", ".join(f"count({each})" for each in ("*", *values))
        pointers = ", ".join(quote(column.pointers[0]) for column in self.columns)  # one parse finds them all
        found = f"SELECT json_extract_string(fields, [{pointers}]::VARCHAR[]) AS found FROM records"
        total, *filled = self._engine.db.execute(f"SELECT {counts} FROM ({found})").fetchall()[0]
        last_read = {row["field"]: row for row in self._engine.records("query/records/last_read", name=self.name)}
        return total, [
            FieldFill(column, count, last_read.get(min(column.keys)))
            for column, count in zip(self.columns, filled, strict=True)
        ]

    def rows(self, text: str, sort: str, *, descending: bool, limit: int, offset: int) -> list[LiveRecord]:
        """Those with the text in their URL or a value, in the order of the column `sort`, or else of their URLs."""
        by = next((column.sql for column in self.columns if column.name == sort), "records.url")
        order = f"ORDER BY {by} {'DESC' if descending else 'ASC'} NULLS LAST, records.url, records.position"
        self._attach_live(text)
        self._engine.db.execute(f"CREATE OR REPLACE TABLE shown AS FROM records {order} LIMIT {limit} OFFSET {offset}")
        typed = self._typed("records.url, records.position", f"shown AS records {order}")
        return [LiveRecord(url, position, tuple(values)) for url, position, *values in rows_of(typed)]

    def write_csv(self, text: str, out: TextIO) -> None:
        self._attach_live(text)
        write_csv(self._typed("records.url", "records ORDER BY records.url, records.position"), out)

    def history(self, url: str, position: int) -> list[RecordVersion]:
        """The record at that position in the page's last version, at each of the page's events. The newest first."""
        events = self._engine.select("query/records/versions", url=url, name=self.name, limit=MAX_VERSIONS)
        rows = list(_followed(events.to_arrow_reader(1), position))
        if not any(row["fields"] for row in rows):
            raise UserError(f"The last version of {url} has no such record.")
        self._engine.load("followed", pa.Table.from_pylist(rows))
        event = "records.batch, records.at, records.change, records.reason, records.fields NOTNULL"
        typed = self._typed(event, "followed AS records ORDER BY records.batch DESC")
        return [
            RecordVersion(batch, at, change, reason, tuple(values) if is_there else None)
            for batch, at, change, reason, is_there, *values in rows_of(typed)
        ]

    def _attach_live(self, text: str) -> None:
        self._engine.run("query/records/live", name=self.name, text=text)

    def _typed(self, first: str, source: str) -> pa.RecordBatchReader:
        selected = ", ".join([first, *map(_named, self.columns)])
        return self._engine.db.sql(f"SELECT {selected} FROM {source}").to_arrow_reader(1000)


def _named(column: TypedColumn) -> str:
    return f"{column.sql} AS {identifier(column.name)}"


def _followed(events: pa.RecordBatchReader, position: int) -> Iterator[dict[str, Any]]:
    """Follows a record into the past by its values, as a diff does, since a listing's rows change places."""
    later: list[Fields] | None = None
    for event in (row for rows in events for row in rows.to_pylist()):
        texts, found = event.pop("records") or [], None
        if event["change"] != "removed":
            records = [json.loads(text) for text in texts]
            if later is None and position >= len(records):
                return
            if (found := position if later is None else old_position(records, later, position)) is not None:
                later, position = records, found
        yield event | {"fields": None if found is None else texts[found]}
