"""The `delta` section of a crawl definition."""

from __future__ import annotations

from pydantic import Field

from crawlhouse.config.values import Section


class DeltaSettings(Section):
    """The views that are also kept as Delta tables."""

    tables: tuple[str, ...] = Field(default=(), description="Any of `pages`, `chunks`, `links` and `records`.")
