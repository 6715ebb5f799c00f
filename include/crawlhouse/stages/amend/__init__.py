"""Opens a batch that fetches nothing. Its visits come from the lake or an archive, and then pass the usual stages."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, Literal

from crawlhouse.errors import Busy
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import Progress, Segment, ShardState, remove_folder, shard_folder, shard_log
from crawlhouse.lake.head import Head, OpenBatch, Owner, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import write_rows
from crawlhouse.system.scratch import scratch_folder


def open_amendment(
    crawl: Crawl,
    head: Head,
    definition: dict[str, Any],
    kind: Literal["reextract", "purge", "import"],
    owner: Owner,
    visits: Iterable[Visit],
    topic: dict[str, float] | None = None,
    also: Callable[[Head], Head] = lambda head: head,
) -> Ticket:
    """`visits` were worked out from `head`, and `also` is a change to make in the entry that opens the batch.

    Raises `Busy` if the crawl has moved on since, or has a batch open.
    """
    head.require_idle(crawl.name)
    folder = crawl.new_folder("staging", head.last_batch + 1)
    by_warc: dict[str | None, list[Visit]] = defaultdict(list)
    for visit in visits:
        by_warc[visit.warc_filename].append(visit)
    segments = []
    with scratch_folder() as scratch:
        for n, (warc, rows) in enumerate(by_warc.items()):
            segments.append(Segment(visits=f"{shard_folder(folder, 0)}/{n}-visits.parquet", warc=warc))
            crawl.store.put(segments[-1].visits, write_rows(scratch / str(n), Visit, rows))
    shard = ShardState(segments=segments, fetched=True, progress=Progress(pages=sum(map(len, by_warc.values()))))
    shard_log(crawl.store, folder, 0).update(kind, lambda _: shard)
    batch = OpenBatch(
        number=head.last_batch + 1, kind=kind, opened_at=time.time(), owner=owner, folder=folder, shards=1, topic=topic
    )

    def opening(now: Head) -> Head:
        opened = now.opening(batch, definition, planned_from=head)
        return also(opened) if opened.open == batch else now

    if crawl.log.update("open", opening).open != batch:
        remove_folder(crawl.store, folder)
        raise Busy(f"Another run of {crawl.name} got in first. Try again when it is idle.")
    return Ticket(crawl=crawl.name, batch=batch.number, owner=owner, shards=1)
