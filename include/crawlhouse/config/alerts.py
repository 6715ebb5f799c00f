"""The `alerts` of a crawl definition, and the deployment's channels. No message here shows a channel's URL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from crawlhouse.config.credentials import SECRET_NAME, read_setting
from crawlhouse.config.values import OneOrMany, Patterns, Section
from crawlhouse.errors import UserError

MAX_RULES = 50
SETTING = "CRAWLHOUSE_CHANNELS"

Occasion = Literal["added", "changed", "removed", "trouble"]


def check_channel_name(name: str) -> str:
    if not SECRET_NAME.fullmatch(name):
        raise ValueError(f"should be the name of a channel in {SETTING} (letters, digits, _ and -), and not its URL")
    return name


class AlertRule(Section):
    """One of the [alerts](alerts.md): what to tell of, and where."""

    when: Annotated[tuple[Occasion, ...], OneOrMany] = Field(
        min_length=1,
        description="What to tell of: pages that are `added`, `changed` by their site or `removed`; or `trouble`, "
        "which is a failing, blocked or sick host, or a quarantined batch.",
    )
    urls: Patterns = Field(
        default=(),
        description="Regular expressions, searched in the whole URL. If there are any, a page must match one, and a "
        "host in trouble must have such a page.",
    )
    to: Annotated[str, AfterValidator(check_channel_name)] = Field(
        description="The name of one of the deployment's channels."
    )

    def covers(self, url: str) -> bool:
        return not self.urls or any(re.search(pattern, url) for pattern in self.urls)


def _rules(given: object) -> object:
    return () if given is None else (given,) if isinstance(given, Mapping) else given


AlertRules = Annotated[tuple[AlertRule, ...], BeforeValidator(_rules), Field(max_length=MAX_RULES)]


def channel_names(rules: Iterable[AlertRule]) -> list[str]:
    return list(dict.fromkeys(rule.to for rule in rules))


def read_channels(setting: str) -> dict[str, SecretStr]:
    """From a JSON object, or from the path of a JSON or YAML file."""
    entries = read_setting(setting, SETTING) or {}
    if not isinstance(entries, Mapping) or not all(SECRET_NAME.fullmatch(name) for name in entries):
        raise UserError(f"{SETTING} should map names (letters, digits, _ and -) to Apprise URLs.")
    for name, url in entries.items():
        if not isinstance(url, str):
            raise UserError(f"The channel {name} in {SETTING} should be one Apprise URL, as a text.")
    return {name: SecretStr(url.strip()) for name, url in entries.items()}
