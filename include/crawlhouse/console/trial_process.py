"""Runs a preview in a child process with a deadline.

Not only its parsers stay out of the API server: a definition's regular expressions and its seed table can be slow too.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from threading import BoundedSemaphore, Timer

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import Busy, CrawlhouseError
from crawlhouse.query.preview import BodySource, Preview, preview
from crawlhouse.system.sandbox import ParseFailure, Sandbox

DEADLINE = 120.0
MAX_AT_ONCE = 4
KEPT_FOR = 300.0  # seconds in which an idle child waits for the next try, as starting takes longer than trying
_SHARE_FOR_REQUESTS = 0.75  # of the deadline; the rest is for the last answer, and for reading it

_places = BoundedSemaphore(MAX_AT_ONCE)
_idle: list[tuple[Sandbox, Timer]] = []


def run_trial(
    definition: Definition, deployment: Deployment, given: str, source: BodySource, *, only_in_scope: bool
) -> Preview:
    seconds = DEADLINE * _SHARE_FOR_REQUESTS
    work = partial(preview, definition, deployment, given, source, seconds=seconds, only_in_scope=only_in_scope)
    # A process that is kept would not see an edit of a function's module.
    has_functions = any(rule.function for rule in definition.extract.records.values())
    if not _places.acquire(blocking=False):
        raise Busy(f"{MAX_AT_ONCE} URLs are being tried already. Try again in a moment.")
    try:
        with Sandbox(1, memory=None) if has_functions else _kept_child() as child:
            child.timeout = DEADLINE
            found = child.call(_preview_or_error, work)
    except ParseFailure as failure:
        hint = " The site may be slow, or else a pattern in the definition." if "timed out" in str(failure) else ""
        raise CrawlhouseError(f"The try did not finish: {failure}.{hint}") from None
    finally:
        _places.release()
    if isinstance(found, CrawlhouseError):
        raise found
    return found


@contextmanager
def _kept_child() -> Iterator[Sandbox]:
    """Whoever takes a child from `_idle` owns it, be that a try or the child's timer."""
    try:
        child, timer = _idle.pop()
        timer.cancel()
    except IndexError:
        child = Sandbox(1, memory=None)

    def expire() -> None:
        with suppress(ValueError):
            _idle.remove((child, timer))
            child.close()

    try:
        yield child
    finally:
        timer = Timer(KEPT_FOR, expire)
        timer.daemon = True
        _idle.append((child, timer))
        timer.start()


@cache
def _parsers() -> Sandbox:
    """The child's own child, which ends with it."""
    return Sandbox(1)


def _preview_or_error(work: partial[Preview]) -> Preview | CrawlhouseError:
    """An error is returned, as the sandbox keeps neither the class nor the whole message of one that is raised."""
    try:
        return work(warm=_parsers())
    except CrawlhouseError as error:
        return error
