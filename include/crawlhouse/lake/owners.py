"""Who owns a batch or a shard: a file lock tells whether a local owner is alive, and `adopt` replaces an owner."""

from __future__ import annotations

import fcntl
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawlhouse.lake.head import OpenBatch, Owner, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.stores.folder import FolderStore
from crawlhouse.system.hardware import cache_folder


@contextmanager
def local_owner() -> Iterator[Owner]:
    """An owner that is alive until the block ends or the process dies, whichever comes first."""
    owner = Owner(id=uuid.uuid4().hex, machine=_machine())
    path = _lock_path(owner)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield owner
        finally:
            path.unlink(missing_ok=True)


def is_dead(owner: Owner) -> bool:
    """True only when that is certain, which it can be only for an owner on this machine."""
    if owner.machine is None or owner.machine != _machine():
        return False
    try:
        with _lock_path(owner).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except FileNotFoundError:
        return True
    _lock_path(owner).unlink(missing_ok=True)
    return True


def adopt(crawl: Crawl, batch: OpenBatch, owner: Owner, **changes: object) -> Ticket | None:
    """Makes `owner` the open batch's owner. Gives None if the batch has changed since it was read."""
    adopted = batch.but(owner=owner, released=False, **changes)
    head = crawl.log.update("adopt", lambda now: now.but(open=adopted) if now.open == batch else now)
    if head.open != adopted:
        return None
    return Ticket(crawl=crawl.name, batch=batch.number, owner=owner, shards=batch.shards)


def _lock_path(owner: Owner) -> Path:
    return cache_folder() / "locks" / Path(owner.id).name


def _machine() -> str:
    """The host name, and a token for the lock folder: containers and users can share a name and not their locks."""
    locks = FolderStore(cache_folder() / "locks")
    while (token := locks.get("token")) is None:
        locks.create("token", uuid.uuid4().hex.encode())
    return f"{socket.gethostname()}/{token.decode()}"
