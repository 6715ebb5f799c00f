"""A crawl's outbox: the messages that it owes, and the last that it has sent.

It is one small file beside the commit log, changed by compare-and-swap. It holds batch numbers and hashes, and never a
page's URL or words: a message's text is made when it is sent, so a purge has nothing to erase here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal

from pydantic import ValidationError

from crawlhouse.config.alerts import AlertRule
from crawlhouse.lake.head import Record, unreadable
from crawlhouse.lake.lake import Crawl
from crawlhouse.system.scratch import scratch_folder

MAX_WAITING = 100  # for each channel
MAX_FINISHED = 200

Trouble = Literal["failing", "blocked", "sick"]


class Alert(Record):
    """One message of one rule."""

    batch: int
    rule_number: int  # from 1, in that batch's definition
    rule: AlertRule
    owed_at: float
    pages: int = 0
    hosts: int = 0  # whose trouble has started
    troubles: list[tuple[Trouble, str]] = []  # the first of those, each with the hash of its host
    quarantine: str | None = None  # the reason, which names no page
    state: Literal["waiting", "sent", "dropped"] = "waiting"
    finished_at: float | None = None
    tries: int = 0
    error: str | None = None  # why the last try failed, or why it was dropped
    dropped_before: int = 0  # earlier messages that its channel will never get, as too many waited
    sender: str | None = None  # who may send it, until `claimed_until`
    claimed_until: float = 0

    @property
    def key(self) -> tuple[int, int, bool]:
        return self.batch, self.rule_number, self.quarantine is not None


class Outbox(Record):
    noted_batch: int = 0  # the published batches up to this one have their messages
    noted_quarantine: int = 0  # likewise for quarantined batches
    troubles: dict[str, list[str]] = {}  # those that last and have their messages, for each channel and `urls`
    alerts: list[Alert] = []  # the oldest first

    def waiting(self, channel: str | None = None) -> list[Alert]:
        return [each for each in self.alerts if each.state == "waiting" and channel in (None, each.rule.to)]

    def replacing(self, changed: Iterable[Alert]) -> Outbox:
        by_key = {each.key: each for each in changed}
        alerts = [by_key.get(each.key, each) for each in self.alerts]
        forgotten = {each.key for each in [each for each in alerts if each.state != "waiting"][:-MAX_FINISHED]}
        return self.but(alerts=[each for each in alerts if each.key not in forgotten])

    def adding(self, alerts: list[Alert], now: float) -> Outbox:
        """A channel with too many waiting loses the oldest, and its next message says so."""
        outbox = self.but(alerts=[*self.alerts, *alerts])
        for channel in {each.rule.to for each in alerts}:
            waiting = [each for each in outbox.waiting(channel) if each.claimed_until <= now]
            if oldest := waiting[:-MAX_WAITING]:
                first = waiting[-MAX_WAITING]
                lost = len(oldest) + sum(each.dropped_before for each in (*oldest, first))
                reason = f"more than {MAX_WAITING} messages waited"
                dropped = [each.but(state="dropped", finished_at=now, error=reason) for each in oldest]
                outbox = outbox.replacing([*dropped, first.but(dropped_before=lost)])
        return outbox


def read_outbox(crawl: Crawl) -> Outbox | None:
    """None if the crawl has never had an alert rule."""
    if (content := crawl.store.get(_key(crawl))) is None:
        return None
    try:
        return Outbox.model_validate_json(content, extra="ignore")
    except ValidationError as error:
        raise unreadable(crawl.store.address(_key(crawl)), error) from None


def update_outbox(crawl: Crawl, change: Callable[[Outbox], Outbox]) -> Outbox:
    """After a lost race or a lost answer, `change` is given the stored outbox again, which may hold its own result."""
    while True:
        version = crawl.store.version(_key(crawl))  # before the content, so that a write in between fails ours
        before = read_outbox(crawl) or Outbox()
        if (after := change(before)) == before:
            return after
        if version is None:
            if crawl.afresh().log.read().definition is None:  # the crawl has been deleted meanwhile
                return before
            is_written = crawl.store.create(_key(crawl), after.model_dump_json().encode())
        else:
            with scratch_folder() as scratch:
                (scratch / "outbox").write_bytes(after.model_dump_json().encode())
                is_written = crawl.store.replace(_key(crawl), scratch / "outbox", version)
        if is_written:
            return after


def _key(crawl: Crawl) -> str:
    return f"{crawl.folder}/alerts.json"
