"""Validates the headers and cookies in settings. Error messages never repeat a value, because it may be a secret."""

from __future__ import annotations

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

MAX_VALUE_LENGTH = 8192

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]{1,200}", re.ASCII)
_PRINTABLE = re.compile(r"[ -~]*")
_RESERVED_HEADER = re.compile(
    r"host|connection|keep-alive|te|trailer|upgrade|expect|range|accept-encoding|(content|transfer)-(length|encoding)"
    r"|if-(match|none-match|modified-since|unmodified-since|range)|proxy-connection"
)
_SET_ELSEWHERE = {
    "user-agent": "is set with politeness.user_agent and politeness.contact",
    "cookie": "goes under `cookies`, as names and values; for a cookie that logs in, use a secret",
    "proxy-authorization": "comes from the user and password in CRAWLHOUSE_PROXY; to log in to a site, use a secret",
}


def _name(name: str) -> str:
    if not _TOKEN.fullmatch(name):
        raise ValueError("should be a name of letters, digits and dashes, with no space, colon or equals sign")
    return name


def _header_name(name: str) -> str:
    if reason := _SET_ELSEWHERE.get(_name(name).lower()):
        raise ValueError(reason)
    if _RESERVED_HEADER.fullmatch(name.lower()):
        raise ValueError("is a header that only the crawler sets")
    return name


def _as_text(given: object) -> object:
    if isinstance(given, bool):
        return str(given).lower()
    return str(given) if isinstance(given, int | float) else given


def _header_value(value: str) -> str:
    value = value.strip()
    if not _PRINTABLE.fullmatch(value):
        raise ValueError("should be one line of ASCII text; percent-encode other characters")
    if len(value) > MAX_VALUE_LENGTH:
        raise ValueError(f"should have at most {MAX_VALUE_LENGTH:,} characters")
    return value


def _cookie_value(value: str) -> str:
    if ";" in value:
        raise ValueError("should have no semicolon; give each cookie a line of its own")
    return value


Text = Annotated[str, BeforeValidator(_as_text)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
HeaderValue = Annotated[Text, AfterValidator(_header_value)]
CookieName = Annotated[str, AfterValidator(_name)]
CookieValue = Annotated[HeaderValue, AfterValidator(_cookie_value)]
