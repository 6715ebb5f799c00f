"""Connection handling for requests: one connection per host, with the address guard, a deadline and keep-alive."""

from __future__ import annotations

import socket
import ssl
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.ssltransport import SSLTransport

from crawlhouse.urls import host_of, origin_of, path_of
from crawlhouse.web.http.deadline import Deadline, DeadlineReader
from crawlhouse.web.http.dialer import Dialer
from crawlhouse.web.http.lenient import LenientResponse
from crawlhouse.web.http.proxying import ProxyDialer, ProxySocket

MAX_IDLE_CONNECTIONS = 512  # half of the usual limit on open files


@dataclass
class Exchange:
    """One request in progress, with the address and the reader that it uses."""

    url: str
    deadline: Deadline
    address: str | None = None
    reader: DeadlineReader | None = None


class HostConnection:
    """The one connection to a host, and the exchange that is using it.

    Before it reuses a socket, urllib3 checks whether the server has closed it. A request is never sent twice.
    """

    def __init__(self, exchange: Exchange, dialer: Dialer | ProxyDialer, tls: ssl.SSLContext) -> None:
        self.exchange = exchange
        self.dialer, self.tls = dialer, tls
        self.origin, self.host = origin_of(exchange.url), host_of(exchange.url)
        self.address: str | None = None
        self.expires_at = 0.0
        self.secure = secure = self.origin.startswith("https:")
        # A proxy reads a plain request and passes it on. It sees nothing of a secure one, which goes through a tunnel.
        self.forwarder = dialer if isinstance(dialer, ProxyDialer) and not secure else None
        self.port = int(self.origin.partition(f"//{self.host}:")[2] or (443 if secure else 80))
        self.pool: HTTPConnectionPool
        if secure:
            self.pool = HTTPSConnectionPool(self.host, self.port, connection=self, ssl_context=tls)
            self.pool.ConnectionCls = _SecureConnection
        else:
            self.pool = HTTPConnectionPool(self.host, self.port, connection=self)
            self.pool.ConnectionCls = _Connection


class _Connection(HTTPConnection):
    def __init__(self, *args: Any, connection: HostConnection, **options: Any) -> None:
        super().__init__(*args, **options)
        self._connection = connection
        self.response_class = self._response  # type: ignore[assignment]

    def _new_conn(self) -> socket.socket:
        connection, deadline = self._connection, self._connection.exchange.deadline
        if isinstance(connection.dialer, ProxyDialer):
            sock = connection.dialer.dial(connection.host, connection.port, deadline, tunnel=connection.secure)
        else:
            sock, connection.address = connection.dialer.dial(connection.host, connection.port, deadline)
        connection.exchange.address = connection.address
        try:
            sock.settimeout(deadline.left())  # for the whole of a TLS handshake
        except TimeoutError:
            sock.close()
            raise
        return sock

    def putrequest(self, method: str, url: str, skip_host: bool = False, skip_accept_encoding: bool = False) -> None:
        # urllib3 has re-quoted `url`, and a server that redirects to its own spelling would loop.
        url = self._connection.exchange.url
        super().putrequest(method, url if self._connection.forwarder else path_of(url), skip_host, skip_accept_encoding)

    def _response(self, sock: socket.socket, *_: Any, **__: Any) -> LenientResponse:
        exchange = self._connection.exchange
        exchange.address = self._connection.address
        exchange.reader = DeadlineReader(sock, exchange.deadline)
        return LenientResponse(sock, exchange.reader)


class _SecureConnection(_Connection, HTTPSConnection):
    def connect(self) -> None:
        connection = self._connection
        if not isinstance(connection.dialer, ProxyDialer) or not connection.dialer.secure:
            super().connect()
            return
        self.sock = outer = cast(ProxySocket, self._new_conn())
        outer.seconds_left = lambda: connection.exchange.deadline.left()
        self.sock = SSLTransport(outer, connection.tls, connection.host.strip("[]"))
        self.is_verified = True


class HostConnectionRequest(PreparedRequest):
    connection: HostConnection


class HostConnectionAdapter(HTTPAdapter):
    """Sends a request on its `HostConnection`, without a session's handling of redirects, cookies and proxies."""

    def get_connection_with_tls_context(self, request: Any, *_: Any, **__: Any) -> Any:
        return request.connection.pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The shared SSLContext verifies certificates. Naming a bundle here would reload it for every request."""

    def request_url(self, request: Any, proxies: Any) -> str:
        return "/"  # the connection puts in the real target

    def build_response(self, req: Any, resp: Any) -> Response:
        response = Response()
        response.status_code, response.raw = resp.status, resp
        return response


class HostConnections:
    """The pool of idle connections. A host's connection is used by one exchange at a time."""

    def __init__(self, dialer: Dialer | ProxyDialer, tls: ssl.SSLContext) -> None:
        self._dialer = dialer
        self._tls = tls
        self._idle: OrderedDict[str, HostConnection] = OrderedDict()
        self._lock = threading.Lock()
        self._closed = False

    def take(self, exchange: Exchange) -> HostConnection:
        with self._lock:
            connection = self._idle.pop(host_of(exchange.url), None)
        if connection and connection.origin == origin_of(exchange.url) and time.monotonic() < connection.expires_at:
            connection.exchange = exchange
            return connection
        if connection:
            connection.pool.close()
        return HostConnection(exchange, self._dialer, self._tls)

    def release(self, connection: HostConnection, keep_seconds: float) -> None:
        now = time.monotonic()
        connection.expires_at = now + keep_seconds
        with self._lock:
            to_close = [self._idle.pop(connection.host)] if connection.host in self._idle else []
            if keep_seconds > 0 and not self._closed:
                self._idle[connection.host] = connection
            else:
                to_close.append(connection)
            while self._idle and (
                len(self._idle) > MAX_IDLE_CONNECTIONS or next(iter(self._idle.values())).expires_at < now
            ):
                to_close.append(self._idle.popitem(last=False)[1])
        for old in to_close:
            old.pool.close()

    def hang_up(self, is_done_with: Callable[[str], bool]) -> None:
        with self._lock:
            to_close = [self._idle.pop(host) for host in list(self._idle) if is_done_with(host)]
        for connection in to_close:
            connection.pool.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.popitem()[1].pool.close()
