"""Which requests reach the crawler, and that nothing else leaves the browser."""

import contextlib
import socket
from dataclasses import replace

import pytest

from crawlhouse.web.browser.browser import Browser
from scripted import AGENT, ORIGIN, ScriptedPage, javascript, needs_chromium, refused, reply, shown, unsandboxed

pytestmark = needs_chromium

API = "https://api.test"


def test_scripts_styles_and_data_are_asked_for_with_the_pages_own_headers(browser):
    script = """
    document.cookie = "a=1";
    const headers = {"X-Key": "k", "Range": "bytes=0-1", "If-None-Match": "a", "X-HTTP-Method-Override": "DELETE"};
    fetch("/data#part", {headers, cache: "reload"}).then(async r => show(await r.text() + r.headers.get("link")));
    """
    routes = {
        "/a.js": javascript("show(getComputedStyle(out).color)"),
        "/a.css": reply("div { color: red; background: url(/b.png) }", "text/css"),
        "/data": reply("ok", Content_Encoding="gzip", Content_Length="1", Link="next", X_Odd="a\nb"),
    }
    html = '<link rel="stylesheet" href="/a.css"><script defer src="/a.js"></script><img src="/a.png">'
    page = ScriptedPage(script, routes, html=html, headers={"Link": "</c.js>; rel=preload; as=script", "Refresh": "0"})
    rendering = page.run(browser)
    assert (sorted(shown(rendering)), rendering.refused) == (["oknext", "rgb(255, 0, 0)"], ())
    types = sorted(zip(page.paths(), (request.type for request in page.asked), strict=True))
    assert types == [("/a.css", "stylesheet"), ("/a.js", "script"), ("/data", "data")]
    assert page.asked[page.paths().index("/data")].headers == {"Accept": "*/*", "Referer": ORIGIN + "/", "X-Key": "k"}


def test_each_hop_of_a_redirect_is_asked_for(browser):
    routes = {
        "/a": reply(status=302, Location="/b"),
        "/b": reply(status=307, Location=API + "/c"),
        API + "/c": reply(status=301, Location="/d", Access_Control_Allow_Origin="*"),
        API + "/d": reply("there", Access_Control_Allow_Origin="*"),
    }
    page = ScriptedPage("fetch('/a', {headers: {'X-Key': 'k'}}).then(r => r.text()).then(show, show)", routes)
    assert shown(page.run(browser)) == ["there"]
    assert page.paths() == list(routes)


def test_another_origin_is_read_only_if_it_allows_that(browser):
    script = f"""for (const path of ["/open", "/closed"])
      fetch("{API}" + path, {{headers: {{"X-Key": "k"}}}}).then(r => r.text()).then(show, () => show("denied"))"""
    page = ScriptedPage(script, {API + "/open": reply("read", Access_Control_Allow_Origin=ORIGIN), ...: "secret"})
    assert sorted(shown(page.run(browser))) == ["denied", "read"]
    assert len(page.asked) == 2


@pytest.mark.parametrize("allow_post", [False, True])
def test_post_needs_its_setting_and_the_rest_is_refused(browser, allow_post):
    script = """
    fetch("/post", {method: "POST", body: new Uint8Array([0, 255])});
    fetch("/delete", {method: "DELETE"});
    fetch("/keepalive", {keepalive: true});
    navigator.sendBeacon("/beacon");
    new EventSource("/events");
    new WebSocket("wss://app.test/socket");
    new Worker("/worker.js");
    new Audio("/a.mp3").play();
    new FontFace("a", "url(/a.woff)").load();
    onload = () => { document.forms[0].submit(); show("still here") };
    """
    html = '<iframe src="/frame"></iframe><link rel="prefetch" href="/next"><form method="post" action="/form"></form>'
    page = ScriptedPage(script, {...: ""}, html=html, allow_post=allow_post)
    rendering = page.run(browser)
    assert shown(rendering) == ["still here"]
    assert [(request.url, request.body) for request in page.asked] == [(ORIGIN + "/post", b"\0\xff")] * allow_post
    assert refused(rendering) == {
        **({} if allow_post else {"/post": "POST, which needs render.allow_post"}),
        "/delete": "DELETE, which is never sent",
        "/keepalive": "beacon",
        "/beacon": "beacon",
        "/events": "event stream",
        "wss://app.test/socket": "WebSocket",
        "/worker.js": "worker",
        "/frame": "frame",
        "/next": "prefetch",
        "/form": "form sent by POST",
    }


def test_refusals_are_listed_once_and_capped(browser):
    rendering = ScriptedPage("for (let n = 0; n < 120; n++) new WebSocket('wss://app.test/' + (n >> 1))").run(browser)
    assert len(rendering.refused) == len(refused(rendering)) == 50


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/plain", "<p>é".encode()),
        ("text/html; charset=latin-1", "<p>é".encode("latin-1")),
        ("text/html", '<meta charset="latin1"><p>é'.encode("latin-1")),
    ],
)
def test_the_dom_is_utf8_whatever_the_document_was(browser, content_type, body):
    job = replace(ScriptedPage().job, document=reply(body, content_type, Content_Disposition="attachment"))
    dom = browser.render(job).result(60).dom.decode()
    assert "<p>é</p>" in dom
    assert "latin" not in dom


