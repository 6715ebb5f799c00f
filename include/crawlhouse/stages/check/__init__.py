"""Check: the quality gate. A batch that fails it is quarantined, and nothing of it is published."""

from __future__ import annotations

import logging

from crawlhouse.errors import CrawlhouseError, Quarantined
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Finding, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.stages.check.findings import failing_rows, list_rows, save_failing_rows
from crawlhouse.stages.usage import Meter

log = logging.getLogger(__name__)

_NAMED_IN_A_REASON = 5


def check(lake: Lake, ticket: Ticket) -> None:
    batch, meter = BatchContext(lake, ticket), Meter("check")
    if (staged := batch.open.staged) is None:
        raise CrawlhouseError(f"Batch {ticket.batch} cannot be checked until it has been merged.")
    if staged.findings is None:
        from crawlhouse.stages.check.gate import run_checks  # slow to import, and an accepted batch has no need of it

        results = run_checks(batch, staged)
        findings, failed = [each.finding for each in results], [each for each in results if not each.finding.passed]
        if failed:
            save_failing_rows(batch.store, batch.open, [row for each in failed for row in each.rows])
        for each in failed:
            if each.finding.severity == "warning":
                said = _say(each.finding) + list_rows(each.rows)
                log.warning("Batch %d of %s fails a check that only warns. %s", ticket.batch, ticket.crawl, said)
        checked, reason = staged.but(findings=findings, usage=[*staged.usage, meter.read()]), _reason(findings)
        batch.update("checked", lambda now: now.but(staged=checked, quarantine=reason) if now.staged == staged else now)
    if batch.open.quarantine:
        raise Quarantined(f"{Quarantined.of(ticket.crawl, ticket.batch, batch.open.quarantine)}{_rows(batch)}")


def _rows(batch: BatchContext) -> str:
    findings = batch.open.staged.findings if batch.open.staged else None
    named = [(each.table, each.check) for each in _errors(findings or [])[:_NAMED_IN_A_REASON]]
    return list_rows(row for row in failing_rows(batch.store, batch.open) if (row.table, row.check) in named)


def _errors(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if not finding.passed and finding.severity == "error"]


def _reason(findings: list[Finding]) -> str | None:
    errors = [_say(finding) for finding in _errors(findings)]
    if (more := len(errors) - _NAMED_IN_A_REASON) > 0:
        errors[_NAMED_IN_A_REASON:] = [f"and {more} more"]
    return "; ".join(errors) or None


def _say(finding: Finding) -> str:
    return f'{finding.table} fails "{finding.check}" ({finding.detail})'
