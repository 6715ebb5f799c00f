"""Deployment settings: what the operator decides, and no crawl definition can widen."""

from __future__ import annotations

import os
from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from crawlhouse.errors import UserError

Network = IPv4Network | IPv6Network


def variable(setting: str) -> str:
    return f"CRAWLHOUSE_{setting.upper()}"


class Deployment(BaseModel):
    """Each field is an environment variable (`CRAWLHOUSE_LAKE`) and a flag (`--lake`)."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    lake: str = Field("./lake", description="Where the lake is: a folder, or `s3://bucket/prefix`.")
    crawls: str = Field("./include/crawls", description="Where the crawl definitions are: a folder, or `s3://`.")
    allow_networks: str = Field(
        "", description="Comma-separated CIDRs that the crawler may connect to, besides public addresses."
    )

    @field_validator("lake", "crawls")
    @classmethod
    def _absolute(cls, location: str) -> str:
        return location if "://" in location else str(Path(location).expanduser().absolute())

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ, **flags: Any) -> Deployment:
        """Flags win over variables; an empty one of either counts as not given."""
        given = {name: flags.get(name) or environment.get(variable(name)) for name in cls.model_fields}
        deployment = cls(**{name: value for name, value in given.items() if value})
        deployment.networks()
        return deployment

    def environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        return {variable(name): value for name, value in self.model_dump().items()}

    def networks(self) -> tuple[Network, ...]:
        try:
            return tuple(ip_network(n.strip(), strict=False) for n in self.allow_networks.split(",") if n.strip())
        except ValueError as error:
            raise UserError(f"CRAWLHOUSE_ALLOW_NETWORKS takes CIDRs such as 10.0.0.0/8: {error}") from None
