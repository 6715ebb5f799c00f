"""Runs pages in a headless Chromium that has no network of its own."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.web.browser.launch import require_browser

if TYPE_CHECKING:
    from crawlhouse.web.browser.browser import Browser


def browser_for(definition: Definition, deployment: Deployment) -> AbstractContextManager[Browser | None]:
    """None for a crawl that renders nothing, which needs no Playwright."""
    if not definition.renders:
        return nullcontext()
    require_browser(deployment)
    from crawlhouse.web.browser.browser import Browser

    return Browser(deployment, definition.politeness.agent_header)
