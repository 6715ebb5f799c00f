"""Parses the URLs in a cell. It is stricter than a browser, which would accept `42` or `me@example.org`."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from crawlhouse.config.definition import CREDENTIALS
from crawlhouse.urls import (
    ALL_PARAMETERS,
    DEFAULT_PARAMETERS,
    HTTP_SCHEME,
    MAX_URL_LENGTH,
    OTHER_SCHEME,
    ParameterRules,
    host_of,
    normalize,
    unwrapped,
    with_route,
)

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_PLAIN_URL = re.compile(r"https?://(?:[a-z0-9-]++\.)++[a-z]++(?:/[!-~]*+)?")
_BARE = re.compile(r"(?://)?([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?(?:[/?#]|\Z)")
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[.*\]")
_IPV4 = re.compile(r"(?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2})")
_EMAIL = re.compile(r"[^\s/@:]+@[^\s/@]+")
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_FILE_WITH_SPACES = re.compile(r"https?://[^/\s]+/[^\s:]+(?: [^\s:]+)+\.[a-z]\w{1,4}", re.IGNORECASE)
_PRIVATE_ENDINGS = frozenset({"localhost", "test", "example", "internal", "local", "lan", "corp", "intranet"})
_SECRET = re.compile(r"(://|^(?!mailto:)(?=[^\s/@]*:(?!//))).*@", re.DOTALL)


def parse_urls(cell: str, parameters: ParameterRules = DEFAULT_PARAMETERS) -> list[str]:
    """The normal forms of the URLs in a cell, which is nearly always one. Raises ValueError with the reason."""
    return list(map(parameters.apply, _parse_urls(cell)))


def _parse_urls(cell: str) -> list[str]:
    if _PLAIN_URL.fullmatch(cell) and (url := normalize(cell, parameters=ALL_PARAMETERS)):
        return [with_route(url, cell)]
    if len(cell) > 4 * MAX_URL_LENGTH:
        raise ValueError(f"is longer than {MAX_URL_LENGTH:,} characters")
    if len(cell.split(maxsplit=1)) == 1:
        return [_parse_url(cell)]
    cell = re.split(r"\s#", cell, maxsplit=1)[0].strip()
    if bullet := _BULLET.match(cell):
        cell = cell[bullet.end() :]
    words = [word.rstrip(",;") for word in cell.split()]
    if len(words) > 1 and all(HTTP_SCHEME.match(word) or _is_bare_address(word) for word in words):
        return [_parse_url(word) for word in words]
    return [_parse_url(cell)]


def holds_url(cell: str) -> bool:
    try:
        return bool(cell and parse_urls(cell))
    except ValueError:
        return False


def looks_like_url(cell: str) -> bool:
    """Whether the cell holds a URL, or a mistyped one."""
    return holds_url(cell) or ("://" in cell and len(cell.split("://")[0].split()) <= 1)


def without_secrets(value: str) -> str:
    """A short form of a cell that is safe to show and to log."""
    shown = _SECRET.sub(r"\1***@", value[: 4 * MAX_URL_LENGTH], count=1) if "@" in value else value
    return shown if len(shown) <= 200 else shown[:199] + "…"


def _parse_url(text: str) -> str:
    text = unwrapped(text)
    if not HTTP_SCHEME.match(text):
        if OTHER_SCHEME.match(text):
            raise ValueError("is not an http or https URL")
        if _EMAIL.fullmatch(text):
            raise ValueError("is an e-mail address, not a URL")
        if not CREDENTIALS.match(text) and not _is_bare_address(text):
            raise ValueError("is not a URL")
        text = "https://" + text.removeprefix("//")
    if "@" in text and CREDENTIALS.match(text):
        raise ValueError("holds a user name or password, which a seed cannot")
    if "\ufffd" in text or not text.isprintable():
        raise ValueError("holds a character that is unreadable or invisible; save the table as UTF-8")
    if " " in text and not _FILE_WITH_SPACES.fullmatch(text):
        raise ValueError("holds a space; write it as %20, or put the words in a column of their own")
    url = normalize(text, parameters=ALL_PARAMETERS)
    if url is None and len(text) > MAX_URL_LENGTH:
        raise ValueError(f"is longer than {MAX_URL_LENGTH:,} characters")
    if url is None or not _HOST.fullmatch(host := host_of(url)) or host in ("http", "https"):
        raise ValueError("is not a valid URL")
    return with_route(url, text)


def _is_bare_address(text: str) -> bool:
    if not (match := _BARE.match(text)):
        return False
    host = match[1].lower().rstrip(".")
    if host == "localhost" or host.startswith("[") or _IPV4.fullmatch(host):
        return True
    name, _, ending = host.rpartition(".")
    return bool(name) and (ending in _PRIVATE_ENDINGS or _suffixes().publicsuffix(host) is not None)


@cache
def _suffixes() -> PublicSuffixList:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)
