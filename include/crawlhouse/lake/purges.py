"""Tests whether a URL or a host is covered by a crawl's purge rules."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import sha256
from typing import TYPE_CHECKING

from crawlhouse.urls import host_of, site_of

if TYPE_CHECKING:
    from crawlhouse.lake.engine import Engine
    from crawlhouse.lake.head import Purge

PURGED = "purged"


def digest_of(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:32]


class Purged:
    """`name in purged`, for a URL or a host."""

    def __init__(self, rules: Iterable[Purge] = ()) -> None:
        self.rules = frozenset((rule.level, rule.digest) for rule in rules)

    def __contains__(self, name: str) -> bool:
        if not self.rules:
            return False
        host = host_of(name) if "://" in name else name
        names = (("url", name), ("host", host), ("site", site_of(host)))
        return any((level, digest_of(each)) in self.rules for level, each in names)


def register_purge_functions(engine: Engine, rules: Iterable[Purge]) -> None:
    """Give queries the macro `is_purged`, of a URL or a host. It costs nothing in a crawl with no rules."""
    purged = Purged(rules)
    if purged.rules:
        engine.function("purge_verdict", lambda name: PURGED if name and name in purged else None, ["VARCHAR"])
    engine.db.execute(f"CREATE MACRO is_purged(name) AS {'purge_verdict(name) IS NOT NULL' if purged.rules else False}")
