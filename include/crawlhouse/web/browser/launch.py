"""Finds the browser, without starting it or importing Playwright."""

from __future__ import annotations

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError

# The headless shell takes half the CPU time of the full browser.
_COMMANDS = ("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome")
_DOWNLOADS = ("chromium_headless_shell-*/*/*headless?shell", "chromium-*/*/chrome")
_MAC_APPS = ("Chromium", "Google Chrome")

_INSTALL = (
    "Install it with `apt-get install chromium-headless-shell` or `playwright install --with-deps --only-shell "
    "chromium`, or name one in CRAWLHOUSE_BROWSER."
)
WITHOUT_SANDBOX = "set CRAWLHOUSE_BROWSER_SANDBOX=false, if the machine or container itself is isolation enough."


def require_browser(deployment: Deployment) -> str:
    """The browser's executable. Raises a UserError if this machine cannot render."""
    if find_spec("playwright") is None:
        raise UserError("Rendering needs Playwright. Install it with `pip install 'crawlhouse[render]'`.")
    if deployment.browser:
        executable = shutil.which(os.path.expanduser(deployment.browser))
        if executable is None:
            raise UserError(f"CRAWLHOUSE_BROWSER names {deployment.browser}, which is not a program. {_INSTALL}")
    elif (executable := _find()) is None:
        raise UserError(f"Rendering needs Chromium, and none was found. {_INSTALL}")
    if deployment.browser_sandbox == "true" and sys.platform == "linux" and os.geteuid() == 0:
        raise UserError(f"Chromium's sandbox does not work for root. Run as another user, or {WITHOUT_SANDBOX}")
    return os.path.abspath(executable)


def _find() -> str | None:
    cache = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    downloads = Path(os.path.expanduser(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or f"{cache}/ms-playwright"))
    candidates = [
        *_COMMANDS,
        *(str(path) for pattern in _DOWNLOADS for path in sorted(downloads.glob(pattern), reverse=True)),
        *(f"/Applications/{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS),
    ]
    return next(filter(None, map(shutil.which, candidates)), None)
