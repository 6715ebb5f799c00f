"""Pausing, stopping and resuming. These are entries in the crawl's log, so they bind every runner on every machine."""

from __future__ import annotations

from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.urls import typed_host


def pause(crawl: Crawl, author: str) -> None:
    """No batch is opened, and no revisit queued. The open batch runs to its end."""
    _update(crawl, "pause", author, paused=True)


def stop(crawl: Crawl, author: str) -> None:
    """Pause, and end the running slice within seconds. What it has fetched is published."""

    def apply(head: Head) -> Head:
        return head.but(paused=True, stopped_batch=head.open.number if head.open else head.stopped_batch)

    crawl.lake.prepare()
    crawl.log.update("stop", apply, author=author)


def resume(crawl: Crawl, author: str) -> None:
    _update(crawl, "resume", author, paused=False)


def pause_host(crawl: Crawl, host: str, author: str, *, paused: bool = True) -> None:
    """Within seconds the host gets no more requests. Its URLs stay queued."""
    name = typed_host(host) if paused else host_to_resume(crawl.log.read(), host)

    def apply(head: Head) -> Head:
        others = set(head.paused_hosts) - {name}
        return head.but(paused_hosts=sorted(others | {name} if paused else others))

    crawl.lake.prepare()
    crawl.log.update(f"{'pause' if paused else 'resume'} {name}", apply, author=author)


def host_to_resume(head: Head, given: str) -> str:
    """An earlier release let a name such as `*.example.org` be paused, which `typed_host` refuses."""
    return given if given in head.paused_hosts else typed_host(given)


def _update(crawl: Crawl, event: str, author: str, *, paused: bool) -> None:
    if crawl.log.read().paused != paused:
        crawl.lake.prepare()
        crawl.log.update(event, lambda head: head.but(paused=paused), author=author)
