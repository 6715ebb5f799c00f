"""Parses and cleans HTTP header values. A raw value is Latin-1 text: one character for each byte on the wire."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from requests.structures import CaseInsensitiveDict

from crawlhouse.urls import ALL_PARAMETERS, normalize

MAX_WAIT = 1e9  # 31 years: sums with it still fit any timestamp

# Those of AWS WAF, Cloudflare, Vercel and SiteGround:
_CHALLENGE_HEADERS = ("x-amzn-waf-action", "cf-mitigated", "x-vercel-mitigated", "sg-captcha")
_CHALLENGES = ("challenge", "captcha")
_QUOTED = re.compile(r'"[^"]*"')
_MEDIA_TYPE = re.compile(r"(?:^|,) *([a-z0-9][\w.+-]{0,126}/[\w.+-]{1,127})", re.ASCII)
_SECONDS = re.compile(r"([0-9]+(?:\.[0-9]+)?) *(?:,|$)")
_KEEP_ALIVE_TIMEOUT = re.compile(r"timeout=([0-9]{1,6})", re.IGNORECASE)
_BYTE_RANGE = re.compile(r"bytes ([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})")
_CONTROL = re.compile("[\0-\x1f\x7f]")
_USUAL_KEEP_ALIVE = 5  # Apache's and Node's
_MAX_KEEP_ALIVE = 30


def clean_headers(raw: Iterable[tuple[str, str]]) -> CaseInsensitiveDict[str]:
    """Decodes the values, and joins repeated headers with commas."""
    headers: CaseInsensitiveDict[str] = CaseInsensitiveDict()
    for name, value in raw:
        text = value if value.isascii() else _text(value)
        # In X-Robots-Tag a crawler's name holds only for its own line, so each line starts for all of them again.
        joint = ", *: , " if name.lower() == "x-robots-tag" else ", "
        headers[name] = headers[name] + joint + text if name in headers else text
    return headers


def _text(raw: str) -> str:
    try:
        return raw.encode("latin-1").decode()
    except UnicodeError:
        return raw


def raw_value(text: str) -> str:
    """A value that is safe to send: it has no line break that could inject a header."""
    text = _CONTROL.sub(" ", text)
    return text if text.isascii() or max(text) <= "\xff" else text.encode(errors="replace").decode("latin-1")


def media_type(content_type: str) -> str | None:
    """The media type in a Content-Type header. If there are several, the last counts, as in a browser."""
    found = _MEDIA_TYPE.findall(_QUOTED.sub("", content_type.lower()))
    return found[-1] if found else None


def redirect_target(raw_location: str, url: str) -> str | None:
    """The URL in a Location header. Its bytes are escaped undecoded, as only the server knows their encoding."""
    if not raw_location:
        return None
    return normalize(quote(raw_location, safe=string.punctuation, encoding="latin-1"), url, ALL_PARAMETERS)


def is_challenge(status: int, headers: Mapping[str, str]) -> bool:
    """Whether a firewall answered in the site's place. A 202 never holds the page, and several firewalls use it."""
    return status == 202 or any(headers.get(name, "").lower() in _CHALLENGES for name in _CHALLENGE_HEADERS)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds to wait. A date is compared with the server's own clock, where it shows it."""
    if not (value := headers.get("Retry-After")):
        return None
    if match := _SECONDS.match(value):
        return min(float(match[1]), MAX_WAIT)
    if (moment := _timestamp(value)) is None:
        return None
    return min(max(moment - (_timestamp(headers.get("Date", "")) or now), 0.0), MAX_WAIT)


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def keep_alive_seconds(headers: Mapping[str, str]) -> float:
    """How long an idle connection is safe to reuse: a request sent just as the server closes it would be lost."""
    match = _KEEP_ALIVE_TIMEOUT.search(headers.get("Keep-Alive", ""))
    return min(int(match[1]) if match else _USUAL_KEEP_ALIVE, _MAX_KEEP_ALIVE) - 0.5


def is_whole_range(content_range: str) -> bool:
    match = _BYTE_RANGE.match(content_range)
    return match is not None and int(match[1]) == 0 and int(match[2]) + 1 == int(match[3])
