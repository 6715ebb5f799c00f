"""Which of a page's requests may be made, and which headers pass in each direction."""

from __future__ import annotations

import re
from collections.abc import Mapping

from crawlhouse.web.browser.job import PageReply

# By the DevTools protocol's resource type.
NEEDED_TYPES = {"Script": "script", "Stylesheet": "stylesheet", "XHR": "data", "Fetch": "data"}
UNREMARKABLE_TYPES = {"Image", "Font", "Media", "TextTrack", "Manifest", "CSPViolationReport"}

# Added to the page's own policy. Without workers and popups, nothing of a page outlives its document. Images, fonts
# and media would be refused anyway, but this way each of them does not cost a round trip to the crawler.
_POLICY = (
    "sandbox allow-scripts allow-same-origin allow-forms; worker-src 'none'; object-src 'none'; "
    "connect-src http: https: data: blob:; img-src data: blob:; font-src data:; media-src 'none'; manifest-src 'none'"
)
_HOP_BY_HOP = r"connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|content-length"
_WITHHELD_FROM_SERVER = re.compile(
    rf"{_HOP_BY_HOP}|host|user-agent|cookie|sec-.*|range|if-.*|accept-encoding|accept-language|cache-control|pragma"
    r"|priority|expect|upgrade-insecure-requests|x-(http-)?method(-override)?"  # the last can make a GET a DELETE
)
_WITHHELD_FROM_BROWSER = re.compile(
    rf"{_HOP_BY_HOP}|content-encoding|content-disposition|refresh|alt-svc|nel|report-to|reporting-endpoints"
    r"|.*-report-only|speculation-rules|(accept|critical)-ch|clear-site-data|strict-transport-security"
    r"|cross-origin-(opener|embedder)-policy|origin-agent-cluster|document-isolation-policy|use-as-dictionary"
    r"|www-authenticate|cache-control|expires"
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def refusal(resource_type: str, method: str, headers: Mapping[str, str], allow_post: bool) -> str | None:
    """Why a request is not made, or None if it may be. The headers' names are in lower case."""
    if resource_type == "Ping":
        return "beacon"
    if resource_type == "Prefetch" or "prefetch" in headers.get("sec-purpose", headers.get("purpose", "")):
        return "prefetch"
    if resource_type == "EventSource" or headers.get("accept") == "text/event-stream":
        return "event stream"
    if resource_type not in NEEDED_TYPES:
        return "not a script, a style sheet or data"
    if method == "POST":
        return None if allow_post else "POST, which needs render.allow_post"
    return None if method == "GET" else f"{method[:20]}, which is never sent"


def request_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if not _WITHHELD_FROM_SERVER.fullmatch(name.lower())}


def response_headers(reply: PageReply, *, is_data: bool = False) -> dict[str, str]:
    """The names are in lower case. Only data keeps its Link header, in which an API names its next page."""
    headers = {name.lower(): re.sub(r"[\r\n\0]", " ", value) for name, value in reply.headers.items()}
    if not is_data or re.search(r"pre(load|fetch|connect|render)|dictionary", headers.get("link", ""), re.I):
        headers.pop("link", None)
    kept = {n: v for n, v in headers.items() if _HEADER_NAME.fullmatch(n) and not _WITHHELD_FROM_BROWSER.fullmatch(n)}
    # The browser's cache would hide the next page's requests from the crawler, which has a cache of its own.
    return kept | {"cache-control": "no-cache"}


def document_headers(document: PageReply) -> dict[str, str]:
    headers = response_headers(document)
    policies = [headers.get("content-security-policy"), _POLICY]
    headers["content-security-policy"] = ", ".join(filter(None, policies))
    # The crawler has found the body to be HTML, whatever the server called it.
    media_type, _, parameters = headers.get("content-type", "").lower().partition(";")
    if "charset" not in parameters and b"charset" not in document.body[:1024].lower() and _is_utf8(document.body):
        parameters = "charset=utf-8"
    headers["content-type"] = f"{media_type if media_type == 'application/xhtml+xml' else 'text/html'};{parameters}"
    return headers


def preflight_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Lets the request itself come, to be judged like any other. The page can read its response only if that allows."""
    return {
        "access-control-allow-origin": headers.get("origin", "null"),
        "access-control-allow-methods": headers["access-control-request-method"],
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-allow-credentials": "true",
        "access-control-max-age": "0",
    }


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True
