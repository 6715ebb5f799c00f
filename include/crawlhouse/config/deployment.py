"""Deployment settings: what the operator decides, and no crawl definition can widen."""

from __future__ import annotations

import os
from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr, TypeAdapter, ValidationInfo, field_validator

from crawlhouse.config.alerts import read_channels
from crawlhouse.config.credentials import Proxy, Secret, is_inline, read_secrets
from crawlhouse.config.values import parse_size
from crawlhouse.errors import UserError

Network = IPv4Network | IPv6Network

FINISH_DAG = "crawlhouse_finish"  # a deployment has one. A batch that it owns is known to need no request.


def variable(setting: str) -> str:
    return f"CRAWLHOUSE_{setting.upper()}"


def duckdb_memory(environment: Mapping[str, str] = os.environ) -> int | None:
    """The setting in bytes. It is read from the environment, since every query in the process obeys it."""
    given = environment.get(name := variable("duckdb_memory"))
    try:
        size = parse_size(given) if given else None
    except ValueError:
        size = 0
    if size is not None and size < 1_000_000:
        raise UserError(f"{name} takes a size with its unit, such as 8GB, not {given!r}.")
    return size


class Deployment(BaseModel):
    """Each field is an environment variable (`CRAWLHOUSE_LAKE`) and a flag (`--lake`)."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, hide_input_in_errors=True)

    lake: str = Field("./lake", description="Where the lake is: a folder, or `s3://bucket/prefix`.")
    crawls: str = Field("./include/crawls", description="Where the crawl definitions are: a folder, or `s3://`.")
    read_only_crawls: Literal["true", "false"] = Field(
        "false", description="`true` keeps the console and `seeds` from changing definitions, as when they are in git."
    )
    allow_networks: str = Field(
        "", description="Comma-separated CIDRs that the crawler may connect to, besides public addresses."
    )
    proxy: SecretStr = Field(
        SecretStr(""), description="A proxy for every request: `http(s)://user:password@host:port`."
    )
    ca_bundle: str = Field("", description="A PEM file of certificate authorities to trust, besides the public ones.")
    secrets: SecretStr = Field(
        SecretStr(""), description="The secrets that definitions may name: a JSON or YAML file, or a JSON object."
    )
    channels: SecretStr = Field(
        SecretStr(""),
        description="The channels for alerts, as names and Apprise URLs: a JSON or YAML file, or a JSON object.",
    )
    functions: str = Field(
        "",
        description="The [functions](records.md#your-own-function) that definitions may name, comma-separated: "
        "`name=module:function`.",
    )
    browser: str = Field("", description="The Chromium that [renders pages](rendering.md). Unset, it is on the `PATH`.")
    browser_sandbox: Literal["true", "false"] = Field(
        "true", description="`false` runs Chromium without its sandbox, which root and most containers cannot have."
    )
    duckdb_memory: str = Field(
        "", description="DuckDB's memory limit in each task or command, such as `8GB`. Unset, each stage has its own."
    )

    @field_validator("lake", "crawls")
    @classmethod
    def _absolute(cls, location: str) -> str:
        return location if "://" in location else str(Path(location).expanduser().absolute())

    @field_validator("read_only_crawls", "browser_sandbox", mode="before")
    @classmethod
    def _true_or_false(cls, given: object, setting: ValidationInfo) -> str:
        try:
            return str(TypeAdapter(bool).validate_python(given)).lower()
        except ValueError:
            raise UserError(f"{variable(str(setting.field_name))} takes true or false, not {given!r}.") from None

    @field_validator("ca_bundle")
    @classmethod
    def _absolute_file(cls, path: str) -> str:
        return path and os.path.abspath(os.path.expanduser(path))

    @field_validator("secrets", "channels")
    @classmethod
    def _absolute_unless_inline(cls, setting: SecretStr) -> SecretStr:
        text = setting.get_secret_value()
        return setting if is_inline(text) else SecretStr(cls._absolute_file(text))

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ, **flags: Any) -> Deployment:
        """Flags win over variables; an empty one of either counts as not given."""
        given = {name: flags.get(name) or environment.get(variable(name)) for name in cls.model_fields}
        deployment = cls.model_validate({name: value for name, value in given.items() if value})
        deployment.networks()
        deployment.parsed_proxy()
        duckdb_memory(deployment.environment())
        return deployment

    def environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        return {
            variable(name): value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in self
        }

    def parsed_proxy(self) -> Proxy | None:
        return Proxy.parse(self.proxy.get_secret_value()) if self.proxy else None

    def named_secrets(self) -> dict[str, Secret]:
        """Reads the secrets on demand, so a machine that fetches nothing does not need their file."""
        return read_secrets(self.secrets.get_secret_value())

    def channel_url(self, name: str) -> SecretStr | None:
        return read_channels(self.channels.get_secret_value()).get(name)

    def networks(self) -> tuple[Network, ...]:
        try:
            return tuple(ip_network(n.strip(), strict=False) for n in self.allow_networks.split(",") if n.strip())
        except ValueError as error:
            raise UserError(f"CRAWLHOUSE_ALLOW_NETWORKS takes CIDRs such as 10.0.0.0/8: {error}") from None
