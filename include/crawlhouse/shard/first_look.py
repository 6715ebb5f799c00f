"""All that a child process does with a body at fetch time. It spares the shard's own, which has one lock."""

from __future__ import annotations

from typing import Any

from crawlhouse.fetching.warc import Draft
from crawlhouse.parsing.scan import Scan, scan


def first_look(draft: Draft, url: str, body: bytes, *scan_arguments: Any) -> tuple[Scan, bytes]:
    """What the body shows, and its WARC record."""
    return scan(url, body, *scan_arguments), draft.record(body)
