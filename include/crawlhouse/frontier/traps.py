"""Spider traps: URL patterns that keep giving new links, and have stopped giving new content."""

from __future__ import annotations

import re
from collections import defaultdict

from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.state import HostRecord, PatternRecord
from crawlhouse.urls import path_of

_DEEPEST_PATH = 8
_MAX_PARAMETERS = 2
_KEPT_FINGERPRINTS = 64
_KEPT_PATTERNS = 200
_IDENTIFIER = re.compile(r"(?=[A-Za-z-]*[0-9])[0-9A-Za-z]{16,}|[0-9a-f]{8}(?:-[0-9a-f]+){4}|-?[0-9]+")


def pattern_of(url: str) -> str:
    """The URL's path and parameter names, with `*` for numbers, and `**` for whatever repeats or piles up."""
    path, _, query = path_of(url).partition("?")
    segments = [segment for segment in path.split("/") if segment]
    words = [segment for segment in segments if not segment.isdigit()]
    if len(segments) > _DEEPEST_PATH or len(set(words)) < len(words):
        return _IDENTIFIER.sub("*", f"/{segments[0]}/**")
    names = sorted({parameter.partition("=")[0] for parameter in query.split("&")})
    parameters = "" if not query else "?**" if len(names) > _MAX_PARAMETERS else "?" + "&".join(f"{n}=*" for n in names)
    return _IDENTIFIER.sub("*", path + parameters)


class Traps:
    """One host's traps. A duplicate page with no new links does not count against its pattern, as it ends by itself."""

    def __init__(self, record: HostRecord, limit: int | None) -> None:
        self._limit = limit
        self._stale = {each.pattern: each.stale for each in record.patterns}
        self._fingerprints = dict.fromkeys(record.fingerprints)  # in the order of their last sighting
        self._cut_off: dict[str, list[QueuedUrl]] = defaultdict(list)

    def catch(self, queued: QueuedUrl) -> str | None:
        """The trap that a new URL is in, if any."""
        if self._limit is None or not self._stale or not queued.spends_budget or not queued.depth:
            return None
        if self._stale.get(pattern := pattern_of(queued.url), 0) < self._limit:
            return None
        self._cut_off[pattern].append(queued)
        return pattern

    def observe(self, visit: Visit, new_urls: int) -> list[QueuedUrl]:
        """Take note of a page, and give back the URLs that it shows were cut off in error."""
        if visit.fingerprint is None or visit.queued.body_hash is not None or self._limit is None:
            return []
        is_new = visit.fingerprint not in self._fingerprints
        self._fingerprints.pop(visit.fingerprint, None)
        self._fingerprints[visit.fingerprint] = None
        if not is_new:
            if new_urls:
                pattern = pattern_of(visit.queued.url)
                self._stale[pattern] = self._stale.get(pattern, 0) + 1
            return []
        if not self._stale:
            return []
        # An index whose pages all look alike is no trap if what it links to is new.
        fruitful = {pattern_of(url) for url in (visit.queued.url, visit.queued.source) if url}
        for pattern in fruitful:
            self._stale.pop(pattern, None)
        return [queued for pattern in fruitful for queued in self._cut_off.pop(pattern, ())]

    def save(self, record: HostRecord) -> None:
        stalest = sorted(self._stale.items(), key=lambda item: -item[1])[:_KEPT_PATTERNS]
        record.patterns = [PatternRecord(name, stale, stale >= (self._limit or stale + 1)) for name, stale in stalest]
        record.fingerprints = list(self._fingerprints)[-_KEPT_FINGERPRINTS:]
