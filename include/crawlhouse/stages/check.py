"""Check: the quality gate. A batch that fails it is quarantined, and nothing of it is published."""

from __future__ import annotations

from crawlhouse.errors import CrawlhouseError, Quarantined
from crawlhouse.lake.batch import Batch
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.tables import PUBLISHED
from crawlhouse.lake.usage import Meter
from crawlhouse.quality.suites import validate


def check(lake: Lake, ticket: Ticket) -> None:
    batch, meter = Batch(lake, ticket), Meter("check")
    if (staged := batch.open.staged) is None:
        raise CrawlhouseError(f"Batch {ticket.batch} cannot be checked until it has been merged.")
    if staged.findings is None:
        with Engine() as engine:
            for name, files in staged.tables.items():
                engine.view(
                    name, [batch.store.local(key, engine.scratch) for key in files.keys], PUBLISHED[name].schema
                )
            findings = [finding for name in staged.tables for finding in validate(engine, PUBLISHED[name])]
        errors = [f"{each.table}: {each.check} ({each.detail})" for each in findings if not each.passed]
        checked = staged.but(findings=findings, usage=[*staged.usage, meter.read()])
        reason = "; ".join(errors) or None
        batch.update("checked", lambda now: now.but(staged=checked, quarantine=reason) if now.staged == staged else now)
    if batch.open.quarantine:
        raise Quarantined.of(ticket.crawl, ticket.batch, batch.open.quarantine)
