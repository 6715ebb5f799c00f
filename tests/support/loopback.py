"""Real HTTP servers on loopback addresses, which keep a log of what was asked of them."""

import contextlib
import itertools
import random
import socketserver
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

NETWORK = "127.42.0.0/16"
_addresses = (f"127.42.{n // 200 % 200}.{n % 200 + 1}" for n in itertools.count())


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    began: float
    ended: float | None = None
    body: bytes | None = None  # of a POST


@dataclass
class Response:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)  # None leaves a header out


@dataclass
class Raw:
    """Bytes for the socket, with a pause after each piece. The connection closes after them."""

    pieces: list
    pause: float = 0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, time.time())
        if self.command == "POST":
            request.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.log.append(request)
        time.sleep(self.server.latency)
        answer = self.server.answer(request)
        request.ended = time.time()
        if isinstance(answer, Raw):
            self.close_connection = True
            for piece in answer.pieces:
                self.wfile.write(piece)
                request.ended = time.time()
                time.sleep(answer.pause)
            return
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body), **answer.headers}
        self.send_response(answer.status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def handle(self):
        with contextlib.suppress(OSError):  # a client may hang up at any time
            super().handle()

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingTCPServer):
    """One host. `routes` maps a path to HTML, a Response, a Raw, a list of them to give in turn, or a function of
    the Request. The route `...` answers any other path but /robots.txt."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, routes, *, latency=0.0, address=None, tls=None):
        super().__init__((address or next(_addresses), 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.routes, self.latency, self.log = routes, latency, []
        self.host, self.port = self.server_address
        self.origin = f"{'https' if tls else 'http'}://{self.host}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def answer(self, request):
        route = self.routes.get(request.path, None if request.path == "/robots.txt" else self.routes.get(...))
        if isinstance(route, list):
            route = route.pop(0) if len(route) > 1 else route[0]
        if callable(route):
            route = route(request)
        if route is None:
            return Response("No such page", 404)
        return Response(route) if isinstance(route, str) else route

    def pages_asked(self):
        """The paths asked for, in order, without those that every site is asked for."""
        probes = ("/robots.txt", "/sitemap.xml", "/.well-known/tdmrep.json")
        return [request.path for request in self.log if request.path not in probes]

    def least_pause(self):
        """The shortest time from the end of a response to the next request."""
        return min(after.began - before.ended for before, after in itertools.pairwise(self.log))

    def stop(self):
        self.shutdown()
        self.server_close()


_NOUNS = """baker lantern orchard ferry ledger compass cellar chimney weaver canal pasture anchor parcel cottage
kettle mason barley saddle quarry beacon tailor granary sailor mill fountain archive courtyard timber""".split()  # noqa: SIM905
_VERBS = "found moved mended passed praised sold guarded borrowed noticed left cleaned reached".split()  # noqa: SIM905


def paragraphs(topic, count=4, nouns=_NOUNS):
    """English-looking text that depends on `topic` alone."""
    pick = random.Random(str(topic)).choice
    return [
        " ".join(
            f"The {pick(nouns)} {pick(_VERBS)} the {pick(nouns)} before a {pick(nouns)} {pick(_VERBS)} it."
            for _ in range(6)
        )
        for _ in range(count)
    ]


def article(topic, links=(), *, text=None, head="", footer="Small print"):
    """A page whose main text names `topic`, between a menu of `links` and a footer."""
    main = "".join(f"<p>{p}</p>" for p in [*(text or paragraphs(topic)), f"This page is all about {topic} today."])
    menu = "".join(f'<a href="{link}">go on</a> ' for link in links)
    return (
        f'<!DOCTYPE html><html lang="en"><head><title>On {topic}</title>{head}</head>'
        f"<body><nav>{menu}</nav><article>{main}</article><footer>{footer}</footer></body></html>"
    )


def moved(to, status=301, **headers):
    return Response("", status, {"Location": to, **headers})


def text_file(body, content_type="text/plain"):
    return Response(body, headers={"Content-Type": content_type})


def branching(name, size, width=3):
    """Routes for `size` articles in a tree: /, then /p1, /p2 and so on."""
    paths = ["/", *(f"/p{n}" for n in range(1, size))]
    return {path: article(f"{name}{n}", paths[n * width + 1 : (n + 1) * width + 1]) for n, path in enumerate(paths)}


SHELL = '<!DOCTYPE html><title>App</title><div id="root"></div><script src="/app.js"></script>'
_APP = """(async () => {
  const name = (location.hash || location.pathname).replace(/\\W/g, "") || "home";
  try { root.innerHTML = await (await fetch(`/api/${name}`).then(r => r.ok ? r : Promise.reject())).text(); }
  catch { root.innerHTML = "<main><h1>Sorry</h1><p>Something has gone wrong.</p></main>"; }
})();
"""


def single_page_app(names=(), prefix="/", script=""):
    """Routes for a home page that links to `names`. Each page is one shell, which `/api/<name>` fills."""
    data = {f"/api/{name}": article(name) for name in names}
    data["/api/home"] = article("home", [prefix + name for name in names])
    shells = dict.fromkeys(["/", *(f"/{name}" for name in names)], SHELL)
    return {**data, **shells, "/app.js": text_file(_APP + script, "text/javascript")}
