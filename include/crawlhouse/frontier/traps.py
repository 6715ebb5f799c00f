"""Spider traps: URL patterns that keep giving new links, and have stopped giving new content."""

from __future__ import annotations

import re
from collections import defaultdict

from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.state import HostRecord, PatternRecord
from crawlhouse.urls import key_of, path_of, without_route

RELATIVE_LINKS = "**/ by relative links"  # of a page that any path gives, such as a soft 404
FILTER_ORDER = "?** in another order"

_DEEPEST_PATH = 8
_MAX_PARAMETERS = 2
_KEPT_SIGNATURES = 64
_KEPT_FILTER_SETS = 5000
_KEPT_PATTERNS = 200
_IDENTIFIER = re.compile(r"(?=[A-Za-z-]*[0-9])[0-9A-Za-z]{16,}|[0-9a-f]{8}(?:-[0-9a-f]+){4}|-?[0-9]+")


def pattern_of(url: str) -> str:
    """The URL's path and parameter names, with `*` for numbers, and `**` for whatever repeats or piles up."""
    if "#" in url:  # a route has a path and parameters of its own
        bare, _, route = url.partition("#")
        return f"{pattern_of(bare)}#{_pattern(route)}"
    return _pattern(path_of(url))


def _pattern(path_and_query: str) -> str:
    path, _, query = path_and_query.partition("?")
    segments = [segment for segment in path.split("/") if segment]
    words = [segment for segment in segments if not segment.isdigit()]
    if len(segments) > _DEEPEST_PATH or len(set(words)) < len(words):
        return _IDENTIFIER.sub("*", f"/{segments[0]}/**")
    names = sorted({parameter.partition("=")[0] for parameter in query.split("&")})
    parameters = "" if not query else "?**" if len(names) > _MAX_PARAMETERS else "?" + "&".join(f"{n}=*" for n in names)
    return _IDENTIFIER.sub("*", path + parameters)


class Traps:
    """One host's traps. Each has a name, and a count of the pages in a row that gave nothing new.

    Most are a URL pattern. A duplicate page with no new links does not count against its pattern, as it ends by itself.
    Two kinds have no pattern, and count for the whole host: `RELATIVE_LINKS` and `FILTER_ORDER`.
    """

    def __init__(self, record: HostRecord, limit: int | None) -> None:
        self._limit = limit
        self._stale = {each.pattern: each.stale for each in record.patterns}
        self._signatures = dict.fromkeys(record.fingerprints)  # in the order of their last sighting
        self._signature_of: dict[str, int] = {}  # by URL, for the pages that gave new links
        self._idle_links: set[tuple[int, str]] = set()  # a signature, and a relative link that led to the same page
        self._filter_sets: dict[int, int | None] = dict.fromkeys(record.filter_sets)  # with their page's signature
        self._cut_off: dict[str, list[QueuedUrl]] = defaultdict(list)

    def catch(self, queued: QueuedUrl) -> str | None:
        """The trap that a new URL is in, if any."""
        if self._limit is None or not self._stale or not queued.spends_budget or not queued.depth:
            return None
        names = [pattern_of(queued.url)]
        if self._relative_link_to(queued) in self._idle_links:
            names.append(RELATIVE_LINKS)
        if FILTER_ORDER in self._stale and _filter_set(queued.url) in self._filter_sets:
            names.append(FILTER_ORDER)
        if trap := next((name for name in names if self._stale.get(name, 0) >= self._limit), None):
            self._cut_off[trap].append(queued)
        return trap

    def observe(self, visit: Visit, new_urls: int) -> list[QueuedUrl]:
        """Take note of a page, and give back the URLs that it shows were cut off in error."""
        queued, signature = visit.queued, visit.trap_signature
        if signature is None or queued.body_hash is not None or self._limit is None:
            return []
        is_new = signature not in self._signatures
        self._signatures.pop(signature, None)
        self._signatures[signature] = None
        if new_urls:
            self._signature_of[queued.url] = signature
        verdicts: dict[str, bool] = {}  # for each trap that the page bears on, whether it speaks for it
        if is_new and self._stale:  # An index whose pages all look alike is no trap if what it links to is new.
            verdicts = {pattern_of(url): False for url in (queued.url, queued.source) if url}
        elif new_urls and not is_new:
            verdicts[pattern_of(queued.url)] = True
        if (link := self._relative_link_to(queued)) and (link[0] == signature or link in self._idle_links):
            self._idle_links.add(link)
            verdicts[RELATIVE_LINKS] = link[0] == signature
        if (filters := _filter_set(queued.url)) is not None:
            if (earlier := self._filter_sets.get(filters)) is not None:
                verdicts[FILTER_ORDER] = earlier == signature
            self._filter_sets[filters] = signature
        released: list[QueuedUrl] = []
        for name, is_stale in verdicts.items():
            if is_stale:
                self._stale[name] = self._stale.get(name, 0) + 1
            elif self._stale.pop(name, None):
                released += self._cut_off.pop(name, ())
        return released

    def save(self, record: HostRecord) -> None:
        stalest = sorted(self._stale.items(), key=lambda item: -item[1])[:_KEPT_PATTERNS]
        record.patterns = [PatternRecord(name, stale, stale >= (self._limit or stale + 1)) for name, stale in stalest]
        record.fingerprints = list(self._signatures)[-_KEPT_SIGNATURES:]
        record.filter_sets = list(self._filter_sets)[-_KEPT_FILTER_SETS:] if FILTER_ORDER in self._stale else []

    def _relative_link_to(self, queued: QueuedUrl) -> tuple[int, str] | None:
        """The signature of the URL's source and the way from there, if it leads into a folder below the source's."""
        if queued.source not in self._signature_of:
            return None
        if "#" in queued.url and "#" not in queued.source:  # an app's first routes lie in no folder below it
            return None
        folder = queued.source.partition("?")[0].rpartition("/")[0] + "/"
        way = queued.url.removeprefix(folder)
        return (self._signature_of[queued.source], way) if way != queued.url and "/" in way else None


def _filter_set(url: str) -> int | None:
    """The same for URLs with the same parameters and path words in any order. Numbers in a path keep their order."""
    path, _, query = (path_of(url) + url[len(without_route(url)) :]).partition("?")
    segments = [segment for segment in path.split("/") if segment]
    words = sorted([*(segment for segment in segments if not segment.isdigit()), *re.split("[&,]|%2C", query)])
    numbers = [segment for segment in segments if segment.isdigit()]
    return key_of(f"{words}{numbers}") if len(words) > 2 else None
