"""Messages between a sandbox and its child.

`multiprocessing.connection` makes twice the system calls, and at each one a busy process switches threads.
"""

from __future__ import annotations

import socket
import struct
from typing import BinaryIO, cast

_LENGTH = struct.Struct("<Q")
_BUFFER_BYTES = 1024**2  # so that a page seldom has to wait for its reader halfway


class Channel:
    def __init__(self, end: socket.socket) -> None:
        end.settimeout(None)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._socket, self._reader = end, cast(BinaryIO, end.makefile("rb", 64 * 1024))
        self._timeout: float | None = None

    def send(self, message: bytes) -> None:
        self._socket.sendall(_LENGTH.pack(len(message)) + message)

    def receive(self, timeout: float | None = None) -> bytes:
        """Raises EOFError once the other end has closed. After a TimeoutError the channel is of no more use."""
        if timeout != self._timeout:
            self._timeout = timeout
            self._socket.settimeout(timeout)
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return self._read(length)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _read(self, length: int) -> bytes:
        if len(data := self._reader.read(length)) < length:
            raise EOFError
        return data
