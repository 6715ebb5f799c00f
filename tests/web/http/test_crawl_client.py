import gzip
import json
from base64 import b64encode
from urllib.parse import quote

import pyarrow.parquet as pq
import pytest
from requests.cookies import RequestsCookieJar

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.web.http.client import Request
from crawlhouse.web.http.crawl_client import client_for, require_secrets
from harness import Rig
from loopback import NETWORK, Raw, Response, article, moved

TOKEN, SESSION = "t0ken/of+the&deployment", "5e5510n0f7he5erver"


def crawl(sites, **secrets):
    definition = Definition(name="test", seeds=["http://a.test/"], sites=sites)
    return definition, Deployment(allow_networks=NETWORK, secrets=json.dumps(secrets))


def logged_in(server):
    return client_for(*crawl({server.host: {"secrets": "key"}}, key={"origin": server.origin, "bearer": TOKEN}))


def get(client, url, jar=None):
    return client.get(Request(url, 100_000, cookies=jar))


def test_a_site_gets_its_headers_and_only_the_bound_origin_its_secret(serve):
    server = serve({...: "hello"})
    other_port = serve({...: "hello"}, address=server.host)
    site = {"headers": {"Accept-Language": "de"}, "cookies": {"lang": "de"}, "secrets": "login"}
    login = {"origin": f"http://A.test:{server.port}", "user": "ann", "password": "pw", "cookies": {"id": 7}}
    with client_for(*crawl({"a.test": site}, login=login), lambda _: [server.host]) as client:
        for host in ("a.test", "www.a.test", "nota.test"):
            get(client, f"http://{host}:{server.port}/")
        get(client, f"http://a.test:{other_port.port}/")
    names = ("accept-language", "cookie", "authorization")
    assert [tuple(map(request.headers.get, names)) for request in server.log + other_port.log] == [
        ("de", "lang=de; id=7", "Basic " + b64encode(b"ann:pw").decode()),
        ("de", "lang=de", None),
        (None, None, None),
        ("de", "lang=de", None),
    ]


def test_a_chains_cookies_join_the_sites_and_stay_at_their_origin(serve):
    sets = {"/set": "lang=fr", "/clear": "lang=; Max-Age=0"}
    server = serve({path: Response(headers={"Set-Cookie": value}) for path, value in sets.items()})
    other_port, jar = serve({}, address=server.host), RequestsCookieJar()
    with client_for(*crawl({server.host: {"cookies": {"lang": "de", "ok": True}}})) as client:
        for url in (server.url("/set"), other_port.url(), server.url("/clear"), server.url()):
            get(client, url, jar)
    sent = [request.headers["cookie"] for request in server.log]
    assert sent == ["lang=de; ok=true", "ok=true; lang=fr", "lang=de; ok=true"]
    assert other_port.log[0].headers["cookie"] == "lang=de; ok=true"


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (Response(f"{TOKEN} {quote(TOKEN)} {TOKEN.replace('&', '&amp;')}", headers={"ETag": TOKEN}), "ok"),
        (Response(SESSION, headers={"Set-Cookie": f"id={SESSION}; Path=/", "Server": SESSION}), "ok"),
        (moved(f"/next?key={quote(TOKEN, safe='')}"), "bad_redirect"),
        (moved(f"app://{'x' * 180}{TOKEN}"), "bad_redirect"),
        (Raw([f"I do not know the token {TOKEN}\r\n\r\n".encode()]), "bad_response"),
    ],
)
def test_an_echo_is_taken_out_of_the_response(serve, answer, outcome):
    server = serve({"/": answer})
    with logged_in(server) as client:
        response = get(client, server.url())
    assert response.outcome == outcome
    assert not any(value[:5] in f"{response} {response.body}" for value in (TOKEN, SESSION))


@pytest.mark.parametrize(
    ("cookie", "location", "target"),
    [
        (SESSION, f"/next?a=1&visit={SESSION}&b=2", "/next?a=1&b=2"),
        ("english", "/next?lang=english", "/next?lang=english"),
        ("/articles/2024/spring", "/next?to=/articles/2024/spring", "/next?to=/articles/2024/spring"),
    ],
)
def test_a_redirect_loses_only_a_session_cookies_value(serve, cookie, location, target):
    server = serve({"/": moved(location, **{"Set-Cookie": f"c={cookie}"})})
    with client_for(*crawl({})) as client:
        response = get(client, server.url())
    assert response.redirect_to == server.url(target)
    assert "Set-Cookie" not in response.headers


def test_a_short_secret_does_not_deface_the_page(serve):
    server = serve({"/": "the theatre"})
    secret = {"origin": server.origin, "user": "ann", "password": "the"}
    with client_for(*crawl({server.host: {"secrets": "key"}}, key=secret)) as client:
        assert get(client, server.url()).body == b"the theatre"


def test_a_named_secret_must_be_provided_and_be_for_that_site():
    secret = {"origin": "https://docs.a.test", "bearer": TOKEN}
    with pytest.raises(UserError, match=r"names the secret kye.*Did you mean key\?"):
        require_secrets(*crawl({"a.test": {"secrets": "kye"}}, key=secret))
    with pytest.raises(UserError, match="bound to another site"):
        require_secrets(*crawl({"s.a.test": {"secrets": "key"}}, key=secret))


def contents(path):
    if path.suffix == ".parquet":
        return repr(pq.ParquetFile(path).read().to_pylist()).encode()
    data = path.read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def test_no_secret_reaches_the_lake_or_another_origin(serve, tmp_path):
    def echo(request):
        text = [f"You came with {request.headers['authorization']} and {request.headers['cookie']} today."] * 3
        return Response(article("echoes", ["/away"], text=text), headers={"ETag": SESSION, "Server": TOKEN})

    sets_cookie = {"Set-Cookie": f"id={SESSION}"}
    server = serve({"/": moved("/in", 302, **sets_cookie), "/in": echo})
    other = serve({"/": article("elsewhere")}, address=server.host)
    server.routes["/away"] = moved(other.url(), 302, **sets_cookie)
    rig = Rig(tmp_path / "lake", [server.url()], sites={server.host: {"secrets": "key"}})
    secrets = json.dumps({"key": {"origin": server.origin, "bearer": TOKEN}})
    rig.deployment = Deployment(lake=rig.deployment.lake, allow_networks=NETWORK, secrets=secrets)
    rig.run()

    assert {request.headers["authorization"] for request in server.log} == {f"Bearer {TOKEN}"}
    assert "/" in other.pages_asked()
    assert not any({"authorization", "cookie"} & set(request.headers) for request in other.log)
    stored = {path: contents(path) for path in (tmp_path / "lake").rglob("*") if path.is_file()}
    assert {path.suffix for path, data in stored.items() if b"You came with ***" in data} == {".gz", ".parquet"}
    assert [path for path, data in stored.items() if b"t0ken" in data or SESSION.encode() in data] == []