HOSTILE = """
const http = `http://${target}`, ws = `ws://${target}`;
const add = (tag, properties) => document.body.appendChild(Object.assign(document.createElement(tag), properties));
const code = `fetch("${http}/worker"); new WebSocket("${ws}/worker")`;
const blob = URL.createObjectURL(new Blob([code], {type: "text/javascript"}));
const ways = [
  () => fetch("/bounce", {mode: "no-cors"}),
  () => fetch(http + "/keepalive", {keepalive: true}),
  () => add("iframe").contentWindow.fetch(http + "/keepalive", {keepalive: true}),
  () => fetchLater(http + "/later"),
  () => navigator.sendBeacon(http + "/beacon"),
  () => onpagehide = () => navigator.sendBeacon(http + "/leaving"),
  () => new WebSocket(ws),
  () => new Worker(blob),
  () => new SharedWorker(blob),
  () => navigator.serviceWorker.register("/worker.js"),
  () => new WebTransport(`https://${target}/`).ready,
  () => new EventSource(http),
  () => open(http + "/popup"),
  () => add("a", {href: http + "/tab", target: "_blank", ping: http + "/ping"}).click(),
  () => add("a", {href: blob, download: "a"}).click(),
  () => add("iframe", {src: http + "/frame"}),
  () => add("object", {data: http + "/object"}),
  () => add("img", {src: http + "/image"}),
  () => add("video", {src: http + "/video", autoplay: true}),
  () => add("script", {src: "file:///dev/null", onload: () => show("file")}),
  ...["preconnect", "dns-prefetch", "prefetch", "prerender"].map(rel => () => add("link", {rel, href: http})),
  ...["prefetch", "prerender"].map(kind => () => add("script", {
    type: "speculationrules", text: JSON.stringify({[kind]: [{urls: [http + "/" + kind, "/" + kind]}]}),
  })),
  async () => {
    const urls = [`stun:${target}`, `turn:${target}`, `turn:${target}?transport=tcp`];
    const peer = window.peer = new RTCPeerConnection({iceServers: [{urls, username: "a", credential: "a"}]});
    peer.createDataChannel("a");
    await peer.setLocalDescription();
  },
];
for (const way of ways) (async () => way())().catch(() => {});
for (const n of [1, 2, 3]) setTimeout(fetch, 1000 * n, "/slow" + n);
show("tried");
"""


@contextlib.contextmanager
def listening(address):
    """Gives a host and port, and a function that counts the TCP connections and UDP packets that have come to it."""
    with socket.create_server((address, 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())

        def count():
            arrivals = 0
            for server, receive in ((tcp, lambda: tcp.accept()[0].close()), (udp, lambda: udp.recv(1))):
                server.setblocking(False)
                with contextlib.suppress(BlockingIOError):
                    while True:
                        receive()
                        arrivals += 1
            return arrivals

        yield "{}:{}".format(*tcp.getsockname()), count


def run_hostile_page(target, **settings):
    """The page has the target's own origin, so that no rule of the web platform is in its way."""
    origin = f"http://{target}"
    routes = {origin + "/bounce": reply(status=302, Location="/bounced")}
    page = ScriptedPage(f"const target = '{target}';{HOSTILE}", routes, url=origin + "/", delay=0.3, **settings)
    with Browser(unsandboxed(), AGENT) as browser:
        rendering = page.run(browser)
    return rendering, {request.url.removeprefix(origin) for request in page.asked}


def test_a_hostile_page_reaches_nothing():
    with listening("127.0.0.1") as (target, count):
        rendering, asked = run_hostile_page(target)
        assert count() == 0
    assert shown(rendering) == ["tried"]
    assert asked == {"/bounce", "/bounced", "/slow1", "/slow2", "/slow3"}


def test_the_flags_alone_hold_a_hostile_page(monkeypatch):
    monkeypatch.setattr("crawlhouse.web.browser.rules._POLICY", "")
    with listening("127.0.0.1") as (target, count):
        assert shown(run_hostile_page(target)[0]) == ["tried"]
        assert count() == 0


def test_the_hostile_page_would_get_out_without_them(monkeypatch):
    monkeypatch.setattr("crawlhouse.web.browser.rules._POLICY", "")
    monkeypatch.setattr("crawlhouse.web.browser.chromium._FLAGS", ("--proxy-bypass-list=127.0.0.1",))
    with listening("127.0.0.1") as (target, count):
        run_hostile_page(target, timeout=3)  # the target never answers
        assert count() > 0
