"""Marks copies. DuckDB finds the stored originals that a page might be a copy of, and each is then checked here.

A page is compared only with the earliest original in each of its buckets, so look-alike pages cost linear time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.rows import from_arrow, to_arrow
from crawlhouse.parsing.text.minhash import BANDS, similarity
from crawlhouse.tables import Hash

NEAR = 0.75


@dataclass(slots=True)
class Original:
    url: str
    signature: list[Hash]


@dataclass(slots=True)
class Candidate:
    """A page whose standing this batch decides: a new version, or a copy whose original has changed or gone."""

    url: str
    text_hash: str
    signature: list[Hash]
    stored_twin: str | None = None
    stored_neighbours: list[Original] = field(default_factory=list)


@dataclass(slots=True)
class Duplicate:
    url: str
    duplicate_of: str
    duplicate_kind: str


def mark_duplicates(engine: Engine) -> None:
    """Gives the tables `contenders` and `copies`."""
    engine.run("stages/merge/contenders")
    contenders = from_arrow(Candidate, engine.batches("stages/merge/candidates") if engine.count("contenders") else ())
    engine.load("copies", to_arrow(Duplicate, list(find_duplicates(contenders))))


def find_duplicates(contenders: Iterable[Candidate]) -> Iterator[Duplicate]:
    """The contenders come earliest first. A copy always names an original, never another copy."""
    twins: dict[str, str] = {}
    buckets: list[dict[int, Original]] = [{} for _ in range(BANDS)]
    for page in contenders:
        if twin := page.stored_twin or twins.get(page.text_hash):
            yield Duplicate(page.url, twin, "exact")
            continue
        bands = list(zip(buckets, page.signature, strict=False))
        neighbours = [*page.stored_neighbours, *(bucket[band] for bucket, band in bands if band in bucket)]
        distinct = {neighbour.url: neighbour.signature for neighbour in neighbours}
        if near := next((url for url, other in distinct.items() if similarity(page.signature, other) >= NEAR), None):
            yield Duplicate(page.url, near, "near")
            continue
        twins[page.text_hash], original = page.url, Original(page.url, page.signature)
        for bucket, band in bands:
            bucket.setdefault(band, original)
