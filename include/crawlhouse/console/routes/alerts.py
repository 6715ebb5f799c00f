"""A crawl's alerts and channels. Only a channel's name is ever shown."""

from __future__ import annotations

from collections import Counter
from functools import partial

from fastapi import APIRouter, Response

from crawlhouse.config.alerts import AlertRule, channel_names
from crawlhouse.console.paging import Paged, PageNumber
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.console.security import Fields
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.stages import alert as stage
from crawlhouse.stages.alert.listing import ListedAlert, describe_alerts

router = APIRouter()


@router.get("/crawls/{crawl}/alerts")
def alerts(screen: CrawlScreen, page: PageNumber = 1) -> Response:
    return _render(screen, page)


@router.post("/crawls/{crawl}/alerts/test")
def test(screen: CrawlScreen, form: Fields) -> Response:
    if refusal := _refusal(screen, name := form.text("channel")):
        return refusal
    screen.record("test channel", name)
    try:
        stage.send_test(name, partial(screen.airflow.channel_url, screen.deployment))
    except CrawlhouseError as error:
        return _render(screen, status=400 if isinstance(error, UserError) else 409, errors={name: str(error)})
    return screen.redirect("alerts", f"A test message was sent to {name}.")


@router.post("/crawls/{crawl}/alerts/send")
def send(screen: CrawlScreen) -> Response:
    find_channel = partial(screen.airflow.channel_url, screen.deployment)
    screen.record("send alerts")
    try:
        sent = stage.send_alerts(screen.crawl, find_channel, stage.SECONDS_FOR_A_BACKLOG)
    except CrawlhouseError as error:
        return _render(screen, status=409, fault=str(error))
    if left := sum(each.state == "waiting" for each in stage.list_alerts(screen.crawl)):
        return _render(screen, status=409, fault=f"Messages sent: {sent:,}. Messages that still wait: {left:,}.")
    return screen.redirect("alerts", f"Messages sent: {sent:,}.")


@router.post("/crawls/{crawl}/alerts/drop")
def discard(screen: CrawlScreen, form: Fields) -> Response:
    if refusal := _refusal(screen, name := form.text("channel")):
        return refusal
    count = stage.discard_waiting(screen.crawl, name)
    screen.record("discard alerts", f"{count:,} for {name}")
    return screen.redirect("alerts", f"Messages discarded: {count:,}.")


def _refusal(screen: CrawlScreen, name: str) -> Response | None:
    """An unknown name is not shown, as it may be a URL. The error page would repeat what was sent."""
    if name in _channels(screen, describe_alerts(screen.crawl)):
        return None
    return _render(screen, status=400, fault=f"No alert of {screen.name} goes to that channel.")


def _rules(screen: CrawlScreen) -> tuple[AlertRule, ...]:
    definition = screen.definition_in_force
    return definition.alerts if definition else ()


def _channels(screen: CrawlScreen, listed: list[ListedAlert]) -> dict[str, int]:
    """With the number of messages that wait for each. A channel can have some although no rule names it any more."""
    waiting = Counter(each.channel for each in listed if each.state == "waiting")
    return {**dict.fromkeys(channel_names(_rules(screen)), 0), **waiting}


def _render(
    screen: CrawlScreen, page: int = 1, status: int = 200, fault: str = "", errors: dict[str, str] | None = None
) -> Response:
    listed = sorted(describe_alerts(screen.crawl), key=lambda each: (each.state != "waiting", -each.batch))
    return screen.render(
        "alerts.html",
        status,
        alerts=Paged.from_all(listed, page),
        channels=_channels(screen, listed),
        rules=_rules(screen),
        fault=fault,
        errors=errors or {},
    )
