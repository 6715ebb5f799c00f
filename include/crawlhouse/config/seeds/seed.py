"""A seed, and the result of reading a seed table."""

from __future__ import annotations

from dataclasses import dataclass, field

from crawlhouse.config.definition import StayOn


@dataclass(frozen=True, slots=True)
class Seed:
    """A URL that a crawl starts from. A setting that is None is taken from the definition."""

    url: str
    tags: tuple[str, ...] = ()
    priority: float = 1.0
    stay_on: StayOn | None = None
    max_depth: int | None = None
    max_pages: int | None = None
    delay: float | None = None
    enabled: bool = True
    min_interval: float | None = None
    max_interval: float | None = None


@dataclass(frozen=True, slots=True)
class RejectedRow:
    line: int
    value: str
    reason: str


@dataclass(frozen=True, slots=True)
class SeedTable:
    """The good rows, disabled ones included, each URL once and in the table's order; and the bad rows."""

    seeds: list[Seed]
    rejected: list[RejectedRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    guessed_encoding: str | None = None

    def report(self, limit: int | None = None) -> str:
        """The bad rows, one a line (all, or the first `limit`), then the notes. Empty if all is well."""
        count, shown = len(self.rejected), self.rejected[:limit]
        lines = [f"{count:,} seed {'row was' if count == 1 else 'rows were'} left out:"] if count else []
        lines += [f"  line {row.line}: {row.value!r}: {row.reason}" for row in shown]
        if count > len(shown):
            lines.append(f"  and {count - len(shown):,} more")
        return "\n".join(lines + self.notes)
