"""Sends each channel's waiting messages in order. A message is claimed in the outbox first, so only one sends it."""

from __future__ import annotations

import logging
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pkgutil import resolve_name

from pydantic import SecretStr

from crawlhouse.config.alerts import SETTING
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.lake import Crawl
from crawlhouse.stages.alert.message import Message
from crawlhouse.stages.alert.outbox import Alert, Outbox, update_outbox
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.system.sandbox_child import loading

log = logging.getLogger(__name__)

TIMEOUT = 15.0  # for one message
CLAIM_SECONDS = 300.0  # after which a sender is taken to have died
_CHANNELS_AT_ONCE = 8


class Sender(Sandbox):
    """The child processes in which Apprise runs. This process never imports it."""

    def __init__(self) -> None:
        super().__init__(_CHANNELS_AT_ONCE, timeout=TIMEOUT)

    def fault_of(self, url: SecretStr) -> str | None:
        return self._run("fault_of", url)

    def deliver(self, url: SecretStr, message: Message) -> str | None:
        """Why the message could not be sent, or None if it was."""
        return self._run("deliver", url, message)

    def _run(self, name: str, url: SecretStr, *args: object) -> str | None:
        try:
            return self.call(_call_courier, name, url.get_secret_value(), *args)
        except ParseFailure as failure:  # unless it is transient, its text is an exception's, and may quote the URL
            return f"sending {failure}" if failure.is_transient else "Apprise failed"


def _call_courier(name: str, *args: object) -> str | None:
    with loading():
        function = resolve_name(f"crawlhouse.stages.alert.courier:{name}")
    fault: str | None = function(*args)
    return fault


def unknown_channel(name: str) -> str:
    return f"it is not in {SETTING}, nor, under Airflow, a Connection called crawlhouse_channel_{name}"


def send_waiting(crawl: Crawl, channels: Mapping[str, SecretStr | None], seconds: float) -> int:
    """Returns how many were sent. No message is started after `seconds`, but for each channel's first."""
    deadline, composing = time.monotonic() + seconds, threading.Lock()

    def drain(channel: str) -> int:
        sent = 0
        while alert := _claim(crawl, channel):
            outcome = _try(crawl, alert, sender, channels[channel], composing)
            _settle(crawl, outcome)
            sent += outcome.state == "sent"
            if outcome.state == "waiting":
                log.warning("An alert for the channel %s waits, to be sent later: %s.", channel, outcome.error)
            if outcome.state == "waiting" or time.monotonic() > deadline:
                break
        return sent

    # The sender closes first, so that an interrupt does not wait for a service that hangs.
    with ThreadPoolExecutor(_CHANNELS_AT_ONCE) as threads, Sender() as sender:
        return sum(threads.map(drain, channels))


def _claim(crawl: Crawl, channel: str) -> Alert | None:
    """The channel's oldest waiting message, unless another is sending it."""
    sender = uuid.uuid4().hex

    def claim(outbox: Outbox) -> Outbox:
        free = [each for each in outbox.waiting(channel)[:1] if each.claimed_until <= time.time()]
        return outbox.replacing(each.but(sender=sender, claimed_until=time.time() + CLAIM_SECONDS) for each in free)

    return next((each for each in update_outbox(crawl, claim).waiting(channel) if each.sender == sender), None)


def _try(crawl: Crawl, alert: Alert, sender: Sender, url: SecretStr | None, composing: threading.Lock) -> Alert:
    from crawlhouse.stages.alert.composing import compose  # it imports the parsers

    error: str | None = unknown_channel(alert.rule.to)
    if url is not None:
        try:
            with composing:  # each takes an engine, with its memory
                message = compose(crawl, alert)
            if message is None:
                return alert.but(state="dropped", finished_at=time.time(), error="its pages were purged")
            error = sender.deliver(url, message)
        except Exception as failure:  # the claim is given back, whatever went wrong
            log.warning("%s", failure, exc_info=not isinstance(failure, CrawlhouseError))
            error = f"it could not be prepared ({type(failure).__name__})"
    tried = alert.but(tries=alert.tries + 1, error=error)
    return tried if error else tried.but(state="sent", finished_at=time.time())


def _settle(crawl: Crawl, outcome: Alert) -> None:
    def settle(outbox: Outbox) -> Outbox:
        is_ours = any(each.sender == outcome.sender for each in outbox.waiting())
        released = outcome.but(sender=None, claimed_until=0)
        return outbox.replacing([released]) if is_ours or outcome.state == "sent" else outbox

    update_outbox(crawl, settle)
