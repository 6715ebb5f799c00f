"""The sandbox's child process, and the channel that it and its parent exchange messages over.

The child answers calls one at a time, until its parent exits.
"""

from __future__ import annotations

import fcntl
import gc
import math
import os
import pickle
import resource
import signal
import socket
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum, auto
from functools import cache

_LENGTH = struct.Struct("<Q")
_TIMEVAL = struct.Struct("ll")
_BUFFER_BYTES = 1024**2  # so that a page seldom has to wait for its reader halfway


class Channel:
    """Length-prefixed messages over a socket.

    `multiprocessing.connection` makes twice the system calls, and at each one a busy process switches threads. So does
    a socket with Python's own timeout, which is why the kernel keeps the time here.
    """

    def __init__(self, end: socket.socket) -> None:
        end.settimeout(None)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._socket, self._reader = end, open(end.fileno(), "rb", 256 * 1024, closefd=False)  # noqa: SIM115
        self._timeout: float | None = None

    def send(self, message: bytes) -> None:
        try:
            self._socket.sendall(_LENGTH.pack(len(message)) + message)
        except BlockingIOError:
            raise TimeoutError from None

    def receive(self, timeout: float | None = None) -> bytes:
        """Raises EOFError once the other end has closed. After a TimeoutError the channel is of no more use."""
        if timeout != self._timeout:
            self._timeout = timeout
            interval = _TIMEVAL.pack(*divmod(math.ceil((timeout or 0) * 1e6), 10**6))
            for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                self._socket.setsockopt(socket.SOL_SOCKET, direction, interval)
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return self._read(length)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _read(self, length: int) -> bytes:
        if (data := self._reader.read(length)) is None:
            raise TimeoutError
        if len(data) < length:
            raise EOFError
        return data


_MAX_REASON_LENGTH = 200
_channel: Channel | None = None


class Reply(IntEnum):
    LOADING = auto()
    LOADED = auto()
    RETURNED = auto()
    RAISED = auto()
    EXHAUSTED = auto()


@contextmanager
def loading() -> Iterator[None]:
    """Marks a slow import or model load. In a sandbox, neither its time nor its failure counts against the page."""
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
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent decides what they mean
        signal.signal(number, signal.SIG_IGN)
    _die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is in force already, or the system (macOS) has none
        if memory:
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
        return pickle.dumps((Reply.RAISED, _reason(error)))


def _reason(error: Exception) -> str:
    """One short line that can be stored, although the message may quote any bytes of the page."""
    words = ("".join(filter(str.isprintable, word)) for word in f"{type(error).__name__}: {error}".split())
    return " ".join(filter(None, words))[:_MAX_REASON_LENGTH].rstrip()


@cache
def _load(pickled: bytes) -> Callable[..., object]:
    with loading():
        function: Callable[..., object] = pickle.loads(pickled)
    return function
