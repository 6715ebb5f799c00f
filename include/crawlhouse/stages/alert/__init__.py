"""Alert: tell people of a batch's changes and of trouble. It follows `publish` or a quarantine."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable

from pydantic import SecretStr

from crawlhouse.config.alerts import check_channel_name
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.lake import Crawl
from crawlhouse.stages.alert.message import Message
from crawlhouse.stages.alert.noting import note
from crawlhouse.stages.alert.outbox import Alert, Outbox, read_outbox, update_outbox
from crawlhouse.stages.alert.sending import Sender, send_waiting, unknown_channel

log = logging.getLogger(__name__)

FindChannel = Callable[[str], SecretStr | None]  # a channel's Apprise URL, by its name
SECONDS_FOR_A_BACKLOG = 20.0


def alert(crawl: Crawl, find_channel: FindChannel) -> int:
    """Like `send_alerts`, for a batch or maintenance: it never fails, and leaves a long backlog to the next call."""
    try:
        return send_alerts(crawl, find_channel, SECONDS_FOR_A_BACKLOG)
    except Exception as error:
        is_a_bug = not isinstance(error, CrawlhouseError)
        log.warning("The alerts of %s are left for later: %s", crawl.name, error, exc_info=is_a_bug)
        return 0


def send_alerts(crawl: Crawl, find_channel: FindChannel, seconds: float = float("inf")) -> int:
    """Notes what is owed, sends what waits, and returns how many messages were sent."""
    definition, outbox = crawl.log.read().definition, read_outbox(crawl)
    if definition is None or not (outbox or definition.get("alerts")):
        return 0
    names = dict.fromkeys(each.rule.to for each in note(crawl, outbox or Outbox()).waiting())
    return send_waiting(crawl, {name: find_channel(name) for name in names}, seconds) if names else 0


def list_alerts(crawl: Crawl) -> list[Alert]:
    """Those that wait, and the last that were sent or dropped. The oldest is first."""
    return (read_outbox(crawl) or Outbox()).alerts


def discard_waiting(crawl: Crawl, channel: str) -> int:
    """Drops the messages that wait for a channel, and returns their number."""
    now = time.time()

    def discard(outbox: Outbox) -> Outbox:
        dropped = (each.but(state="dropped", finished_at=now, error="discarded") for each in outbox.waiting(channel))
        return outbox.replacing(dropped)

    return sum(each.finished_at == now for each in update_outbox(crawl, discard).alerts)


def require_channels(names: Iterable[str], find_channel: FindChannel) -> None:
    """Raises `UserError` for a channel that the deployment lacks, or whose URL is bad. It sends nothing."""
    with Sender() as sender:
        for name in names:
            if fault := sender.fault_of(_url_of(name, find_channel)):
                raise UserError(f"The channel {name} cannot be used: {fault}.")


def send_test(name: str, find_channel: FindChannel) -> None:
    """Sends a message that says that it is a test. Raises an error that says why, if that fails."""
    require_channels([name], find_channel)
    message = Message("crawlhouse: test", f"This is a test of the channel {name}.")
    with Sender() as sender:
        if fault := sender.deliver(_url_of(name, find_channel), message):
            raise CrawlhouseError(f"The test of the channel {name} failed: {fault}.")


def _url_of(name: str, find_channel: FindChannel) -> SecretStr:
    try:
        check_channel_name(name)
    except ValueError as error:  # it is not shown, as it may be a URL
        raise UserError(f"The channel {error}.") from None
    if (url := find_channel(name)) is None:
        raise UserError(f"The channel {name} is unknown: {unknown_channel(name)}.")
    return url
