"""Hands messages to Apprise. These functions run in a child process, which can be killed if a service hangs.

That also keeps Apprise's log, which may quote a channel's URL, out of ours. They return only fixed words.
"""

from __future__ import annotations

import logging
import re

import apprise
from apprise import NotifyBase, NotifyFormat, NotifyType, OverflowMode
from apprise.conversion import convert_between

from crawlhouse.stages.alert.message import Message

MAX_LENGTH = 3500
_ROOM_FOR_TITLE_MARKUP = 20
_LITERAL_SERVICES = ("json", "form", "xml", "mailto")  # they look for no mention in a URL, and programs read them
_STATUS = re.compile(r"error=([1-5]\d\d)\b")


def fault_of(url: str) -> str | None:
    """Why Apprise cannot use the URL, if it cannot. This asks no service for anything."""
    if _service(url):
        return None
    return (
        "its URL is not one that Apprise can use. Check the scheme and the parts that the service needs, and that any "
        "library that it needs is installed. A plain webhook is json://host/path, or jsons:// for HTTPS"
    )


def deliver(url: str, message: Message) -> str | None:
    """Sends one message, and returns why that failed, if it did."""
    if (service := _service(url)) is None:
        return fault_of(url)
    body = message.body(lambda text: _fits(service, message.title, text), exact_urls=_is_literal(service))
    service.overflow_mode = OverflowMode.UPSTREAM  # it fits, and is never to be split into several
    kind = NotifyType.WARNING if message.is_trouble else NotifyType.INFO
    with apprise.LogCapture(level=logging.WARNING) as captured:
        try:
            if apprise.Apprise(service).notify(body, message.title, kind, body_format=NotifyFormat.TEXT):
                return None
        except Exception as error:
            return f"Apprise failed with {type(error).__name__}"
        said = captured.getvalue()
    if status := _STATUS.search(said):
        return f"the service answered with HTTP {status[1]}"
    return "the connection failed or timed out" if "connection" in said.lower() else "the service did not accept it"


def _service(url: str) -> NotifyBase | None:
    # With no images, a message does not make its readers' apps ask Apprise's site for an icon.
    asset = apprise.AppriseAsset(
        app_id="crawlhouse", app_desc="crawlhouse", image_url_mask="", image_url_logo="", interpret_emojis=False
    )
    try:
        return apprise.Apprise.instantiate(url, asset)
    except Exception:  # its message may quote the URL
        return None


def _is_literal(service: NotifyBase) -> bool:
    return service.protocol in _LITERAL_SERVICES


def _fits(service: NotifyBase, title: str, body: str) -> bool:
    """Measures the text as the service gets it: escaped, and in UTF-16 units, as the strictest count."""
    if len(body) > MAX_LENGTH:
        return False
    target = service.resolve_format(NotifyFormat.TEXT)
    has_title = service.title_maxlen <= 0 or service.overflow_amalgamate_title
    converted = convert_between(NotifyFormat.TEXT, target, f"{title}\n{body}" if has_title else body)
    sent = service.dialect_convert(converted, target)
    return bool(len(sent.encode("utf-16-le")) // 2 + _ROOM_FOR_TITLE_MARKUP * has_title <= service.body_maxlen)
