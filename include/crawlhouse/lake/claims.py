"""The files by which the slices of different crawls keep out of each other's way. Each has a single writer.

`<crawl>.<shard>.<id>.json` is a slice's `Claim`. While the slice runs, `<crawl>.<shard>.<id>.<n>.sites` list the sites
that it may ask. They never change, so a slice reads them once, and follows only the claims that share a site with it.
Hosts and sites go by their keys, so there is no name for a purge to erase.
"""

from __future__ import annotations

import re
import struct
import uuid
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import ValidationError

from crawlhouse.errors import StoreError
from crawlhouse.lake.head import Owner, Record, unreadable
from crawlhouse.lake.owners import is_dead
from crawlhouse.lake.stores import Store

FOLDER = "_claims"
MAX_CLOCK_SKEW = 5.0  # between any two machines
KEPT_FOR = 15 * 60  # after a rest's end, for the crawls that have a longer delay
_KEY = re.compile(rf"({FOLDER}/(.+)\.(\d+)\.[0-9a-f]{{12}})\.(?:json|(\d+)\.sites)")
_READERS = 16


class Rest(NamedTuple):
    """The pause that a host is owed after a crawl's last request."""

    asked_at: float = 0  # when that request ended
    until: float = 0
    has_failed: bool = False


class Claim(Record):
    owner: Owner
    written_at: float = 0
    runs_out_at: float = 0  # unless it is renewed, all its requests have ended by then
    is_over: bool = False  # its slice has ended, and only `rests` counts
    delay: float = 0  # what its hosts are owed if the slice dies
    turn_seconds: float = 0  # how long it lets another crawl keep a host that it waits for
    shared: frozenset[int] = frozenset()  # of these sites it claims only `hosts`, and of its others every host
    hosts: frozenset[int] = frozenset()
    waits: dict[int, float] = {}  # for these hosts, each with the time when its crawl last asked it
    rests: dict[int, Rest] = {}

    def is_live(self, now: float) -> bool:
        if self.is_over or now >= self.runs_out_at + MAX_CLOCK_SKEW:
            return False
        with suppress(StoreError):  # a reader's cache folder, where the file locks are, may be read-only
            return not is_dead(self.owner)
        return True

    def is_spent(self, now: float) -> bool:
        """Whether no crawl has any more to learn from it."""
        return max([self.runs_out_at + self.delay, *(rest.until for rest in self.rests.values())]) < now - KEPT_FOR


@dataclass
class ClaimFiles:
    name: str  # what their keys start with
    crawl: str
    shard: int
    site_keys: list[str] = field(default_factory=list)
    is_listed: bool = False  # the claim itself, and not only its sites
    modified: float = 0

    @classmethod
    def new(cls, crawl: str, shard: int) -> ClaimFiles:
        return cls(f"{FOLDER}/{crawl}.{shard}.{uuid.uuid4().hex[:12]}", crawl, shard)

    @property
    def key(self) -> str:
        return f"{self.name}.json"

    def write(self, store: Store, claim: Claim) -> None:
        store.put(self.key, claim.model_dump_json().encode())

    def add_sites(self, store: Store, sites: Collection[int]) -> None:
        # A write that fails may have been stored and read, so its key is not used again.
        self.site_keys.append(f"{self.name}.{len(self.site_keys)}.sites")
        store.put(self.site_keys[-1], struct.pack(f"<{len(sites)}Q", *sites))


def list_claims(store: Store) -> list[ClaimFiles]:
    found: dict[str, ClaimFiles] = {}
    for file in store.files(FOLDER):
        if match := _KEY.fullmatch(file.key):
            name, crawl, shard, site_list = match.groups()
            files = found.setdefault(name, ClaimFiles(name, crawl, int(shard)))
            files.modified = max(files.modified, file.modified)
            if site_list:
                files.site_keys.append(file.key)
            else:
                files.is_listed = True
    return list(found.values())


def read_claims(store: Store, listed: Sequence[ClaimFiles]) -> list[Claim | None]:
    """None for a claim that has been deleted."""
    claims = []
    for key, content in _read(store, [files.key for files in listed]).items():
        try:
            claims.append(None if content is None else Claim.model_validate_json(content))
        except ValidationError as error:
            raise unreadable(store.address(key), error) from None
    return claims


def read_sites(store: Store, keys: Sequence[str]) -> dict[str, frozenset[int]]:
    """By the key of each file that is still there."""
    return {
        key: frozenset(struct.unpack(f"<{len(content) // 8}Q", content))
        for key, content in _read(store, keys).items()
        if content is not None
    }


def spent_files(store: Store, listed: Iterable[ClaimFiles], now: float) -> list[str]:
    """The keys to delete."""
    old = [files for files in listed if files.modified < now - KEPT_FOR]
    return [
        key
        for files, claim in zip(old, read_claims(store, old), strict=True)
        if claim is None or claim.is_spent(now)
        for key in (*files.site_keys, files.key)
    ]


def _read(store: Store, keys: Sequence[str]) -> dict[str, bytes | None]:
    with ThreadPoolExecutor(_READERS, "claims") as readers:
        return dict(zip(keys, readers.map(store.get, keys), strict=True))
