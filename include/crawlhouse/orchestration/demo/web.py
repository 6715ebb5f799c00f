"""Serves the demo web on loopback, a site to an address."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from crawlhouse.orchestration.demo.pages import SITES, DemoResponse, answers

_NOT_FOUND = DemoResponse("No such page", HTTPStatus.NOT_FOUND, "text/plain")


class _Site(ThreadingTCPServer):
    daemon_threads = True
    answers: Mapping[str, DemoResponse]

    @property
    def origin(self) -> str:
        return "http://{}:{}".format(*self.socket.getsockname())


class _Handler(BaseHTTPRequestHandler):
    server: _Site

    def do_GET(self) -> None:
        answer = self.server.answers.get(self.path.partition("?")[0], _NOT_FOUND)
        body = answer.body.encode()
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.content_type)
        self.send_header("Content-Length", str(len(body)))
        if answer.location:
            self.send_header("Location", answer.location)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The lake's `fetches` table is the log."""


@contextmanager
def demo_web() -> Iterator[dict[str, str]]:
    """Gives each site's origin, by the site's name."""
    with ExitStack() as stack:
        sites = {name: stack.enter_context(_listen(f"127.0.0.{n}")) for n, name in enumerate(SITES, start=2)}
        origins = {name: site.origin for name, site in sites.items()}
        for name, routes in answers(origins).items():
            sites[name].answers = routes
            threading.Thread(target=sites[name].serve_forever, args=(0.1,), daemon=True).start()
            stack.callback(sites[name].shutdown)
        yield origins


def _listen(address: str) -> _Site:
    try:
        return _Site((address, 0), _Handler)
    except OSError:  # macOS has one loopback address, so there the sites are ports of one host
        return _Site(("127.0.0.1", 0), _Handler)
