"""Check: the quality gate. A batch that fails it is quarantined, and nothing of it is published."""

from __future__ import annotations

import logging

from crawlhouse.errors import CrawlhouseError, Quarantined
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Finding, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.stages.usage import Meter

log = logging.getLogger(__name__)

_NAMED_IN_A_REASON = 5


def check(lake: Lake, ticket: Ticket) -> None:
    batch, meter = BatchContext(lake, ticket), Meter("check")
    if (staged := batch.open.staged) is None:
        raise CrawlhouseError(f"Batch {ticket.batch} cannot be checked until it has been merged.")
    if staged.findings is None:
        from crawlhouse.stages.check.gate import run_checks  # slow to import, and an accepted batch has no need of it

        findings = run_checks(batch, staged)
        for finding in findings:
            if not finding.passed and finding.severity == "warning":
                log.warning(
                    "Batch %d of %s fails a check that only warns. %s", ticket.batch, ticket.crawl, _say(finding)
                )
        checked, reason = staged.but(findings=findings, usage=[*staged.usage, meter.read()]), _reason(findings)
        batch.update("checked", lambda now: now.but(staged=checked, quarantine=reason) if now.staged == staged else now)
    if batch.open.quarantine:
        raise Quarantined.of(ticket.crawl, ticket.batch, batch.open.quarantine)


def _reason(findings: list[Finding]) -> str | None:
    errors = [_say(finding) for finding in findings if not finding.passed and finding.severity == "error"]
    if (more := len(errors) - _NAMED_IN_A_REASON) > 0:
        errors[_NAMED_IN_A_REASON:] = [f"and {more} more"]
    return "; ".join(errors) or None


def _say(finding: Finding) -> str:
    return f'{finding.table} fails "{finding.check}" ({finding.detail})'
