"""One time limit for a whole request. A socket's own timeout is not enough, as it restarts with every byte."""

from __future__ import annotations

import io
import socket
import time
from typing import Any

_SLACK = 0.05  # by which a read may outlast its deadline


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """The seconds that remain. Raises TimeoutError when none do."""
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds

    def shorten_to(self, seconds: float) -> None:
        self._end = min(self._end, time.monotonic() + seconds)


class DeadlineReader(io.RawIOBase):
    """Reads a socket, giving each read only the time that is left, and counts the bytes."""

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        self._file = sock.makefile("rb", buffering=0)  # holds the socket open until the body is read
        self._socket = sock
        self._deadline = deadline
        self._timeout = sock.gettimeout() or 0.0
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # Setting a timeout is a system call, and so a switch of threads.
        if not (left := self._deadline.left()) <= self._timeout <= left + _SLACK:
            self._socket.settimeout(left)
            self._timeout = left
        size = self._socket.recv_into(buffer)
        self.count += size
        return size

    def close(self) -> None:
        self._file.close()
        super().close()
