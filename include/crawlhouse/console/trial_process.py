"""Runs a preview in a child process with a deadline.

Not only its parsers stay out of the API server: a definition's regular expressions and its seed table can be slow too.
"""

from __future__ import annotations

from threading import BoundedSemaphore

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import Busy, CrawlhouseError
from crawlhouse.query.preview import BodySource, Preview, preview
from crawlhouse.system.sandbox import ParseFailure, Sandbox

DEADLINE = 120.0
MAX_AT_ONCE = 4
_SHARE_FOR_REQUESTS = 0.75  # the rest is for the last answer, and for reading it

_places = BoundedSemaphore(MAX_AT_ONCE)


def run_trial(
    definition: Definition, deployment: Deployment, given: str, source: BodySource, *, only_in_scope: bool
) -> Preview:
    if not _places.acquire(blocking=False):
        raise Busy(f"{MAX_AT_ONCE} URLs are being tried already. Try again in a moment.")
    try:
        with Sandbox(1, timeout=DEADLINE, memory=None) as child:
            seconds = DEADLINE * _SHARE_FOR_REQUESTS
            found = child.call(_preview_or_error, definition, deployment, given, source, seconds, only_in_scope)
    except ParseFailure as failure:
        hint = " The site may be slow, or else a pattern in the definition." if "timed out" in str(failure) else ""
        raise CrawlhouseError(f"The try did not finish: {failure}.{hint}") from None
    finally:
        _places.release()
    if isinstance(found, CrawlhouseError):
        raise found
    return found


def _preview_or_error(
    definition: Definition, deployment: Deployment, given: str, source: BodySource, seconds: float, only_in_scope: bool
) -> Preview | CrawlhouseError:
    """An error is returned, as the sandbox keeps neither the class nor the whole message of one that is raised."""
    try:
        return preview(definition, deployment, given, source, seconds=seconds, only_in_scope=only_in_scope)
    except CrawlhouseError as error:
        return error
