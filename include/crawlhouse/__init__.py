"""A polite, recurring web crawler whose output is a lake.

The names in `__all__` are the public API, for reading a lake and for record functions. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from crawlhouse.errors import CrawlhouseError, StoreError, UserError

if TYPE_CHECKING:
    from crawlhouse.parsing.records.page import Page
    from crawlhouse.query.feed import Batch, Change, Document, connect, read_changes
    from crawlhouse.tables import Chunk

__all__ = [
    "Batch",
    "Change",
    "Chunk",
    "CrawlhouseError",
    "Document",
    "Page",
    "StoreError",
    "UserError",
    "connect",
    "read_changes",
]


def __getattr__(name: str) -> object:
    """DuckDB and Arrow are imported only for those who read."""
    if name == "Page":
        return import_module("crawlhouse.parsing.records.page").Page
    if name in __all__:
        return getattr(import_module("crawlhouse.query.feed"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
