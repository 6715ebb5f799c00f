"""Endless made-up news sites on loopback. A child process serves them, and logs the requests."""

from __future__ import annotations

import itertools
import math
import multiprocessing
import random
import resource
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import NETWORK as NETWORK
from loopback import Request, Response, Server

_FOR_EVER = 86_400.0
DEAD, SILENT = -1.0, _FOR_EVER  # as latencies: a host that refuses connections, and one that never answers

_MENU_LINKS, _STORY_LINKS, _OUTSIDE_LINKS = 110, 10, 22  # only the stories are new on each page


@dataclass
class Host:
    latency: float
    url: str = ""
    requests: list[float] = field(default_factory=list)  # when each began
    pages: list[float] = field(default_factory=list)  # likewise
    least_pause: float = math.inf  # from the end of a response to the next request; 0 if two overlapped


def template(kilobytes: int) -> bytes:
    """The mean real news page has 173 kB (38 kB gzipped), 142 links and 9 kB of visible text, and much script."""
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("etaoinshrdlucmw", k=chance.randint(2, 9))) for _ in range(3000)]

    def words(count: int) -> str:
        return " ".join(chance.choices(vocabulary, k=count))

    def items(hrefs: list[str]) -> str:
        return "".join(f'<li class="item"><a class="link" href="{href}">{words(3)}</a></li>' for href in hrefs)

    menu = items([f"/section/{n}" for n in range(_MENU_LINKS)])
    more = items([f"/story/@ID@-{n}" for n in range(_STORY_LINKS)])
    outside = items([f"https://elsewhere{n}.example/{n}" for n in range(_OUTSIDE_LINKS)])
    story = "".join(f"<p>{words(50)} in {1990 + n}, story @ID@.</p>" for n in range(min(20, kilobytes // 4)))
    page = f"<nav><ul>{menu}</ul></nav><article><h1>Story @ID@</h1>{story}</article><aside><ul>{more}{outside}</ul>"
    while len(page) < 1000 * kilobytes:
        box, slots = words(3), (f'{{"slot":"{words(4)}","size":[300,250],"lazy":true}}' for _ in range(65))
        page += "".join(f'<div class="{box}" data-slot="{words(1)}"><span></span></div>' for _ in range(10))
        page += f"<script>window.slots.push({','.join(slots)})</script>"
    head = '<title>Story @ID@</title><meta property="og:type" content="article">'
    return f'<!doctype html><html lang="en"><head>{head}</head><body>{page}</aside></body></html>'.encode()


@contextmanager
def serving(latencies: Sequence[float], kilobytes: int) -> Iterator[list[Host]]:
    """Serves a host for each latency. Each host's requests are filled in when the block ends."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_run, args=(latencies, kilobytes, theirs), daemon=True)
    server.start()
    theirs.close()
    hosts: list[Host] = ours.recv()
    yield hosts
    ours.send(None)
    hosts[:] = ours.recv()
    server.kill()


class _IdleServer(Server):
    """It is never shut down, so it need not wake up to check. Thousands that did would take a core."""

    def serve_forever(self, poll_interval: float = 0) -> None:
        super().serve_forever(_FOR_EVER)


def _run(latencies: Sequence[float], kilobytes: int, connection: Connection) -> None:
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (2 * len(latencies) + 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    pieces, numbers = template(kilobytes).split(b"@ID@"), itertools.count()

    def story(request: Request) -> Response | None:
        return Response((b"%d" % next(numbers)).join(pieces)) if _is_page(request) else None

    hosts, running, refusing = [Host(latency) for latency in latencies], [], []
    for n, host in enumerate(hosts):
        address = f"127.42.{n // 250}.{n % 250 + 1}"
        if host.latency == DEAD:
            refusing.append(socket.socket())
            refusing[-1].bind((address, 0))  # and never listens
            host.url = "http://{}:{}/".format(*refusing[-1].getsockname())
        else:
            server = _IdleServer({...: story}, latency=host.latency, address=address)
            host.url = server.url()
            running.append((host, server))
    connection.send(hosts)
    connection.recv()
    for host, server in running:
        host.requests = [request.began for request in server.log]
        host.pages = [request.began for request in server.log if _is_page(request)]
        pauses = (max(0, after.began - (before.ended or math.inf)) for before, after in itertools.pairwise(server.log))
        host.least_pause = math.inf if host.latency == SILENT else min(pauses, default=math.inf)
    connection.send(hosts)


def _is_page(request: Request) -> bool:
    return not request.path.endswith((".txt", ".xml", ".json"))
