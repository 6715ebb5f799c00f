"""What passes between the crawler and the browser."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

from crawlhouse.config.render import RenderSettings
from crawlhouse.tables import RefusedRequest


@dataclass(frozen=True, slots=True)
class PageRequest:
    """A request that a page makes, and that its rendering may need."""

    url: str  # as the browser has it, without a fragment
    type: str  # `script`, `stylesheet`, or `data` for fetch and XMLHttpRequest
    headers: Mapping[str, str] = field(default_factory=dict)  # the page's own: no user agent, cookie or condition
    body: bytes | None = None  # makes it a POST


@dataclass(frozen=True, slots=True)
class PageReply:
    """A server's answer, with its body decoded. The browser follows a redirect by making another request."""

    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class RenderJob:
    url: str  # with its route, if it has one
    document: PageReply
    settings: RenderSettings
    # Is called on the browser's thread, and returns at once. None is a request that was refused or got no answer.
    ask: Callable[[PageRequest], Future[PageReply | None]]


@dataclass(frozen=True, slots=True)
class Rendering:
    """Exactly one of `dom`, `redirect_to` and `error` is set."""

    dom: bytes | None = field(default=None, repr=False)  # HTML in UTF-8
    redirect_to: str | None = None  # a script sent the browser to another document
    error: str | None = None
    refused: tuple[RefusedRequest, ...] = ()  # by the browser's own rules, so `ask` never saw them
