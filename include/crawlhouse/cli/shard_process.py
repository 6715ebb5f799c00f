"""One shard's fetch and extract in a process of its own, which ends when its parent does."""

from __future__ import annotations

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Self

from crawlhouse.deployment import Deployment
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake


class ShardProcess:
    """The child stops fetching at a byte on its standard input, and dies when that closes."""

    def __init__(self, deployment: Deployment, ticket: Ticket, shard: int) -> None:
        self._shard = shard
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, ticket.model_dump_json(), str(shard)],
            env={**os.environ, **deployment.environment()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def stop_fetching(self) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            self._process.stdin.write(b".")

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def has_finished(self) -> bool:
        """Raises the child's error, if it had one."""
        if not (status := self._process.poll()):
            return status == 0
        assert self._process.stdout is not None
        if error := self._process.stdout.read():
            raise pickle.loads(error)
        raise CrawlhouseError(
            f"Shard {self._shard} ended with status {status}. The next run goes on from its last segment."
        )


def _watch_parent(stop: threading.Event) -> None:
    while os.read(sys.stdin.fileno(), 1):
        stop.set()
    os._exit(1)


def _main(ticket: Ticket, shard: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    stop = threading.Event()
    threading.Thread(target=_watch_parent, args=[stop], daemon=True).start()
    logging.getLogger("crawlhouse").addHandler(logging.StreamHandler())
    logging.getLogger("crawlhouse").setLevel(logging.INFO)

    from crawlhouse.stages.extract import extract
    from crawlhouse.stages.fetch import fetch

    try:
        deployment = Deployment.from_environment()
        lake = Lake(deployment.lake)
        fetch(lake, ticket, shard, deployment, stop=stop)
        extract(lake, ticket, shard)
    except (CrawlhouseError, OSError) as error:
        sys.stdout.buffer.write(pickle.dumps(error))
        sys.exit(1)


if __name__ == "__main__":
    _main(Ticket.model_validate_json(sys.argv[1]), int(sys.argv[2]))
