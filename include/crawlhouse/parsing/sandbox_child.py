"""The child's side of the sandbox: it answers calls one at a time, until its parent goes away."""

from __future__ import annotations

import fcntl
import gc
import os
import pickle
import resource
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum, auto
from functools import cache

from crawlhouse.parsing.channel import Channel
from crawlhouse.parsing.strings import one_line

_REASON_LENGTH = 200
_channel: Channel | None = None


class Reply(IntEnum):
    LOADING = auto()
    LOADED = auto()
    RETURNED = auto()
    RAISED = auto()
    EXHAUSTED = auto()


@contextmanager
def loading() -> Iterator[None]:
    """Marks a slow import or model load. In a sandbox, the page is charged neither its time nor its failure."""
    if _channel:
        _channel.send(pickle.dumps((Reply.LOADING, None)))
    yield
    if _channel:
        gc.freeze()  # what was loaded stays for good
        _channel.send(pickle.dumps((Reply.LOADED, None)))


def serve() -> None:
    global _channel
    descriptor, memory = map(int, sys.argv[2:])
    _channel = Channel(socket.socket(fileno=descriptor))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is in force already, or the system (macOS) has none
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # stderr is kept only to explain a failed start
    _channel.send(pickle.dumps((Reply.LOADED, None)))
    with suppress(EOFError):
        while True:
            _channel.send(_answer(_channel.receive()))


def _die_with_parent() -> None:
    """Has the kernel send SIGIO when the parent's end of stdin closes.

    On Linux that ends even a parser stuck in C. PR_SET_PDEATHSIG would not do: it fires when the *thread* that
    started the child ends.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL if sys.platform == "linux" else lambda *_: os._exit(1))
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def _answer(request: bytes) -> bytes:
    try:
        function, args = pickle.loads(request)
        return pickle.dumps((Reply.RETURNED, _load(function)(*args)), pickle.HIGHEST_PROTOCOL)
    except MemoryError:
        return pickle.dumps((Reply.EXHAUSTED, "out of memory"))
    except Exception as error:
        return pickle.dumps((Reply.RAISED, one_line(f"{type(error).__name__}: {error}", _REASON_LENGTH)))


@cache
def _load(pickled: bytes) -> Callable[..., object]:
    with loading():
        function: Callable[..., object] = pickle.loads(pickled)
    return function
