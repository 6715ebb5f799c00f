"""Marks duplicates. DuckDB finds the stored originals that a page might duplicate, and each is then checked here.

A page is compared only with the earliest original in each of its buckets, so look-alike pages cost linear time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.rows import from_arrow, to_arrow
from crawlhouse.parsing.text.minhash import BANDS, similarity
from crawlhouse.system.columns import Hash

NEAR = 0.75


@dataclass(slots=True)
class Original:
    url: str
    signature: list[Hash]


@dataclass(slots=True)
class Candidate:
    """A page that may be a duplicate: a new version, or a duplicate whose original has changed or gone."""

    url: str
    text_hash: str
    signature: list[Hash]
    stored_original: str | None = None  # one with the same text
    stored_neighbours: list[Original] = field(default_factory=list)


@dataclass(slots=True)
class Duplicate:
    url: str
    duplicate_of: str
    duplicate_kind: str


def mark_duplicates(engine: Engine) -> None:
    """Gives the tables duplicate_candidates and `duplicates`."""
    engine.run("stages/merge/duplicate_candidates")
    rows = engine.batches("stages/merge/duplicate_neighbours") if engine.count("duplicate_candidates") else ()
    engine.load("duplicates", to_arrow(Duplicate, list(find_duplicates(from_arrow(Candidate, rows)))))


def find_duplicates(candidates: Iterable[Candidate]) -> Iterator[Duplicate]:
    """The candidates come earliest first. A duplicate always names an original, never another duplicate."""
    by_text: dict[str, str] = {}
    buckets: list[dict[int, Original]] = [{} for _ in range(BANDS)]
    for page in candidates:
        if exact := page.stored_original or by_text.get(page.text_hash):
            yield Duplicate(page.url, exact, "exact")
            continue
        bands = list(zip(buckets, page.signature, strict=False))
        neighbours = [*page.stored_neighbours, *(bucket[band] for bucket, band in bands if band in bucket)]
        distinct = {neighbour.url: neighbour.signature for neighbour in neighbours}
        if near := next((url for url, other in distinct.items() if similarity(page.signature, other) >= NEAR), None):
            yield Duplicate(page.url, near, "near")
            continue
        by_text[page.text_hash], original = page.url, Original(page.url, page.signature)
        for bucket, band in bands:
            bucket.setdefault(band, original)
