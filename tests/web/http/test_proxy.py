import contextlib
import select
import socket
import socketserver
import ssl
import threading
import time
from base64 import b64encode
from ipaddress import ip_network
from urllib.parse import urlsplit

import pytest
import trustme

from crawlhouse.config.credentials import Proxy
from crawlhouse.web.http.client import Client, Request
from loopback import NETWORK, Raw

LOGIN = "Proxy-Authorization: Basic " + b64encode(b"ann:p@ss/word").decode()
PROXY_ADDRESS = "127.43.0.1"  # outside the allowed network, as the guard does not judge the proxy


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            self.relay(self.request, self.server)

    def relay(self, client, proxy):
        head = client.recv(65536).decode()
        proxy.heads.append(head)
        if LOGIN not in head:
            client.sendall(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            return
        method, target, _ = head.split(" ", 2)
        parts = urlsplit(f"//{target}" if method == "CONNECT" else target)
        with socket.create_connection((proxy.names[parts.hostname][0], parts.port)) as host:
            if method == "CONNECT":
                self.pass_on(client, b"HTTP/1.1 200 Go on\r\n\r\n", proxy.drips == "answer")
            else:
                host.sendall(head.replace(target, parts.path, 1).replace(LOGIN + "\r\n", "").encode())
            while data := (source := select.select([client, host], [], [])[0][0]).recv(65536):
                self.pass_on(host if source is client else client, data, source is host and proxy.drips == "tunnel")

    def pass_on(self, sock, data, slowly):
        for piece in [bytes([byte]) for byte in data] if slowly else [data]:
            sock.sendall(piece)
            time.sleep(0.1 if slowly else 0)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("a.test", "proxy.test").configure_cert(context)
    context.num_tickets = 0  # they would wake the relay's select with nothing to read
    context.bundle = str(tmp_path_factory.mktemp("tls") / "ca.pem")
    authority.cert_pem.write_to_path(context.bundle)
    return context


@pytest.fixture(params=["http", "https"])
def proxy(request, tls):
    with socketserver.ThreadingTCPServer((PROXY_ADDRESS, 0), _Relay) as server:
        if request.param == "https":
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.daemon_threads, server.heads, server.drips = True, [], None
        server.names = {"proxy.test": [PROXY_ADDRESS]}

        def client(login="ann:p%40ss%2Fword", timeout=10):
            return Client(
                user_agent="testbot",
                timeout=timeout,
                networks=[ip_network(NETWORK)],
                resolver=server.names.get,
                ca_bundle=tls.bundle,
                proxy=Proxy.parse(f"{request.param}://{login}@proxy.test:{server.server_address[1]}"),
            )

        server.client = client
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def get(client, url):
    return client.get(Request(url, 1_000_000))


def test_a_plain_request_is_handed_to_the_proxy(proxy, serve):
    site = serve({"/x": "hello"})
    proxy.names["a.test"] = [site.host]
    with proxy.client() as client:
        response = get(client, url := f"http://a.test:{site.port}/x")
    assert (response.body, response.address) == (b"hello", None)
    assert proxy.heads[0].startswith(f"GET {url} HTTP/1.1")
    assert site.log[0].headers["host"] == f"a.test:{site.port}"


def test_https_goes_through_one_tunnel_and_is_verified(proxy, serve, tls):
    site = serve({"/": "hello" * 50_000, "/last": Raw([b"HTTP/1.0 200 OK\r\n\r\n", b"bye"], 0.02)}, tls=tls)
    proxy.names["a.test"] = proxy.names["b.test"] = [site.host]
    with proxy.client() as client:
        bodies = [get(client, f"https://a.test:{site.port}{path}").body for path in ("/", "/", "/last")]
        assert bodies == [b"hello" * 50_000, b"hello" * 50_000, b"bye"]
        assert [head.split()[:2] for head in proxy.heads] == [["CONNECT", f"a.test:{site.port}"]]
        assert get(client, f"https://b.test:{site.port}/").outcome == "tls"
    assert not any("proxy-authorization" in request.headers for request in site.log)


def test_a_refused_login_is_no_verdict_on_the_page(proxy, serve):
    site = serve({})
    with proxy.client("ann:mistaken") as client:
        for scheme in ("http", "https"):
            response = get(client, f"{scheme}://{site.host}:{site.port}/")
            assert (response.outcome, response.status) == ("connection", None)
            assert "check the proxy's user and password" in response.error


def test_the_guard_judges_every_address_of_the_target(proxy, serve):
    allowed, forbidden = serve({}), serve({}, address="127.43.0.2")
    proxy.names["a.test"] = [allowed.host, forbidden.host]
    with proxy.client() as client:
        for url in (forbidden.url(), f"https://a.test:{allowed.port}/"):
            assert get(client, url).outcome == "forbidden_address"
    assert proxy.heads == []


@pytest.mark.parametrize("drips", ["answer", "tunnel"])
def test_the_deadline_holds_against_a_dripping_proxy(proxy, serve, tls, drips):
    site = serve({"/": "hello"}, tls=tls)
    proxy.names["a.test"], proxy.drips = [site.host], drips
    with proxy.client(timeout=0.4) as client:
        assert get(client, f"https://a.test:{site.port}/").outcome == "timeout"
    assert site.log == []
