"""The `sites` section of a crawl definition."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from crawlhouse.section import OneOrMany, Section

SiteName = str
Selectors = Annotated[tuple[str, ...], OneOrMany]


class SiteSettings(Section):
    """For one domain and its subdomains."""

    headers: dict[str, str] = Field({}, description="Headers for every request. They are no place for secrets.")
    cookies: dict[str, str] = Field({}, description="Cookies for every request, such as a choice of language.")
    secrets: Annotated[tuple[str, ...], OneOrMany] = Field(
        (), description="Names of the deployment's secrets to send. Each goes only to the origin that it is bound to."
    )
    keep: Selectors = Field((), description="CSS selectors for the main content, in place of the extractor's guess.")
    drop: Selectors = Field((), description="CSS selectors for what is never part of the text.")


_NONE = SiteSettings()


def settings_for(host: str, sites: Mapping[str, SiteSettings]) -> SiteSettings:
    """Those under the longest name that is the host, or a domain above it."""
    while sites and host:
        if host in sites:
            return sites[host]
        host = host.partition(".")[2]
    return _NONE
