import gzip
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest
import trustme
from requests.cookies import RequestsCookieJar

import loopback
from crawlhouse.errors import UserError
from crawlhouse.web.http import connection, dialer
from crawlhouse.web.http.client import Client, Request
from crawlhouse.web.http.outcome import Outcome
from loopback import Raw, Response, moved

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
HELLO = b"Content-Length: 5\r\n\r\nhello"


def no_names(host):
    raise socket.gaierror("no such name")


def new_client(**options):
    defaults = {"timeout": 10, "networks": [ip_network(loopback.NETWORK)], "resolver": no_names}
    return Client(user_agent="testbot/1", **{**defaults, **options})


def get(client, url, max_bytes=100_000, **options):
    return client.get(Request(url, max_bytes, **options))


def watch_connections(server):
    """The server's ends of its connections, which it closes when the client does."""
    sockets = []
    server.verify_request = lambda sock, _: sockets.append(sock) or True
    return sockets


def soon_closed(sock):
    return any(sock.fileno() < 0 or time.sleep(0.02) for _ in range(250))


@pytest.fixture(scope="module")
def client():
    with new_client() as client:
        yield client


@pytest.fixture
def answer(client, serve):
    """What the client makes of one route, which it must ask for exactly once."""

    def ask(route, **options):
        server = serve({"/": Raw([route]) if isinstance(route, bytes) else route})
        response = get(client, server.url(), **options)
        assert len(server.log) == 1
        return response

    return ask


def test_a_page_comes_with_its_facts(client, serve):
    server = serve({"/": Response(gzip.compress(b"x" * 5000), headers={"Content-Encoding": "gzip"})})
    response = get(client, server.url(), headers={"X-Note": "a\r\nX-Other: b"})
    assert (response.outcome, response.status, response.error) == (Outcome.ok, 200, None)
    assert (response.body, response.content_type, response.address) == (b"x" * 5000, "text/html", server.host)
    assert 100 < response.wire_bytes < 400
    assert response.started_at <= server.log[0].began <= response.started_at + response.elapsed + 0.01
    sent = server.log[0].headers
    assert (sent["user-agent"], sent["x-note"]) == ("testbot/1", "a  X-Other: b")


@pytest.mark.parametrize("path", ["/R%26D", "/a[1]|b?c[]={d}|^`", "/b%E4r", "/a//b"])
def test_the_url_goes_on_the_wire_unchanged(client, serve, path):
    server = serve({})
    get(client, server.url(path))
    assert server.pages_asked() == [path]


@pytest.mark.parametrize(
    ("status", "outcome", "transient"),
    [
        (204, "ok", False),
        (206, "truncated", True),
        (301, "bad_redirect", False),
        (304, "not_modified", False),
        (404, "client_error", False),
        (408, "timeout", True),
        (429, "rate_limited", True),
        (503, "server_error", True),
        (999, "bad_response", False),
    ],
)
def test_a_status_has_its_outcome(answer, status, outcome, transient):
    response = answer(Response("sorry", status, {"Retry-After": "7"}))
    assert (response.outcome, response.outcome.transient) == (outcome, transient)
    assert (response.status, response.body, response.retry_after) == (status, b"", 7)


@pytest.mark.parametrize(
    ("location", "target"), [("/b\xc3\xa4r", "b%C3%A4r"), ("b\xe4r#x", "b%E4r"), ("http://[", None), ("tel:1", None)]
)
def test_a_redirect_is_reported_and_not_followed(answer, location, target):
    response = answer(moved(location))
    assert response.redirect_to == (target and response.url + target)
    assert response.outcome == ("redirect" if target else "bad_redirect")


