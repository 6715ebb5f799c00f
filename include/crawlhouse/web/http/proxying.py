"""Reaching a host through the deployment's proxy."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Callable
from contextlib import closing
from http import HTTPStatus

from crawlhouse.config.credentials import Proxy
from crawlhouse.web.http.deadline import Deadline, DeadlineReader
from crawlhouse.web.http.dialer import Dialer
from crawlhouse.web.http.lenient import LenientResponse
from crawlhouse.web.http.outcome import FetchError, Outcome


class ProxySocket(ssl.SSLSocket):
    """TLS to the proxy. One read of the tunnelled TLS can take many reads here, so each checks the deadline."""

    seconds_left: Callable[[], float]

    def recv(self, buflen: int = 1024, flags: int = 0) -> bytes:
        self.settimeout(self.seconds_left())
        return super().recv(buflen, flags)


class ProxyDialer:
    """A fault of the proxy is always a transient outcome, as it says nothing about the page."""

    def __init__(self, proxy: Proxy, dialer: Dialer, tls: ssl.SSLContext) -> None:
        """`tls` must be a context that nothing else uses."""
        self.headers, self.secure = proxy.headers(), proxy.secure
        self._proxy, self._dialer, self._tls = proxy, dialer, tls
        tls.sslsocket_class = ProxySocket

    def dial(self, host: str, port: int, deadline: Deadline, *, tunnel: bool) -> socket.socket:
        """A socket to the proxy, once the host has passed the address guard. With `tunnel`, it leads to the host."""
        self._dialer.judge(host, deadline)
        proxy, sock = self._proxy, None
        try:
            sock = self._dialer.dial_trusted(proxy.host, proxy.port, deadline)
            if proxy.secure:
                sock.settimeout(deadline.left())
                sock = self._tls.wrap_socket(sock, server_hostname=proxy.host)
            if tunnel:
                self._open_tunnel(sock, f"{host}:{port}", deadline)
        except (OSError, FetchError) as error:
            if sock:
                sock.close()
            outcome = Outcome.timeout if isinstance(error, TimeoutError) else Outcome.connection
            raise FetchError(outcome, f"the proxy failed: {str(error) or 'timed out'}") from None
        return sock

    def _open_tunnel(self, sock: socket.socket, authority: str, deadline: Deadline) -> None:
        fields = "".join(f"{name}: {value}\r\n" for name, value in {"Host": authority, **self.headers}.items())
        sock.settimeout(deadline.left())
        sock.sendall(f"CONNECT {authority} HTTP/1.1\r\n{fields}\r\n".encode())
        with closing(LenientResponse(sock, DeadlineReader(sock, deadline))) as answer:
            answer.begin()
        if answer.status // 100 != 2:
            raise refusal(answer.status)


def refusal(status: int) -> FetchError:
    hint = "; check the proxy's user and password" if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED else ""
    return FetchError(Outcome.connection, f"HTTP {status} in place of a connection to the host{hint}")
