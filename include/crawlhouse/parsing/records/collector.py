"""Gathers a page's records of one name within their limits, and counts how each field is filled."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from crawlhouse.parsing.files.limits import check_limit
from crawlhouse.parsing.text.strings import clean
from crawlhouse.tables import FieldCount, StoredRecord

MAX_RECORDS = 100_000
MAX_CHARACTERS = 20_000_000


@dataclass
class RecordCollector:
    name: str
    records: list[StoredRecord] = field(default_factory=list)
    counts: dict[str, FieldCount] = field(default_factory=dict)
    _offered: int = 0
    _characters: int = 0

    def count_of(self, key: str, kind: str | None = None) -> FieldCount:
        return self.counts.get(key) or self.counts.setdefault(key, FieldCount(self.name, key, kind))

    def add(self, fields: Mapping[str, object]) -> None:
        """Fields that are all null make no record, but count toward the limit, which so ends an endless function."""
        self._offered += 1
        check_limit(MAX_RECORDS, self._offered, "records")
        if not (filled := [key for key, value in fields.items() if value is not None and value != []]):
            return
        for key in filled:
            self.count_of(key).filled += 1
        text = clean(json.dumps(fields, ensure_ascii=False, allow_nan=False))
        self._characters += len(text)
        check_limit(MAX_CHARACTERS, self._characters, "characters of records")
        self.records.append(StoredRecord(self.name, len(self.records), text))
