"""Endless made-up news sites on loopback, served by a process that watches how politely they are asked."""

from __future__ import annotations

import asyncio
import math
import multiprocessing
import random
import resource
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

NETWORK = "127.43.0.0/16"
DEAD, SILENT = -1.0, math.inf  # as latencies: a host that refuses connections, and one that never answers

_MENU_LINKS, _STORY_LINKS, _OUTSIDE_LINKS = 110, 10, 22  # only the stories are new on each page


@dataclass
class Host:
    latency: float
    url: str = ""
    requests: list[float] = field(default_factory=list)  # when each began
    pages: list[float] = field(default_factory=list)  # likewise
    least_pause: float = math.inf  # from the end of a response to the next request; 0 if two overlapped
    answered_at: float = -math.inf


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
    """A host for each latency. What they saw is filled in when the block ends."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_run, args=(latencies, kilobytes, theirs), daemon=True)
    server.start()
    theirs.close()
    hosts: list[Host] = ours.recv()
    yield hosts
    ours.send(None)
    hosts[:] = ours.recv()
    server.kill()


def _run(latencies: Sequence[float], kilobytes: int, line: Connection) -> None:
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (2 * len(latencies) + 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    asyncio.run(_serve([Host(latency) for latency in latencies], template(kilobytes).split(b"@ID@"), line))


async def _serve(hosts: list[Host], pieces: list[bytes], line: Connection) -> None:
    sockets = [socket.socket() for _ in hosts]
    for n, (host, listener) in enumerate(zip(hosts, sockets, strict=True)):
        listener.bind((f"127.43.{n // 250}.{n % 250 + 1}", 0))
        host.url = "http://{}:{}/".format(*listener.getsockname())
        if host.latency != DEAD:
            await asyncio.start_server(lambda *ends, host=host: _answer(host, pieces, *ends), sock=listener)
    line.send(hosts)
    await asyncio.to_thread(line.recv)
    line.send(hosts)


async def _answer(host: Host, pieces: list[bytes], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
        while True:
            path = (await reader.readuntil(b"\r\n\r\n")).split()[1]
            host.requests.append(time.time())
            host.least_pause = min(host.least_pause, max(0, time.time() - host.answered_at))
            if host.latency == SILENT:
                await reader.read()
                break
            host.answered_at = math.inf
            await asyncio.sleep(host.latency)
            is_page = not path.endswith((b".txt", b".xml", b".json"))
            body = (b"%d.%d" % (id(host), len(host.requests))).join(pieces) if is_page else b""
            host.pages += host.requests[-1:] * is_page
            host.answered_at = time.time()
            head = b"HTTP/1.1 %d \r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: %d\r\n\r\n"
            writer.write(head % (200 if is_page else 404, len(body)) + body)
    writer.close()
