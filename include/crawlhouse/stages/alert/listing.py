"""The outbox in words, for the command and the console alike."""

from __future__ import annotations

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from crawlhouse.lake.lake import Crawl
from crawlhouse.stages.alert import list_alerts
from crawlhouse.stages.alert.outbox import Alert


@dataclass(frozen=True)
class ListedAlert:
    batch: int
    rule_number: int
    channel: str
    about: str
    state: str
    since: datetime
    tries: int
    reason: str | None  # why it waits, or was dropped


def describe_alerts(crawl: Crawl) -> list[ListedAlert]:
    """The oldest is first."""
    listed, firsts = [], dict[str, Alert]()
    for alert in list_alerts(crawl):
        channel, since = alert.rule.to, datetime.fromtimestamp(alert.finished_at or alert.owed_at, UTC)
        reason = _why_waiting(alert, firsts.setdefault(channel, alert)) if alert.state == "waiting" else alert.error
        listed.append(
            ListedAlert(alert.batch, alert.rule_number, channel, _about(alert), alert.state, since, alert.tries, reason)
        )
    return listed


def _about(alert: Alert) -> str:
    counts = (f"{name}: {count:,}" for name, count in (("hosts", alert.hosts), ("pages", alert.pages)) if count)
    return "quarantine" if alert.quarantine else ", ".join(counts)


def _why_waiting(alert: Alert, first: Alert) -> str:
    """`first` is the oldest that waits for its channel."""
    if alert is not first:
        return f"it follows the message of batch {first.batch}, rule {first.rule_number}"
    if alert.claimed_until > time.time():
        return "it is being sent"
    return alert.error or "it has not been tried yet"
