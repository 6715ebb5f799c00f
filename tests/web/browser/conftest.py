import pytest

from crawlhouse.web.browser.browser import Browser
from scripted import AGENT, unsandboxed


@pytest.fixture(scope="module")
def browser():
    with Browser(unsandboxed(), AGENT) as browser:
        yield browser
