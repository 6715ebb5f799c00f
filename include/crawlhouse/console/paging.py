"""Pagination of long lists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query

PAGE_SIZE = 50
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


def window(page: int) -> dict[str, int]:
    """A query's `$limit` and `$offset`. One row more than is shown tells whether there is a next page."""
    return {"limit": PAGE_SIZE + 1, "offset": (page - 1) * PAGE_SIZE}


@dataclass(frozen=True)
class Paged:
    rows: Sequence[Any]
    number: int
    has_next: bool

    @classmethod
    def of(cls, rows: Sequence[Any], page: int) -> Paged:
        """From the rows of a `window`."""
        return cls(rows[:PAGE_SIZE], page, len(rows) > PAGE_SIZE)

    @classmethod
    def from_all(cls, rows: Sequence[Any], page: int) -> Paged:
        part = window(page)
        return cls.of(rows[part["offset"] : part["offset"] + part["limit"]], page)
