"""Makes the message for an alert from the lake as it is now, so that it holds nothing that has been purged since."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.parsing.diff import Line, compare
from crawlhouse.parsing.diff.excerpts import MAX_LINE_LENGTH, excerpt
from crawlhouse.stages.alert.message import MAX_LINES, Message, MessageItem, defuse
from crawlhouse.stages.alert.news import NewsReader, PageNews
from crawlhouse.stages.alert.outbox import Alert
from crawlhouse.system.plurals import counted

MAX_PAGES = 10


def compose(crawl: Crawl, alert: Alert) -> Message | None:
    """None if all that it was to tell of has been purged."""
    title = f"crawlhouse: {crawl.name}, batch {alert.batch}"
    lost = f" Earlier messages were dropped, as too many waited: {alert.dropped_before:,}." * bool(alert.dropped_before)
    if alert.quarantine:
        batch = crawl.log.read().open
        still_is = batch and batch.number == alert.batch and batch.quarantine
        status = f"The crawl waits for you: crawlhouse batch show {crawl.name}" if still_is else "This has ended since."
        summary = f"The batch was quarantined.{lost} {status}\n\nReason: {defuse(alert.quarantine)}"
        return Message(title, summary, is_trouble=True)
    with Engine() as engine:
        news = NewsReader(engine, crawl)
        hosts = list(_hosts(news, alert))
        counts: Counter[str] = Counter()
        pages: list[PageNews] = []
        for page in news.pages(alert.batch, alert.rule):
            counts[page.change] += 1
            if len(pages) < MAX_PAGES:
                pages.append(page)
        items = [_page(page, *rows) for page, rows in zip(pages, news.versions(alert.batch, pages), strict=True)]
    troubled = alert.hosts - (len(alert.troubles) - len(hosts))
    facts = [f"{counted(troubled, 'host')} in trouble"] if troubled else []
    facts += [f"{counted(count, 'page')} {change}" for change, count in counts.items()]
    if not facts:
        return None
    return Message(title, f"{', '.join(facts)}.{lost}", [*hosts, *items], troubled + counts.total(), bool(troubled))


def _hosts(news: NewsReader, alert: Alert) -> Iterator[MessageItem]:
    if not alert.troubles:
        return
    names = news.host_names({digest for _, digest in alert.troubles})
    details = {(each.kind, each.host): each.detail for each in news.troubles}
    for kind, digest in alert.troubles:
        if host := names.get(digest):
            detail = details.get((kind, host), "This has ended since.")
            yield MessageItem(kind.title(), host, [(" ", detail[:MAX_LINE_LENGTH])] if detail else [])


def _page(page: PageNews, old: dict[str, Any] | None, new: dict[str, Any] | None) -> MessageItem:
    if page.change == "added":
        return MessageItem("Added", page.url, [("+", new["title"][:MAX_LINE_LENGTH])] if new and new["title"] else [])
    lines = list(islice(_differences(old, new), MAX_LINES + 1)) if old and new else []
    label = f"{page.change.title()} ({page.reason.replace('_', ' ')})"
    return MessageItem(label, page.url, [*lines])


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Line]:
    # A column that the earlier version lacks comes of a new rule or an upgrade, and would crowd out the site's change.
    unread = {name: None for name in ("records", "markdown") if old[name] is None}
    for hunk in compare(old, new | unread):
        yield from excerpt(hunk)
