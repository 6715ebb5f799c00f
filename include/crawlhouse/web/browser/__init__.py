"""Runs pages in a headless Chromium that has no network of its own."""

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.web.browser.browser import Browser
from crawlhouse.web.browser.launch import require_browser


def browser_for(definition: Definition, deployment: Deployment) -> Browser:
    """It starts at its first page. A crawl that may need one is refused now if it could not."""
    if definition.renders:
        require_browser(deployment)
    return Browser(deployment, definition.politeness.agent_header)
