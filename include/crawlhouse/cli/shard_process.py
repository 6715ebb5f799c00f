"""A process that fetches and extracts shard after shard, reusing its parsers. It ends when its parent does."""

from __future__ import annotations

import gc
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Self

from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError, discard_hint
from crawlhouse.lake.head import Ticket
from crawlhouse.system.hardware import cores

_STOP = "stop"
Job = tuple[Ticket, int, threading.Event]


class ShardProcess:
    def __init__(self, deployment: Deployment) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env={**os.environ, **deployment.environment(), "OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the parent, which passes on what it means
            )
        self._connection = Connection(ours.detach())
        self._is_busy = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process, self._connection:
            if not self._is_busy:
                self._send(None)
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(5)
            self._process.kill()

    def start(self, ticket: Ticket, shard: int) -> None:
        self._is_busy = True
        self._send((ticket, shard))

    def stop_fetching(self) -> None:
        self._send(_STOP)

    def is_busy(self, wait: float = 0) -> bool:
        """Raises the shard's error, if it had one."""
        if self._is_busy and self._connection.poll(wait):
            try:
                error = self._connection.recv()
            except (EOFError, OSError):
                status = self._process.wait()
                error = CrawlhouseError(
                    f"A shard ended with status {status}. The next run goes on from its last segment. "
                    + discard_hint("CRAWL")
                )
            self._is_busy = False
            if error:
                raise error
        return self._is_busy

    def _send(self, message: object) -> None:
        with suppress(OSError):  # `is_busy` reports a process that has died
            self._connection.send(message)


class _WithoutPandas:
    """Arrow imports pandas if it can, only to see that a list is no data frame. That is a third of a shard's start."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("a shard does without pandas", name=name)


def _listen(connection: Connection, jobs: SimpleQueue[Job | None]) -> None:
    stop = threading.Event()
    try:
        while (message := connection.recv()) is not None:
            if message == _STOP:
                stop.set()
            else:
                (ticket, shard), stop = message, threading.Event()
                jobs.put((ticket, shard, stop))
        jobs.put(None)
    except (EOFError, OSError):
        os.kill(os.getpid(), signal.SIGKILL)


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to every process, the parent too
    jobs: SimpleQueue[Job | None] = SimpleQueue()
    threading.Thread(target=_listen, args=[connection, jobs], daemon=True).start()
    logging.getLogger("crawlhouse").addHandler(logging.StreamHandler())
    logging.getLogger("crawlhouse").setLevel(logging.INFO)

    sys.meta_path.insert(0, _WithoutPandas())
    gc.disable()  # what is imported stays for good
    from crawlhouse.lake.lake import Lake
    from crawlhouse.stages.extract import extract
    from crawlhouse.stages.fetch import fetch
    from crawlhouse.system.sandbox import Sandbox

    gc.freeze()
    gc.enable()
    deployment = Deployment.from_environment()
    lake = Lake(deployment.lake)
    with Sandbox(1) as warm:
        for ticket, shard, stop in iter(jobs.get, None):
            try:
                warm.resize(max(2, cores() // ticket.shards))
                fetch(lake, ticket, shard, deployment, stop=stop, warm=warm)
                warm.resize(max(2, cores()))  # of which `extract` starts only the shard's share
                extract(lake, ticket, shard, functions=deployment.functions, warm=warm)
                connection.send(None)
            except (CrawlhouseError, OSError) as error:
                connection.send(error)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
