"""Retrying or accepting a quarantined batch. Each is one entry in the crawl's log, with its author."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from crawlhouse.config.definition import Definition
from crawlhouse.errors import Busy, StoreError, UserError
from crawlhouse.lake.batch import ShardState, shard_log
from crawlhouse.lake.head import Finding, Head, OpenBatch, Owner, Staged, Ticket
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.owners import adopt
from crawlhouse.stages.check.findings import MANDATORY_CHECKS, without_rows
from crawlhouse.tables import BATCHES

_RETRIED_WITH = ("quality", "extract", "sites")


def retry(crawl: Crawl, definition: Definition, *, author: str) -> int:
    """Have the batch extracted, merged and checked again, with the definition's settings. Gives its number."""
    batch, staged = _quarantined(crawl)
    for shard in range(batch.shards):  # first, so that no run can adopt the batch and find the old documents
        shard_log(crawl.store, batch.folder, shard).update("retry", _unextracted, author=author)
    settings = {section: definition.frozen()[section] for section in _RETRIED_WITH}
    again = batch.but(staged=None, quarantine=None, released=True)
    decide(crawl, batch, "retry", author, lambda now: now.but(open=again, definition=(now.definition or {}) | settings))
    remove_deltas(crawl, staged)
    return batch.number


def accept(crawl: Crawl, *, author: str) -> int:
    """Let the batch be published as it is, with its failed findings. Gives its number."""
    batch, staged = _quarantined(crawl)
    findings = staged.findings or []
    if broken := next((each for each in findings if not each.passed and each.check in MANDATORY_CHECKS), None):
        raise UserError(
            f'Batch {batch.number} of {crawl.name} cannot be accepted: {broken.table} fails "{broken.check}" '
            f"({broken.detail}), which every reader relies on. Retry it or discard it."
        )
    note = Finding(
        table=BATCHES.name, check="the gate is passed", severity="warning", passed=False, detail=f"accepted by {author}"
    )
    accepted = batch.but(
        staged=staged.but(findings=[*map(without_rows, findings), note]), quarantine=None, released=True
    )
    decide(crawl, batch, "accept", author, lambda now: now.but(open=accepted))
    return batch.number


def take_released(crawl: Crawl, owner: Owner) -> list[Ticket]:
    """Adopts the batch that was released from quarantine, unless another run already has."""
    batch = crawl.log.read().open
    ticket = adopt(crawl, batch, owner) if batch and batch.released else None
    return [ticket] if ticket else []


def findings_of(crawl: Crawl, number: int | None = None) -> tuple[int, list[Finding]]:
    """A batch's number and findings. By default it is the open batch if that is checked, or else the last published."""
    from crawlhouse.lake.views import open_views

    batch = crawl.log.read().open
    if batch and batch.staged and batch.staged.findings is not None and number in (None, batch.number):
        return batch.number, batch.staged.findings
    if batch and number == batch.number:
        raise UserError(f"Batch {number} of {crawl.name} has not been checked yet.")
    with open_views(crawl.lake, [crawl]) as views:
        rows = views.records("operations/findings", batch=number)
    if not rows:
        raise UserError(f"{crawl.name} has no published batch{'' if number is None else f' {number}'}.")
    return rows[0]["batch"], [Finding(**finding) for finding in rows[0]["checks"]]


def _quarantined(crawl: Crawl) -> tuple[OpenBatch, Staged]:
    head = crawl.log.read()
    if head.open is None or not head.open.quarantine or head.open.staged is None:
        raise UserError(f"{crawl.name} has no quarantined batch.")
    return head.open, head.open.staged


def decide(crawl: Crawl, batch: OpenBatch, event: str, author: str, change: Callable[[Head], Head]) -> None:
    def apply(now: Head) -> Head:
        if now.open != batch:
            raise Busy(f"Somebody else has just decided on batch {batch.number} of {crawl.name}.")
        return change(now)

    crawl.log.update(event, apply, author=author)


def _unextracted(shard: ShardState) -> ShardState:
    return shard.but(segments=[segment.but(described=None, documents=None) for segment in shard.segments])


def remove_deltas(crawl: Crawl, staged: Staged) -> None:
    with suppress(StoreError):  # what stays behind is left to maintenance
        crawl.store.delete(key for delta in staged.state.values() for key in delta.keys)
