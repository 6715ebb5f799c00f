"""The address guard, against SSRF: a crawled link must not lead into the crawler's own network."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawlhouse.config.deployment import Network

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, though some versions of Python say so. The third is Azure's host agent.
_SPECIAL = tuple(map(ip_network, ["192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "3fff::/20"]))


def is_allowed(address: str, networks: Sequence[Network]) -> bool:
    """Whether an IP address is public or in `networks`. An IPv6 form of an IPv4 address is judged as that address."""
    try:
        given = ip_address(address)
    except ValueError:
        return False
    target = _unwrapped(given)
    return any(given in network or target in network for network in networks) or _is_public(target)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)
