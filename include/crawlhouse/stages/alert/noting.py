"""Puts into the outbox the messages that are owed for the batches that it has not yet seen."""

from __future__ import annotations

import time
from collections.abc import Iterator

from crawlhouse.config.alerts import AlertRule
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import digest_of
from crawlhouse.stages.alert.news import NewsReader
from crawlhouse.stages.alert.outbox import Alert, Outbox, update_outbox

MAX_HOSTS_NAMED = 30


def note(crawl: Crawl, seen: Outbox) -> Outbox:
    """Everything is worked out from the lake, so the next caller makes up for one that died after its commit."""
    while _is_behind(seen, crawl.log.read()):
        noted = _note_once(crawl, seen)
        if noted == seen:  # the crawl has been deleted
            break
        seen = noted
    return seen


def _is_behind(seen: Outbox, head: Head) -> bool:
    return head.last_published > seen.noted_batch or _quarantined(head) > seen.noted_quarantine


def _quarantined(head: Head) -> int:
    return head.open.number if head.open and head.open.quarantine else 0


def _note_once(crawl: Crawl, seen: Outbox) -> Outbox:
    now, troubles, owed = time.time(), seen.troubles, []
    with Engine() as engine:
        news = NewsReader(engine, crawl)
        head = news.head
        if head.last_published > seen.noted_batch:
            troubles = {}
            for batch, rules in news.rules_after(seen.noted_batch).items():
                for number, rule in enumerate(rules, start=1):
                    pages = sum(1 for _ in news.pages(batch, rule))
                    alert = Alert(batch=batch, rule_number=number, rule=rule, owed_at=now, pages=pages)
                    if "trouble" in rule.when and batch == head.last_published:  # the state shows only the present
                        watch = _watch(rule)
                        alert, troubles[watch] = _with_troubles(alert, news, set(seen.troubles.get(watch, ())))
                    if alert.pages or alert.hosts:
                        owed.append(alert)
    if _quarantined(head) > seen.noted_quarantine:
        owed += _quarantine_alerts(head, now)

    def apply(stored: Outbox) -> Outbox:
        if (stored.noted_batch, stored.noted_quarantine) != (seen.noted_batch, seen.noted_quarantine):
            return stored  # another has noted them first
        return stored.adding(owed, now).but(
            noted_batch=max(seen.noted_batch, head.last_published),
            noted_quarantine=max(seen.noted_quarantine, _quarantined(head)),
            troubles=troubles,
        )

    return update_outbox(crawl, apply)


def _watch(rule: AlertRule) -> str:
    """What a rule has told of is kept under this name, which stays when the rule moves or its `when` changes."""
    return digest_of(repr((rule.to, rule.urls)))


def _with_troubles(alert: Alert, news: NewsReader, told: set[str]) -> tuple[Alert, list[str]]:
    """The alert with the troubles that have started, and the keys of all that last."""
    lasting = [each for each in news.troubles_for(alert.rule) if each.is_certain or each.key in told]
    started = [(each.kind, digest_of(each.host)) for each in lasting if each.key not in told]
    return alert.but(hosts=len(started), troubles=started[:MAX_HOSTS_NAMED]), [each.key for each in lasting]


def _quarantine_alerts(head: Head, now: float) -> Iterator[Alert]:
    assert head.open is not None
    for number, rule in enumerate(stored_definition(head.definition).alerts, start=1):
        if "trouble" in rule.when:
            yield Alert(
                batch=head.open.number, rule_number=number, rule=rule, owed_at=now, quarantine=head.open.quarantine
            )
