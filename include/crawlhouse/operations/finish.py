"""The work that somebody has asked for and that needs no request to a site.

That is a batch that was retried or accepted, a stopped batch whose run cannot go on, and a re-extraction.
"""

from __future__ import annotations

from collections.abc import Callable

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import FINISH_DAG
from crawlhouse.lake.batch import finish_copying, shard_log
from crawlhouse.lake.head import Head, OpenBatch, Owner, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.operations.discard import discard
from crawlhouse.operations.quarantine import decide
from crawlhouse.stages.amend.reextract import open_each


def can_finish(head: Head) -> bool:
    """Whether such work waits, and no other batch is in its way."""
    if batch := head.open:
        return not batch.quarantine and (batch.released or batch.owner.dag_id == FINISH_DAG)
    return bool(head.reextractions)


def next_batch(
    crawl: Crawl, owner: Owner, definition: Callable[[], Definition], is_gone: Callable[[Owner], bool]
) -> Ticket | None:
    """Adopts or opens the next batch of that work, even in a paused crawl. Raises `Busy` if another run is faster."""
    head = finish_copying(crawl)
    if not can_finish(head):
        return None
    if (batch := head.open) is None:
        return next(open_each(crawl, definition(), owner), None)
    if not (batch.released or batch.owner == owner or is_gone(batch.owner)):
        return None
    decide(crawl, batch, "adopt", str(owner), lambda now: now.but(open=batch.but(owner=owner, released=False)))
    return Ticket(crawl=crawl.name, batch=batch.number, owner=owner, shards=batch.shards)


def take_from_owner(crawl: Crawl, batch: OpenBatch, author: str) -> None:
    """For a stopped batch whose run cannot publish it. It is released, or discarded if no shard has begun."""
    shards = (shard_log(crawl.store, batch.folder, shard).read() for shard in range(batch.shards))
    if any(shard.attempts or shard.fetched for shard in shards):
        decide(crawl, batch, "release", author, lambda now: now.but(open=batch.but(released=True)))
    else:
        discard(crawl, author=author, force=True)
