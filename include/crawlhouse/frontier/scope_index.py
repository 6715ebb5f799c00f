"""Finds seeds and scope roots by URL, host and site.

A crawl can have a million of each, of which a batch needs few. They stay in Arrow columns until they are asked for.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from crawlhouse.config.definition import StayOn
from crawlhouse.config.seeds.seed import Seed
from crawlhouse.lake.rows import read_rows, schema_of, to_arrow
from crawlhouse.urls import host_of, key_of, path_of, site_of

_NO_KEY = 0
_INDEXED_FOR = b"indexed_for"  # in the metadata of a file of seeds

Roots = list[tuple[str, str]]  # the URL of each scope root, and that of its seed


def without_www(host: str) -> str:
    return host.removeprefix("www.")


def folder_of(url: str, stay_on: StayOn) -> str:
    """The folder that a root takes in. With `prefix`, /docs and /docs/index.html both stand for /docs/."""
    if stay_on != "prefix":
        return "/"
    folder, _, name = path_of(url).partition("?")[0].rpartition("/")
    is_folder = name and not re.search(r"\.[A-Za-z]\w{1,4}$", name)
    return f"{folder}/{name}/" if is_folder else f"{folder}/"


def index_seeds(seeds: Sequence[Seed], stay_on: StayOn) -> pa.Table:
    """The seeds as they are stored, with the three keys by which `SeedIndex` finds them.

    A disabled seed has none. Nor has a seed the key of its host or its site if it adds nothing there to earlier seeds.
    """

    def on_host(seed: Seed) -> tuple[str, str]:
        return without_www(host_of(seed.url)), f"{folder_of(seed.url, seed.stay_on or stay_on)} {seed.delay}"

    def on_site(seed: Seed) -> tuple[str, str]:
        return site_of(host_of(seed.url)), seed.stay_on or stay_on

    keys = {
        "seed_key": (key_of(seed.url) if seed.enabled else _NO_KEY for seed in seeds),
        "root_host_key": _first_keys(on_host(seed) if seed.enabled else None for seed in seeds),
        "root_site_key": _first_keys(on_site(seed) if seed.enabled else None for seed in seeds),
    }
    table = to_arrow(Seed, seeds)
    for name, values in keys.items():
        table = table.append_column(name, pa.array(np.fromiter(values, np.uint64)))
    return table.replace_schema_metadata({_INDEXED_FOR: _index_terms(stay_on)})


def _first_keys(claims: Iterable[tuple[str, str] | None]) -> Iterator[int]:
    """A claim is a place, and what a seed says of it. Gives the place's key for each claim that is new."""
    seen: set[str] = set()
    for claim in claims:
        if claim is None or (text := " ".join(claim)) in seen:
            yield _NO_KEY
        else:
            seen.add(text)
            yield key_of(claim[0])


@cache
def _index_terms(stay_on: StayOn) -> bytes:
    """What the keys depend on, besides the seeds."""
    return f"{stay_on} publicsuffixlist-{version('publicsuffixlist')}".encode()


class _KeyLookup:
    def __init__(self, keys: NDArray[np.uint64]) -> None:
        self._rows = keys.argsort()
        self._keys = keys[self._rows]

    def rows(self, name: str) -> list[int]:
        """The numbers of the rows that have this name's key, in order."""
        key = np.uint64(key_of(name))
        return sorted(self._rows[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")].tolist())


class SeedIndex(Mapping[str, Seed]):
    """The enabled seeds by their URLs, in the table's order."""

    def __init__(self, table: pa.Table) -> None:
        """`table` is from `index_seeds`."""
        given = (name for name in schema_of(Seed).names if table[name].null_count < len(table))
        self._columns = {name: table[name] for name in given}
        self._enabled = np.flatnonzero(table["seed_key"].to_numpy())
        self._by_url, self._by_host, self._by_site = (
            _KeyLookup(table[name].to_numpy()) for name in ("seed_key", "root_host_key", "root_site_key")
        )
        self._loaded: dict[str, Seed] = {}

    @classmethod
    def read(cls, path: Path, stay_on: StayOn) -> SeedIndex:
        with pq.ParquetFile(path) as file:
            if (file.schema_arrow.metadata or {}).get(_INDEXED_FOR) == _index_terms(stay_on):
                return cls(file.read())
        return cls(index_seeds(list(read_rows(path, Seed)), stay_on))

    def __getitem__(self, url: str) -> Seed:
        if seed := self._loaded.get(url):
            return seed
        if rows := self._by_url.rows(url):
            return self._seed(rows[0])
        raise KeyError(url)

    def __iter__(self) -> Iterator[str]:
        return (self._columns["url"][row].as_py() for row in self._enabled)

    def __len__(self) -> int:
        return len(self._enabled)

    def on_host(self, host: str) -> Roots:
        """`host` has no `www.`. Seeds that add nothing to these are left out."""
        return [(seed.url, seed.url) for seed in map(self._seed, self._by_host.rows(host))]

    def on_site(self, site: str) -> Roots:
        return [(seed.url, seed.url) for seed in map(self._seed, self._by_site.rows(site))]

    def given(self, setting: str) -> list[Any]:
        """The values that the seeds give a setting, each once."""
        if setting not in self._columns:
            return []
        return list(self._columns[setting].take(self._enabled).drop_null().unique().to_pylist())

    def _seed(self, row: int) -> Seed:
        values = {name: column[row].as_py() for name, column in self._columns.items()}
        seed = Seed(tags=tuple(values.pop("tags")), **values)
        return self._loaded.setdefault(seed.url, seed)


class RedirectIndex:
    """The URLs that seeds have redirected to, in the order in which they were stored."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        """`paths` are the files of the state's scope roots."""
        schema = pa.schema({"host_key": pa.uint64(), "url": pa.string(), "seed": pa.string()})
        parts = (pq.ParquetFile(path).read(schema.names).cast(schema) for path in paths)
        table = pa.concat_tables([pa.Table.from_batches([], schema), *parts])
        self._urls, self._seeds, self._by_host = table["url"], table["seed"], _KeyLookup(table["host_key"].to_numpy())

    def on_host(self, host: str) -> Roots:
        """`host` has no `www.`."""
        names = (name for name in (host, f"www.{host}") if without_www(name) == host)
        return self._roots(sorted(row for name in names for row in self._by_host.rows(name))) if self._urls else []

    def on_site(self, site: str) -> Roots:
        return self._roots(self._by_site.rows(site))

    @cached_property
    def _by_site(self) -> _KeyLookup:
        return _KeyLookup(np.fromiter((key_of(site_of(host_of(url.as_py()))) for url in self._urls), np.uint64))

    def _roots(self, rows: Iterable[int]) -> Roots:
        return [(self._urls[row].as_py(), self._seeds[row].as_py()) for row in rows]
