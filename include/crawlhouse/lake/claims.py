"""The files by which the slices of different crawls keep out of each other's way. Each has a single writer.

`<crawl>.<shard>.<id>.json` is a slice's `Claim`. The files `<crawl>.<shard>.<id>.<n>.sites` list the sites that it is
about. They never change, so a slice reads them once, and reads only the claims that share a site with it.
Hosts and sites go by their keys, so there is no name for a purge to erase.
"""

from __future__ import annotations

import random
import re
import struct
import uuid
from array import array
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import ValidationError

from crawlhouse.errors import StoreError
from crawlhouse.lake.head import Owner, Record
from crawlhouse.lake.owners import is_dead
from crawlhouse.lake.stores import Store

FOLDER = "_claims"
MAX_CLOCK_SKEW = 5.0  # between any two machines
KEPT_FOR = 15 * 60  # after a rest's end, for the crawls that have a longer delay
_KEY = re.compile(rf"({FOLDER}/(.+)\.(\d+)\.[0-9a-f]{{12}})\.(?:json|(\d+)\.sites)")
_READERS = 16
_UNREADABLE_LASTS = 60  # longer than a running slice goes without writing
_SWEPT_AT_ONCE = 16


class Rest(NamedTuple):
    """The pause that a host is owed after a crawl's last request."""

    asked_at: float = 0  # when that request ended
    until: float = 0
    has_failed: bool = False
    site: int = 0  # the host's


class Claim(Record):
    owner: Owner
    written_at: float = 0
    runs_out_at: float = 0  # unless it is renewed, all its requests have ended by then
    is_over: bool = False  # its slice has ended, and only `rests` counts
    delay: float = 0  # what its hosts are owed if the slice dies
    turn_seconds: float = 0  # how long it lets another crawl keep a host that it waits for
    shared: frozenset[int] = frozenset()  # of these sites it claims only `hosts`, and of its others every host
    hosts: frozenset[int] = frozenset()
    waits: dict[int, float] = {}  # for these hosts, each with the time when its crawl last had it
    rests: dict[int, Rest] = {}

    def is_live(self, now: float) -> bool:
        if self.is_over or now >= self.runs_out_at + MAX_CLOCK_SKEW:
            return False
        with suppress(StoreError, OSError):  # a reader's cache folder, where the file locks are, may be read-only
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

    @property
    def keys(self) -> list[str]:
        return [*self.site_keys, self.key]

    def follows(self, other: ClaimFiles) -> bool:
        """Whether that is another claim of the same crawl and shard."""
        return (self.crawl, self.shard) == (other.crawl, other.shard) and self.name != other.name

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
    contents = _read(store, [files.key for files in listed])
    return [
        None if content is None else _parse(files, content) for files, content in zip(listed, contents, strict=True)
    ]


def read_sites(store: Store, keys: Sequence[str]) -> dict[str, Sequence[int]]:
    """By the key of each file that is still there. An array takes a tenth of the memory of a set."""
    return {
        key: array("Q", struct.unpack_from(f"<{len(content) // 8}Q", content))
        for key, content in zip(keys, _read(store, keys), strict=True)
        if content is not None
    }


def spent_files(store: Store, listed: Iterable[ClaimFiles], now: float) -> list[str]:
    """Some keys to delete. A long rest keeps a claim for days, so no slice reads all the old ones."""
    old = [files for files in listed if files.modified < now - KEPT_FOR]
    old = random.sample(old, min(len(old), _SWEPT_AT_ONCE))
    return [
        key
        for files, claim in zip(old, read_claims(store, old), strict=True)
        if claim is None or claim.is_spent(now)
        for key in files.keys
    ]


def _parse(files: ClaimFiles, content: bytes) -> Claim:
    try:
        return Claim.model_validate_json(content)
    except ValidationError:  # It may not stop every crawl, so it claims all its sites until it is no longer renewed.
        return Claim(owner=Owner(id=files.name), runs_out_at=files.modified + _UNREADABLE_LASTS)


def _read(store: Store, keys: Sequence[str]) -> list[bytes | None]:
    with ThreadPoolExecutor(_READERS, "claims") as readers:
        return list(readers.map(store.get, keys))
