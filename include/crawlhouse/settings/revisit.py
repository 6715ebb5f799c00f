"""The `revisit` section of a crawl definition."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, model_validator

from crawlhouse.settings.quantities import Count, Duration
from crawlhouse.settings.schedules import Schedule
from crawlhouse.settings.section import Section

RevisitPolicy = Literal["uniform", "proportional", "optimal"]


class Revisit(Section):
    """When pages are fetched again."""

    policy: RevisitPolicy = Field(
        default="optimal",
        description="How visits are shared out: alike (`uniform`), by how often a page changes (`proportional`), "
        "or so as to keep the most pages fresh (`optimal`).",
    )
    schedule: Schedule | None = Field(
        default="@hourly", description="When due pages are queued. Null is only on request."
    )
    budget: Count | None = Field(
        default=None,
        ge=0,
        description="Revisits a day, sitemaps and feeds included. With null, a page is due once it may have changed.",
    )
    min_interval: Duration = Field(default=1800.0, description="No page is due sooner than this after its last visit.")
    max_interval: Duration = Field(
        default=90 * 86400.0, gt=0, description="A page that has gone this long without a visit goes before the others."
    )

    @model_validator(mode="after")
    def _intervals_are_in_order(self) -> Revisit:
        if self.min_interval > self.max_interval:
            raise ValueError("`min_interval` should not be longer than `max_interval`")
        return self
