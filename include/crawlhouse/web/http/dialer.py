"""Opens a socket to a host: resolves its name, checks the address guard, and connects to the checked address."""

from __future__ import annotations

import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import TYPE_CHECKING

from cachetools import LRUCache

from crawlhouse.web.http.deadline import Deadline
from crawlhouse.web.http.guard import is_allowed
from crawlhouse.web.http.outcome import FetchError, Outcome

if TYPE_CHECKING:
    from crawlhouse.config.deployment import Network

Resolver = Callable[[str], Sequence[str]]  # a host name's IP addresses; raises OSError if it has none

_CACHED_NAMES = 4096
_CACHE_SECONDS = 300
_SECONDS_BEFORE_NEXT_ADDRESS = 3


def system_resolver(host: str) -> list[str]:
    return list(dict.fromkeys(str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


@dataclass(frozen=True)
class _Lookup:
    addresses: Future[Sequence[str]]
    expires_at: float

    def is_usable(self) -> bool:
        """A running lookup is shared, so retries do not start more threads. A failed lookup is not cached."""
        if not self.addresses.done():
            return True
        return self.addresses.exception() is None and time.monotonic() < self.expires_at


class Dialer:
    def __init__(self, networks: Sequence[Network], resolver: Resolver) -> None:
        self._networks = tuple(networks)
        self._resolver = resolver
        self._lookups: OrderedDict[str, _Lookup] = OrderedDict()
        self._working: LRUCache[str, str] = LRUCache(_CACHED_NAMES)  # the address at which a host last answered
        self._lock = threading.Lock()

    def dial(self, host: str, port: int, deadline: Deadline) -> tuple[socket.socket, str]:
        """A socket to the first of the host's allowed addresses that answers, and that address."""
        addresses = self._resolve(host, deadline)
        allowed = [address for address in addresses if is_allowed(address, self._networks)]
        if not allowed:
            raise _forbidden(addresses[0])
        return self._connect_to_any(host, allowed, port, deadline)

    def dial_trusted(self, host: str, port: int, deadline: Deadline) -> socket.socket:
        """Connects to a host that the operator named, without the address guard."""
        return self._connect_to_any(host, self._resolve(host, deadline), port, deadline)[0]

    def judge(self, host: str, deadline: Deadline) -> None:
        """Applies the address guard for a proxy, which may pick any of the addresses, so all must be allowed."""
        for address in self._resolve(host, deadline):
            if not is_allowed(address, self._networks):
                raise _forbidden(address)

    def _connect_to_any(
        self, host: str, addresses: Sequence[str], port: int, deadline: Deadline
    ) -> tuple[socket.socket, str]:
        """The address that last worked goes first, so that a dead one costs its wait only once."""
        with self._lock:
            working = self._working.get(host)
        sock, address = _connect_in_turn(sorted(addresses, key=lambda each: each != working), port, deadline)
        with self._lock:
            self._working[host] = address
        return sock, address

    def _resolve(self, host: str, deadline: Deadline) -> Sequence[str]:
        with suppress(ValueError):
            return [str(ip_address(host.strip("[]")))]
        with self._lock:
            lookup = self._lookups.pop(host, None)
            if lookup is None or not lookup.is_usable():
                lookup = _Lookup(Future(), time.monotonic() + _CACHE_SECONDS)
                # The system's resolver cannot be interrupted, so it runs on a thread that can be left behind.
                threading.Thread(target=self._look_up, args=(host, lookup.addresses), daemon=True).start()
            self._lookups[host] = lookup
            if len(self._lookups) > _CACHED_NAMES:
                self._lookups.popitem(last=False)
        try:
            return lookup.addresses.result(deadline.left())
        except TimeoutError:
            raise FetchError(Outcome.timeout, f"looking up {host} took too long") from None

    def _look_up(self, host: str, result: Future[Sequence[str]]) -> None:
        try:
            if not (addresses := self._resolver(host)):
                raise OSError("it has no address")
            result.set_result(addresses)
        except Exception as error:
            result.set_exception(FetchError(Outcome.dns, f"cannot resolve {host}: {error}"))


def _forbidden(address: str) -> FetchError:
    reason = f"{address} is not a public address, and not in CRAWLHOUSE_ALLOW_NETWORKS"
    return FetchError(Outcome.forbidden_address, reason)


def _connect_in_turn(addresses: Sequence[str], port: int, deadline: Deadline) -> tuple[socket.socket, str]:
    for address in addresses[:-1]:
        with suppress(OSError):
            return _connect(address, port, min(deadline.left() / 2, _SECONDS_BEFORE_NEXT_ADDRESS)), address
    return _connect(addresses[-1], port, deadline.left()), addresses[-1]


def _connect(address: str, port: int, seconds: float) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(seconds)
        sock.connect((address, port))
    except BaseException:
        sock.close()
        raise
    return sock
