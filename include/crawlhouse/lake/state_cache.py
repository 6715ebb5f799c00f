"""The local cache of a remote lake's state files. They never change, so they are kept from batch to batch."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from crawlhouse.lake.head import Files, Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.system.hardware import cache_folder
from crawlhouse.urls import key_of

_CACHE_GRACE = 3600  # another process may still be reading what the log named a while ago


def local_paths(crawl: Crawl, layers: Sequence[Files]) -> list[Path]:
    return [crawl.store.local(key, state_cache(crawl)) for layer in layers for key in layer.keys]


def state_cache(crawl: Crawl) -> Path:
    return cache_folder() / "state" / f"{key_of(crawl.store.address(crawl.folder)):016x}"


def trim_cache(crawl: Crawl, head: Head, grace: float = _CACHE_GRACE) -> None:
    cache, needed = state_cache(crawl), head.state_keys()
    # Unlike rglob, this walk goes on when a folder is removed under it.
    paths = [Path(folder, name) for folder, _, names in os.walk(cache) for name in names if name.endswith(".parquet")]
    for path in paths:
        with suppress(OSError):
            if path.relative_to(cache).as_posix() in needed:
                path.touch()
            elif path.stat().st_mtime < time.time() - grace:
                path.unlink()
                path.parent.rmdir()