ODD = {
    "ends at close": b"HTTP/1.0 200 OK\r\n\r\nhello",
    "bare line feeds": b"\r\nHTTP/1.1 200\nTransfer-Encoding: chunked\n\n2\nhe\n3;x=y\nllo\n0\n\n",
    "many headers": OK + b"X-A: b\r\n" * 500 + HELLO,
    "long header": OK + b"X-A: " + b"b" * 100_000 + b"\r\n" + HELLO,
    "junk lines": OK + b"PHP Warning in line 3\r\n: x\r\nContent-Length : 5\r\n\r\nhello and more",
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n" + OK + HELLO,
    "length twice": OK + b"Content-Length: 5\r\n" + HELLO,
    "length in words": OK + b"Content-Length: five\r\n\r\nhello",
    "chunks beat length": OK + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
    "whole range": b"HTTP/1.1 206 Partial\r\nContent-Range: bytes 0-4/5\r\n" + HELLO,
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_response_is_read_as_a_browser_would(answer, name):
    response = answer(ODD[name])
    assert (response.error, response.body) == (None, b"hello")


BROKEN = {
    "no answer": (b"", "connection"),
    "not http": (b"220 mail ready\r\n", "bad_response"),
    "endless headers": (OK + b"X-A: b\r\n" * 40_000, "bad_response"),
    "two lengths": (OK + b"Content-Length: 4\r\n" + HELLO, "bad_response"),
    "cut headers": (OK + b"Content-Ty", "truncated"),
    "cut body": (OK + b"Content-Length: 50\r\n\r\nhello", "truncated"),
    "cut chunk": (CHUNKED + b"9\r\nhello", "truncated"),
    "no last chunk": (CHUNKED + b"5\r\nhello\r\n", "truncated"),
    "cut error page": (b"HTTP/1.1 404 No\r\nContent-Length: 50\r\n\r\nhello", "client_error"),
    "false gzip": (OK + b"Content-Encoding: gzip\r\n" + HELLO, "bad_encoding"),
    "stated too large": (OK + b"Content-Length: 100001\r\n\r\n", "too_large"),
    "found too large": (OK + b"\r\n" + b"x" * 100_001, "too_large"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_response_has_a_named_outcome_and_no_body(answer, name):
    data, outcome = BROKEN[name]
    response = answer(data)
    assert (response.outcome, response.body) == (outcome, b"")
    assert response.error


def test_headers_are_clean_text(answer):
    headers = answer(OK + b"A: 1\r\na: 2\r\nB: caf\xc3\xa0\r\nC: \xe9\0x\r\nD: one\r\n\ttwo\r\n\r\n").headers
    assert [headers[name] for name in "abcd"] == ["1, 2", "cafà", "é x", "one two"]


def test_a_long_body_can_be_truncated(answer):
    assert answer("0123456789", max_bytes=4, truncate=True).body == b"0123"
    assert answer("0123", max_bytes=4).body == b"0123"


def test_an_endless_body_that_nobody_wants_is_left_unread(answer):
    def endless(status):
        return Raw([b"HTTP/1.1 %d X\r\nContent-Type: Audio/MPEG\r\n\r\n" % status, *[b"x" * 65536] * 5000])

    unwanted, error = answer(endless(200), wanted=lambda kind: kind != "audio/mpeg"), answer(endless(500))
    assert (unwanted.outcome, error.outcome) == ("unwanted_type", "server_error")
    assert max(unwanted.wire_bytes, error.wire_bytes) < 200_000


def test_a_negative_chunk_size_does_not_lift_the_size_limit(answer):
    response = answer(CHUNKED + b"-1\r\n" + b"x" * 1_000_000)
    assert (response.outcome, response.wire_bytes < 100_000) == ("truncated", True)


@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n", CHUNKED + b"ffff\r\n"])
def test_the_deadline_ends_a_dripping_response(serve, start):
    server = serve({"/": Raw([start, *[b"x"] * 200], pause=0.05)})
    with new_client(timeout=0.3) as client:
        assert get(client, server.url()).outcome == "timeout"


def test_the_deadline_ends_a_slow_lookup_and_a_silent_handshake():
    release = threading.Event()
    with (
        socket.create_server(("127.42.255.1", 0)) as silent,
        new_client(timeout=0.2, resolver=lambda _: release.wait(10) and []) as client,
    ):
        assert get(client, "http://slow.test/").outcome == "timeout"
        assert get(client, "https://{}:{}/".format(*silent.getsockname())).outcome == "timeout"
    release.set()


def test_unknown_names_and_closed_ports_are_told_apart(client):
    with socket.socket() as unused:
        unused.bind(("127.42.255.2", 0))
        assert get(client, "http://{}:{}/".format(*unused.getsockname())).outcome == "refused"
    assert get(client, "http://nowhere.test/").outcome == "dns"


def test_the_guard_judges_the_address_behind_a_name(serve):
    inside, outside = serve({"/": "secret"}), serve({"/": "page"})
    knocks = watch_connections(inside)
    names = {"inside.test": [inside.host], "both.test": [inside.host, outside.host]}
    with new_client(networks=[ip_network(outside.host)], resolver=names.get) as client:
        for host in (inside.host, "inside.test", f"[::ffff:{inside.host}]"):
            assert get(client, f"http://{host}:{inside.port}/").outcome == "forbidden_address"
        assert get(client, f"http://both.test:{outside.port}/").address == outside.host
    assert knocks == []


def test_a_name_is_looked_up_once_but_a_failure_is_not_remembered(serve):
    server = serve({"/": Raw([OK + b"\r\nhello"])})
    answers = [[], [server.host]]
    with new_client(resolver=lambda _: answers.pop(0)) as client:
        assert [get(client, f"http://a.test:{server.port}/").outcome for _ in range(3)] == ["dns", "ok", "ok"]
    assert server.log[0].headers["host"] == f"a.test:{server.port}"


def test_https_checks_the_authority_and_the_name(serve, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("a.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server, plain = serve({"/": "hello"}, tls=tls), serve({})
    sockets = watch_connections(server)
    names = {"a.test": [server.host], "b.test": [server.host]}
    with new_client(resolver=names.get, ca_bundle=str(tmp_path / "ca.pem")) as client:
        assert [get(client, f"https://a.test:{server.port}/").body for _ in range(2)] == [b"hello"] * 2
        assert len(sockets) == 1
        assert get(client, f"https://b.test:{server.port}/").outcome == "tls"
        plain.verify_request = lambda sock, _: sock.recv(65536) and sock.sendall(OK + HELLO)
        assert get(client, f"https://{plain.host}:{plain.port}/").outcome == "tls"
    with new_client(resolver=names.get) as client:
        assert get(client, f"https://a.test:{server.port}/").outcome == "tls"
    with pytest.raises(UserError, match="CA bundle"):
        new_client(ca_bundle=str(tmp_path / "missing.pem"))


def test_cookies_live_only_in_the_given_jar(client, serve):
    server = serve({"/": moved("/", 302, **{"Set-Cookie": "ok=1"})})
    jar = RequestsCookieJar()
    for options in ({}, {"cookies": jar}, {"cookies": jar}, {"cookies": jar, "headers": {"cookie": "a=b"}}, {}):
        get(client, server.url(), **options)
    assert [request.headers.get("cookie") for request in server.log] == [None, None, "ok=1", "a=b; ok=1", None]


def test_one_connection_serves_pages_redirects_and_errors(client, serve):
    server = serve({"/": "hello", "/old": moved("/"), "/same": Response("", 304)})
    sockets = watch_connections(server)
    responses = [get(client, server.url(path)) for path in ("/", "/old", "/gone", "/same", "/")]
    assert [(r.status, r.address) for r in responses] == [(s, server.host) for s in (200, 301, 404, 304, 200)]
    assert len(sockets) == 1


def test_a_connection_that_the_server_closed_while_idle_is_replaced(client, serve):
    server = serve({"/": Raw([OK + HELLO])})
    sockets = watch_connections(server)
    get(client, server.url())
    assert soon_closed(sockets[0])
    assert (get(client, server.url()).body, len(server.log)) == (b"hello", 2)


def test_a_request_dropped_on_a_reused_connection_is_not_sent_again(client, serve):
    server = serve({"/": ["hello", Raw([]), "hello"]})
    assert [get(client, server.url()).outcome for _ in range(2)] == ["ok", "connection"]
    assert len(server.log) == 2


def test_a_host_has_one_connection_across_its_ports(client, serve):
    first = serve({"/": "one"})
    second, sockets = serve({"/": "two"}, address=first.host), watch_connections(first)
    assert [get(client, server.url()).body for server in (first, second)] == [b"one", b"two"]
    assert soon_closed(sockets[0])


def test_idle_connections_are_capped_and_closed_at_the_end(serve, monkeypatch):
    monkeypatch.setattr(connection, "MAX_IDLE_CONNECTIONS", 1)
    servers = [serve({"/": "hello"}) for _ in range(2)]
    older, newer = map(watch_connections, servers)
    with new_client() as client:
        for server in servers:
            get(client, server.url())
        assert soon_closed(older[0])
        assert newer[0].fileno() >= 0
    assert soon_closed(newer[0])


def test_threads_each_get_their_own_answers(serve):
    server = serve({...: lambda request: request.headers["host"] + request.path})
    with new_client(resolver=lambda _: [server.host]) as client, ThreadPoolExecutor(20) as pool:

        def visit(number):
            pages = [f"h{number}.test:{server.port}/{page}" for page in range(5)]
            return [get(client, f"http://{page}").body.decode() for page in pages] == pages

        assert all(pool.map(visit, range(40)))


@pytest.mark.parametrize("cipher", ["AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA", "AES256-SHA"])
def test_the_older_ciphers_that_browsers_accept_are_accepted_with_a_valid_certificate(serve, tmp_path, cipher):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("a.test", key_type=trustme.KeyType.RSA).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.set_ciphers(cipher)
    server = serve({"/": "hello"}, tls=tls)
    for bundle, outcome in ((str(tmp_path / "ca.pem"), "ok"), (None, "tls")):
        with new_client(resolver=lambda _: [server.host], ca_bundle=bundle) as client:
            assert get(client, f"https://a.test:{server.port}/").outcome == outcome


def test_the_address_that_works_is_remembered(serve, monkeypatch):
    server, tried, connect = serve({"/": Response("hello", headers={"Connection": "close"})}), [], dialer._connect
    monkeypatch.setattr(dialer, "_connect", lambda address, *rest: tried.append(address) or connect(address, *rest))
    with new_client(resolver=lambda _: ["127.42.250.1", server.host]) as client:
        assert [get(client, f"http://a.test:{server.port}/").body for _ in range(2)] == [b"hello"] * 2
    assert tried == ["127.42.250.1", server.host, server.host]
