"""What an import has read, what went in, and what did not."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from crawlhouse.stages.amend.importing.files import Damage
from crawlhouse.urls import normalize

MAX_NAMED = 100
KNOWN = "already in the lake"
OLDER = "older than what the lake has of the URL"


@dataclass
class ImportSummary:
    records: int = 0  # that are whole
    skipped: Counter[str] = field(default_factory=Counter)  # records that are no captures, by their type
    imported: Counter[str] = field(default_factory=Counter)  # captures, by what they turned out to be
    left_out: Counter[str] = field(default_factory=Counter)  # captures, by the reason
    examples: dict[str, str] = field(default_factory=dict)  # a URL for each reason
    damaged: int = 0
    faults: list[str] = field(default_factory=list)  # the first of the damaged records
    batches: int = 0
    versions: int = 0

    def leave_out(self, reason: str, url: str, count: int = 1) -> None:
        self.left_out[reason] += count
        self.examples.setdefault(reason, url)

    def note_damage(self, file: str, damage: Damage) -> None:
        self.damaged += 1
        if self.damaged <= MAX_NAMED:
            place = f"offset {damage.offset}"
            if damage.unpacked_offset is not None:
                place = f"offset {damage.unpacked_offset} of the gzip data{f' at {place}' if damage.offset else ''}"
            url = f", {normalize(damage.url) or damage.url}" if damage.url else ""  # without any password
            self.faults.append(f"{file}, {place}{url}: {damage.cause}")
