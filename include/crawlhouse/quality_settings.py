"""The `quality` section of a crawl definition."""

from __future__ import annotations

from pydantic import Field

from crawlhouse.section import Section


class Quality(Section):
    """What is checked before a batch is published."""

    hold_sick_hosts: bool = Field(
        True, description="Keep a host's good versions when its pages turn into one notice, or their text collapses."
    )
