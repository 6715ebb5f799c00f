"""Makes one HTTP request and classifies its outcome. The caller handles redirects, retries and politeness."""

from __future__ import annotations

import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING, Self

import requests.certs
from requests.cookies import RequestsCookieJar
from requests.structures import CaseInsensitiveDict
from urllib3 import HTTPResponse, exceptions

from crawlhouse.errors import UserError
from crawlhouse.web.http.connection import (
    Exchange,
    HostConnection,
    HostConnectionAdapter,
    HostConnectionRequest,
    HostConnections,
)
from crawlhouse.web.http.cookies import add_cookies, remember_cookies
from crawlhouse.web.http.deadline import Deadline
from crawlhouse.web.http.decoding import ACCEPT_ENCODING, decode, too_large
from crawlhouse.web.http.dialer import Dialer, Resolver, system_resolver
from crawlhouse.web.http.headers import (
    clean_headers,
    is_challenge,
    is_whole_range,
    keep_alive_seconds,
    media_type,
    raw_value,
    redirect_target,
    retry_after,
)
from crawlhouse.web.http.outcome import FetchError, Outcome
from crawlhouse.web.http.proxying import ProxyDialer, refusal

if TYPE_CHECKING:
    from crawlhouse.config.credentials import Proxy
    from crawlhouse.config.deployment import Network

# The body of a redirect or an error is read only so that the connection can be used again.
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 1
_READ_BYTES = 256 * 1024
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
# Python's own list for TLS 1.2, and after it what browsers accept too: SHA-1 as a MAC, and RSA key exchange.
_CIPHERS = "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:kRSA+AESGCM:kRSA+AES:!aNULL:!eNULL:!aDSS:!AESCCM"
_BY_STATUS = {304: Outcome.not_modified, 408: Outcome.timeout, 429: Outcome.rate_limited}
_BY_STATUS_CLASS = {2: Outcome.ok, 3: Outcome.redirect, 4: Outcome.client_error, 5: Outcome.server_error}


@dataclass(frozen=True, slots=True)
class Request:
    url: str  # in the normal form
    max_bytes: int  # of the body, both before and after decoding
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    cookies: RequestsCookieJar | None = field(default=None, repr=False)  # shared along a redirect chain
    wanted: Callable[[str], bool] | None = None  # asked about a 2xx's media type, if it states one
    truncate: bool = False  # keep the first `max_bytes` of a longer body
    headers_only: bool = False  # close the connection without reading the body of a 2xx
    body: bytes | None = field(default=None, repr=False)  # makes it a POST
    is_anonymous: bool = False  # send none of the site's headers, cookies and secrets: another site's page is asking


@dataclass(frozen=True, slots=True)
class Response:
    url: str
    outcome: Outcome
    status: int | None = None
    error: str | None = None
    headers: Mapping[str, str] = field(default_factory=CaseInsensitiveDict)
    content_type: str | None = None  # the media type alone, in lower case
    body: bytes = field(default=b"", repr=False)  # decoded, and empty unless the outcome is `ok`
    wire_bytes: int = 0  # as received, with the headers
    started_at: float = 0.0
    elapsed: float = 0.0
    redirect_to: str | None = None  # with all its query parameters
    location: str | None = field(default=None, repr=False)  # the same, but never redacted: only to be requested
    retry_after: float | None = None
    address: str | None = None


