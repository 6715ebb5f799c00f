"""Parses the deployment's secrets and proxy settings. No repr or error message here shows a secret value."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, ValidationError, model_validator

from crawlhouse.config.header_fields import CookieName, CookieValue, HeaderName, HeaderValue, Text
from crawlhouse.config.saved_text import decode_saved
from crawlhouse.config.values import Section
from crawlhouse.errors import UserError
from crawlhouse.urls import normalize, origin_of, path_of

MAX_SECRETS_BYTES = 1_000_000
SECRET_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,99}", re.ASCII)

_SETTING = "CRAWLHOUSE_SECRETS"
_KEYS = "origin, user, password, bearer, headers and cookies"


def _origin(given: str) -> str:
    url = normalize(given)
    if url is None or path_of(url) != "/" or "@" in given:
        raise ValueError("should be a scheme, a host and perhaps a port, as in https://example.com:8443")
    return origin_of(url)


def _basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode(errors="replace")).decode()


class Secret(Section):
    """The credentials for one origin."""

    origin: Annotated[str, AfterValidator(_origin)]
    user: Text = Field("", repr=False)
    password: Text = Field("", repr=False)
    bearer: HeaderValue = Field("", repr=False)
    headers: dict[HeaderName, HeaderValue] = Field({}, repr=False)
    cookies: dict[CookieName, CookieValue] = Field({}, repr=False)

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        ways = [self.user or self.password, self.bearer, "authorization" in map(str.lower, self.headers)]
        if sum(map(bool, ways)) > 1:
            raise ValueError("should have only one of a user and password, a bearer token and an Authorization header")
        if not (any(ways) or self.headers or self.cookies):
            raise ValueError("should have a user and password, a bearer token, headers or cookies")
        if ":" in self.user:
            raise ValueError("should have no colon in its user")
        return self

    def all_headers(self) -> dict[str, str]:
        if self.user or self.password:
            return {**self.headers, "Authorization": _basic(self.user, self.password)}
        return {**self.headers, "Authorization": f"Bearer {self.bearer}"} if self.bearer else self.headers

    def hidden_values(self) -> set[str]:
        """The values to redact. A user with no password is an API key, and so is the last word of `Token abc`."""
        sent = [*self.all_headers().values(), *self.cookies.values()]
        return {self.password or self.user, *sent, *(value.rpartition(" ")[2].strip('"') for value in sent)} - {""}


def secret_from(values: object, source: str) -> Secret:
    try:
        return Secret.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
    # Only our own keys are named: a typing error can turn a secret value into a key.
    if fault["type"] in ("extra_forbidden", "model_type"):
        raise UserError(f"{source} should be a mapping with no other keys than {_KEYS}.")
    reason = "is required" if fault["type"] == "missing" else re.sub(r"^(Value error,|Input) ", "", fault["msg"])
    what = "a name or value in " if fault["loc"][1:] else ""
    raise UserError(f"{source}: {what}{fault['loc'][0] if fault['loc'] else 'it'} {reason}.")


def is_inline(setting: str) -> bool:
    return setting.lstrip().startswith("{")


def read_setting(setting: str, name: str) -> object:
    """The value of the variable `name`, which is a JSON object, or the path of a JSON or YAML file."""
    return setting and _parsed(setting if is_inline(setting) else _file_text(setting, name), name)


def read_secrets(setting: str) -> dict[str, Secret]:
    entries = read_setting(setting, _SETTING)
    if not entries:
        return {}
    if not isinstance(entries, Mapping) or not all(SECRET_NAME.fullmatch(name) for name in entries):
        raise UserError(f"{_SETTING} should map names (letters, digits, _ and -) to secrets, each with {_KEYS}.")
    return {name: secret_from(values, f"The secret {name} in {_SETTING}") for name, values in entries.items()}


def _file_text(path: str, name: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_SECRETS_BYTES + 1)
    except OSError as error:  # the path is not shown, as it may be a secret in the wrong form
        raise UserError(f"{name} is neither a JSON object nor a file that can be read: {error.strerror}.") from None
    if len(data) > MAX_SECRETS_BYTES:
        raise UserError(f"The file in {name} has more than {MAX_SECRETS_BYTES:,} bytes.")
    return decode_saved(data).text


def _parsed(text: str, name: str) -> object:
    """Numbers stay as they are written, so that a password such as 0123 is kept."""
    import yaml  # most commands read none

    try:
        try:
            return json.loads(text, parse_int=str, parse_float=str)
        except ValueError:
            return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
    place = f" (line {mark.line + 1}, column {mark.column + 1})" if mark else ""
    raise UserError(f"{name} is not valid JSON or YAML{place}.")


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    secure: bool
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str) -> Proxy:
        try:
            parts = urlsplit(url.strip())
            is_bare = parts.path in ("", "/") and not parts.query and not parts.fragment
            if parts.scheme in ("http", "https") and parts.hostname and is_bare:
                secure = parts.scheme == "https"
                user, password = unquote(parts.username or ""), unquote(parts.password or "")
                return cls(parts.hostname, parts.port or (443 if secure else 80), secure, user, password)
        except ValueError:
            pass  # its message quotes a part of the URL
        raise UserError(
            "The proxy (CRAWLHOUSE_PROXY) should be a URL such as http://user:password@proxy.example:3128, or "
            "https://. Percent-encode any / ? # [ or ] in the password."
        )

    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": _basic(self.user, self.password)} if self.user or self.password else {}
