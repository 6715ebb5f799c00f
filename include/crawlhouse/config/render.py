"""The `render` section of a crawl definition, which a site can overrule."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from crawlhouse.config.values import Count, Duration, Section, Size

RenderMode = Literal["never", "auto", "always"]


class RenderSettings(Section):
    """Which pages a browser runs."""

    when: RenderMode = Field(
        default="never", description="`never`, `auto` for pages that are empty without their scripts, or `always`."
    )
    allow_post: bool = Field(
        default=False, description="Whether a page's scripts may send POST requests, as GraphQL needs."
    )
    timeout: Duration = Field(
        default=30.0, gt=0, description="The time for running one page. Waiting for its requests does not count."
    )
    max_requests: Count = Field(default=200, ge=1, le=10_000, description="The most requests that one page may make.")
    max_bytes: Size = Field(default=50_000_000, description="The most that one page may load, in all its requests.")


class SiteRenderSettings(Section):
    """What differs from `render` on this site."""

    when: RenderMode | None = Field(default=None, description="As `render.when`.")
    allow_post: bool | None = Field(default=None, description="As `render.allow_post`.")


# `render: auto` is short for `render: {when: auto}`.
OrMode = BeforeValidator(lambda given: {"when": given} if isinstance(given, str) else given)
Render = Annotated[RenderSettings, OrMode]
SiteRender = Annotated[SiteRenderSettings, OrMode]