class Client:
    """Safe to share among threads, as long as no two threads request the same host at once."""

    def __init__(
        self,
        *,
        user_agent: str,
        timeout: float,
        networks: Sequence[Network],
        resolver: Resolver = system_resolver,
        ca_bundle: str | None = None,
        proxy: Proxy | None = None,
    ) -> None:
        self._timeout = timeout
        self._headers = {"User-Agent": raw_value(user_agent), "Accept": _ACCEPT, "Accept-Encoding": ACCEPT_ENCODING}
        direct = Dialer(networks, resolver)
        dialer = ProxyDialer(proxy, direct, _tls_context(ca_bundle)) if proxy else direct
        self._connections = HostConnections(dialer, _tls_context(ca_bundle))
        self._adapter = HostConnectionAdapter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def hang_up(self, is_done_with: Callable[[str], bool]) -> None:
        """Closes the idle connections to those hosts. Any thread may call it."""
        self._connections.hang_up(is_done_with)

    def close(self) -> None:
        self._connections.close()

    def get(self, request: Request) -> Response:
        """Sends the request at most once, and never raises."""
        started_at, started = time.time(), time.monotonic()
        exchange = Exchange(request.url, Deadline(self._timeout))
        connection = raw = status = error = content_type = redirect_to = None
        headers: Mapping[str, str] = CaseInsensitiveDict()
        body, keep_seconds = b"", 0.0
        try:
            connection = self._connections.take(exchange)
            raw = self._send(request, connection)
            status, headers = raw.status, clean_headers(raw.headers.iteritems())
            content_type = media_type(headers.get("Content-Type", ""))
            outcome, error = outcome_of(status, headers)
            if outcome is Outcome.ok:
                body = b"" if request.headers_only else _body(request, raw, content_type)
            else:
                _drain(raw, exchange.deadline)
                if outcome is Outcome.redirect:
                    redirect_to = _redirect_to(raw, request.url)
            keep_seconds = keep_alive_seconds(headers) if raw.isclosed() else 0
        except Exception as failure:
            outcome, error = self._classify_failure(failure, in_body=raw is not None)
        finally:
            if raw is not None and not keep_seconds:
                raw.close()
            if connection:
                self._connections.release(connection, keep_seconds)
        return Response(
            url=request.url,
            outcome=outcome,
            status=status,
            error=error,
            headers=headers,
            content_type=content_type,
            body=body,
            wire_bytes=exchange.reader.count if exchange.reader else 0,
            started_at=started_at,
            elapsed=time.monotonic() - started,
            redirect_to=redirect_to,
            location=redirect_to,
            retry_after=retry_after(headers, time.time()),
            address=exchange.address,
        )

    def _send(self, request: Request, connection: HostConnection) -> HTTPResponse:
        prepared = HostConnectionRequest()
        prepared.method, prepared.url, prepared.connection = "GET", request.url, connection
        prepared.headers = CaseInsensitiveDict(self._headers)
        prepared.headers.update({name: raw_value(value) for name, value in request.headers.items()})
        if request.body is not None:
            prepared.method, prepared.body = "POST", request.body
            prepared.headers["Content-Length"] = str(len(request.body))
        if request.cookies:
            add_cookies(request.cookies, connection.origin, prepared)
        if connection.forwarder:
            prepared.headers.update(connection.forwarder.headers)
        raw: HTTPResponse = self._adapter.send(prepared, stream=True, timeout=self._timeout).raw
        if connection.forwarder and raw.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raw.close()
            raise refusal(raw.status)
        if request.cookies is not None and "Set-Cookie" in raw.headers:
            remember_cookies(request.cookies, connection.origin, prepared, raw)
        return raw

    def _classify_failure(self, failure: BaseException, *, in_body: bool) -> tuple[Outcome, str]:
        """Classifies a failure by its root cause, which requests and urllib3 wrap in several layers."""
        causes = list(_causes(failure))
        for cause in reversed(causes):
            match cause:
                case FetchError():
                    return cause.outcome, str(cause)
                case TimeoutError():
                    return Outcome.timeout, f"no whole response within {self._timeout:g} s"
                case ConnectionRefusedError():
                    return Outcome.refused, "the connection was refused"
        if in_body and isinstance(failure, exceptions.HTTPError):
            return Outcome.truncated, "the body was cut off"
        first = causes[-1]
        if isinstance(first, ssl.SSLError) and not isinstance(first, ssl.SSLEOFError | ssl.SSLZeroReturnError):
            return Outcome.tls, str(first)
        if isinstance(first, OSError):
            return Outcome.connection, str(first)
        return Outcome.bad_response, ascii(first)[:200]


def outcome_of(status: int, headers: Mapping[str, str]) -> tuple[Outcome, str | None]:
    """What a response's head says of the request, and the error if that has failed."""
    if is_challenge(status, headers):
        return Outcome.challenge, f"HTTP {status}, a firewall's challenge"
    outcome = _BY_STATUS.get(status) or _BY_STATUS_CLASS.get(status // 100, Outcome.bad_response)
    return outcome, None if outcome in (Outcome.ok, Outcome.redirect, Outcome.not_modified) else f"HTTP {status}"


def _tls_context(ca_bundle: str | None) -> ssl.SSLContext:
    """Trusts the public authorities, and those in `ca_bundle` too."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers(_CIPHERS)
    context.load_verify_locations(requests.certs.where())  # type: ignore[attr-defined]
    if ca_bundle:
        try:
            context.load_verify_locations(ca_bundle)
        except OSError as error:
            raise UserError(f"Cannot read the CA bundle {ca_bundle}: {error}") from None
    return context


def _body(request: Request, raw: HTTPResponse, content_type: str | None) -> bytes:
    if content_type and request.wanted and not request.wanted(content_type):
        raise FetchError(Outcome.unwanted_type, f"{content_type} is not a wanted type")
    if raw.status == 206 and not is_whole_range(raw.headers.get("Content-Range", "")):
        raise FetchError(Outcome.truncated, "the server sent only a part of the body")
    if not request.truncate and (raw.length_remaining or 0) > request.max_bytes:
        raise too_large(request.max_bytes)
    coded = _read(raw, request.max_bytes + 1)
    return decode(coded, raw.headers.get("Content-Encoding", ""), request.max_bytes, truncate=request.truncate)


def _drain(raw: HTTPResponse, deadline: Deadline) -> None:
    deadline.shorten_to(_DRAIN_SECONDS)
    with suppress(exceptions.HTTPError, OSError):  # the status code already decides the outcome
        _read(raw, _DRAIN_BYTES)


def _read(raw: HTTPResponse, limit: int) -> bytes:
    pieces = []
    while limit > 0 and not raw.isclosed():
        pieces.append(raw.read(min(limit, _READ_BYTES), decode_content=False))
        limit -= len(pieces[-1])
    return b"".join(pieces)


def _redirect_to(raw: HTTPResponse, url: str) -> str:
    location = next(iter(raw.headers.getlist("Location")), "")
    if target := redirect_target(location, url):
        return target
    reason = f"cannot follow a redirect to {location[:200]!a}" if location else "a redirect without a Location"
    raise FetchError(Outcome.bad_redirect, reason)


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error, then what it wraps, and so on."""
    yield error
    wrapped = (inner for inner in (*error.args, error.__cause__) if isinstance(inner, BaseException))
    if cause := next(wrapped, None):
        yield from _causes(cause)
